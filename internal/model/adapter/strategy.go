package adapter

import (
	"context"
	"slices"
	"time"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/internal/model/tagged"
	"github.com/idgen/idgen/internal/sqldialect"
)

// This file has all that a write does differently for each kind of id.

// draw fills numbers from the counter of s.
func (w writer) draw(ctx context.Context, s tagged.Scope, numbers []int64) (err error) {
	switch {
	case w.IsGapless():
		err = w.drawGapless(ctx, s, numbers)
	case w.Tag.Strategy == core.StrategySnowflake:
		if err = w.Draw(ctx, w.st, s, numbers); err == nil {
			w.model.lastSnowflake[w.Position].Store(numbers[len(numbers)-1])
		}
	case w.Tag.Scramble != 0:
		err = w.DrawFree(ctx, w.st, s, numbers)
	default:
		if err = w.PassCollision(ctx, w.st, s); err == nil {
			err = w.Draw(ctx, w.st, s, numbers)
		}
	}
	return w.Named(err)
}

// skip keeps numbers, which rows of scope s came with, from being issued. It may reorder them.
func (w writer) skip(ctx context.Context, s tagged.Scope, numbers []int64) (err error) {
	if len(numbers) == 0 {
		return nil
	}
	if !w.IsText() {
		highest := tagged.Value{Number: slices.Max(numbers)}
		if err := w.CheckStorable(w.Table.Name, w.StoredAs(w.Index), highest, core.ErrInvalidID); err != nil {
			w.model.tables.Forget(w.st)
			return err
		}
	}
	switch {
	case w.model.source.closed.Load(): // a row that needs no id may still be written
	case w.IsGapless():
		err = w.raiseGapless(ctx, s, numbers...)
	case w.Tag.Strategy == core.StrategySnowflake:
		w.Avoid(w.snowflakesAhead(numbers))
	case w.Tag.Scramble != 0: // they lie all over their range, so no move of the counter gets past them
		w.Avoid(numbers)
	default:
		err = w.Follow(ctx, w.st, s, numbers)
	}
	return w.Named(err)
}

// snowflakesAhead returns those of ids that this generator may still come to. It never issues one of the past, one of
// another worker id, or one before the last that it drew.
func (w writer) snowflakesAhead(ids []int64) []int64 {
	config := w.model.source.config
	layout, now := config.Layout, time.Now()
	if config.Now != nil {
		now = config.Now()
	}
	forward := func(id int64) int64 {
		if w.Tag.Reverse {
			return layout.Reverse(id)
		}
		return id
	}
	workerBits := (int64(1)<<layout.WorkerBits - 1) << layout.SequenceBits
	// An error means a clock outside the layout, which issues nothing.
	earliest, _ := layout.Compose(now.Add(-max(config.MaxRollback, 0)), 0, 0)
	last := w.model.lastSnowflake[w.Position].Load()
	return slices.DeleteFunc(ids, func(id int64) bool {
		return forward(id) < earliest || last != 0 && (forward(id) <= forward(last) || id&workerBits != last&workerBits)
	})
}

// drawGapless moves the counter in the statement's transaction, and records the move so that it can be undone.
func (w writer) drawGapless(ctx context.Context, s tagged.Scope, numbers []int64) error {
	if w.HasCollided(s) {
		// Under the counter's lock, no row with one of its numbers is waiting to be rolled back.
		next, err := w.lockGapless(ctx, s)
		if err != nil {
			return err
		}
		highest, err := w.HighestAfterCollision(ctx, w.st, s)
		switch {
		case err != nil:
		case w.HasRowCalendar(): // the rows are of a counter that the tenant has used in between
			err = w.Series.Pass(w.inTx(ctx), w.Call(w.st, s), next, highest)
		default:
			err = w.raiseGapless(ctx, s, highest)
		}
		if err != nil {
			return err
		}
	}
	if err := w.Series.Fill(w.inTx(ctx), w.Call(w.st, s), numbers); err != nil {
		return err
	}
	w.gapless.txIsOpen = true
	w.gapless.record(w, s, numbers[0], numbers[len(numbers)-1])
	return nil
}

// raiseGapless moves the counter up to numbers, however far that is: an import says in so many words what it means.
func (w writer) raiseGapless(ctx context.Context, s tagged.Scope, numbers ...int64) error {
	highest := slices.Max(numbers)
	next, err := w.drawToLock(ctx, s)
	if err != nil {
		return err
	}
	// That number can stay drawn if the counter passes it anyway. But a series' first move tells where it begins.
	if highest < next || next <= max(w.Tag.Start, 1) {
		if err := w.Series.GiveBack(w.inTx(ctx), s.Row, next, next); err != nil || highest < next {
			return err
		}
	}
	if err := w.Series.Skip(w.inTx(ctx), w.Call(w.st, s), numbers...); err != nil {
		w.gapless.record(w, s, next, next) // so that the caller's Undo takes it back, if it is still drawn
		return err
	}
	w.gapless.record(w, s, next, highest)
	return nil
}

// lockGapless holds the counter until the transaction ends, and returns its next number.
func (w writer) lockGapless(ctx context.Context, s tagged.Scope) (next int64, err error) {
	if next, err = w.drawToLock(ctx, s); err != nil {
		return 0, err
	}
	return next, w.Series.GiveBack(w.inTx(ctx), s.Row, next, next)
}

// drawToLock locks the counter by drawing a number, which the caller must give back or record.
func (w writer) drawToLock(ctx context.Context, s tagged.Scope) (int64, error) {
	next, err := w.Series.Next(w.inTx(ctx), w.Call(w.st, s))
	if err == nil {
		w.gapless.txIsOpen = true
	}
	return next, err
}

// inTx returns the context for a move of a gapless counter. Only a statement's first move has to prove that its
// transaction is open: from then on, idgen sees the outcome of all that is sent.
func (w writer) inTx(ctx context.Context) context.Context {
	if w.gapless.txIsOpen {
		return sqldialect.WithOwnTx(ctx, w.st.Conn)
	}
	return w.InTx(ctx, w.st)
}
