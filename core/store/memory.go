package store

import (
	"context"
	"maps"
	"slices"
	"sync"
)

// Memory is a [Store] for unit tests. Generators that share one never
// collide, but it forgets everything with the process. It has no clock, so any
// core.Config.Now is accepted. The zero value is ready to use.
type Memory struct {
	mu       sync.Mutex
	counters map[string]SegmentResult // each biz's last reservation
	layout   string
	leases   map[int64]Lease
	gapless  map[string]int64
	// keys are behind functions, so that printing the store shows none.
	keys map[string]func() ScrambleKey
}

// ReserveSegment implements [Store].
func (m *Memory) ReserveSegment(ctx context.Context, req SegmentRequest) (SegmentResult, error) {
	if err := ctx.Err(); err != nil {
		return SegmentResult{}, err
	}
	if err := CheckBiz(req.Biz); err != nil {
		return SegmentResult{}, err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	row, ok := m.counters[req.Biz]
	if !ok {
		row.Step = req.NewRowStep()
	}
	res, err := req.Apply(row.Last, row.Step)
	if err != nil {
		return SegmentResult{}, err
	}
	if m.counters == nil {
		m.counters = map[string]SegmentResult{}
	}
	m.counters[req.Biz] = res
	return res, nil
}

// ReadCounters implements [Store].
func (m *Memory) ReadCounters(ctx context.Context, bizzes []string) (highest []int64, err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, biz := range bizzes {
		highest = append(highest, m.counters[biz].Last)
	}
	return highest, ctx.Err()
}

// ReadKeys implements [Store].
func (m *Memory) ReadKeys(ctx context.Context, bizzes []string) (keys []ScrambleKey, err error) {
	keys = make([]ScrambleKey, len(bizzes))
	for i := 0; i < len(bizzes) && err == nil; i++ {
		keys[i], err = m.LoadKey(ctx, bizzes[i], ScrambleKey{})
	}
	return keys, err
}

// ReadLeases implements [Store].
func (m *Memory) ReadLeases(ctx context.Context, req LeaseRequest) (LeaseResult, error) {
	if err := ctx.Err(); err != nil {
		return LeaseResult{}, err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.layout == "" {
		m.layout = req.Layout
	}
	res := LeaseResult{Layout: m.layout}
	for id, lease := range m.leases {
		if req.First <= id && id <= req.Last {
			res.Leases = append(res.Leases, lease)
		}
	}
	return res, nil
}

// SwapLease implements [Store].
func (m *Memory) SwapLease(ctx context.Context, req SwapRequest) (SwapResult, error) {
	if err := ctx.Err(); err != nil {
		return SwapResult{}, err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	row, exists := m.leases[req.Lease.WorkerID]
	if exists == req.Create || exists && row.Version != req.Lease.Version-1 {
		return SwapResult{}, nil
	}
	if m.leases == nil {
		m.leases = map[int64]Lease{}
	}
	m.leases[req.Lease.WorkerID] = req.Lease
	return SwapResult{Swapped: true}, nil
}

// AdvanceGapless implements [Store]. The store knows no transactions: it
// needs none, locks nothing, and keeps the numbers of one that is rolled back.
func (m *Memory) AdvanceGapless(ctx context.Context, req GaplessRequest) (int64, error) {
	if err := ctx.Err(); err != nil {
		return 0, err
	}
	m.mu.Lock()
	_, exists := m.gapless[req.Counter]
	m.mu.Unlock()
	var initial GaplessCounter
	if !exists {
		var err error
		if initial, err = req.Initial(ctx); err != nil {
			return 0, err
		}
	}

	m.mu.Lock()
	defer m.mu.Unlock()
	if m.gapless == nil {
		m.gapless = map[string]int64{}
	}
	m.gapless[req.Counter] = max(m.gapless[req.Counter], initial.Last, req.Floor) + req.Count
	return m.gapless[req.Counter], nil
}

// ReturnGapless implements [Store]. If another caller has drawn since, the gap stays.
func (m *Memory) ReturnGapless(_ context.Context, counter string, first, last int64) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if current, exists := m.gapless[counter]; exists && current == last {
		m.gapless[counter] = first - 1
	}
	return nil
}

// ReadGapless implements [Store].
func (m *Memory) ReadGapless(ctx context.Context, counter string) (last int64, exists bool, err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	last, exists = m.gapless[counter]
	return last, exists, ctx.Err()
}

// SetGapless implements [Store]. Since the store locks nothing, it must not race with a draw.
func (m *Memory) SetGapless(_ context.Context, counter string, last int64) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if _, exists := m.gapless[counter]; exists {
		m.gapless[counter] = last
	}
	return nil
}

// PrepareGapless implements [Store].
func (*Memory) PrepareGapless(context.Context) error { return nil }

// LoadKey implements [Store].
func (m *Memory) LoadKey(ctx context.Context, biz string, fresh ScrambleKey) (ScrambleKey, error) {
	if err := ctx.Err(); err != nil {
		return ScrambleKey{}, err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if stored, ok := m.keys[biz]; ok {
		return stored(), nil
	}
	if m.keys == nil {
		m.keys = map[string]func() ScrambleKey{}
	}
	if fresh != (ScrambleKey{}) {
		m.keys[biz] = func() ScrambleKey { return fresh }
	}
	return fresh, nil
}

// GaplessCounters implements [Store].
func (m *Memory) GaplessCounters(ctx context.Context) (counters []GaplessCounter, err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, name := range slices.Sorted(maps.Keys(m.gapless)) {
		counters = append(counters, GaplessCounter{Name: name, Last: m.gapless[name]})
	}
	return counters, ctx.Err()
}

// GaplessSchema implements [Store].
func (*Memory) GaplessSchema(context.Context) (string, error) { return "", nil }

// Scope implements [Store].
func (*Memory) Scope(context.Context) (Scope, error) { return ScopeBackground, nil }

// Ping implements [Store].
func (*Memory) Ping(context.Context) error { return nil }

// StoreStats implements [Store].
func (*Memory) StoreStats() Stats { return Stats{} }
