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

// newestRows is how many of a table's last rows a process compares with their counters.
const newestRows = 16

// Adopt is [Column.CatchUp], once for each table.
func (c *Column) Adopt(ctx context.Context, st *Statement) (highest int64, err error) {
	switch {
	case c.adopted.Load() || !c.rises():
		return 0, nil
	case c.Table.Missing && !st.Tentative && c.Key && c.hasQuickMax():
		return 0, fmt.Errorf("%w: table %s does not exist; if its rows go to other tables, set SkipAdoption and start",
			core.ErrRefused, c.Table.Name)
	case c.Table.Missing:
		return 0, nil
	}
	provisional := false
	if c.adopter.reservesInTx(st) {
		if last := c.adoptedIn.Load(); last != nil && *last == st.Conn {
			return 0, nil
		}
		if err := c.adopter.dialect.LockForWrite(ctx, st.Conn, st.Table, c.Quoted); err != nil {
			return 0, c.adopter.tableError(c.Table, err)
		}
		// A counter that this transaction makes may be rolled back, and with it whatever it did to the table.
		stored, _ := c.Series.Stored(c.InTx(ctx, st), core.Row{}) // the draw reports a failure
		provisional = stored == 0 && !c.IsScoped()
	}
	if highest, err = c.CatchUp(ctx, st); st.Tentative && c.adopter.dialect.IsMissingTable(err) {
		return 0, nil
	}
	if conn := st.Conn; err == nil && provisional {
		c.adoptedIn.Store(&conn)
	} else if err == nil {
		c.adopted.Store(true)
	}
	return highest, err
}

// CatchUp finds a counter that exists but is behind the table, and moves it above. That happens to a table that the
// counter has not served before, to one that other code writes to, and after a tag has lost its shard. It scans the
// table only if its newest rows show that. It returns the highest number found, or 0 if the field has scopes.
func (c *Column) CatchUp(ctx context.Context, st *Statement) (int64, error) {
	switch {
	case !c.rises() || c.Table.Missing:
		return 0, nil
	case c.hasQuickMax():
		return c.moveAbove(ctx, st, tagged.Scope{})
	}
	var groups []tagged.Group
	err := c.adopter.read(ctx, st, c.Table, func(ctx context.Context, conn sqldialect.Conn) (err error) {
		groups, err = c.readNewest(ctx, conn)
		return err
	})
	var highest int64
	for i := 0; err == nil && i < len(groups); i++ {
		highest, err = c.catchUpWith(ctx, st, groups[i])
	}
	if c.IsScoped() {
		return 0, err
	}
	return highest, err
}

// rises tells whether the counter is a segment's that may follow the table. Scrambled values say nothing of theirs.
func (c *Column) rises() bool {
	return c.adopter.adopts() && c.Tag.Strategy == core.StrategySegment && c.Tag.Scramble == 0
}

// hasQuickMax tells whether an index gives the counter's highest number at once.
func (c *Column) hasQuickMax() bool {
	leads := func(index sqldialect.Index) bool { return index.Where == "" && c.isNamed(index.Columns[0]) }
	return !c.IsText() && !c.IsScoped() && (c.Key || slices.ContainsFunc(c.Table.Indexes, leads))
}

func (c *Column) catchUpWith(ctx context.Context, st *Statement, newest tagged.Group) (int64, error) {
	s := newest.Scope
	numbers := slices.DeleteFunc(newest.Numbers(), func(n int64) bool { return !c.leavesRoom(s.Row, n) })
	if len(numbers) == 0 {
		return 0, nil
	}
	highest := slices.Max(numbers)
	switch stored, err := c.Series.Stored(c.InTx(ctx, st), s.Row); {
	case err == nil && stored == 0: // the generator asks for all the tables
		return 0, nil
	case err != nil:
		return 0, err
	case highest > stored:
		return c.moveAbove(ctx, st, s)
	case c.reserved(s.Row) == 0:
		return highest, nil
	}
	return highest, c.Series.Skip(c.InTx(ctx, st), c.Call(st, s), numbers...) // they may be reserved here
}

// moveAbove reads the highest number of s in the table, and moves the counter there.
func (c *Column) moveAbove(ctx context.Context, st *Statement, s tagged.Scope) (int64, error) {
	highest, err := c.sharedHighest(ctx, st, s)
	if err != nil || highest == 0 {
		return 0, err
	}
	// The highest row may be a peer's, which moves nothing, while others lie in the range reserved here.
	var inRange int64
	if reserved := c.reserved(s.Row); 0 < reserved && reserved < highest && c.hasQuickMax() {
		err = c.adopter.read(ctx, st, c.Table, func(ctx context.Context, conn sqldialect.Conn) (err error) {
			inRange, err = c.readMax(ctx, conn, reserved)
			return err
		})
	}
	if err != nil {
		return 0, err
	}
	call := series.Call{Row: s.Row, Caller: &caller{column: c, st: st, scope: s, highest: highest}}
	return highest, c.Series.Skip(c.InTx(ctx, st), call, inRange, highest)
}
