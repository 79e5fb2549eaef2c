package audittests

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/integration/dbtest"
	"github.com/idgen/idgen/internal/model/audit"
)

// shape is a tag, with what it means spelt out apart from the library.
type shape struct {
	tag, columnType string
	counter         func(tenant, year int) string
	value           func(tenant, year int, n int64) any
	unreadable      any
}

var shapes = []shape{{
	tag: "", columnType: "BIGINT", unreadable: -7,
	counter: func(_, _ int) string { return "" },
	value:   func(_, _ int, n int64) any { return n },
}, {
	tag: "per=tenant,prefix=T-,width=2", columnType: "VARCHAR(40)", unreadable: "T-0",
	counter: func(tenant, _ int) string { return fmt.Sprintf(",,%d", tenant) },
	value:   func(_, _ int, n int64) any { return fmt.Sprintf("T-%0*d", n%5, n) },
}, {
	tag: "per=tenant,reset=year,format={Prefix}/{yyyy}/{n}", columnType: "VARCHAR(40)", unreadable: "A/27/1",
	counter: func(tenant, year int) string { return fmt.Sprintf(",%d,%d", year, tenant) },
	value:   func(_, year int, n int64) any { return fmt.Sprintf("%c/%d/%d", 'A'+n%3, year, n) },
}, {
	tag: "reset=year,format={n}/{yyyy}", columnType: "VARCHAR(40)", unreadable: "0/2027",
	counter: func(_, year int) string { return fmt.Sprintf(",%d", year) },
	value:   func(_, year int, n int64) any { return fmt.Sprintf("%d/%d", n, year) },
}, {
	tag: "reset=year,format={yy}{n},width=4", columnType: "VARCHAR(40)", unreadable: "2799",
	counter: func(_, year int) string { return fmt.Sprintf(",%d", year) },
	value:   func(_, year int, n int64) any { return fmt.Sprintf("%d%04d", year%100, n) },
}, {
	tag: "per=tenant,reset=year,at=issued,zone=Asia/Tokyo", columnType: "INT", unreadable: -1,
	counter: func(tenant, year int) string { return fmt.Sprintf(",%d,%d", year, tenant) },
	value:   func(_, _ int, n int64) any { return n },
}}

// fact is a row as it was planted. Its number is 0 for a draft, and -1 if it is unreadable.
type fact struct {
	tenant, year int
	counter      string
	number       int64
	marked       bool
}

