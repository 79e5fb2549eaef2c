package core

import "time"

// For the tests in package core_test.

const (
	MaxScopes      = maxScopes
	MaxScopeIdle   = maxScopeIdle
	MaxPromptCalls = maxPromptCalls
	MaxCalls       = maxCalls
)

func (g *Generator) ScopedSegment(biz, counter string, opts ...SegmentOption) *Segment {
	return g.scopedSegment(biz, counter, opts...)
}

func (s *Segment) HighestReserved() int64 { return s.highest() }

// EvictScopes acts as if there were room for only one scope.
func (g *Generator) EvictScopes() {
	g.scopes.mu.Lock()
	defer g.scopes.mu.Unlock()
	if g.scopes.byUse.Len() > 1 {
		g.scopes.trimLocked(1, time.Now())
	}
}
