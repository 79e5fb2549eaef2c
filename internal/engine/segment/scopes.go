package segment

import (
	"container/list"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/idgen/idgen/core/store"
)

// A counter that leaves memory loses its reserved ids, which users see as a gap. So
// scopes stay for as long as memory allows, and over a weekend.
const (
	// MaxScopes counters take about 25 MB.
	MaxScopes = 30_000
	// maxInlineScopes is for SQLite. It is lower to leave room for scopeCache.floors,
	// and because counters that are used in transactions have no reserved ids to lose.
	maxInlineScopes = 8_000
	// MaxScopeIdle is how long a counter stays in memory unused.
	MaxScopeIdle = 72 * time.Hour
	// maxEvictions bounds the work of one look-up.
	maxEvictions = 8
)

// scopeCache holds the counters of tenants and periods, of which there may be any
// number. Look-ups evict those that were used longest ago, so it needs no goroutine.
// Its lock is taken before a Counter's.
type scopeCache struct {
	mu     sync.Mutex
	byName map[string]*list.Element
	byUse  list.List // of *cachedScope, the latest first
	// floors has, for counters that have left memory, the highest id that the store may not know to be used: one that
	// was drawn in a SQLite transaction, which may have been rolled back, or is below a Start that is not stored yet.
	floors map[string]int64
}

type cachedScope struct {
	counter *Counter
	usedAt  time.Time
}

// Scope returns one of the many counters of this one's biz, which the store knows as name.
// It may leave memory when it is no longer used. Look it up again for each call: a
// Counter that is kept stays correct, but does not count as being used.
func (c *Counter) Scope(name string) *Counter {
	if c.broken != nil {
		return c
	}
	return c.engine.scopes.use(c.engine, c.biz, name)
}

// lockLive locks and returns the Counter that now stands for c's counter. That is
// c itself, unless c was evicted while a caller held it.
func (c *Counter) lockLive() *Counter {
	for {
		c.mu.Lock()
		if !c.evicted {
			return c
		}
		c.mu.Unlock()
		step, capacity := c.newRowStep.Load(), c.Capacity()
		c = c.Scope(c.name)
		c.newRowStep.CompareAndSwap(0, step)
		c.LimitCapacity(capacity)
	}
}

// use returns the Counter of that name, which it makes if need be.
func (sc *scopeCache) use(e *Engine, biz *bizState, name string) *Counter {
	now := time.Now()
	sc.mu.Lock()
	defer sc.mu.Unlock()
	place, ok := sc.byName[name]
	if !ok {
		place = sc.addLocked(e.newCounter(biz, strings.Clone(name), new(atomic.Pointer[Window])))
	}
	sc.byUse.MoveToFront(place)
	scope := scopeAt(place)
	scope.usedAt = now
	biz.lastScope.Store(scope.counter)

	limit := MaxScopes
	if e.Calls.Inline() {
		limit = maxInlineScopes
	}
	sc.trimLocked(limit, now)
	return scope.counter
}

func (sc *scopeCache) addLocked(c *Counter) *list.Element {
	c.scoped, c.passed = true, sc.floors[c.name]
	delete(sc.floors, c.name) // c has it now, and puts it back if it is evicted too soon
	c.biz.scopes.Add(1)
	if sc.byName == nil {
		sc.byName, sc.floors = map[string]*list.Element{}, map[string]int64{}
	}
	place := sc.byUse.PushFront(&cachedScope{counter: c})
	sc.byName[c.name] = place
	return place
}

// trimLocked evicts a few of the oldest scopes, if they are idle or too many.
func (sc *scopeCache) trimLocked(limit int, now time.Time) {
	for range maxEvictions {
		place := sc.byUse.Back()
		scope := scopeAt(place)
		if sc.byUse.Len() <= limit && now.Sub(scope.usedAt) < MaxScopeIdle {
			return
		}
		c := scope.counter
		unsaved, ok := c.evict()
		if !ok {
			scope.usedAt = now
			sc.byUse.MoveToFront(place)
			continue
		}
		if unsaved > 0 {
			sc.floors[c.name] = unsaved
		}
		sc.byUse.Remove(place)
		delete(sc.byName, c.name)
		c.biz.scopes.Add(-1)
	}
}

// evict retires c, unless a store call is under way or awaited. unsaved is the id that later
// ranges must lie above, or 0 if the stored counter is known to be that high already.
func (c *Counter) evict() (unsaved int64, ok bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.fetch != notFetching || c.inlineCallers > 0 {
		return 0, false
	}
	c.evicted = true
	c.dropThroughLocked(store.MaxID)
	if passed := c.nextFloorLocked() - 1; passed > c.committed {
		return passed, true
	}
	return 0, true
}

// TrimScopes evicts as if there were room for only limit scopes, which lets a test get there quickly.
func (e *Engine) TrimScopes(limit int) {
	sc := &e.scopes
	sc.mu.Lock()
	defer sc.mu.Unlock()
	if sc.byUse.Len() > limit {
		sc.trimLocked(limit, time.Now())
	}
}

// StopScopes stops every scope's counter.
func (e *Engine) StopScopes() {
	sc := &e.scopes
	sc.mu.Lock()
	defer sc.mu.Unlock()
	for _, place := range sc.byName {
		scopeAt(place).counter.Stop()
	}
}

func scopeAt(place *list.Element) *cachedScope {
	scope, _ := place.Value.(*cachedScope)
	return scope
}
