// Package bounded has a map that never outgrows its limit, for what can be found out again.
// It imports only the standard library.
package bounded

import (
	"iter"
	"maps"
	"sync"
)

// Map holds at most its limit of entries. It forgets an entry only after half that many
// others have been used since. It is safe for concurrent use.
type Map[K comparable, V any] struct {
	half int

	mu sync.Mutex
	// No key is in both. When recent is full it replaces older.
	recent, older map[K]V
}

// NewMap returns an empty map. A limit below 2 counts as 2.
func NewMap[K comparable, V any](limit int) *Map[K, V] { return &Map[K, V]{half: max(limit/2, 1)} }

// Get returns key's value, and counts as a use of it.
func (m *Map[K, V]) Get(key K) (value V, ok bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.get(key)
}

// Put sets key's value.
func (m *Map[K, V]) Put(key K, value V) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.put(key, value)
}

// GetOrPut returns key's value. If there is none it stores what create returns, which must not use the map.
func (m *Map[K, V]) GetOrPut(key K, create func() V) V {
	m.mu.Lock()
	defer m.mu.Unlock()
	value, ok := m.get(key)
	if !ok {
		value = create()
		m.put(key, value)
	}
	return value
}

// Delete forgets key.
func (m *Map[K, V]) Delete(key K) {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.recent, key)
	delete(m.older, key)
}

// Clear forgets everything.
func (m *Map[K, V]) Clear() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.recent, m.older = nil, nil
}

// Len returns the number of entries.
func (m *Map[K, V]) Len() int {
	m.mu.Lock()
	defer m.mu.Unlock()
	return len(m.recent) + len(m.older)
}

// All yields a copy of the entries, in no order, so the loop may use the map.
func (m *Map[K, V]) All() iter.Seq2[K, V] {
	m.mu.Lock()
	defer m.mu.Unlock()
	all := make(map[K]V, len(m.recent)+len(m.older))
	maps.Copy(all, m.older)
	maps.Copy(all, m.recent)
	return maps.All(all)
}

func (m *Map[K, V]) get(key K) (value V, ok bool) {
	if value, ok = m.recent[key]; ok {
		return value, true
	}
	if value, ok = m.older[key]; ok {
		m.put(key, value)
	}
	return value, ok
}

func (m *Map[K, V]) put(key K, value V) {
	delete(m.older, key)
	if _, known := m.recent[key]; !known && (m.recent == nil || len(m.recent) >= m.half) {
		m.recent, m.older = map[K]V{}, m.recent
	}
	m.recent[key] = value
}
