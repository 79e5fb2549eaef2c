package adopt

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/internal/model/tagged"
	"github.com/idgen/idgen/internal/sqldialect"
)

// A row that idgen never saw may hold a number that is then drawn. That INSERT fails, and its caller is told to try
// again. The counter moves at the next draw, since the failed transaction may be of no further use.

// Failed returns the error for the caller of an INSERT that failed with err. drawnOf gives, for the position of each
// field, the value that was drawn for each row. An upsert that was kept from taking another row passes an error that
// matches [core.ErrIDTaken].
func (ts *Tables) Failed(ctx context.Context, st *Statement, err error, drawnOf func(int) []tagged.Value) error {
	a, t := ts.adopter, ts.nameIn(st).table.Load()
	taken := errors.Is(err, core.ErrIDTaken)
	if t == nil || !taken && !a.dialect.IsDuplicate(err) {
		return err
	}
	violated := a.dialect.ViolatedIndex(err)
	failure := duplicate{st: st, aborted: st.InTx && a.dialect.Outcome(err) != sqldialect.StatementFailed}
	isViolated := func(index sqldialect.Index) bool { return violated != "" && index.Name == violated }
	if at := slices.IndexFunc(t.Indexes, isViolated); at >= 0 {
		failure.violated = &t.Indexes[at]
	} else if ts.Forget(st); !failure.aborted {
		// The table may have gained an index, or the name may lead to another table now.
		if fresh, err := ts.Of(ctx, st); err == nil {
			t = fresh
		}
	}
	var collided []*Column
	for position, c := range t.Tagged {
		drawn := drawnOf(position)
		if !slices.ContainsFunc(drawn, isDrawn) {
			continue
		}
		index, found := c.indexThatHolds(ctx, failure, drawn)
		if found && c.CheckScopeOf(index) != nil && !c.holdsInScope(ctx, failure, drawn) {
			return fmt.Errorf("%w: %w", c.CheckScopeOf(index), err)
		}
		if found || taken {
			collided = append(collided, c)
		}
		// In an aborted transaction with no pool beside it, nothing can be looked up. The caller then gets the database's
		// own error, and the next draw reads the table in case it was a collision.
		unknown := failure.aborted && failure.violated == nil && a.poolFor(st, t) == nil && len(c.uniqueIndexes()) > 0
		if found || taken || unknown {
			t.Tagged[cmp.Or(c.Of, c.Field).Position].noteCollision(st, drawn) // it is a text's number that has to move
		}
	}
	if len(collided) == 0 {
		return err
	}
	ts.Forget(st)
	collided[0].Series.Engine().Collisions.Add(1)
	return collided[0].explainCollision(err)
}

func isDrawn(v tagged.Value) bool { return !v.IsZero() }

// duplicate is what is known of an INSERT that failed on a unique index.
type duplicate struct {
	st *Statement
	// violated is nil unless the error names one of the table's indexes.
	violated *sqldialect.Index
	// aborted is set if the statement's connection takes no more queries.
	aborted bool
}

// indexThatHolds returns a unique index in which another row has one of the drawn values.
func (c *Column) indexThatHolds(ctx context.Context, d duplicate, drawn []tagged.Value) (sqldialect.Index, bool) {
	for _, index := range c.uniqueIndexes() {
		switch {
		case d.violated != nil && d.violated.Name != index.Name:
		case d.violated != nil && allDrawnOnce(drawn), c.lookUp(ctx, d, index.Columns, drawn):
			return index, true
		}
	}
	return sqldialect.Index{}, false
}

// holdsInScope tells whether the row that has a drawn value is of the same scope, so that a higher number would do.
func (c *Column) holdsInScope(ctx context.Context, d duplicate, drawn []tagged.Value) bool {
	var names []string
	for _, column := range c.counterColumns() {
		names = append(names, c.Columns[column].DBName)
	}
	return c.lookUp(ctx, d, names, drawn)
}

// allDrawnOnce tells whether every row has a drawn value of its own. The duplicate then cannot lie within the
// statement, and so a stored row must have one of them.
func allDrawnOnce(drawn []tagged.Value) bool {
	seen := map[tagged.Value]bool{{}: true}
	for _, v := range drawn {
		if seen[v] {
			return false
		}
		seen[v] = true
	}
	return true
}

