package enthook

import (
	"bytes"
	"context"
	"database/sql"
	"fmt"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/internal/model/adapter"
)

// This file draws gapless numbers in the hook, for the sake of hooks that follow it; see hookorder.go.
//
// The counters are then locked before ent has sent anything. So outside a transaction idgen opens one, which the
// INSERT must join. So must the later rows of a bulk, and what hooks send meanwhile, or they would wait for its locks
// and its connection. ent passes nothing from one row to the next, not even a context: all that they share is their
// goroutine.

// earlyDraw is the gapless numbers of one row, from the hook until its create ends.
type earlyDraw struct {
	creation  *creation
	goroutine string
	// below is the draw that was under way on this goroutine before, as for the previous row of a bulk.
	below *earlyDraw
	// ownTx is the transaction of idgen's that the goroutine is in, or nil. waitsInOwnTx tells whether this row is too.
	ownTx        *ownTx
	waitsInOwnTx bool

	row     mutationRow
	numbers *adapter.Gapless
	// given has what the caller had put in each gapless field, and drawnFor the row as it was numbered.
	given    map[*taggedField]reflect.Value
	drawnFor string
	// locked is the counters of this row and of those before it, in order.
	locked []string
	// settled is set once the numbers are inserted or given back.
	settled bool
}

// earlyDraws has the latest draw of each goroutine.
type earlyDraws struct {
	byGoroutine sync.Map
	// ownTxs spares statements the cost of finding their goroutine while there is none.
	ownTxs atomic.Int64
}

func (d *earlyDraws) latest(goroutine string) *earlyDraw {
	found, _ := d.byGoroutine.Load(goroutine)
	draw, _ := found.(*earlyDraw)
	return draw
}

// currentGoroutine returns the start of a stack trace, such as "goroutine 18 ".
func currentGoroutine() string {
	trace := make([]byte, 32)
	name, _, _ := bytes.Cut(trace[:runtime.Stack(trace, false)], []byte("["))
	return string(name)
}

// openTx returns the transaction that an early draw has opened on this goroutine, or nil.
func (d *earlyDraws) openTx() *ownTx {
	if d.ownTxs.Load() == 0 {
		return nil
	}
	return d.latest(currentGoroutine()).openTx()
}

func (draw *earlyDraw) openTx() *ownTx {
	if draw == nil || draw.ownTx == nil || draw.ownTx.ended {
		return nil
	}
	return draw.ownTx
}

func (c *creation) drawEarly(ctx context.Context) (err error) {
	if c.early != nil { // a hook in between is retrying
		_ = c.early.end() // that attempt has failed already
	}
	d, e := c.driver, c.entity
	draw := &earlyDraw{creation: c, goroutine: currentGoroutine(), given: map[*taggedField]reflect.Value{}}
	draw.below = d.early.latest(draw.goroutine)
	draw.ownTx, c.early = draw.below.openTx(), draw
	d.early.byGoroutine.Store(draw.goroutine, draw)
	for _, f := range e.fields {
		if f.InTransaction() && !f.Key {
			draw.given[f] = f.valueIn(c.mutation)
		}
	}
	if err := draw.row.describe(ctx, c); err != nil {
		return err
	}
	if err := draw.checkLockOrder(); err != nil {
		return err
	}
	if err := draw.enterTx(ctx); err != nil {
		return err
	}
	draw.numbers, err = e.model.FillGapless(ctx, &draw.row.statement, nil)
	draw.drawnFor = e.gaplessState(&draw.row, 0)
	return err
}

// checkLockOrder refuses a row that would lock a counter out of order, since two such bulks could deadlock.
func (draw *earlyDraw) checkLockOrder() error {
	e := draw.creation.entity
	if below := draw.below; below != nil && !below.settled && below.creation.entity == e {
		draw.locked = below.locked
	}
	counters, err := e.model.GaplessCounters(&draw.row.statement)
	for _, counter := range counters {
		switch place, held := slices.BinarySearch(draw.locked, counter); {
		case held:
		case place < len(draw.locked):
			return fmt.Errorf("%s: %w: the rows of this bulk need several gapless counters, which cannot be locked in "+
				"order while hooks follow idgen's; "+cureByLastHook, e.name, core.ErrUnsupported)
		default:
			draw.locked = append(slices.Clip(draw.locked), counter)
		}
	}
	return err
}

// enterTx opens a transaction if the row is in none.
func (draw *earlyDraw) enterTx(ctx context.Context) error {
	d, e, st := draw.creation.driver, draw.creation.entity, &draw.row.statement
	if !st.InTx {
		tx, err := d.beginOwn(ctx, e)
		if err != nil {
			return err
		}
		d.early.ownTxs.Add(1)
		draw.ownTx = &ownTx{transaction: tx}
		st.Conn, st.InTx = tx.route.statementOn(ctx).Conn, true
	}
	if draw.ownTx != nil && st.Conn == draw.ownTx.route.statementOn(ctx).Conn {
		draw.waitsInOwnTx = true
		draw.ownTx.users++
	}
	st.Tentative = false
	return nil
}

