package adopt

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/internal/engine/series"
	"github.com/idgen/idgen/internal/model/tagged"
	"github.com/idgen/idgen/internal/sqldialect"
	"github.com/idgen/idgen/leafdao"
)

// Before the generator creates a counter, it asks the adopter for the highest number that the tables have of it. It
// does so whoever wants the number, a create or a plain core.Series. This file has the answer.

// caller is the statement that needs a number of one scope. It implements [series.Caller], and
// reads the adopter's tables on that statement's connection.
type caller struct {
	column *Column
	st     *Statement
	scope  tagged.Scope
	// highest is the scope's highest number in the column, if that has just been read.
	highest int64
	// next is the number that SetNext has been given, or 0.
	next int64
}

func (call *caller) Highest(ctx context.Context, q series.Question) (int64, error) {
	a := call.column.adopter
	highest, err := a.highestFor(ctx, q, call)
	if !a.adopts() { // then only SetNext asks, and a missing table has no row that it could repeat
		highest = max(highest, 0)
	}
	if err == nil && q.NeedsLatest {
		err = call.column.checkAllKnown(ctx, call.st, a.columnsOf(q.Family, call))
	}
	return highest, err
}

func (call *caller) Replaces(tables series.Tables) bool { return tables == call.column.adopter }

// Call returns the argument for a method of c.Series that may have to make the counter of s.
func (c *Column) Call(st *Statement, s tagged.Scope) series.Call {
	if !c.adopter.adopts() || c.hasDrawn.Load() && !c.IsScoped() {
		return series.Call{Row: s.Row, Capacity: c}
	}
	return series.Call{Row: s.Row, Capacity: c, Caller: &caller{column: c, st: st, scope: s}}
}

// InTx returns the context for a method of c.Series. It has st's transaction
// if the counter moves in that, and so it must not be passed on to users' hooks.
func (c *Column) InTx(ctx context.Context, st *Statement) context.Context {
	switch {
	case !c.adopter.reservesInTx(st) && (!st.InTx || c.Tag.Strategy != core.StrategyGapless):
		return ctx
	case st.OwnTx:
		return sqldialect.WithOwnTx(ctx, st.Conn)
	}
	return leafdao.WithTx(ctx, st.Conn)
}

// SetNext makes n the next number of the gapless counter of s, unless a table has n or more. It reads this one even
// if the counters do not follow their tables, since the number would be repeated all the same.
func (c *Column) SetNext(ctx context.Context, st *Statement, s tagged.Scope, n int64) error {
	ctx = c.InTx(ctx, st)
	if c.Table.RowSecurity {
		last, _, err := c.Series.ReadGapless(ctx, s.Row)
		if err == nil && n <= last {
			err = fmt.Errorf("%w: row-level security may hide a row of table %s that has %d or more; "+
				"to go back, use a role that sees all rows", core.ErrNumberChange, c.Table.Name, n)
		}
		if err != nil {
			return err
		}
	}
	return c.Series.SetNext(ctx, series.Call{Row: s.Row, Caller: &caller{column: c, st: st, scope: s, next: n}}, n)
}

// Highest implements [series.Tables], for a draw that none of this adopter's statements makes.
func (a *Adopter) Highest(ctx context.Context, q series.Question) (int64, error) {
	return a.highestFor(ctx, q, nil)
}

// highestFor reads each table that draws from the counter in question. call may be nil.
func (a *Adopter) highestFor(ctx context.Context, q series.Question, call *caller) (highest int64, err error) {
	highest = series.NoTable
	seen := map[[2]string]bool{}
	for _, c := range a.columnsOf(q.Family, call) {
		own := call != nil && c == call.column
		if !own && seen[[2]string{c.Table.Name, c.DBName}] {
			continue // two models may share a table, and the catalog may have been read for it twice
		}
		seen[[2]string{c.Table.Name, c.DBName}] = true
		var n int64
		if own {
			scoped := *call
			scoped.scope = c.scopeLike(q.Row, call)
			n, err = c.startingPoint(ctx, &scoped, q)
		} else {
			n, err = c.startingPointOfSharer(ctx, q, call)
		}
		if err != nil {
			return 0, err
		}
		highest = max(highest, n)
	}
	return highest, nil
}