// lookUp tells whether a stored row has one of the drawn values, and agrees with that value's row in the named columns.
func (c *Column) lookUp(ctx context.Context, d duplicate, names []string, drawn []tagged.Value) (found bool) {
	type batch struct {
		query
		values []tagged.Value
	}
	batches := map[string]*batch{}
	for row, v := range drawn {
		if v.IsZero() {
			continue
		}
		var q query
		for _, column := range c.Columns {
			named := slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, column.DBName) })
			if !named || c.isNamed(column.DBName) {
				continue
			}
			sent, err := tagged.SentForm(d.st.Rows.Get(row, tagged.Find(c.Columns, column.DBName)))
			if err == nil && sent != nil {
				q.whereEqual(column.Quoted, sent)
			}
		}
		key := fmt.Sprintf("%q %q", q.conditions, q.args)
		if batches[key] == nil {
			batches[key] = &batch{query: q}
		}
		batches[key].values = append(batches[key].values, v)
	}
	read := func(ctx context.Context, conn sqldialect.Conn) error {
		for _, b := range batches {
			held, err := c.held(ctx, conn, c.Table.Name, b.query, b.values)
			if found = len(held) > 0; found || err != nil {
				return err
			}
		}
		return nil
	}
	// After a failed read nothing is known, and so the caller gets the database's own error.
	a := c.adopter
	if pool := a.poolFor(d.st, c.Table); !d.aborted {
		_ = a.read(ctx, d.st, c.Table, read)
	} else if pool != nil {
		ctx, cancel := context.WithTimeout(ctx, a.timeout)
		defer cancel()
		_ = a.onPool(ctx, pool, c.Table, read)
	}
	return found
}

// noteCollision marks the counters that the drawn values came from. Each reads the table before its next draw.
func (c *Column) noteCollision(st *Statement, drawn []tagged.Value) {
	if c.Tag.Scramble != 0 {
		c.mustLookUp.Store(true)
		return
	}
	groups, _ := c.Groups(st.Rows, func(row int) bool { return isDrawn(drawn[row]) }, nil) // the draw read the same rows
	for _, g := range groups {
		c.collided.Put(g.Counter, drawn[g.Members[0].Index].Number)
		c.lateScans.Delete(g.Counter)
		c.anyCollided.Store(true)
	}
}

func (c *Column) explainCollision(err error) error {
	causes := "an import or raw SQL that gave its own ids; an insert that left the key to auto-increment; " +
		"a second counter for this table, which naming the biz in the tag prevents; a restore of idgen's tables"
	if c.Biz == "" {
		causes = "another generator with its own worker table, as with a plugin for each of several databases; " +
			"a restore of idgen's tables"
	}
	c.warn("idgen: a create failed because another row had its new id; a retry gets a higher one", "likely_causes", causes)
	if !errors.Is(err, core.ErrIDTaken) {
		err = fmt.Errorf("%s: %w: %w", c.Name, core.ErrIDTaken, err)
	}
	if c.Table.RowSecurity && c.Biz != "" {
		err = fmt.Errorf("%w (if this goes on, row-level security is hiding such rows; give the tag a start above them)", err)
	}
	return err
}

// HasCollided tells whether a number of s has collided since the table was last read.
func (c *Column) HasCollided(s tagged.Scope) bool {
	if !c.anyCollided.Load() {
		return false
	}
	_, collided := c.collided.Get(s.Counter)
	return collided
}

// PassCollision moves the segment counter of s past any rows that it has collided with, if they are still there.
func (c *Column) PassCollision(ctx context.Context, st *Statement, s tagged.Scope) error {
	if !c.HasCollided(s) {
		return nil
	}
	highest, err := c.highestOf(ctx, st, s)
	if err != nil && !errors.Is(err, core.ErrRefused) { // an account that may only insert must still be able to
		return err
	}
	if collidedAt, pending := c.collided.Get(s.Counter); pending && highest >= collidedAt {
		// The rest of this process's reserved range is dropped too, since whoever wrote those rows may go on writing in
		// it. With SkipAdoption the counter must not follow the table, so nothing beyond that range is skipped.
		if reserved := c.reserved(s.Row); c.adopter.cfg.SkipAdoption {
			highest = min(highest, reserved)
		} else if c.leavesRoom(s.Row, reserved) {
			highest = max(highest, reserved)
		}
		c.Series.Raise(s.Row, highest)
	}
	c.collided.Delete(s.Counter)
	return nil
}

// HighestAfterCollision returns the number that the gapless counter of s has to pass. The caller holds its lock.
func (c *Column) HighestAfterCollision(ctx context.Context, st *Statement, s tagged.Scope) (int64, error) {
	c.collided.Delete(s.Counter)
	if c.adopter.cfg.SkipAdoption {
		return 0, nil
	}
	found, err := c.scanLatest(ctx, st, s)
	return found.highest, err
}
