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

// ReadLeases implements [LeaseStore].
func (m *MemoryStore) ReadLeases(ctx context.Context, req LeaseRequest) (LeaseResult, error) {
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

// SwapLease implements [LeaseStore].
func (m *MemoryStore) SwapLease(ctx context.Context, req SwapRequest) (SwapResult, error) {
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
