package core

import (
	"context"
	"errors"
	"fmt"
)

// Health returns nil if every biz in use, and the snowflakes if they are in use,
// can issue an id now. It suits a readiness probe: it stays nil through an outage
// for as long as ids are in hand, and it recovers with no other traffic, because
// it calls the store where there is none in hand. Before any use it pings the store.
// It takes at most WaitTimeout.
func (g *Generator) Health(ctx context.Context) error {
	if g.closed() {
		return ErrClosed
	}
	bounded, cancel := context.WithTimeout(ctx, g.cfg.WaitTimeout)
	defer cancel()
	var err error
	flakes := g.issuer.stats()
	used := flakes.WorkerID >= 0 || flakes.Failures > 0
	if used {
		_, err = g.Snowflake().Next(bounded)
	}
	g.eachSegment(func(s *Segment) {
		stats := s.stats()
		if err != nil || stats.Fetches+stats.Failures == 0 {
			return
		}
		if err = s.Warm(bounded); errors.Is(err, ErrInvalidBiz) {
			err = nil // a name that can never work is its caller's fault, not the service's
			return
		}
		used = true
	})
	if g.pinger != nil && !used {
		if err = storeError(g.pinger.Ping(bounded)); err != nil {
			return fmt.Errorf("ping: %w", err)
		}
	}
	return err
}
