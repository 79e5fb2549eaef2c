package snowflake

import "github.com/idgen/idgen/internal/engine/idrange"

// tickQueue holds the callers who wait for a tick, in the order of their arrival.
// Issuer.mu guards it.
//
// Only the first watches the clock. When it begins a tick it hands ids to those
// behind it, before the tick is opened to all. If each had to wake and fetch its
// own, the first to run would use up the tick, and some would wait for seconds.
//
// Nobody waits for a lease in the queue: on SQLite, a caller further back may hold
// the connection that the lease needs.
type tickQueue struct{ first, last *tickWaiter }

type tickWaiter struct {
	demand demand
	// woken is closed when the waiter has been given ids, or has become the first.
	woken chan struct{}
	got   idrange.Range

	ahead, behind *tickWaiter
}

func (q *tickQueue) join(d demand) *tickWaiter {
	w := &tickWaiter{demand: d, woken: make(chan struct{}), ahead: q.last}
	if q.last == nil {
		q.first = w
	} else {
		q.last.behind = w
	}
	q.last = w
	return w
}

// anyAheadOf tells whether others come before w, which is nil for a newcomer.
func (q *tickQueue) anyAheadOf(w *tickWaiter) bool { return q.first != nil && q.first != w }

// leave removes w. If it was the first, the next takes over the watch.
func (q *tickQueue) leave(w *tickWaiter) {
	if w.got.Size > 0 {
		return // it left when it was served
	}
	if w.behind == nil {
		q.last = w.ahead
	} else {
		w.behind.ahead = w.ahead
	}
	if w.ahead != nil {
		w.ahead.behind = w.behind
		return
	}
	q.first = w.behind
	if q.first != nil {
		close(q.first.woken)
	}
}

// serveFollowers gives what is left of a tick to those behind the first, and returns the rest.
func (q *tickQueue) serveFollowers(free idrange.Range) idrange.Range {
	for q.first != nil && q.first.behind != nil {
		w := q.first.behind
		got, rest := w.demand.takeFrom(free)
		if got.Size == 0 {
			break
		}
		q.leave(w)
		w.got, free = got, rest
		close(w.woken)
	}
	return free
}
