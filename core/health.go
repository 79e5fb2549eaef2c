package core

import (
	"context"
	"fmt"

	"github.com/idgen/idgen/internal/engine/errs"
	"github.com/idgen/idgen/internal/engine/segment"
)

// Health returns nil if the bizzes in use, and the snowflakes if they are in use,
// can issue an id now. It suits a readiness probe: it stays nil through an outage
// for as long as ids are in reserve, and it recovers with no other traffic, because
// it calls the store where there is none in reserve. Before any use it pings the store.
// It takes at most WaitTimeout.
//
// A biz that the store refuses, say because its row is missing or used up, is its
// own callers' problem. Refusals fail Health only when they affect every biz that
// used to work. Of a biz with many scopes, the one that was used last is checked.
func (g *Generator) Health(ctx context.Context) error {
	if g.calls.Closed() {
		return ErrClosed
	}
	ctx, cancel := context.WithTimeout(ctx, g.cfg.WaitTimeout)
	defer cancel()

	snowflakes := g.issuer.Stats()
	snowflakesInUse := snowflakes.WorkerID >= 0 || snowflakes.Failures > 0
	if snowflakesInUse {
		if _, err := g.Snowflake().Next(ctx); err != nil {
			return err
		}
	}
	bizzesInUse, err := segment.Check(ctx, g.eachBiz)
	if err != nil || bizzesInUse || snowflakesInUse || g.store == nil {
		return err
	}
	if err := g.store.Ping(ctx); err != nil {
		return fmt.Errorf("ping: %w", errs.FromStore(err))
	}
	return nil
}
