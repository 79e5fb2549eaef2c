package core

import (
	"context"
	"sync"
)

// memoryNumbers is a [MemoryStore]'s gapless counters and keys.
type memoryNumbers struct {
	mu      sync.Mutex
	gapless map[string]int64
	// keys are behind functions, so that printing the store shows none.
	keys map[string]func() ScrambleKey
}

// AdvanceGapless implements [GaplessStore]. The store knows no transactions: it
// needs none, locks nothing, and keeps the numbers of one that is rolled back.
func (m *MemoryStore) AdvanceGapless(ctx context.Context, req GaplessRequest) (int64, error) {
	if err := ctx.Err(); err != nil {
		return 0, err
	}
	n := &m.numbers
	n.mu.Lock()
	_, exists := n.gapless[req.Counter]
	n.mu.Unlock()
	var initial int64
	if !exists {
		var err error
		if initial, err = req.Initial(ctx); err != nil {
			return 0, err
		}
	}

	n.mu.Lock()
	defer n.mu.Unlock()
	if n.gapless == nil {
		n.gapless = map[string]int64{}
	}
	n.gapless[req.Counter] = max(n.gapless[req.Counter], initial, req.Floor) + req.Count
	return n.gapless[req.Counter], nil
}

// ReturnGapless implements [GaplessStore]. If another caller has drawn since, the gap stays.
func (m *MemoryStore) ReturnGapless(_ context.Context, counter string, first, last int64) error {
	n := &m.numbers
	n.mu.Lock()
	defer n.mu.Unlock()
	if current, exists := n.gapless[counter]; exists && current == last {
		n.gapless[counter] = first - 1
	}
	return nil
}

// ReadGapless implements [GaplessEditor].
func (m *MemoryStore) ReadGapless(ctx context.Context, counter string) (last int64, exists bool, err error) {
	n := &m.numbers
	n.mu.Lock()
	defer n.mu.Unlock()
	last, exists = n.gapless[counter]
	return last, exists, ctx.Err()
}

// SetGapless implements [GaplessEditor]. Since the store locks nothing, it must not race with a draw.
func (m *MemoryStore) SetGapless(_ context.Context, counter string, last int64) error {
	n := &m.numbers
	n.mu.Lock()
	defer n.mu.Unlock()
	if _, exists := n.gapless[counter]; exists {
		n.gapless[counter] = last
	}
	return nil
}

// PrepareGapless implements [GaplessStore].
func (*MemoryStore) PrepareGapless(context.Context) error { return nil }

// LoadKey implements [KeyStore].
func (m *MemoryStore) LoadKey(ctx context.Context, biz string, fresh ScrambleKey) (ScrambleKey, error) {
	if err := ctx.Err(); err != nil {
		return ScrambleKey{}, err
	}
	n := &m.numbers
	n.mu.Lock()
	defer n.mu.Unlock()
	if stored, ok := n.keys[biz]; ok {
		return stored(), nil
	}
	if n.keys == nil {
		n.keys = map[string]func() ScrambleKey{}
	}
	if fresh != (ScrambleKey{}) {
		n.keys[biz] = func() ScrambleKey { return fresh }
	}
	return fresh, nil
}
