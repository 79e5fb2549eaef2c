package main

import (
	"fmt"
	"sync/atomic"

	"github.com/idgen/idgen/integration/relay"
)

// write returns a call that takes the next number of a tenant's counter, and may be made count times at once.
type write func(b books, tenant int64, count int) func()

func (*site) creates(b books, tenant int64, _ int) func() { return func() { b.create(tenant) } }

func (s *site) assigns(b books, tenant int64, count int) func() {
	keys, used := s.storeDrafts(tenant, count), new(atomic.Int64)
	return func() { b.assign(tenant, keys[used.Add(1)-1]) }
}

func contention(b *bench) {
	b.table("8 writers on one gapless counter, with 1 ms for each round trip", "Database", "Work", "Through",
		"Round trips under its lock", "By hand", "Numbers a second", "By hand", "Ratio")
	b.eachSite(func(s *site) {
		all := s.books(false)
		compare := func(name, biz string, w write, all ...books) {
			times := s.throughputs(all, w, 8, 96, 96)
			byHand := s.tripsUnderLock(all[0], biz, w)
			for i := 1; i < len(all); i++ {
				s.row(s.name, name, all[i].String(), s.tripsUnderLock(all[i], biz, w), byHand,
					perSecond(times[i]), perSecond(times[0]), digits(times[0].over(times[i])))
			}
		}
		compare("a create", "invoice", s.creates, all...)
		compare("Assign", "draft", s.assigns, append(all, entByUpdate{all[2]})...)
	})
}

func groups(b *bench) {
	b.table("GroupAssign on one gapless counter, with 1 ms for each round trip",
		"Database", "Writers", "Through", "Numbers a second", "By hand", "Ratio")
	b.eachSite(func(s *site) {
		all := s.books(true)
		for _, writers := range []int{1, 8, maxWriters} {
			times := s.throughputs(all, s.assigns, writers, min(20*writers, 128), 30*writers)
			for i := 1; i < len(all); i++ {
				s.row(s.name, fmt.Sprint(writers), all[i].String(),
					perSecond(times[i]), perSecond(times[0]), digits(times[0].over(times[i])))
			}
		}
	})
}

func perSecond(times series) string { return digits(1e9 / times.median()) }

// throughputs returns for each of all the time for one call, while writers call at once. In a round, the way by hand
// makes byHand calls, and each of the others makes ours.
func (s *site) throughputs(all []books, w write, writers, byHand, ours int) []series {
	trials := make([]trial, len(all))
	for i, b := range all {
		tenant, count := s.newTenant(), ours
		if i == 0 {
			count = byHand
		}
		count = max(s.scaled(count), writers)
		w(b, tenant, 1)() // which makes the counter
		trials[i] = func() float64 {
			call := w(b, tenant, count)
			return shared(writers, count, func(n int) {
				for range n {
					call()
				}
			})()
		}
	}
	return s.alternate(5, trials...)
}

// tripsUnderLock counts the replies that one call gets while another session cannot lock its counter.
func (s *site) tripsUnderLock(b books, biz string, w write) string {
	tenant := s.newTenant()
	call := w(b, tenant, 2)
	call()
	var trips atomic.Int64
	s.wire.Intercept(func([]byte) relay.Fate {
		if _, err := s.direct.Exec(b.lockCounter(biz, tenant) + " NOWAIT"); err != nil {
			trips.Add(1)
		}
		return relay.Pass
	})
	defer s.wire.Intercept(nil)
	call()
	return fmt.Sprint(trips.Load())
}
