package adopt

import (
	"context"
	"fmt"
	"slices"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/internal/engine/series"
	"github.com/idgen/idgen/internal/model/tagged"
	"github.com/idgen/idgen/internal/sqldialect"
)

// Adopt comes before a draw. The first time for each table, it runs [Column.CheckOrder] or [Column.CatchUp]. It returns
// the table's highest number if it has just read that, since values that were drawn earlier may then be taken.
func (c *Column) Adopt(ctx context.Context, st *Statement) (highest int64, err error) {
	switch {
	case c.adopted.Load():
		return 0, nil
	case c.Tag.Strategy == core.StrategySnowflake:
		return 0, c.CheckOrder(ctx, st)
	case !c.canCatchUp():
		return 0, nil
	case c.Table.Missing && !st.Tentative && c.Key:
		return 0, fmt.Errorf("%w: table %s does not exist; if its rows go to other tables, set SkipAdoption and start",
			core.ErrRefused, c.Table.Name)
	case c.Table.Missing:
		return 0, nil
	}
	onlyForThisTx := false
	if c.adopter.reservesInTx(st) {
		if last := c.adoptedIn.Load(); last != nil && *last == st.Conn {
			return 0, nil
		}
		if err := c.adopter.dialect.LockForWrite(ctx, st.Conn, st.Table, c.Quoted); err != nil {
			return 0, c.adopter.tableError(c.Table, err)
		}
		// If this transaction creates the counter and is rolled back, the counter is gone, and rows that it deleted are
		// back. So the table then counts as adopted only for this transaction.
		stored, _ := c.Series.Stored(c.InTx(ctx, st), core.Row{}) // the draw reports a failure
		onlyForThisTx = stored == 0
	}
	if highest, err = c.CatchUp(ctx, st); st.Tentative && c.adopter.dialect.IsMissingTable(err) {
		return 0, nil
	}
	if conn := st.Conn; err == nil && onlyForThisTx {
		c.adoptedIn.Store(&conn)
	} else if err == nil {
		c.adopted.Store(true)
	}
	return highest, err
}

// canCatchUp tells whether the field has one segment counter that follows the table, and an index gives the table's
// highest number at once. Any other counter that falls behind learns of it when the unique index refuses a number.
func (c *Column) canCatchUp() bool {
	return c.adopter.adopts() && c.IsSegment() && c.Tag.Scramble == 0 && !c.IsScoped() && !c.StoresText() &&
		(c.Key || c.leadsAnIndex())
}

func (c *Column) leadsAnIndex() bool {
	leads := func(index sqldialect.Index) bool { return index.Where == "" && c.isNamed(index.Columns[0]) }
	return slices.ContainsFunc(c.Table.Indexes, leads)
}

// CatchUp moves a counter above the table's highest number, where that is quick to find, and returns that number. A
// counter can be behind a table that it has not served before, or that other code writes to.
func (c *Column) CatchUp(ctx context.Context, st *Statement) (int64, error) {
	if !c.canCatchUp() || !c.Table.has(c.Index) {
		return 0, nil
	}
	var s tagged.Scope
	highest, err := c.highestOf(ctx, st, s)
	if err != nil || highest == 0 {
		return 0, err
	}
	// The highest row may come from another process's range, so skipping it leaves our own reserved range as it is.
	// Rows inside that range have to be skipped too.
	var inRange int64
	if reserved := c.reserved(s.Row); 0 < reserved && reserved < highest {
		err = c.adopter.read(ctx, st, c.Table, func(ctx context.Context, conn sqldialect.Conn) (err error) {
			inRange, err = c.readMax(ctx, conn, reserved)
			return err
		})
	}
	if err != nil {
		return 0, err
	}
	call := series.Call{Row: s.Row, Capacity: c, Caller: &caller{column: c, st: st, scope: s, highest: highest}}
	return highest, c.Series.Skip(c.InTx(ctx, st), call, inRange, highest)
}
