package core

import (
	"context"
	"errors"
	"fmt"
)

// Health returns nil if the bizzes in use, and the snowflakes if they are in use,
// can issue an id now. It suits a readiness probe: it stays nil through an outage
// for as long as ids are in hand, and it recovers with no other traffic, because
// it calls the store where there is none in hand. Before any use it pings the store.
// It takes at most WaitTimeout.
//
// A biz that the store refuses, say because its row is missing or used up, is its
// own callers' problem. Refusals fail Health only when they affect every biz that
// used to work. Of a biz with many scopes, the one that was used last is checked.
func (g *Generator) Health(ctx context.Context) error {
	if g.closed() {
		return ErrClosed
	}
	ctx, cancel := context.WithTimeout(ctx, g.cfg.WaitTimeout)
	defer cancel()

	snowflakes := g.issuer.stats()
	snowflakesInUse := snowflakes.WorkerID >= 0 || snowflakes.Failures > 0
	if snowflakesInUse {
		if _, err := g.Snowflake().Next(ctx); err != nil {
			return err
		}
	}
	bizzesInUse, err := g.checkBizzes(ctx)
	if err != nil || bizzesInUse || snowflakesInUse || g.pinger == nil {
		return err
	}
	if err := g.pinger.Ping(ctx); err != nil {
		return fmt.Errorf("ping: %w", storeError(err))
	}
	return nil
}

// checkBizzes gets ids into hand for each biz in use, and tells whether any has some.
func (g *Generator) checkBizzes(ctx context.Context) (anyWorks bool, err error) {
	var lastRefusal error
	for unscoped := range g.eachBiz {
		for _, s := range [...]*Segment{unscoped, unscoped.biz.lastScope.Load()} {
			if s == nil || !s.inUse() {
				continue
			}
			switch err := s.Warm(ctx); {
			case err == nil:
				anyWorks = true
			case !isRefusal(err):
				return anyWorks, err
			case s.biz.fetches.Load() > 0:
				lastRefusal = err
			}
		}
	}
	if anyWorks {
		return true, nil
	}
	return false, lastRefusal
}

// inUse tells whether s has called the store, leaving out a biz that was only ever refused.
func (s *Segment) inUse() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	onlyRefused := s.biz.fetches.Load() == 0 && isRefusal(s.attempts.lastErr)
	return s.attempts.succeeded+s.attempts.failed > 0 && !onlyRefused
}

// isRefusal tells whether err may concern one biz alone, rather than the way to the store.
func isRefusal(err error) bool {
	return permanent(err) && !errors.Is(err, ErrUnavailable) && !errors.Is(err, ErrPoolFull) && !errors.Is(err, ErrClosed)
}
