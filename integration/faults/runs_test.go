package faults

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/integration/dbtest"
	"github.com/idgen/idgen/integration/faults/ledger"
	"github.com/idgen/idgen/integration/faults/writer"
)

func TestShortRun(t *testing.T) {
	t.Parallel()
	for _, e := range dbtest.Servers() {
		t.Run(e.Name, func(t *testing.T) {
			t.Parallel()
			needServer(t, e)
			s := newServers(t).start(e, e.Name)
			l := load{writers: 3, batch: 300, pause: 100 * time.Millisecond, maxStep: 1000, cycles: 1}
			f := newFleet(t, l.contested(), s.Database, s)
			f.run(f.everyFault(f.crashOf(&s))...)
			f.audit()
		})
	}
}

func TestLongRun(t *testing.T) {
	if !*long {
		t.Skip("pass -long to run this; it takes some minutes on each server")
	}
	for _, e := range dbtest.Servers() {
		t.Run(e.Name, func(t *testing.T) {
			p := newPair(t, e)
			l := load{writers: 8, batch: 40_000, pause: 500 * time.Millisecond, maxStep: 80_000, cycles: 3, ids: 340_000_000}
			f := newFleet(t, l.contested(), p.primary.Database, p.primary)
			f.run(f.everyFault(f.crashOf(&p.primary), f.faultsAtOnce(&p.primary), f.lossyFailover(p))...)
			f.audit()
		})
	}
}

// Writers on separate databases do issue the same ids, and the check has to say so.
func TestDuplicatesAreFound(t *testing.T) {
	t.Parallel()
	var writers []*process
	for serial := range int64(2) {
		p := spawn(t, writer.Spec{
			Database: dbtest.SQLite.Create(t), Serial: serial + 1, Batch: 10, Rounds: 1, WaitTimeout: hangLimit,
		})
		p.proceed()
		p.shutDown()
		writers = append(writers, p)
	}
	require.EqualValues(t, 10, distinct(t, ledgers(t, writers[0])[ledger.Segments]))
	_, err := ledger.Distinct(ledgers(t, writers...)[ledger.Segments])
	require.ErrorContains(t, err, "id 1 was issued twice")
}
