package core

import (
	"context"
	"sync"
)

// MemoryStore is a [Store] for unit tests. Generators that share one never
// collide, but it forgets everything with the process. It has no clock, so any
// [Config.Now] is accepted. The zero value is ready to use.
type MemoryStore struct {
	mu       sync.Mutex
	counters map[string]SegmentResult // each biz's last reservation
	layout   string
	leases   map[int64]Lease
	numbers  memoryNumbers
}

// NewMemoryStore returns an empty store.
func NewMemoryStore() *MemoryStore { return &MemoryStore{} }

// ReserveSegment implements [SegmentStore].
func (m *MemoryStore) ReserveSegment(ctx context.Context, req SegmentRequest) (SegmentResult, error) {
	if err := ctx.Err(); err != nil {
		return SegmentResult{}, err
	}
	if err := checkBiz(req.Biz); err != nil {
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

// ReadCounter implements [CounterReader].
func (m *MemoryStore) ReadCounter(ctx context.Context, biz string) (int64, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.counters[biz].Last, ctx.Err()
}
