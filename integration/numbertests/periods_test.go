package numbertests

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/integration/dbtest"
)

// wallClock shows the time that it was last set to.
type wallClock struct{ at atomic.Pointer[time.Time] }

func (c *wallClock) set(at time.Time) { c.at.Store(&at) }
func (c *wallClock) now() time.Time   { return *c.at.Load() }

func startWithClock(t *testing.T, d dbtest.Database) (*process, *wallClock) {
	clock := &wallClock{}
	clock.set(time.Now())
	return start(t, d, core.Config{Now: clock.now}), clock
}

// timeline is pairs of a time and the number that is drawn then.
type timeline [][2]string

var timelines = []struct {
	name, options string
	steps         timeline
}{
	{"midnight", "reset=day,format={yyMMdd}-{n}", timeline{
		{"2027-03-09T00:00:00Z", "270309-1"}, {"2027-03-09T23:59:59.999999999Z", "270309-2"},
		{"2027-03-10T00:00:00Z", "270310-1"},
	}},
	{"a clock that steps back over midnight", "reset=day,zone=Asia/Shanghai,format={yyMMdd}-{n}", timeline{
		{"2027-03-09T15:59:59Z", "270309-1"}, {"2027-03-09T16:00:01Z", "270310-1"},
		{"2027-03-09T15:59:58Z", "270309-2"}, {"2027-03-09T16:00:01Z", "270310-2"},
	}},
	{"a leap month's end", "reset=month,zone=Asia/Kathmandu,format={yyMMdd}-{n}", timeline{
		{"2028-02-01T00:00:00Z", "280201-1"}, {"2028-02-29T18:14:59Z", "280229-2"}, {"2028-02-29T18:15:00Z", "280301-1"},
	}},
	{"a year's end in the east", "reset=year,zone=Pacific/Kiritimati,format={yyyy}-{n}", timeline{
		{"2027-12-31T09:59:59Z", "2027-1"}, {"2027-12-31T10:00:00Z", "2028-1"}, {"2028-01-01T00:00:00Z", "2028-2"},
	}},
	{"a year's end in the west", "reset=year,zone=America/Los_Angeles,format={yyyy}-{n}", timeline{
		{"2027-12-31T23:00:00Z", "2027-1"}, {"2028-01-01T07:59:59Z", "2027-2"}, {"2028-01-01T08:00:00Z", "2028-1"},
	}},
	{"a day of 23 hours", "reset=day,zone=Europe/Berlin,format={yyMMdd}-{n}", timeline{
		{"2024-03-30T23:00:00Z", "240331-1"}, {"2024-03-31T21:59:59Z", "240331-2"}, {"2024-03-31T22:00:00Z", "240401-1"},
	}},
	{"a day of 25 hours", "reset=day,zone=America/New_York,format={yyMMdd}-{n}", timeline{
		{"2024-11-03T04:00:00Z", "241103-1"}, {"2024-11-03T05:30:00Z", "241103-2"}, {"2024-11-03T06:30:00Z", "241103-3"},
		{"2024-11-04T04:59:59Z", "241103-4"}, {"2024-11-04T05:00:00Z", "241104-1"},
	}},
	{"a day with no midnight", "reset=day,zone=America/Sao_Paulo,format={yyMMdd}-{n}", timeline{
		{"2018-11-04T02:59:59Z", "181103-1"}, {"2018-11-04T03:00:00Z", "181104-1"},
	}},
	{"a day with two midnights", "reset=day,zone=America/Havana,format={yyMMdd}-{n}", timeline{
		{"2023-11-05T03:59:59Z", "231104-1"}, {"2023-11-05T04:00:00Z", "231105-1"}, {"2023-11-05T05:00:00Z", "231105-2"},
	}},
	{"a zone that goes back to the day before", "reset=day,zone=America/St_Johns,format={yyMMdd}-{n}", timeline{
		{"2010-11-07T02:29:00Z", "101106-1"}, {"2010-11-07T02:30:30Z", "101107-1"},
		{"2010-11-07T02:32:00Z", "101106-2"}, {"2010-11-07T03:30:00Z", "101107-2"},
	}},
}

func TestPeriods(t *testing.T) {
	dbtest.Each(t, dbtest.All(), func(t *testing.T, d dbtest.Database) {
		p, clock := startWithClock(t, d)
		for _, strategy := range []string{"segment", "gapless"} {
			for i, c := range timelines {
				byClock := p.series(t, fmt.Sprintf("%s,biz=clock%d,%s", strategy, i, c.options))
				backDated := p.series(t, fmt.Sprintf("%s,biz=row%d,at=IssuedAt,%s", strategy, i, c.options))
				for _, step := range c.steps {
					at := instant(t, step[0]).In(time.FixedZone("the machine's", -5*3600))
					clock.set(at)
					assert.Equal(t, step[1], p.commitText(t, byClock, core.Row{}), "%s: %s", strategy, c.name)
					clock.set(at.AddDate(3, 1, 1))
					if !strings.Contains(c.options, "zone=") {
						at = at.UTC() // a row's time is read in the zone that it carries
					}
					assert.Equal(t, step[1], p.commitText(t, backDated, core.Row{At: at}), "%s, back-dated: %s", strategy, c.name)
				}
			}
		}
	})
}

func TestClocksThatDisagree(t *testing.T) {
	dbtest.Each(t, dbtest.Shared(), func(t *testing.T, d dbtest.Database) {
		const processes, draws = 4, 12
		midnight := instant(t, "2028-01-01T00:00:00Z")
		for _, options := range []string{"segment,step=2", "gapless"} {
			texts := make([]string, processes*draws)
			together(t, processes, func(i int) error {
				p, clock := startWithClock(t, d)
				s := p.series(t, options+",biz=so,reset=day,format={yyyyMMdd}-{n}")
				for j := range draws {
					clock.set(midnight.Add(time.Duration(j-3*i-1) * time.Minute))
					texts[i*draws+j] = p.commitText(t, s, core.Row{})
				}
				return nil
			})
			seen := map[string]bool{}
			for _, text := range texts {
				require.False(t, seen[text], text)
				seen[text] = true
			}
			if options == "gapless" {
				for day, count := range map[string]int{"20271231": 1 + 4 + 7 + 10, "20280101": 11 + 8 + 5 + 2} {
					for _, n := range oneTo(count) {
						assert.Contains(t, seen, fmt.Sprint(day, "-", n))
					}
				}
			}
		}
	})
}
