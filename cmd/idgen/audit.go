package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/idgen/idgen/cmd/idgen/internal/dsn"
	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/internal/model/adopt"
	"github.com/idgen/idgen/internal/sqldialect"
)

type auditFlags struct {
	databaseFlags
	tags         []string
	where        string
	listCounters bool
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
if they differ. Their numbers then count as used. The audit fails if one is left out.` + dsnHelp,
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

// audit audits the first column, whose counters the others share.
func (db *database) audit(ctx context.Context, columns []auditedColumn, where string) (best core.Audit, err error) {
	gen, err := core.New(db.store, core.Config{WaitTimeout: db.timeout, Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		return best, err
	}
	defer func() { _ = gen.Close() }() // it has issued nothing
	d := sqldialect.For(db.tables.Dialect)
	adopter := adopt.New(adopt.Config{Generator: gen, Dialect: d, SkipAdoption: true})
	defer adopter.Close()

	var maybeBools uint64
	for i := range columns {
		if err := columns[i].lookUp(ctx, db.pool, d); err != nil {
			return best, fmt.Errorf("table %q: %w", columns[i].table, err)
		}
		for _, place := range columns[i].maybeBools {
			maybeBools |= 1 << place
		}
	}
	auditAs := func(bools uint64) (core.Audit, error) {
		placed, statements := make([]*adopt.Column, len(columns)), make([]*adopt.Statement, len(columns))
		for i, c := range columns {
			statements[i] = &adopt.Statement{Table: c.quoted, Conn: db.pool, Pool: db.pool}
			var err error
			if placed[i], err = c.place(ctx, gen, adopter, statements[i], bools); err != nil {
				return core.Audit{}, err
			}
		}
		return placed[0].AuditWith(ctx, statements[0], placed[1:], where, nil)
	}

	// A counter's name has "true" for a bool and "1" for a number, and some columns do not tell which they hold. Then
	// the right reading is the one under which the rows find their counters. The loop tries each subset of those columns.
	best, err = auditAs(0)
	for bools := maybeBools; err == nil && bools != 0 && rowsWithNoCounter(best) > 0; bools = (bools - 1) & maybeBools {
		// A column with other values than 0 and 1 fails as a bool.
		if other, err := auditAs(bools); err == nil && rowsWithNoCounter(other) < rowsWithNoCounter(best) {
			best = other
		}
	}
	return best, cmp.Or(err, ctx.Err())
}

func rowsWithNoCounter(result core.Audit) (rows int64) {
	for _, c := range result.Counters {
		if !c.Exists {
			rows += c.Rows
		}
	}
	return rows
}
