package audit

import (
	"cmp"
	"slices"
	"strings"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/leafdao"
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
	// chosen is set if it is part of the result.
	chosen bool
}

// newTally starts from the stored counters. With chooseAll, those of the tag are chosen even if they have no rows.
func newTally(stored []leafdao.GaplessCounter, names counterNames, chooseAll bool) *tally {
	t := &tally{counters: map[string]*counter{}}
	for _, s := range stored {
		if ours := names.has(s.Name); ours || strings.Contains(s.Name, digestMark) {
			t.counters[s.Name] = &counter{name: s.Name, value: s.Last, exists: true, chosen: chooseAll && ours && s.Last > 0}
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
func (t *tally) markMoved(stored []leafdao.GaplessCounter) {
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
		summaries[i] = c.judge(&found)
	}
	for _, f := range t.unreadable.list {
		found.add(f)
	}
	return core.Audit{
		Counters: summaries, Findings: found.list, Omitted: found.omitted + t.unreadable.omitted, Unnumbered: t.unnumbered,
	}
}

// judge sums the counter up, and adds what is wrong with it to found.
func (c *counter) judge(found *findings) core.AuditedCounter {
	sum := core.AuditedCounter{Name: c.name, Rows: c.rows, Value: c.value, Exists: c.exists}
	report := func(kind core.FindingKind, first, last int64) {
		found.add(core.Finding{Kind: kind, Counter: c.name, First: first, Last: last})
	}
	for n, repeated := range c.numbers.all() {
		lastMissing := n - 1
		if c.moved {
			lastMissing = min(lastMissing, c.value) // a later number may be in a table that had been read by then
		}
		if sum.First == 0 {
			sum.First = n
		} else if lastMissing > sum.Last {
			sum.Missing += lastMissing - sum.Last
			report(core.FindingMissing, sum.Last+1, lastMissing)
		}
		if repeated {
			sum.Repeated++
			report(core.FindingRepeated, n, n)
		}
		sum.Last = n
	}
	switch {
	case !c.exists || c.moved:
	case c.value > sum.Last:
		report(core.FindingAhead, sum.Last+1, c.value)
	case c.value < sum.Last:
		report(core.FindingBehind, c.value+1, sum.Last)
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
