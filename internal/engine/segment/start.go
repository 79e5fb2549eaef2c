package segment

import (
	"context"
	"fmt"

	"github.com/idgen/idgen/core/store"
)

// Started tells whether the counter is known to stand above its tables.
func (c *Counter) Started() bool { return c.started.Load() }

// StartAbove gives a counter that the store does not have a floor above what highest returns.
// Its row is then made with that floor, so a counter that the store has needs none.
func (c *Counter) StartAbove(ctx context.Context, highest func() (int64, error)) error {
	if c.broken != nil {
		return c.named(c.broken)
	}
	stored, err := c.engine.Stored(ctx, c.name)
	if err != nil {
		return c.named(err)
	}
	if stored == 0 && !c.Started() {
		id, err := highest()
		if err != nil {
			return c.named(fmt.Errorf("finding the number to start above: %w", err))
		}
		c.RaiseFloor(min(max(id, 0), store.MaxID) + 1)
	}
	c.started.Store(true)
	return nil
}

// startAboveTables is StartAbove for a counter that is used by its biz alone, as through core.Generator.Segment. For
// a scope or for scrambled numbers the biz does not say what to look for, so package series calls StartAbove itself.
func (c *Counter) startAboveTables(ctx context.Context) error {
	if c.Started() || c.scoped || c.biz.scrambled.Load() || !c.engine.Tables.Any() {
		return nil
	}
	return c.StartAbove(ctx, func() (int64, error) { return c.engine.Tables.Highest(ctx, c.name) })
}

// Find is [Engine.Stored] for many counters, in one store call. Those that exist then count as started.
func (e *Engine) Find(ctx context.Context, counters []*Counter) ([]int64, error) {
	if len(counters) == 0 || e.Store == nil {
		return nil, nil
	}
	names := make([]string, len(counters))
	for i, c := range counters {
		names[i] = c.name
	}
	stored, err := e.storedOf(ctx, names)
	for i, highest := range stored {
		if highest > 0 {
			counters[i].started.Store(true)
		}
	}
	return stored, err
}
