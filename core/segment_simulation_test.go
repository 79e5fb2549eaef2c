package core_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/idgen/idgen/core"
)

// TestSkipAndEvictionSimulation has concurrent callers draw, skip and raise the
// floors of a few scopes that are evicted all the time. The seed picks the store:
// a slow one that fails, shared by two generators, or SQLite with rollbacks.
func TestSkipAndEvictionSimulation(t *testing.T) {
	for seed := range uint64(45) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			bubble(t, func(t *testing.T) { simulateScopes(t, seed) })
		})
	}
}

// scopeModel is what the callers have been told.
type scopeModel struct {
	t  *testing.T
	mu sync.Mutex
	// step orders the events, so that a draw is held only to what ended before it began.
	step    int
	issued  map[scopedID]bool
	highest map[string]int64
	// bannedAt has the step at which a generator promised not to issue an id.
	bannedAt map[*core.Generator]map[scopedID]int
}

type scopedID struct {
	counter string
	id      int64
}

func simulateScopes(t *testing.T, seed uint64) {
	m := &scopeModel{
		t:        t,
		issued:   map[scopedID]bool{},
		highest:  map[string]int64{},
		bannedAt: map[*core.Generator]map[scopedID]int{},
	}
	shared, file := core.NewMemoryStore(), newFileStore()
	file.afterCommit = func() { time.Sleep(time.Millisecond) }
	stores := []core.Store{file}
	if kind := seed % 3; kind < 2 {
		stores = []core.Store{unreliableLink(shared, core.Scope(kind), seed), unreliableLink(shared, core.Scope(kind), ^seed)}
	}
	var callers sync.WaitGroup
	for i, store := range stores {
		gen := newGenerator(t, store, core.Config{MaxStep: 16})
		m.mu.Lock()
		m.bannedAt[gen] = map[scopedID]int{}
		m.mu.Unlock()
		for caller := range 4 {
			r := rand.New(rand.NewPCG(seed, uint64(10*i+caller)))
			callers.Go(func() {
				for range 200 {
					if store == file && r.IntN(2) == 0 {
						file.transaction(t.Context(), r.IntN(2) == 0, func(ctx context.Context) { m.act(ctx, gen, r) })
					} else {
						m.act(t.Context(), gen, r)
					}
				}
			})
		}
	}
	callers.Wait()
	assert.Greater(t, len(m.issued), 500)
}

func unreliableLink(store core.Store, scope core.Scope, seed uint64) *link {
	var mu sync.Mutex
	r := rand.New(rand.NewPCG(seed, 99))
	return &link{Store: store, scope: scope, around: func(ctx context.Context, _ string, call func() error) error {
		mu.Lock()
		before, after, fails := r.IntN(3), r.IntN(3), r.IntN(15) == 0
		mu.Unlock()
		err := errors.Join(
			sleep(ctx, time.Duration(before)*time.Millisecond),
			call(),
			sleep(ctx, time.Duration(after)*time.Millisecond),
		)
		if fails {
			return errStore
		}
		return err
	}}
}

func (m *scopeModel) act(ctx context.Context, gen *core.Generator, r *rand.Rand) {
	counter := fmt.Sprint("tenant ", r.IntN(3))
	s := gen.ScopedSegment("order", counter, core.Step(6))
	time.Sleep(time.Duration(r.IntN(3)) * time.Millisecond) // time for s to be evicted
	m.mu.Lock()
	began, highest := m.step, m.highest[counter]
	m.mu.Unlock()
	nearby := func() int64 { return max(highest-8+r.Int64N(24), 1) }

	var err error
	switch r.IntN(8) {
	case 0:
		gen.EvictScopes()
	case 1:
		id := nearby()
		gen.ScopedSegment("order", counter, core.Start(id+1))
		m.ban(gen, counter, id)
	case 2, 3:
		ids := []int64{nearby(), nearby()}
		if err = s.Skip(ctx, ids...); err == nil {
			m.ban(gen, counter, ids...)
		}
	default:
		ids := make([]int64, 1+r.IntN(3))
		if err = s.Fill(ctx, ids); err == nil {
			m.issue(gen, counter, began, ids)
		}
	}
	if err != nil && !errors.Is(err, errStore) {
		m.t.Errorf("unexpected error: %v", err)
	}
}

func (m *scopeModel) ban(gen *core.Generator, counter string, ids ...int64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.step++
	for _, id := range ids {
		if key := (scopedID{counter, id}); m.bannedAt[gen][key] == 0 {
			m.bannedAt[gen][key] = m.step
		}
	}
}

func (m *scopeModel) issue(gen *core.Generator, counter string, began int, ids []int64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, id := range ids {
		key := scopedID{counter, id}
		if m.issued[key] {
			m.t.Errorf("%v was issued twice", key)
		}
		if at := m.bannedAt[gen][key]; at != 0 && at <= began {
			m.t.Errorf("%v was issued after it had been skipped", key)
		}
		m.issued[key], m.highest[counter] = true, max(m.highest[counter], id)
	}
}
