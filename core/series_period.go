package core

import (
	"cmp"
	"fmt"
	"path"
	"sort"
	"strings"
	"sync"
	"time"
)

// Period is how long a counter is used before the next one starts from the beginning.
type Period string

// The periods that a tag's option "reset" can name.
const (
	PeriodDay   Period = "day"
	PeriodMonth Period = "month"
	PeriodYear  Period = "year"
)

func parsePeriod(text string) (Period, error) {
	switch p := Period(strings.ToLower(text)); p {
	case PeriodDay, PeriodMonth, PeriodYear:
		return p, nil
	}
	return "", fmt.Errorf("reset must be day, month or year, not %q", text)
}

// fixes tells whether a part of a text is the same throughout a period.
func (p Period) fixes(kind partKind) bool {
	switch kind {
	case yearPart, shortYearPart:
		return p != ""
	case monthPart:
		return p == PeriodMonth || p == PeriodDay
	case dayPart:
		return p == PeriodDay
	}
	return false
}

// appendName writes the period that date is in: 2027, 2027-03 or 2027-03-09.
func (p Period) appendName(text []byte, date calendarDate) []byte {
	if p.fixes(yearPart) {
		text = date.append(text, yearPart)
	}
	if p.fixes(monthPart) {
		text = date.append(append(text, '-'), monthPart)
	}
	if p.fixes(dayPart) {
		text = date.append(append(text, '-'), dayPart)
	}
	return text
}

// bounds returns the first day of the period that date is in, and that of the next period.
func (p Period) bounds(date calendarDate) (first, next calendarDate) {
	switch p {
	case PeriodYear:
		return calendarDate{date.year, 1, 1}, calendarDate{date.year + 1, 1, 1}
	case PeriodMonth:
		return calendarDate{date.year, date.month, 1}, calendarDate{date.year, date.month + 1, 1}
	}
	return date, calendarDate{date.year, date.month, date.day + 1}
}

type calendarDate struct {
	year  int
	month time.Month
	day   int
}

// dateIn reads at in the zone that it carries if zone is nil.
func dateIn(at time.Time, zone *time.Location) (d calendarDate) {
	d.year, d.month, d.day = at.In(cmp.Or(zone, at.Location())).Date()
	return d
}

func (d calendarDate) append(text []byte, kind partKind) []byte {
	twoDigits := func(n int) { text = append(text, byte('0'+n/10%10), byte('0'+n%10)) }
	switch kind {
	case yearPart:
		twoDigits(d.year / 100)
		twoDigits(d.year)
	case shortYearPart:
		twoDigits(d.year)
	case monthPart:
		twoDigits(int(d.month))
	case dayPart:
		twoDigits(d.day)
	}
	return text
}

func (d calendarDate) utcMidnight() time.Time {
	return time.Date(d.year, d.month, d.day, 0, 0, 0, 0, time.UTC)
}

// start returns the day's first instant in zone. It searches, because where the
// clocks change at midnight a day has no midnight, or two.
func (d calendarDate) start(zone *time.Location) time.Time {
	const secondsInDay = 24 * 60 * 60
	midnight := d.utcMidnight()
	instant := func(i int) time.Time { return midnight.Add(time.Duration(i-secondsInDay) * time.Second) }
	first := sort.Search(2*secondsInDay, func(i int) bool { return !dateIn(instant(i), zone).utcMidnight().Before(midnight) })
	return instant(first).In(zone)
}

// loadedZones saves reading a zone's file again: name → *time.Location.
var loadedZones sync.Map

// loadZone returns nil for "".
func loadZone(name string) (*time.Location, error) {
	switch strings.ToLower(path.Base(name)) {
	case "local", "localtime":
		return nil, fmt.Errorf("zone %s is the machine's own, and all processes must agree on the date; name one such as Europe/Berlin", name)
	}
	if name == "" {
		return nil, nil
	}
	if strings.EqualFold(name, "UTC") {
		return time.UTC, nil
	}
	cached, _ := loadedZones.Load(name)
	if zone, ok := cached.(*time.Location); ok {
		return zone, nil
	}
	zone, err := time.LoadLocation(name)
	if err != nil {
		return nil, fmt.Errorf(`zone must be an IANA name such as Europe/Berlin, in its own letter case `+
			`(on a machine with no zone files, import _ "time/tzdata"): %w`, err)
	}
	loadedZones.Store(name, zone)
	return zone, nil
}
