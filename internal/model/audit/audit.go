// Package audit compares the gapless numbers in a table with each other and with their counters. It serves the ORM
// adapters and the command.
//
// It reads each table once, in any order, and writes and locks nothing. Its memory grows with the counters, and by
// 3 bits for each number. A finding is never an effect of how the rows were read:
//
//   - A condition chooses counters, not rows. Each chosen counter is judged by all of its rows.
//   - A counter that moved during the read is judged only up to its earlier value.
//   - A table whose rows may be hidden is refused.
//
// It may import core, leafdao, internal/engine/series and internal/sqldialect, and no driver or ORM.
package audit

import (
	"context"
	"fmt"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/internal/engine/series"
	"github.com/idgen/idgen/internal/sqldialect"
	"github.com/idgen/idgen/leafdao"
)

// Request says what to audit.
type Request struct {
	Dialect *sqldialect.Dialect
	Table   Table
	// Where is a condition on Table with placeholders from 1, or "". It leaves out the counters that have no row
	// which meets it, and the unreadable and unnumbered rows that do not.
	Where string
	Args  []any
	// Sharers are the other tables that draw from the same counters. Their numbers count as used.
	Sharers []Table
	// Counters is the store's [leafdao.Store.GaplessCounters]. Its context has the audit's transaction.
	Counters func(context.Context) ([]leafdao.GaplessCounter, error)
}

// Table is a column of gapless numbers, and the columns that choose a row's counter.
type Table struct {
	// Name is as a statement has it. The columns' names are not quoted.
	Name   string
	Number string
	// Per has a column for each of the tag's PerFields. At is "" if the tag has no at.
	Per []Column
	At  string
	// Series is that of Tag.
	Tag    core.Tag
	Series *core.Series
}

// needsTime tells whether it takes the at column to know a row's period.
func (t Table) needsTime() bool { return t.Tag.Reset != "" && !t.engine().ShowsPeriod() }

// Column is a column in a tag's per.
type Column struct {
	Name string
	// Bool is set for a bool field, which some databases return as 0 or 1.
	Bool bool
}

// Run audits through conn, which is a transaction that sees only committed rows and its own. That is best the
// snapshot of [sqldialect.Dialect.ReadSnapshot], but each statement may have its own, as at READ COMMITTED.
func Run(ctx context.Context, conn sqldialect.Conn, req Request) (core.Audit, error) {
	if req.Table.Tag.Strategy != core.StrategyGapless {
		return core.Audit{}, fmt.Errorf("%w: only gapless numbers can be audited, and the tag is %q",
			core.ErrUnsupported, req.Table.Tag)
	}
	conn = req.Dialect.OnPrimary(conn)
	ctx = sqldialect.WithTx(ctx, conn)
	before, err := req.Counters(ctx)
	if err != nil {
		return core.Audit{}, err
	}
	t := newTally(before, namesOf(req.Table), req.Where == "")
	if err := readRows(ctx, conn, req, t); err != nil {
		return core.Audit{}, err
	}
	result := t.result()
	if !result.OK() {
		after, err := req.Counters(ctx)
		if err != nil {
			return core.Audit{}, err
		}
		t.markMoved(after)
		result = t.result()
	}
	result.ZoneAssumed = req.Table.needsTime() && req.Table.Tag.Zone == ""
	return result, nil
}

func readRows(ctx context.Context, conn sqldialect.Conn, req Request, t *tally) error {
	if err := readTable(ctx, conn, req.Dialect, req.Table, condition{req.Where, req.Args}, t.add); err != nil {
		return fmt.Errorf("reading %s: %w", req.Table.Name, err)
	}
	for _, sharer := range req.Sharers {
		err := readTable(ctx, conn, req.Dialect, sharer, condition{}, func(row storedRow) {
			row.chosen = false
			t.add(row)
		})
		if err != nil {
			return fmt.Errorf("reading %s, which shares the counters: %w", sharer.Name, err)
		}
	}
	return nil
}

// engine returns the table's series with the methods that read stored numbers.
func (t Table) engine() *series.Series { return (*series.Series)(t.Series) }
