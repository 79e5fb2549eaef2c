package core

import "slices"

// tickQueue holds the callers who wait for a tick, in the order of their arrival.
// tickIssuer.mu guards it.
//
// Only the first watches the clock. When it begins a tick it hands ids to those
// behind it, before the tick is opened to all. If each had to wake and fetch its
// own, the first to run would use up the tick, and some would wait for seconds.
//
// Nobody waits for a lease in the queue: on SQLite, a caller further back may hold
// the connection that the lease needs.
type tickQueue struct{ waiters []*tickWaiter }

type tickWaiter struct {
	demand demand
	// woken is closed when the waiter has been given ids, or has become the first.
	woken chan struct{}
	got   span
}

func (q *tickQueue) join(d demand) *tickWaiter {
	w := &tickWaiter{demand: d, woken: make(chan struct{})}
	q.waiters = append(q.waiters, w)
	return w
}

// anyAheadOf tells whether others come before w, which is nil for a newcomer.
func (q *tickQueue) anyAheadOf(w *tickWaiter) bool { return len(q.waiters) > 0 && q.waiters[0] != w }

// leave removes w, if it is still in the queue.
func (q *tickQueue) leave(w *tickWaiter) {
	at := slices.Index(q.waiters, w)
	if at < 0 {
		return
	}
	q.waiters = slices.Delete(q.waiters, at, at+1)
	if at == 0 && len(q.waiters) > 0 {
		close(q.waiters[0].woken)
	}
}

// serveFollowers gives what is left of a tick to those behind the first, and returns the rest.
func (q *tickQueue) serveFollowers(free span) span {
	if len(q.waiters) == 0 {
		return free
	}
	served := 0
	for _, w := range q.waiters[1:] {
		got, rest := w.demand.takeFrom(free)
		if got.size == 0 {
			break
		}
		w.got, free = got, rest
		close(w.woken)
		served++
	}
	q.waiters = slices.Delete(q.waiters, 1, 1+served)
	return free
}