// plant returns the rows of a random table, the values of its counters, and what each counter's first number was for.
func plant(
	random *rand.Rand, biz string, s shape, faulty bool,
) (facts []fact, counters map[string]int64, firsts map[string]fact) {
	counters, firsts = map[string]int64{}, map[string]fact{}
	fault := func(oneIn int) bool { return faulty && random.IntN(oneIn) == 0 }
	for tenant := range 4 {
		for year := 2026; year <= 2027; year++ {
			name := biz + s.counter(tenant, year)
			add := func(n int64) { facts = append(facts, fact{tenant, year, name, n, random.IntN(40) == 0}) }
			if counters[name] == 0 && random.IntN(3) == 0 {
				counters[name] = random.Int64N(500) // it continues an old system
			}
			if _, begun := firsts[name]; !begun {
				firsts[name] = fact{tenant: tenant, number: counters[name] + 1}
			}
			for range 1 + random.IntN(90) {
				counters[name]++
				switch {
				case fault(30):
					counters[name] += random.Int64N(150)
				case fault(15):
					add(counters[name])
					add(counters[name])
				case fault(40):
					add(-1)
				case random.IntN(10) == 0:
					add(0)
					fallthrough
				default:
					add(counters[name])
				}
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(counters)) {
		switch {
		case fault(3):
			counters[name] = max(1, counters[name]+random.Int64N(7)-3)
		case fault(8):
			delete(counters, name)
		case fault(7):
			facts = slices.DeleteFunc(facts, func(f fact) bool { return f.counter == name })
		case fault(4):
			first := firsts[name].number
			facts = slices.DeleteFunc(facts, func(f fact) bool { return f.counter == name && f.number == first })
		}
	}
	random.Shuffle(len(facts), func(i, j int) { facts[i], facts[j] = facts[j], facts[i] })
	return facts, counters, firsts
}

// choice is a condition, and what it means.
type choice struct {
	where string
	args  []any
	// meets is nil for an audit with no condition.
	meets func(fact) bool
}

// reference audits by counting.
func reference(facts []fact, counters map[string]int64, firsts map[string]fact, s shape, c choice) core.Audit {
	meets, unreadable := c.meets, fmt.Sprint(s.unreadable)
	want := core.Audit{Counters: []core.AuditedCounter{}}
	rows, chosen := map[string]map[int64]int64{}, map[string]bool{}
	for name := range counters {
		chosen[name] = meets == nil
	}
	var unreadables []core.Finding
	for _, f := range facts {
		switch met := meets == nil || meets(f); {
		case f.number > 0:
			if rows[f.counter] == nil {
				rows[f.counter] = map[int64]int64{}
			}
			rows[f.counter][f.number]++
			chosen[f.counter] = chosen[f.counter] || met
		case met && f.number == 0:
			want.Unnumbered++
		case met:
			unreadables = append(unreadables, core.Finding{Kind: core.FindingUnreadable, Text: unreadable})
		}
	}
	for _, name := range slices.Sorted(maps.Keys(chosen)) {
		// Of a counter's lost rows, only their tenant can still be known.
		first := firsts[name]
		if !chosen[name] && rows[name] == nil && counters[name] >= first.number {
			chosen[name] = !strings.Contains(s.tag, "per=") || meets(fact{tenant: first.tenant, marked: true})
		}
		if chosen[name] {
			addCounter(&want, name, rows[name], first.number, counters[name])
		}
	}
	want.Findings = append(want.Findings, unreadables...)
	return want
}

// addCounter takes how many rows have each number, and 0 for the value of a counter that does not exist.
func addCounter(want *core.Audit, name string, rows map[int64]int64, first, value int64) {
	note := func(kind core.FindingKind, n int64) {
		if i := len(want.Findings) - 1; i >= 0 {
			if f := &want.Findings[i]; f.Kind == kind && f.Counter == name && f.Last == n-1 {
				f.Last = n
				return
			}
		}
		want.Findings = append(want.Findings, core.Finding{
			Kind: kind, Counter: name, First: n, Last: n, MayBeStart: n == 1 && rows[n] == 0,
		})
	}
	c := core.AuditedCounter{Name: name, Value: value, Exists: value > 0}
	if numbers := slices.Sorted(maps.Keys(rows)); len(numbers) > 0 {
		c.First, c.Last = numbers[0], numbers[len(numbers)-1]
	}
	if !c.Exists {
		first = c.First
	}
	for n := first; n <= c.Last; n++ {
		c.Rows += rows[n]
		if rows[n] == 0 {
			c.Missing++
			note(core.FindingMissing, n)
		} else if rows[n] > 1 {
			c.Repeated++
			note(core.FindingRepeated, n)
		}
	}
	for n := max(c.Last+1, first); n <= value; n++ {
		note(core.FindingAhead, n)
	}
	for n := value + 1; c.Exists && n <= c.Last; n++ {
		note(core.FindingBehind, n)
	}
	want.Counters = append(want.Counters, c)
}

func TestAuditAgreesWithAPlainReference(t *testing.T) {
	tokyo := time.FixedZone("", 9*60*60)
	dbtest.Each(t, append(dbtest.All(), dbtest.OtherDrivers()...), func(t *testing.T, d dbtest.Database) {
		b, seen := openBooks(t, d), map[core.FindingKind]bool{}
		for seed := range 3 * len(shapes) {
			s, name, faulty := shapes[seed%len(shapes)], fmt.Sprint("bills", seed), seed >= len(shapes)
			facts, counters, firsts := plant(rand.New(rand.NewPCG(uint64(seed), 1)), name, s, faulty)
			rows := make([][]any, len(facts))
			for i, f := range facts {
				// In UTC these times are still in the year before.
				rows[i] = []any{f.tenant, time.Date(f.year, 1, 1, i%9, 0, 0, 0, tokyo).UTC(), f.marked, nil}
				if f.number > 0 {
					rows[i][3] = s.value(f.tenant, f.year, f.number)
				} else if f.number < 0 {
					rows[i][3] = s.unreadable
				}
			}
			b.exec(fmt.Sprintf("CREATE TABLE %s (tenant INT, issued %s, marked BOOLEAN, number %s)",
				name, b.timeType, s.columnType))
			b.insert(name, rows)
			for counter, last := range counters {
				b.setCounter(counter, firsts[counter].number, last)
			}

			table := b.table(name, "gapless,biz="+name+","+s.tag)
			for _, c := range []choice{
				{"", nil, nil},
				{"tenant = ? OR tenant = ?", []any{1, 3}, func(f fact) bool { return f.tenant%2 == 1 }},
				{"tenant IN (?, 3)", []any{1}, func(f fact) bool { return f.tenant%2 == 1 }},
				{"marked = ? AND tenant = ?", []any{true, 2}, func(f fact) bool { return f.marked && f.tenant == 2 }},
				{name + ".marked = ?", []any{true}, func(f fact) bool { return f.marked }},
				{"tenant > 9", nil, func(fact) bool { return false }},
			} {
				got := b.audit(audit.Request{Table: table, Where: c.where, Args: c.args})
				require.Equal(t, reference(facts, counters, firsts, s, c), got, "seed %d, %s", seed, c.where)
				require.True(t, faulty || got.OK(), "seed %d, %s: %s", seed, c.where, got)
				for _, f := range got.Findings {
					seen[f.Kind] = true
				}
			}
		}
		require.Len(t, seen, 5, "every kind of finding was planted")
	})
}
