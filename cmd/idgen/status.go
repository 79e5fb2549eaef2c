package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/idgen/idgen/cmd/idgen/internal/dsn"
	"github.com/idgen/idgen/core"
)

func (a *app) statusCommand() *cobra.Command {
	var flags databaseFlags
	var biz string
	var all bool
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show the counters and leases in a database",
		Long: `Show the counters, gapless ones too, the snowflakes' layout and the leases on worker ids.

A tag with per or reset has a counter for each scope. Those are summed up by biz, unless
--biz or --all asks for them.

It only reads: it creates no row, table or SQLite file. It never reads scramble keys.` + dsnHelp,
		Example: `  idgen status --dsn shop.db
  idgen status --biz invoice,2027 --dsn shop.db
  idgen status --dsn 'app@tcp(localhost:3306)/leaf' --format leaf
  IDGEN_DSN=postgres://app@localhost/shop idgen status --json`,
		Args: arguments(0, 0, "no arguments (give the database with --dsn)"),
		RunE: func(cmd *cobra.Command, _ []string) error {
			shown := listing{all: all}
			if cmd.Flags().Changed("biz") {
				var err error
				if shown, err = listingOf(biz); err != nil {
					return err
				}
			}
			return a.withDatabase(cmd, &flags, dsn.Read, func(ctx context.Context, db *database) error {
				return a.status(ctx, db, shown)
			})
		},
	}
	flags.register(cmd)
	cmd.Flags().StringVar(&biz, "biz", "", "list only the counters of this `name`, such as invoice or invoice,2027")
	cmd.Flags().BoolVar(&all, "all", false, "list every counter, and sum none up")
	cmd.MarkFlagsMutuallyExclusive("biz", "all")
	return cmd
}

func (a *app) status(ctx context.Context, db *database, shown listing) error {
	status, err := db.store.Status(ctx)
	if err != nil {
		return err
	}
	if len(status.Counters) == 0 && len(db.unchosenLeafCounters(ctx)) > 0 {
		_, _ = fmt.Fprintln(a.stderr, "idgen: the table leaf_alloc has counters; give --format leaf to see them")
	}
	// An account may have rights on the other two tables only.
	gapless, err := db.store.GaplessCounters(ctx)
	if errors.Is(err, core.ErrRefused) {
		_, _ = fmt.Fprintf(a.stderr, "idgen: gapless counters are not shown, since this account cannot read %s\n",
			db.tables.GaplessTable)
	} else if err != nil {
		return err
	}
	// A damaged layout costs the leases their times, but the rest is still worth showing.
	r, layoutErr := newReport(db.tables, status)
	for _, c := range gapless {
		r.GaplessTable, r.Gapless = db.tables.GaplessTable, append(r.Gapless, gaplessRow{c.Name, core.ID(c.Last)})
	}
	r.Counters, r.Scoped = sumUp(r.Counters, shown, func(c counterRow) (string, core.ID) { return c.Biz, c.Highest })
	r.Gapless, r.ScopedGapless = sumUp(r.Gapless, shown, func(c gaplessRow) (string, core.ID) { return c.Counter, c.Last })
	return errors.Join(a.out.record(r, "%s", r), layoutErr)
}

// listing says which counters status lists one by one. The zero listing has those with no scope.
type listing struct {
	all bool
	// names are the ways to write what was asked for. No other counter is shown if there are any.
	names []string
}

// listingOf takes a biz, or the start of a stored name.
func listingOf(text string) (listing, error) {
	biz, err := parseBiz(text)
	if err != nil || strings.Contains(biz, ",") {
		return listing{names: []string{strings.TrimRight(biz, ",")}}, err
	}
	// In the name of a scope's counter, the biz is escaped.
	tag := core.Tag{Strategy: core.StrategySegment, Biz: biz, Per: "Field"}
	name, err := counterName(tag, core.Row{Per: []core.Value{{}}})
	escaped, _, _ := strings.Cut(name, ",")
	return listing{names: []string{biz, escaped}}, err
}

func (l listing) has(counter string) bool {
	if len(l.names) == 0 {
		return l.all || !strings.Contains(counter, ",")
	}
	return slices.ContainsFunc(l.names, func(name string) bool { return strings.HasPrefix(counter+",", name+",") })
}

// bizTotal sums up the counters that one biz has for its scopes.
type bizTotal struct {
	Biz      string `json:"biz"`
	Counters int    `json:"counters"`
	// Total is the sum of their values, which may be beyond an int64.
	Total string `json:"total"`
}

// sumUp returns the rows that are listed, and the totals that stand for the others.
func sumUp[Row any](rows []Row, shown listing, read func(Row) (name string, value core.ID)) ([]Row, []bizTotal) {
	listed, values := []Row{}, map[string][]core.ID{}
	for _, row := range rows {
		if name, value := read(row); shown.has(name) {
			listed = append(listed, row)
		} else if len(shown.names) == 0 {
			biz, _, _ := strings.Cut(name, ",")
			values[biz] = append(values[biz], value)
		}
	}
	var totals []bizTotal
	for _, biz := range slices.Sorted(maps.Keys(values)) {
		var sum big.Int
		for _, value := range values[biz] {
			sum.Add(&sum, big.NewInt(int64(value)))
		}
		totals = append(totals, bizTotal{biz, len(values[biz]), sum.String()})
	}
	return listed, totals
}
