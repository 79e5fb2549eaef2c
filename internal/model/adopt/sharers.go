package adopt

import (
	"context"
	"fmt"
	"slices"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/core/store"
	"github.com/idgen/idgen/internal/sqldialect"
)

// Several tables may draw from one gapless biz, and a process may know the models of only some. So the store has a
// record of them all, which is checked before anything is concluded from the rows that this process can read.

// drawer returns the column's table as the store records it.
func (c *Column) drawer() store.GaplessTable {
	_, table := sqldialect.SplitName(c.Table.Name)
	return store.GaplessTable{Biz: c.Biz, Name: table}
}

// RecordTable makes sure that the store knows of a gapless column's table. Call it before a counter is locked.
func (c *Column) RecordTable(ctx context.Context, st *Statement) error {
	if !c.needsRecord(st) {
		return nil
	}
	if err := recordTables(ctx, st, []*Column{c}); err != nil {
		return fmt.Errorf("recording that table %s draws from biz %q: %w", c.Table.Name, c.Biz, err)
	}
	return nil
}

// needsRecord tells whether the store has to be told of the column's table before st draws.
func (c *Column) needsRecord(st *Statement) bool {
	if !c.IsGapless() || c.Of != nil || c.recorded.Load() {
		return false
	}
	writer, recorded := c.adopter.recorded.Get(c.drawer())
	if recorded && writer == nil {
		c.recorded.Store(true)
		return false
	}
	return !recorded || !st.InTx || writer != st.Conn
}

// recordTables tells the store of the tables of columns, of which there is at least one.
func recordTables(ctx context.Context, st *Statement, columns []*Column) error {
	var tables []store.GaplessTable
	for _, c := range columns {
		tables = append(tables, c.drawer())
	}
	c := columns[0]
	tentative, err := c.Series.RecordTables(c.InTx(ctx, st), tables)
	if err != nil {
		return err
	}
	var writer sqldialect.Conn
	if tentative {
		writer = st.Conn
	}
	for _, table := range tables {
		c.adopter.recorded.Put(table, writer)
	}
	return nil
}

// sharers returns the columns of this process's other models and tables that draw from c's counters, each once. Some of
// their tables may be missing.
func (c *Column) sharers(ctx context.Context, st *Statement) (sharers []*Column, err error) {
	for _, other := range c.adopter.columnsOf(c.Series.Family(), &caller{column: c})[1:] {
		if other, err = other.readAgain(ctx, st); err != nil {
			return nil, err
		}
		if !other.isSame(c) && !slices.ContainsFunc(sharers, other.isSame) {
			sharers = append(sharers, other)
		}
	}
	return sharers, nil
}

func (c *Column) isSame(other *Column) bool {
	return c.Table.Name == other.Table.Name && c.isNamed(other.DBName)
}

// checkAllKnown fails if the store has a record of a table that draws from c's biz, and is neither c's nor among known.
func (c *Column) checkAllKnown(ctx context.Context, st *Statement, known []*Column) error {
	recorded, err := c.Series.RecordedTables(c.InTx(ctx, st))
	if err != nil {
		return err
	}
	for _, table := range recorded {
		isIt := func(other *Column) bool { return other.drawer().Name == table }
		if isIt(c) || slices.ContainsFunc(known, isIt) || c.adopter.hasOtherCounters(c, table) {
			continue
		}
		return fmt.Errorf("%w: table %s also draws from biz %q, and its numbers are not known here; pass its model to "+
			"Prepare, or name it to idgen audit too. If it was renamed or dropped, run: idgen forget '%s' '%s'",
			core.ErrRefused, table, c.Biz, c.Biz, table)
	}
	return nil
}

// hasOtherCounters tells whether table is known to use c's biz with another per or reset, and so shares no counter.
func (a *Adopter) hasOtherCounters(c *Column, table string) bool {
	a.mu.Lock()
	models := a.byBiz[c.Biz]
	a.mu.Unlock()
	return slices.ContainsFunc(models, func(ts *Tables) bool {
		t := ts.first.Load()
		return t != nil && slices.ContainsFunc(t.Tagged, func(other *Column) bool {
			return other.drawer() == store.GaplessTable{Biz: c.Biz, Name: table} && other.Series.Family() != c.Series.Family()
		})
	})
}
