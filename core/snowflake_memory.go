package core

import "context"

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
