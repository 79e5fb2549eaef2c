package faults

import (
	"math/rand/v2"
	"slices"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/integration/faults/proxy"
	"github.com/idgen/idgen/integration/faults/writer"
	"github.com/idgen/idgen/schema"
)

// fault breaks something, checks that it broke, and mends it.
type fault struct {
	name   string
	inject func()
}

// writerFaults are those of processes and of their connections.
func (f *fleet) writerFaults() []fault {
	victim := 0 // the first is writer 1, whose successor's clock makes it take over a worker id
	return []fault{
		{"kill -9 of a writer", func() { victim++; f.replace(victim % f.writers) }},
		{"SIGSTOP of a writer", func() { f.whileFrozen(rand.IntN(f.writers), func() {}) }},
		{"all connections reset", f.cutConnections},
	}
}

// everyFault is the faults of writers and of commits, and the given ones of servers.
func (f *fleet) everyFault(ofServers ...fault) []fault {
	return slices.Concat(f.writerFaults(), []fault{
		{"cut before a commit", func() { f.breakCommits(proxy.CutCommit, 3) }},
		{"cut between a commit and its reply", func() { f.breakCommits(proxy.CutReply, 3) }},
		{"no reply to a commit", func() { f.breakCommits(proxy.MuteReply, 1) }},
	}, ofServers)
}

func (f *fleet) replace(slot int) {
	f.live[slot].kill()
	f.live[slot] = f.start(f.spec(slot))
}

// whileFrozen keeps a writer frozen until its leases have ended.
func (f *fleet) whileFrozen(slot int, meanwhile func()) {
	require.True(f.t, f.live[slot].freeze())
	lapsed := time.After(f.horizon * 3 / 2)
	meanwhile()
	<-lapsed
	f.live[slot].thaw()
}

func (f *fleet) cutConnections() {
	for _, r := range f.routes {
		await(f.t, "a connection to reset", func() bool {
			cut := r.CutAll()
			f.connections += cut
			return cut > 0
		})
	}
}

func (f *fleet) breakCommits(action proxy.Action, n int) {
	r := f.routes[rand.IntN(len(f.routes))]
	defer r.Intercept(nil)
	for _, table := range []schema.Table{schema.Segment, schema.Worker} {
		done := breakCommits(r.Proxy, table, action, n)
		await(f.t, "commits on "+string(table)+" to break", func() bool {
			for _, p := range f.live {
				p.report() // ends the wait if a writer has failed
			}
			return done()
		})
	}
}

// outage lasts until idgen has given an error to each of the writers.
func (f *fleet) outage(begin func(), writers []*process, end func()) {
	begin()
	now := time.Now()
	before := make([]int64, len(writers))
	for i, p := range writers {
		before[i] = p.workingSince(now).IDErrors
	}
	for i, p := range writers {
		p.await("an error from idgen", func(r writer.Report) bool { return r.IDErrors > before[i] })
	}
	end()
}

// crashOf takes a pointer, since a failover changes which server is the primary.
func (f *fleet) crashOf(s *server) fault {
	return fault{"kill -9 of " + s.kind(), func() { f.outage(s.crash, f.live, s.restart) }}
}

// faultsAtOnce has one writer sleep through the death of another and of the server.
func (f *fleet) faultsAtOnce(s *server) fault {
	return fault{"SIGSTOP, and kill -9 of a writer and of " + s.kind() + ", at once", func() {
		f.whileFrozen(0, func() {
			f.replace(1)
			f.outage(s.crash, f.live[2:], s.restart)
		})
	}}
}
