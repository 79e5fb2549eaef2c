package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/idgen/idgen/cmd/idgen/internal/dsn"
	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/internal/model/audit"
	"github.com/idgen/idgen/internal/sqldialect"
)

// boolTypes are what GORM and ent declare for a bool, where the driver may return it as 0 or 1.
var boolTypes = []string{"bool", "boolean", "tinyint(1)", "numeric"}

type auditFlags struct {
	databaseFlags
	tags         []string
	where        string
	listCounters bool
}

// auditedColumn is a column of numbers, as the command line names it.
type auditedColumn struct {
	table, name string
	tag         core.Tag
}

func (a *app) auditCommand() *cobra.Command {
	f := auditFlags{databaseFlags: databaseFlags{timeout: 10 * time.Minute, noCreate: true}}
	cmd := &cobra.Command{
		Use:   "audit TABLE COLUMN --tag TAG",
		Short: "Check that no gapless number is missing or repeated",
		Long: `Check a column of gapless numbers for missing and repeated ones, for texts that its tag cannot
have written, and for counters that are ahead of or behind their rows. It reads one snapshot.

The exit status is 0 if all is well, 3 if there are findings, and 1 if the audit failed.

If other tables draw from the same biz, name each TABLE and COLUMN too, with a --tag for each
if they differ. Their numbers then count as used.` + dsnHelp,
		Example: `  idgen audit invoices number --tag 'gapless,per=TenantID,reset=year,format=INV-{yyyy}-{n}' --dsn shop.db
  idgen audit invoices number --tag gapless,per=TenantID --where 'tenant_id = 42' --counters
  idgen audit invoices number credit_notes number --tag gapless,biz=documents --json`,
		Args: arguments(2, math.MaxInt, "2 arguments, TABLE and COLUMN"),
		RunE: func(cmd *cobra.Command, args []string) error {
			columns, err := f.columns(cmd, args)
			if err != nil {
				return err
			}
			return a.withDatabase(cmd, &f.databaseFlags, dsn.Read, func(ctx context.Context, db *database) error {
				result, err := db.audit(ctx, columns, f.where)
				if err != nil {
					return err
				}
				hasCounter := func(c core.AuditedCounter) bool { return c.Exists }
				if len(result.Counters) > 0 && !slices.ContainsFunc(result.Counters, hasCounter) {
					_, _ = fmt.Fprintf(a.stderr, "idgen: %s has no counter for these rows; check that the tag's biz is %q\n",
						db.tables.GaplessTable, columns[0].tag.Biz)
				}
				return a.printAudit(result, f.listCounters)
			})
		},
	}
	f.register(cmd)
	cmd.Flags().StringArrayVar(&f.tags, "tag", nil, "the field's idgen `tag`; its biz defaults to TABLE")
	cmd.Flags().StringVar(&f.where, "where", "",
		"audit only the counters that have a row which meets this SQL `condition`")
	cmd.Flags().BoolVar(&f.listCounters, "counters", false, "also list each counter's first and last number")
	return cmd
}

// columns checks the command line.
func (f *auditFlags) columns(cmd *cobra.Command, args []string) ([]auditedColumn, error) {
	columns := make([]auditedColumn, len(args)/2)
	switch {
	case len(args)%2 != 0:
		return nil, usageError(cmd, "each TABLE needs its COLUMN")
	case len(f.tags) != 1 && len(f.tags) != len(columns):
		return nil, usageError(cmd, "give --tag once, or once for each table")
	case cmd.Flags().Changed("where") && strings.TrimSpace(f.where) == "":
		return nil, usageError(cmd, "--where is empty")
	}
	for i := range columns {
		c := auditedColumn{table: unquote(args[2*i]), name: unquote(args[2*i+1])}
		var err error
		if c.tag, err = parseTag(f.tags[i%len(f.tags)]); err != nil {
			return nil, err
		}
		c.tag.Biz = cmp.Or(c.tag.Biz, c.table)
		switch {
		case c.tag.Strategy != core.StrategyGapless:
			return nil, errors.New("only gapless numbers can be audited; the others have gaps by design")
		case i > 0 && c.tag.Biz != columns[0].tag.Biz:
			return nil, usageError(cmd, "tables are audited together only if their tags name the same biz")
		}
		columns[i] = c
	}
	return columns, nil
}

func (db *database) audit(ctx context.Context, columns []auditedColumn, where string) (result core.Audit, err error) {
	gen, err := core.New(db.store, core.Config{Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		return result, err
	}
	defer func() { _ = gen.Close() }() // it has issued nothing
	conn, err := db.pool.Conn(ctx)
	if err != nil {
		return result, err
	}
	defer func() { _ = conn.Close() }()

	d := sqldialect.For(db.tables.Dialect)
	err = d.ReadSnapshot(ctx, conn, func(snapshot sqldialect.Conn) (err error) {
		tables := make([]audit.Table, len(columns))
		for i, c := range columns {
			if tables[i], err = c.lookUp(ctx, snapshot, d, gen); err != nil {
				return fmt.Errorf("table %q: %w", c.table, err)
			}
		}
		result, err = audit.Run(ctx, snapshot, audit.Request{
			Dialect: d, Table: tables[0], Where: where, Sharers: tables[1:], Counters: db.store.GaplessCounters,
		})
		return err
	})
	return result, err
}

// lookUp finds the columns that the tag names in the catalog.
func (c auditedColumn) lookUp(
	ctx context.Context, conn sqldialect.Conn, d *sqldialect.Dialect, gen *core.Generator,
) (t audit.Table, err error) {
	parts := strings.SplitN(c.table, ".", 2)
	for i, part := range parts {
		parts[i] = d.Quote(part)
	}
	t = audit.Table{Name: strings.Join(parts, "."), Tag: c.tag}
	catalog, err := d.ReadTable(ctx, conn, t.Name)
	switch {
	case err != nil:
		return t, err
	case catalog.Missing:
		return t, errors.New("there is no such table")
	}
	if t.Number, err = findColumn(catalog, c.name); err != nil {
		return t, err
	}
	for _, field := range c.tag.PerFields() {
		name, err := findColumn(catalog, field)
		if err != nil {
			return t, err
		}
		declared := strings.ToLower(catalog.Column(name).Declared)
		isBool := slices.Contains(boolTypes, declared) && (declared != "numeric" || d.SingleWriter)
		t.Per = append(t.Per, audit.Column{Name: name, Bool: isBool})
	}
	if c.tag.At != "" {
		if t.At, err = findColumn(catalog, c.tag.At); err != nil {
			return t, err
		}
	}
	t.Series, err = gen.Series(c.tag)
	return t, err
}

// findColumn prefers a column of that very name. After that it takes TenantID for tenant_id, as the adapters do.
func findColumn(catalog *sqldialect.Table, name string) (string, error) {
	if column, found := catalog.Columns[strings.ToLower(name)]; found {
		return column.Name, nil
	}
	plain := func(name string) string { return strings.ToLower(strings.ReplaceAll(name, "_", "")) }
	names := slices.Sorted(maps.Keys(catalog.Columns))
	if at := slices.IndexFunc(names, func(other string) bool { return plain(other) == plain(name) }); at >= 0 {
		return catalog.Columns[names[at]].Name, nil
	}
	return "", fmt.Errorf("it has no column like %q; write one of %s in its place", name, strings.Join(names, ", "))
}
