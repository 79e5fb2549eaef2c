package snowflake

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestChooseTick(t *testing.T) {
	for name, tc := range map[string]struct {
		change func(*tickFacts)
		tick   int64
		action tickAction
	}{
		"after a pause, the clock's tick": {func(f *tickFacts) { f.last = 50 }, 100, issueIDs},
		"before the first lease": {
			func(f *tickFacts) { f.last, f.grant = -1, grant{-1, 0, -1} }, 100, waitForLease,
		},
		"the tick is used up":             {func(*tickFacts) {}, 101, waitForTick},
		"a burst borrows a tick":          {func(f *tickFacts) { f.last, f.maxLead = 104, 5 }, 105, issueIDs},
		"a burst has borrowed all it may": {func(f *tickFacts) { f.last, f.maxLead = 105, 5 }, 106, waitForTick},
		"a late sleeper gets its tick":    {func(f *tickFacts) { f.last, f.draining = 97, true }, 98, issueIDs},
		"a very late sleeper does not":    {func(f *tickFacts) { f.last, f.draining = 96, true }, 100, issueIDs},
		"one who did not sleep does not":  {func(f *tickFacts) { f.last = 97 }, 100, issueIDs},
		"ticks go on after a step back":   {func(f *tickFacts) { f.last, f.mayOutrunClock = 150, true }, 151, issueIDs},
		"the lease's last tick":           {func(f *tickFacts) { f.now = 200 }, 200, issueIDs},
		"the lease has ended":             {func(f *tickFacts) { f.now = 201 }, 201, waitForLease},
		"the lease has not begun":         {func(f *tickFacts) { f.last, f.grant.since = 50, 103 }, 103, waitForTick},
		"the tick comes before the lease": {func(f *tickFacts) { f.grant.ceiling = 100 }, 101, waitForTick},
		"a transaction's grant has aged": {
			func(f *tickFacts) { f.last, f.inTx, f.grant.ceiling = 50, true, 90 }, 90, issueIDs,
		},
		"a transaction's tick is resumed": {func(f *tickFacts) { f.resumable = true }, 100, issueIDs},
		"but not when it is over":         {func(f *tickFacts) { f.resumable, f.last = true, 99 }, 100, issueIDs},
		"and not on another worker id": {
			func(f *tickFacts) { f.resumable, f.grant.workerID = true, 6 }, 101, waitForTick,
		},
		"resuming needs a new grant": {
			func(f *tickFacts) { f.resumable, f.grant = true, grant{-1, 0, -1} }, 100, waitForLease,
		},
		"the layout's last tick":             {func(f *tickFacts) { f.last, f.maxTick = 99, 100 }, 100, issueIDs},
		"the layout's last tick was used up": {func(f *tickFacts) { f.maxTick = 100 }, 101, failExpired},
	} {
		t.Run(name, func(t *testing.T) {
			facts := tickFacts{now: 100, last: 100, lastWorkerID: 7, grant: grant{7, 10, 200}, maxLateness: 2, maxTick: 1000}
			tc.change(&facts)
			tick, action := chooseTick(facts)
			assert.Equal(t, tc.tick, tick)
			assert.Equal(t, tc.action, action)
		})
	}
}