// columnsOf returns the caller's column, and then the others that draw from family's counters. Those are in the same
// schema, since another tenant's tables may be closed to this session.
func (a *Adopter) columnsOf(family series.Family, call *caller) (columns []*Column) {
	if call != nil {
		columns = append(columns, call.column)
	}
	a.mu.Lock()
	models := a.byBiz[family.Biz]
	a.mu.Unlock()
	for _, ts := range models {
		beside := ts.first.Load()
		if call != nil && !call.column.Table.Missing {
			beside = call.column.Table
		}
		for _, state := range ts.states.All() {
			t := state.current.Load()
			if t == nil || beside == nil || !t.Missing && (t.Server != beside.Server || t.Schema != beside.Schema) {
				continue
			}
			for _, c := range t.Tagged {
				if c.Of == nil && c.Series.Family() == family && (call == nil || c != call.column) {
					columns = append(columns, c)
				}
			}
		}
	}
	return columns
}

// scopeLike returns the scope of c that row leads to, although row may come from another field of the same biz. A
// scrambled series asks about its key with an empty row, and gets the zero Scope, which stands for all scopes.
func (c *Column) scopeLike(row core.Row, call *caller) tagged.Scope {
	switch {
	case c.IsScoped() && len(row.Per) == 0 && row.At.IsZero() && c.Tag.Scramble != 0:
		return tagged.Scope{}
	case call != nil && c == call.column:
		return call.scope
	case row.At.IsZero():
		row.At = c.Now()
	}
	row.Fields = nil // they are the fields of another tag's format
	return c.ScopeOf(row, nil)
}

// startingPointOfSharer is startingPoint for a table other than the one being written, which draws from the same
// counter. It reads the catalog again, since that table may have been created or dropped meanwhile.
func (c *Column) startingPointOfSharer(ctx context.Context, q series.Question, call *caller) (int64, error) {
	st := c.Table.viaPool
	switch tx := sqldialect.TxOf(ctx); {
	case call != nil:
		st = call.st
	case tx != nil && (c.adopter.dialect.SingleWriter || st == nil): // a second connection may wait for this one
		st = &Statement{Conn: tx, InTx: true}
	case st == nil:
		return 0, fmt.Errorf("%w: table %s has to be read first, but no pool is known for it; call Prepare, or set Config.DB",
			core.ErrRefused, c.Table.Name)
	}
	c, err := c.readAgain(ctx, st)
	if err != nil {
		return 0, err
	}
	here := &caller{column: c, st: st.on(c.Table.Name), scope: c.scopeLike(q.Row, nil)}
	if call != nil {
		here.next = call.next
	}
	return c.startingPoint(ctx, here, q)
}

// readAgain returns the column as the catalog shows it now, on st's connection.
func (c *Column) readAgain(ctx context.Context, st *Statement) (*Column, error) {
	t, err := c.Table.tables.Read(ctx, st.on(c.Table.Name))
	if err != nil {
		return nil, err
	}
	return t.Tagged[slices.Index(c.Table.Tagged, c)], nil
}

