package adapter

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/internal/model/tagged"
)

// strategy is all that a create does differently for each kind of id.
type strategy interface {
	// InTransaction tells whether numbers are drawn in their row's transaction.
	InTransaction() bool
	// HasCounter tells whether a value that one row comes with is likely to be drawn for another.
	HasCounter() bool

	// draw fills numbers from the counter of s.
	draw(ctx context.Context, w writer, s tagged.Scope, numbers []int64) error
	// skip keeps numbers from being issued for s. It may reorder them.
	skip(ctx context.Context, w writer, s tagged.Scope, numbers []int64) error
}

func strategyOf(tag core.Tag, config core.Config) strategy {
	switch {
	case tag.Strategy == core.StrategySnowflake:
		return &snowflakeStrategy{config: config, reverse: tag.Reverse}
	case tag.Strategy == core.StrategyGapless:
		return gaplessStrategy{}
	case tag.Scramble != 0:
		return scrambleStrategy{}
	}
	return segmentStrategy{}
}

// segmentStrategy is for a counter that rises, and so can be moved past the rows that it did not number.
type segmentStrategy struct{}

func (segmentStrategy) InTransaction() bool { return false }
func (segmentStrategy) HasCounter() bool    { return true }

func (segmentStrategy) draw(ctx context.Context, w writer, s tagged.Scope, numbers []int64) error {
	if err := w.PassCollision(ctx, w.st, s); err != nil {
		return err
	}
	return w.Draw(ctx, w.st, s, numbers)
}

func (segmentStrategy) skip(ctx context.Context, w writer, s tagged.Scope, numbers []int64) error {
	return w.Follow(ctx, w.st, s, numbers)
}

// scrambleStrategy is for numbers that lie all over their range, so that no move of the counter gets past any.
type scrambleStrategy struct{ segmentStrategy }

func (scrambleStrategy) draw(ctx context.Context, w writer, s tagged.Scope, numbers []int64) error {
	return w.DrawFree(ctx, w.st, s, numbers)
}

func (scrambleStrategy) skip(_ context.Context, w writer, _ tagged.Scope, numbers []int64) error {
	w.Avoid(numbers)
	return nil
}

type snowflakeStrategy struct {
	config  core.Config
	reverse bool
	// last is the latest that was drawn.
	last atomic.Int64
}

func (*snowflakeStrategy) InTransaction() bool { return false }
func (*snowflakeStrategy) HasCounter() bool    { return false }

func (f *snowflakeStrategy) draw(ctx context.Context, w writer, s tagged.Scope, numbers []int64) error {
	err := w.Draw(ctx, w.st, s, numbers)
	if err == nil {
		f.last.Store(numbers[len(numbers)-1])
	}
	return err
}

// skip passes over the snowflakes that this generator cannot come to: those of the past, of another worker id,
// or before the last that it drew.
func (f *snowflakeStrategy) skip(_ context.Context, w writer, _ tagged.Scope, numbers []int64) error {
	layout, now := f.config.Layout, time.Now()
	if f.config.Now != nil {
		now = f.config.Now()
	}
	forward := func(id int64) int64 {
		if f.reverse {
			return layout.Reverse(id)
		}
		return id
	}
	workerBits := (int64(1)<<layout.WorkerBits - 1) << layout.SequenceBits
	// An error means a clock outside the layout, which issues nothing.
	earliest, _ := layout.Compose(now.Add(-max(f.config.MaxRollback, 0)), 0, 0)
	last := f.last.Load()
	w.Avoid(slices.DeleteFunc(numbers, func(id int64) bool {
		return forward(id) < earliest || last != 0 && (forward(id) <= forward(last) || id&workerBits != last&workerBits)
	}))
	return nil
}

// gaplessStrategy moves a counter in the statement's transaction, and records each move so that it can be undone.
type gaplessStrategy struct{}

func (gaplessStrategy) InTransaction() bool { return true }
func (gaplessStrategy) HasCounter() bool    { return false }

func (g gaplessStrategy) draw(ctx context.Context, w writer, s tagged.Scope, numbers []int64) error {
	if w.HasCollided(s) {
		// Under the counter's lock, no row with one of its numbers is waiting to be rolled back.
		if _, err := g.lock(ctx, w, s); err != nil {
			return err
		}
		highest, err := w.HighestAfterCollision(ctx, w.st, s)
		if err == nil {
			err = g.skip(ctx, w, s, []int64{highest})
		}
		if err != nil {
			return err
		}
	}
	if err := w.Series.Fill(w.InTx(ctx, w.st, s), s.Row, numbers); err != nil {
		return err
	}
	w.gapless.record(w, s, numbers[0], numbers[len(numbers)-1])
	return nil
}

// skip follows every number, however high: an import says in so many words what it means.
func (g gaplessStrategy) skip(ctx context.Context, w writer, s tagged.Scope, numbers []int64) error {
	next, err := g.lock(ctx, w, s)
	highest := slices.Max(numbers)
	if err != nil || highest < next {
		return err
	}
	if err := w.Series.Skip(w.InTx(ctx, w.st, s), s.Row, highest); err != nil {
		return err
	}
	w.gapless.record(w, s, next, highest)
	return nil
}

// lock holds the counter until the transaction ends, and returns its next number.
func (gaplessStrategy) lock(ctx context.Context, w writer, s tagged.Scope) (next int64, err error) {
	ctx = w.InTx(ctx, w.st, s)
	if next, err = w.Series.Next(ctx, s.Row); err != nil {
		return 0, err
	}
	return next, w.Series.GiveBack(ctx, s.Row, next, next)
}
