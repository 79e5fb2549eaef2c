package core

import (
	"container/list"
	"strings"
	"sync"
	"time"
)

// A counter that leaves memory loses its ids in hand, which users see as a gap. So
// scopes stay for as long as memory allows, and over a weekend.
const (
	// maxScopes counters take about 25 MB.
	maxScopes = 30_000
	// maxInlineScopes is for SQLite. It is lower to leave room for evictedFloors,
	// and because counters that are used in transactions have no ids in hand to lose.
	maxInlineScopes = 8_000
	maxScopeIdle    = 72 * time.Hour
	// maxEvictions bounds the work of one look-up.
	maxEvictions = 8
)

// scopeCache holds the counters of tenants and periods, of which there may be any
// number. Look-ups evict those that were used longest ago, so it needs no goroutine.
// Its lock is taken before a Segment's.
type scopeCache struct {
	mu     sync.Mutex
	byName map[string]*list.Element
	byUse  list.List // of *cachedScope, the latest first
	floors evictedFloors
}

type cachedScope struct {
	segment *Segment
	usedAt  time.Time
}

// scopedSegment returns one of the many counters of biz, which the store knows as
// counter. It may leave memory when it is no longer used. Look it up again for each
// call: a Segment that is kept stays correct, but does not count as being used.
func (g *Generator) scopedSegment(biz, counter string, opts ...SegmentOption) *Segment {
	unscoped := g.Segment(biz)
	if unscoped.broken != nil {
		return unscoped
	}
	if err := checkOptions(opts); err != nil {
		return g.brokenSegment(biz, err)
	}
	s := g.scopes.use(g, unscoped.biz, counter)
	s.apply(opts)
	return s
}

// lockLive locks and returns the Segment that now stands for s's counter. That is
// s itself, unless s was evicted while a caller held it.
func (s *Segment) lockLive() *Segment {
	for {
		s.mu.Lock()
		if !s.evicted {
			return s
		}
		s.mu.Unlock()
		step := s.newRowStep.Load()
		s = s.gen.scopes.use(s.gen, s.biz, s.counter)
		s.newRowStep.CompareAndSwap(0, step)
	}
}

// use returns the counter's Segment, which it makes if need be.
func (c *scopeCache) use(g *Generator, biz *bizState, counter string) *Segment {
	now := time.Now()
	c.mu.Lock()
	defer c.mu.Unlock()
	place, ok := c.byName[counter]
	if !ok {
		if err := checkBiz(counter); err != nil {
			return g.brokenSegment(counter, err)
		}
		place = c.addLocked(g.newSegment(biz, strings.Clone(counter)))
	}
	c.byUse.MoveToFront(place)
	scope := scopeAt(place)
	scope.usedAt = now
	biz.lastScope.Store(scope.segment)

	limit := maxScopes
	if g.inline() {
		limit = maxInlineScopes
	}
	c.trimLocked(limit, now)
	return scope.segment
}

func (c *scopeCache) addLocked(s *Segment) *list.Element {
	s.scoped, s.passed = true, c.floors.get(s.counter)
	s.biz.scopes.Add(1)
	if c.byName == nil {
		c.byName = map[string]*list.Element{}
	}
	place := c.byUse.PushFront(&cachedScope{segment: s})
	c.byName[s.counter] = place
	return place
}

// trimLocked evicts a few of the oldest scopes, if they are idle or too many.
func (c *scopeCache) trimLocked(limit int, now time.Time) {
	for range maxEvictions {
		place := c.byUse.Back()
		scope := scopeAt(place)
		if c.byUse.Len() <= limit && now.Sub(scope.usedAt) < maxScopeIdle {
			return
		}
		s := scope.segment
		unsaved, ok := s.evict()
		if !ok {
			scope.usedAt = now
			c.byUse.MoveToFront(place)
			continue
		}
		if unsaved > 0 {
			c.floors.raise(s.counter, unsaved)
		}
		c.byUse.Remove(place)
		delete(c.byName, s.counter)
		s.biz.scopes.Add(-1)
	}
}

// evict retires s, unless a store call is under way or awaited. Later ranges must
// lie above unsaved, which is 0 if the stored counter sees to that.
func (s *Segment) evict() (unsaved int64, ok bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.fetch != notFetching || s.inlineCallers > 0 {
		return 0, false
	}
	s.evicted = true
	s.dropThroughLocked(maxSegmentID)
	if passed := s.nextFloorLocked() - 1; passed > s.committed {
		return passed, true
	}
	return 0, true
}

// stop stops every counter, for Close.
func (c *scopeCache) stop() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, place := range c.byName {
		scopeAt(place).segment.stop()
	}
}

func scopeAt(place *list.Element) *cachedScope {
	scope, _ := place.Value.(*cachedScope)
	return scope
}