// startingPoint returns the number that a new counter for call's scope has to start above, as far as this column goes.
func (c *Column) startingPoint(ctx context.Context, call *caller, q series.Question) (highest int64, err error) {
	st, s := call.st, call.scope
	switch t := c.Table; {
	case !t.has(c.Index):
		return series.NoTable, nil
	case c.Tag.Scramble != 0:
		err = c.checkScrambled(ctx, st, s)
	case q.NeedsLatest && t.RowSecurity && !c.IsScoped():
		return series.NoTable, nil // its other rows may be hidden
	case q.NeedsLatest:
		var found scanResult
		found, err = c.scanLatest(ctx, st, s)
		highest = slices.Max(append(found.strays, found.highest))
	case t.RowSecurity && t.HasHeldRows && !c.IsScoped() && c.Tag.Start == 0:
		return 0, fmt.Errorf(
			"%w: row-level security may hide rows of table %s, so a new counter cannot tell where to begin; "+
				"give the tag a start above the table's highest number",
			core.ErrRefused,
			t.Name,
		)
	default:
		if highest, err = c.highestInRows(ctx, call, q); err == nil {
			highest, err = c.aboveSequence(ctx, st, s, highest)
		}
	}
	if c.adopter.dialect.IsMissingTable(err) {
		return series.NoTable, nil // a hook may pick another, or else the INSERT reports it
	}
	return highest, err
}

// highestInRows returns the highest number that the table's rows have of call's scope. It refuses to guess where a
// gapless series goes on, since one that started again from 1 could never be put right.
func (c *Column) highestInRows(ctx context.Context, call *caller, q series.Question) (int64, error) {
	if call.highest != 0 || c.isKnownEmpty(ctx, call.st, call.scope) {
		return call.highest, nil
	}
	found, err := c.sharedScan(ctx, call.st, call.scope)
	if found.lowest > 0 && q.SawLowest != nil {
		q.SawLowest(found.lowest)
	}
	switch {
	case found.unreadable == "" || c.Tag.Start != 0:
		return c.acceptScan(found, call.scope.Row), err
	case call.next != 0:
		// MySQL keeps a new counter even if SetNext is rolled back, and it must not then stand at 0.
		return call.next - 1, nil
	}
	return 0, fmt.Errorf("%w: table %s has numbers such as %.80q that may be of this counter, and the tag can read none "+
		"of them; say where to go on with SetNext, or with start in the tag", core.ErrRefused, c.Table.Name, found.unreadable)
}

// aboveSequence raises highest to the last value of the column's auto-increment or sequence. The rows that had the
// values in between are deleted, but their ids may live on in links, logs and other systems.
func (c *Column) aboveSequence(ctx context.Context, st *Statement, s tagged.Scope, highest int64) (int64, error) {
	column := c.StoredAs(c.Index)
	if !column.MayHaveSequence || c.IsScoped() {
		return highest, nil
	}
	var last int64
	err := c.adopter.onOwnConn(ctx, st, c.Quoted, func(ctx context.Context, conn sqldialect.Conn) (err error) {
		last, err = c.adopter.dialect.LastInSequence(ctx, conn, &c.Table.Table, column)
		return err
	})
	if err = c.adopter.tableError(c.Table, err); errors.Is(err, core.ErrRefused) {
		return highest, nil // a proxy or a compatible server may not offer it, and the rows have been read
	}
	// On MySQL and SQLite a stray row takes the sequence with it.
	followed, _ := c.splitStrays(s.Row, []int64{last}, highest)
	return slices.Max(append(followed, highest)), err
}

// checkScrambled runs when a scrambled field gets a new counter or a new key. Values that the table has from an earlier
// one could be drawn again, so if there are any, it turns on the look-ups of [Column.DrawFree].
func (c *Column) checkScrambled(ctx context.Context, st *Statement, s tagged.Scope) error {
	lowest, found := int64(math.Pow10(c.Tag.Scramble-1)), false
	err := c.adopter.read(ctx, st, c.Table, func(ctx context.Context, conn sqldialect.Conn) error {
		q := c.whereScope(s)
		if !c.StoresText() {
			q.where(fmt.Sprintf("%s BETWEEN %d AND %d", c.Quoted, lowest, 10*lowest-1))
		}
		return c.eachNumber(ctx, conn, s, q, func(v storedValue) { found = found || lowest <= v.n && v.n < 10*lowest })
	})
	if found {
		c.mustLookUp.Store(true)
	}
	return err
}
