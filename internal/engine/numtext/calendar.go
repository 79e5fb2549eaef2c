package numtext

import (
	"cmp"
	"fmt"
	"path"
	"sort"
	"strings"
	"time"

	"github.com/idgen/idgen/internal/bounded"
)

// Period is how long a counter is used: [Day], [Month], [Year], or "" for ever.
type Period string

// The periods.
const (
	Day   Period = "day"
	Month Period = "month"
	Year  Period = "year"
)

// fixes tells whether a kind of part is the same in all texts of a period, as the year is within a month.
func (p Period) fixes(kind partKind) bool {
	switch kind {
	case monthPart:
		return p == Month || p == Day
	case dayPart:
		return p == Day
	}
	return kind.isYear() && p != ""
}

// Calendar turns instants into dates and periods.
type Calendar struct {
	Reset Period
	// Fiscal is the month in which a year starts, or 0. With it, every day counts as the first day of its fiscal year, so
	// that February 2028 shows the year 2027 if years start in April.
	Fiscal time.Month
	// Zone is nil to read each time in the zone that it carries.
	Zone *time.Location
}

func (c Calendar) zoneOf(at time.Time) *time.Location { return cmp.Or(c.Zone, at.Location()) }

func (c Calendar) date(at time.Time) date {
	d := dateIn(at, c.zoneOf(at))
	if c.Fiscal == 0 {
		return d
	}
	if d.month < c.Fiscal {
		d.year--
	}
	return date{d.year, c.Fiscal, 1}
}

// Year returns the year that a text shows for at.
func (c Calendar) Year(at time.Time) int { return c.date(at).year }

// AppendPeriod writes the period that at is in: 2027, 2027-03 or 2027-03-09. With no Reset it writes nothing.
func (c Calendar) AppendPeriod(text []byte, at time.Time) []byte {
	if c.Reset == "" {
		return text
	}
	d := c.date(at)
	text = d.append(text, yearPart)
	for _, kind := range [...]partKind{monthPart, dayPart} {
		if c.Reset.fixes(kind) {
			text = d.append(append(text, '-'), kind)
		}
	}
	return text
}

// Span returns the first instant of at's period and that of the next period. Both are zero with no Reset.
func (c Calendar) Span(at time.Time) (from, to time.Time) {
	first := c.date(at)
	next := first
	switch c.Reset {
	case Year:
		first = date{first.year, max(c.Fiscal, 1), 1}
		next = date{first.year + 1, first.month, 1}
	case Month:
		first.day = 1
		next = date{first.year, first.month + 1, 1}
	case Day:
		next.day++
	default:
		return from, to
	}
	return first.start(c.zoneOf(at)), next.start(c.zoneOf(at))
}

type date struct {
	year  int
	month time.Month
	day   int
}

func dateIn(at time.Time, zone *time.Location) (d date) {
	d.year, d.month, d.day = at.In(zone).Date()
	return d
}

func (d date) append(text []byte, kind partKind) []byte {
	n := d.year
	switch kind {
	case nextYearPart, shortNextYearPart:
		n++
	case monthPart:
		n = int(d.month)
	case dayPart:
		n = d.day
	}
	if kind.size() == 4 {
		text = append(text, byte('0'+n/1000%10), byte('0'+n/100%10))
	}
	return append(text, byte('0'+n/10%10), byte('0'+n%10))
}

func (d date) utcMidnight() time.Time { return time.Date(d.year, d.month, d.day, 0, 0, 0, 0, time.UTC) }

// start returns the day's first instant in zone. It searches, because where the
// clocks change at midnight a day has no midnight, or two.
func (d date) start(zone *time.Location) time.Time {
	const secondsInDay = 24 * 60 * 60
	midnight := d.utcMidnight()
	instant := func(i int) time.Time { return midnight.Add(time.Duration(i-secondsInDay) * time.Second) }
	first := sort.Search(2*secondsInDay, func(i int) bool {
		return !dateIn(instant(i), zone).utcMidnight().Before(midnight)
	})
	return instant(first).In(zone)
}

// loadedZones saves reading a zone's file again. There are about 600 zones, but a file has many names.
var loadedZones = bounded.NewMap[string, *time.Location](2048)

// LoadZone returns nil for "".
func LoadZone(name string) (*time.Location, error) {
	switch strings.ToLower(path.Base(name)) {
	case "local", "localtime":
		return nil, fmt.Errorf("zone %s is the machine's own, and all processes must agree on the date; "+
			"name one such as Europe/Berlin", name)
	}
	if name == "" {
		return nil, nil
	}
	if strings.EqualFold(name, "UTC") {
		return time.UTC, nil
	}
	if zone, ok := loadedZones.Get(name); ok {
		return zone, nil
	}
	zone, err := time.LoadLocation(name)
	if err != nil {
		return nil, fmt.Errorf(`zone must be an IANA name such as Europe/Berlin, in its own letter case `+
			`(on a machine with no zone files, import _ "time/tzdata"): %w`, err)
	}
	loadedZones.Put(name, zone)
	return zone, nil
}
