package adopt

import (
	"context"
	"math"
	"slices"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/internal/engine/series"
	"github.com/idgen/idgen/internal/model/tagged"
	"github.com/idgen/idgen/internal/sqldialect"
)

// This file has a program's start, which asks each question of all its tables at once.
//
// A start leaves the first create to read its own table and that table's highest number again. A migration or an import
// may come in between, and no unique index would notice a column that has become narrower, or stores times differently.

// Survey is what a start has read of some tables.
type Survey struct {
	// Tables has an element for each of the targets.
	Tables []*Table

	adopter *Adopter
	// on has, for each table, the statement that reaches it.
	on map[*Table]*Statement
	// ends lacks the columns that could not be read with the others. Each of those is read alone, which tells why.
	ends map[*Column]*end
}

// end is a segment column's highest number, or a snowflake column's last values.
type end struct {
	highest int64
	last    []storedValue
}

// Survey reads the catalog and the ends of the targets' tables, on the connection of st.
func (a *Adopter) Survey(ctx context.Context, st *Statement, targets []Target) (*Survey, error) {
	tables, err := a.readTables(ctx, st, targets)
	if err != nil {
		return nil, err
	}
	s := &Survey{Tables: tables, adopter: a, on: map[*Table]*Statement{}}
	for i, t := range tables {
		s.on[t] = st.on(targets[i].Name)
		t.tables.nameIn(s.on[t]).surveyed.Store(true)
	}
	if !st.InTx { // a read there could abort the caller's transaction, or fix its snapshot
		s.ends = s.readEnds(ctx, st)
	}
	return s, nil
}

// columns returns the tagged columns that draw numbers. A text has its number's.
func (s *Survey) columns() (columns []*Column) {
	for _, t := range s.Tables {
		for _, c := range t.Tagged {
			if c.Of == nil {
				columns = append(columns, c)
			}
		}
	}
	return columns
}

func (s *Survey) readEnds(ctx context.Context, st *Statement) map[*Column]*end {
	ends := map[*Column]*end{}
	var selects []selectOf
	for _, c := range s.columns() {
		e := &end{}
		switch {
		case !c.Table.isDescribed() || !c.Table.has(c.Index) || c.StoredAs(c.Index).Unreadable:
		case c.needsOrderCheck():
			ends[c], selects = e, append(selects, c.selectLast(&e.last))
		case c.canCatchUp():
			ends[c], selects = e, append(selects, c.selectMax(&e.highest, math.MaxInt64))
		}
	}
	read := func(ctx context.Context, conn sqldialect.Conn) error { return s.adopter.run(ctx, conn, selects...) }
	if len(selects) == 0 || s.adopter.onOwnConn(ctx, st, "", read) != nil {
		return nil
	}
	return ends
}

// CheckOrder is [Column.CheckOrder] for a column of the survey.
func (s *Survey) CheckOrder(ctx context.Context, c *Column) error {
	if e := s.ends[c]; e != nil && c.needsOrderCheck() {
		return c.acceptLast(e.last)
	}
	return c.CheckOrder(ctx, s.on[c.Table])
}

// PrepareCounters puts the segment counters above their tables, creates those that are new, and leases a worker id if
// there are snowflakes. It reserves nothing from a counter that exists.
func (s *Survey) PrepareCounters(ctx context.Context) error {
	var all []*series.Series
	columns := s.columns()
	for _, c := range columns {
		all = append(all, c.Series)
	}
	if len(all) == 0 {
		return nil
	}
	stored, err := all[0].Engine().Find(ctx, all)
	if err != nil {
		return err
	}
	for _, c := range columns {
		if c.IsGapless() {
			continue // its counters are made by the transactions that draw from them
		}
		if stored[c.Series] > 0 {
			err = s.raiseAboveTable(ctx, c, stored[c.Series])
		} else {
			_, err = c.CatchUp(ctx, s.on[c.Table])
		}
		if err == nil {
			err = c.Series.Prepare(ctx, c)
		}
		if err != nil {
			return c.Named(err)
		}
	}
	return nil
}

// RecordTables is [Column.RecordTable] for all the survey's columns. It reports no failure, since a job that only reads
// must still start. The first draw tries again.
func (s *Survey) RecordTables(ctx context.Context) {
	columns := slices.DeleteFunc(s.columns(), func(c *Column) bool { return !c.needsRecord(s.on[c.Table]) })
	if len(columns) > 0 {
		_ = recordTables(ctx, s.on[columns[0].Table], columns)
	}
}

// raiseAboveTable has the next reservation start above the table's numbers, if the counter is behind those at stored.
// That also covers draws for other tables of the biz.
func (s *Survey) raiseAboveTable(ctx context.Context, c *Column, stored int64) (err error) {
	if !c.canCatchUp() || !c.Table.has(c.Index) {
		return nil
	}
	var highest int64
	if e := s.ends[c]; e != nil && (e.highest <= stored || c.leavesRoom(core.Row{}, e.highest)) {
		highest = e.highest
	} else { // the highest number may be a stray
		highest, err = c.highestOf(ctx, s.on[c.Table], tagged.Scope{})
	}
	if highest > stored {
		c.Series.Raise(core.Row{}, highest)
	}
	return err
}
