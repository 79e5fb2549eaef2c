package audit

import (
	"cmp"
	"slices"
	"strings"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/core/store"
	"github.com/idgen/idgen/internal/model/tagged"
)

// maxText is how many bytes of an unreadable value are kept.
const maxText = 200

// tally gathers the rows, and turns them into findings.
type tally struct {
	counters   map[string]*counter
	unreadable findings
	unnumbered int64
}

type counter struct {
	name    string
	numbers numberSet
	rows    int64
	// value is what the store had before the rows were read, if the counter exists. It has moved if that has changed.
	value         int64
	exists, moved bool
	// first is where its series began. Unless that is recorded, it is where the tag starts.
	first    int64
	recorded bool
	// passed is how many numbers it has left out on purpose.
	passed int64
	// chosen is set if it is part of the result.
	chosen bool
}

// newTally starts from the stored counters. With chooseAll, those of f are chosen even if they have no rows.
func newTally(stored []store.GaplessCounter, f *tagged.Field, chooseAll bool) *tally {
	t := &tally{counters: map[string]*counter{}}
	for _, s := range stored {
		t.counters[s.Name] = &counter{
			name: s.Name, value: s.Last, exists: true, first: cmp.Or(s.First, f.Tag.Start, 1), recorded: s.First != 0,
			passed: s.Passed, chosen: chooseAll && s.Last > 0 && f.Series.HasCounter(s.Name),
		}
	}
	return t
}

func (t *tally) add(row storedRow) {
	switch {
	case row.number > 0:
		c := t.counters[row.counter]
		if c == nil {
			c = &counter{name: row.counter}
			t.counters[row.counter] = c
		}
		c.numbers.add(row.number)
		c.rows++
		c.chosen = c.chosen || row.chosen
	case !row.chosen:
	case row.unreadable == "":
		t.unnumbered++
	default:
		text := strings.Clone(row.unreadable[:min(len(row.unreadable), maxText)])
		t.unreadable.add(core.Finding{Kind: core.FindingUnreadable, Text: text})
	}
}

// markMoved takes the stored counters as they are after the rows were read. In a snapshot none has moved.
func (t *tally) markMoved(stored []store.GaplessCounter) {
	for _, s := range stored {
		if c := t.counters[s.Name]; c != nil {
			c.moved = s.Last != c.value
		}
	}
}

func (t *tally) result() core.Audit {
	var chosen []*counter
	for _, c := range t.counters {
		if c.chosen {
			chosen = append(chosen, c)
		}
	}
	slices.SortFunc(chosen, func(a, b *counter) int { return cmp.Compare(a.name, b.name) })

	var found findings
	summaries := make([]core.AuditedCounter, len(chosen))
	for i, c := range chosen {
		summaries[i] = c.judgeAllowingForPassed(&found)
	}
	for _, f := range t.unreadable.list {
		found.add(f)
	}
	return core.Audit{
		Counters: summaries, Findings: found.list, Omitted: found.omitted + t.unreadable.omitted, Unnumbered: t.unnumbered,
	}
}

// judgeAllowingForPassed is judge, but finds no gaps if they are as many as the numbers that the counter has passed.
// The record does not say which those are, so with one more all are reported.
func (c *counter) judgeAllowingForPassed(found *findings) core.AuditedCounter {
	if c.passed > 0 {
		sum := c.judge(&findings{})
		ahead := c.value - max(sum.Last, c.first-1)
		if sum.Repeated == 0 && (ahead >= 0 && sum.Missing+ahead == c.passed || c.moved && sum.Missing == c.passed) {
			sum.Missing = 0
			return sum
		}
	}
	return c.judge(found)
}

// judge sums the counter up, and adds what is wrong with it to found.
func (c *counter) judge(found *findings) core.AuditedCounter {
	sum := core.AuditedCounter{Name: c.name, Rows: c.rows, Value: c.value, Exists: c.exists}
	report := func(kind core.FindingKind, first, last int64) {
		mayBeStart := kind != core.FindingRepeated && !c.recorded && sum.Last == 0
		found.add(core.Finding{Kind: kind, Counter: c.name, First: first, Last: last, MayBeStart: mayBeStart})
	}
	next := c.first
	for n, repeated := range c.numbers.all() {
		lastMissing := n - 1
		if c.moved {
			lastMissing = min(lastMissing, c.value) // a later number may be in a table that had been read by then
		}
		// A counter that is not stored yet will record its lowest row as its beginning.
		if lastMissing >= next && (c.exists || sum.First != 0) {
			sum.Missing += lastMissing - next + 1
			report(core.FindingMissing, next, lastMissing)
		}
		sum.First, next = cmp.Or(sum.First, n), n+1
		if repeated {
			sum.Repeated++
			report(core.FindingRepeated, n, n)
		}
		sum.Last = n
	}
	switch {
	case !c.exists || c.moved:
	case c.value < sum.Last:
		report(core.FindingBehind, c.value+1, sum.Last)
	case c.value >= next:
		report(core.FindingAhead, next, c.value)
	}
	return sum
}

// findings is a list of at most [core.MaxFindings].
type findings struct {
	list    []core.Finding
	omitted int64
	latest  core.Finding
}

// add joins a repeated number to the run that it continues.
func (fs *findings) add(f core.Finding) {
	continues := f.Kind == core.FindingRepeated && fs.latest.Kind == f.Kind && fs.latest.Counter == f.Counter &&
		fs.latest.Last == f.First-1
	fs.latest = f
	switch {
	case continues && fs.omitted == 0:
		fs.list[len(fs.list)-1].Last = f.Last
	case continues:
	case len(fs.list) < core.MaxFindings:
		fs.list = append(fs.list, f)
	default:
		fs.omitted++
	}
}