// claimEarlyDraws finds the draws of the INSERT's rows, and makes sure that they still fit those rows.
func (in *insertion) claimEarlyDraws() error {
	e, draw := in.entity, in.creation.early
	in.early = make([]*earlyDraw, in.Len())
	for row := in.Len() - 1; row >= 0; row, draw = row-1, draw.below {
		switch {
		case draw == nil || draw.creation.entity != e || draw.settled || draw.waitsInOwnTx && in.tx != draw.ownTx.transaction:
			return fmt.Errorf("%s: %w: a later hook has retried the create or moved it to another goroutine, "+
				"and its gapless number is lost; "+cureByLastHook, e.name, core.ErrUnsupported)
		case draw.drawnFor != e.gaplessState(in, row) || draw.row.statement.Tenant != in.statement.Tenant:
			return errChangedLate(e.fields[slices.IndexFunc(e.fields, (*taggedField).InTransaction)])
		}
		in.early[row] = draw
	}
	for row, draw := range in.early {
		in.noteGapless(draw.numbers, row)
	}
	return nil
}

// gaplessState describes a row's gapless numbers and all that they depend on.
func (e *entity) gaplessState(rows adapter.Rows, row int) (state string) {
	for _, f := range e.fields {
		if value := scalarOf(rows.Get(row, f.Index)); f.InTransaction() && value != (scalar{}) {
			state += fmt.Sprintf("%d %#v %s;", f.Index, value, f.inputsIn(rows, row))
		}
	}
	return state
}

func (draw *earlyDraw) settle() {
	if !draw.settled && draw.waitsInOwnTx {
		draw.ownTx.users--
	}
	draw.settled = true
}

// end gives back numbers that were not inserted: a hook has refused or skipped the row, or has panicked.
// It fails if a write that the hooks take for done is rolled back with them.
func (draw *earlyDraw) end() (err error) {
	c := draw.creation
	switch own := draw.ownTx; {
	case !draw.waitsInOwnTx && !draw.settled:
		err = draw.numbers.Undo(context.WithoutCancel(c.Context), nil)
	case draw.waitsInOwnTx:
		if !c.mutation.Saved() || draw.below.openTx() == nil { // the latter is the last chance to end it
			_ = own.end(c.Context, false) // whatever that reports, nothing has committed
		}
		if own.ended && !own.committed && (own.written || c.mutation.Saved()) {
			err = fmt.Errorf("%s: %w: a hook has skipped a row, or has not committed a transaction, so the row and all "+
				"that hooks wrote with it are rolled back; "+cureByLastHook, c.entity.name, core.ErrUnsupported)
		}
	}
	if !c.mutation.Saved() {
		for _, f := range c.entity.fields {
			if f.InTransaction() {
				f.restoreIn(c.mutation, draw.given[f])
			}
		}
	}
	draw.settle()
	if draw.below == nil {
		c.driver.early.byGoroutine.Delete(draw.goroutine)
	} else {
		c.driver.early.byGoroutine.Store(draw.goroutine, draw.below)
	}
	return err
}

// checkEarlyTx fails if the database has rolled the numbers back while the hooks ran, as it does after a deadlock.
// A hook may have overlooked that, and the INSERT would then commit by itself.
func (in *insertion) checkEarlyTx(ctx context.Context) error {
	d := in.driver
	if d.dialect.FailureAbortsTx || !d.dialect.Known || d.source.InMemory {
		return nil
	}
	open, err := d.dialect.InTransaction(ctx, in.statement.Conn, in.sql.Table)
	if err == nil && !open {
		err = fmt.Errorf("%s: %w: the database ended the transaction while a hook ran, and its gapless number is lost; "+
			"run all of it again", in.entity.name, core.ErrUnavailable)
	}
	return err
}

// ownTx is a transaction that an early draw has opened. It commits as soon as its rows and their edges are written,
// so that hooks see a stored row after next.Mutate, as they do without idgen.
type ownTx struct {
	*transaction
	// users counts the rows that wait for their INSERT, and the transactions of ent's that have joined this one.
	users int
	// written is set once a statement other than a SELECT has succeeded in it.
	written          bool
	ended, committed bool
}

// note is told how each of the application's statements has ended, and returns err.
func (t *ownTx) note(query string, err error) error {
	t.written = t.written || err == nil && !strings.HasPrefix(query, "SELECT ")
	return err
}

// endIfIdle follows each statement, whose error is err.
func (t *ownTx) endIfIdle(ctx context.Context, err error) error {
	if t.users > 0 {
		return err
	}
	if endErr := t.end(ctx, err == nil); err == nil {
		return endErr
	}
	return err
}

func (t *ownTx) end(ctx context.Context, commit bool) error {
	if t.ended {
		return nil
	}
	t.ended = true
	t.route.driver.early.ownTxs.Add(-1)
	err := t.endOwn(ctx, commit)
	t.committed = commit && err == nil
	return err
}

// joinedTx is what ent gets if it asks for a transaction inside an ownTx, as it does to write edges.
type joinedTx struct {
	*ownTx
	ctx  context.Context
	done bool
}

func (t *ownTx) join(ctx context.Context) *joinedTx {
	t.users++
	return &joinedTx{ownTx: t, ctx: ctx}
}

func (t *joinedTx) Commit() error {
	if t.ended || t.done {
		return sql.ErrTxDone
	}
	t.done, t.written = true, true
	t.users--
	return t.endIfIdle(t.ctx, nil)
}

func (t *joinedTx) Rollback() error {
	if t.done {
		return sql.ErrTxDone
	}
	t.done = true
	return t.end(t.ctx, false)
}
