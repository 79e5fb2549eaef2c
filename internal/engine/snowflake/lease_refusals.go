package snowflake

import (
	"slices"
	"sync"

	"github.com/idgen/idgen/core/store"
)

// maxRefusals is small, so that a database that refuses every write does not drive
// a generator far up the worker range.
const maxRefusals = 8

// refusals remembers the last rows that did not take a write, as they were before
// it. One that is still the same when it is read again is locked or failing.
type refusals struct {
	mu   sync.Mutex
	rows []store.Lease
}

func (r *refusals) add(row store.Lease) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.rows) == maxRefusals {
		r.rows = slices.Delete(r.rows, 0, 1)
	}
	r.rows = append(r.rows, row)
}

func (r *refusals) count(row store.Lease) (n int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, refused := range r.rows {
		if refused == row {
			n++
		}
	}
	return n
}

func (r *refusals) forget() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.rows = nil
}
