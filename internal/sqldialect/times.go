package sqldialect

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// This file predicts what a time becomes on its way through the driver into a column, so that a row has the same date
// before it is stored as after it is loaded.

// TimeKind is what a column keeps of a time.
type TimeKind int

// The kinds of time column.
const (
	// Instant is a column from which the driver returns the instant that it was given.
	Instant TimeKind = iota
	// WallClock is PostgreSQL's timestamp, which keeps the date and the time of day as they were written.
	WallClock
	// Date keeps only a date.
	Date
)

// TimeColumn is how a column stores times.
type TimeColumn struct {
	Kind TimeKind
	// unit is the smallest step of time that it tells apart. Zero is a nanosecond.
	unit time.Duration
	// TimeRules are zero until they have been read.
	TimeRules
}

// TimeRules are what a driver and its server do to a time. They depend on the DSN and the session, so they are found
// by trial.
type TimeRules struct {
	// sendZone is the zone to which the driver converts a time. It is nil if each time is sent in its own.
	sendZone *time.Location
	// textZone is the zone of a time that is written as a text with no offset. nil is UTC.
	textZone *time.Location
	// roundsNanos is set if nanoseconds are rounded to microseconds and not cut off, and roundsFraction if
	// those are then rounded to the column's unit.
	roundsNanos, roundsFraction bool
}

var timeTypeText = regexp.MustCompile(`^(datetime|timestamptz|timestamp|date)\b ?(?:\((\d)\))?(.*)`)

// TimeColumnOf returns how a column of the declared type stores times. The type is as the catalog or a model has it.
func (d *Dialect) TimeColumnOf(declared string) (c TimeColumn) {
	match := timeTypeText.FindStringSubmatch(strings.ToLower(strings.TrimSpace(declared)))
	if match == nil {
		return c
	}
	digits := d.times.defaultDigits
	if match[2] != "" && !d.SingleWriter {
		digits, _ = strconv.Atoi(match[2])
	}
	switch {
	case match[1] == "date":
		c.Kind, digits = Date, d.times.dateDigits
	case match[1] == "timestamp" && d.times.hasWallClock && !strings.Contains(match[3], "with time zone"):
		c.Kind = WallClock
	}
	for c.unit = time.Second; digits > 0; digits-- {
		c.unit /= 10
	}
	return c
}

// timeSQL is what differs between databases in their time columns.
type timeSQL struct {
	// hasWallClock is set if the type timestamp keeps no zone.
	hasWallClock bool
	// defaultDigits is the length of a second's fraction in a type that names none. dateDigits is the length to which
	// it is rounded before a date is taken.
	defaultDigits, dateDigits int
	// trial returns a query that is sent two times. It returns them as a column with no fraction and one with
	// microseconds would, and the name of the zone for texts, or "" for the driver's own.
	trial func(table, column string) string
}

// TimeTrial returns the query that [Dialect.ReadTimeRules] needs for a column. Both names are quoted. Columns with the
// same query have the same rules.
func (d *Dialect) TimeTrial(table, column string) string {
	if d.times.trial == nil {
		return ""
	}
	return d.times.trial(table, column)
}

// ReadTimeRules sends two times that are just short of midnight, in a zone that no machine is in, and sees what
// comes back.
func (d *Dialect) ReadTimeRules(ctx context.Context, conn Conn, trial string) (r TimeRules, err error) {
	const oddOffset = (13*60 + 17) * 60
	midnight := time.Date(2020, time.January, 2, 0, 0, 0, 0, time.FixedZone("ODD", oddOffset))
	var coarse, fine scannedTime
	var textZone string
	args := []any{midnight.Add(-300 * time.Millisecond), midnight.Add(-300 * time.Nanosecond)}
	if err := ScanRow(ctx, conn, trial, args, &coarse, &fine, &textZone); err != nil {
		return r, err
	}
	r.roundsFraction, r.roundsNanos = coarse.Second() == 0, fine.Second() == 0
	returned := wallClock(coarse.Time).Round(time.Minute)
	switch {
	case returned.Equal(wallClock(midnight)):
	case coarse.wasText: // the driver does not show its zone, only this day's offset
		r.sendZone = time.FixedZone("", int(returned.Sub(midnight).Seconds()))
	default:
		r.sendZone = coarse.Location()
	}
	if r.textZone = r.sendZone; textZone != "" {
		r.textZone, _ = time.LoadLocation(textZone) // a zone that Go does not know counts as UTC
	}
	return r, nil
}

// scannedTime takes a time from a driver that parses times, and from one that returns them as text.
type scannedTime struct {
	time.Time
	wasText bool
}

func (s *scannedTime) Scan(src any) (err error) {
	if t, isTime := src.(time.Time); isTime {
		s.Time = t
		return nil
	}
	s.Time, err = parseTime(fmt.Sprintf("%s", src), time.UTC)
	s.wasText = true
	return err
}

// timeLayouts are the forms in which drivers return times as text, and people write them. Go accepts a fraction after
// the seconds in each.
var timeLayouts = []string{
	time.DateOnly, time.DateTime, "2006-01-02 15:04", "2006-01-02 15:04:05Z07:00", "2006-01-02 15:04:05Z07",
	"2006-01-02 15:04:05 -0700",
}

func parseTime(text string, zone *time.Location) (time.Time, error) {
	// SQLite drivers store Go's own form, in which the offset is followed by the zone's name.
	words := strings.Fields(text)
	plain := strings.Replace(strings.Join(words[:min(len(words), 3)], " "), "T", " ", 1)
	for _, layout := range timeLayouts {
		if t, err := time.ParseInLocation(layout, plain, zone); err == nil {
			return t, nil
		}
	}
	return time.Time{}, fmt.Errorf("%.40q is no time of the form 2006-01-02 or 2006-01-02 15:04:05", text)
}

// Parse returns a time that the column stores just as it does text. It is zero for "" and for MySQL's zero date.
func (c TimeColumn) Parse(text string) (time.Time, error) {
	if text == "" || strings.HasPrefix(text, "0000-00-00") {
		return time.Time{}, nil
	}
	if c.Kind == Instant {
		return parseTime(text, cmp.Or(c.textZone, time.UTC))
	}
	t, err := parseTime(text, time.UTC)
	return c.AsWritten(t), err
}

// Stored returns what the column keeps of t. For a WallClock or a Date, that is the result's own date and time of day.
// Storing the result again changes nothing.
func (c TimeColumn) Stored(t time.Time) time.Time {
	t = shorten(t, min(c.unit, time.Microsecond), c.roundsNanos)
	return shorten(t, c.unit, c.roundsFraction).In(cmp.Or(c.sendZone, t.Location()))
}

func shorten(t time.Time, unit time.Duration, round bool) time.Time {
	if round {
		return t.Round(unit)
	}
	return t.Truncate(unit)
}

// Truncate drops the fraction of a second that the column cannot hold, so that nothing rounds it.
func (c TimeColumn) Truncate(t time.Time) time.Time { return t.Truncate(c.unit) }

// AsWritten returns the time to send, so that a WallClock or a Date stores t's own date and time of day.
func (c TimeColumn) AsWritten(t time.Time) time.Time {
	written := inZone(t, cmp.Or(c.sendZone, time.UTC))
	if written.Day() != t.Day() { // the clocks of that zone skip this midnight
		return written.Add(time.Hour)
	}
	return written
}

// wallClock returns t's date and time of day, as if they were UTC's.
func wallClock(t time.Time) time.Time { return inZone(t, time.UTC) }

func inZone(t time.Time, zone *time.Location) time.Time {
	year, month, day := t.Date()
	hour, minute, second := t.Clock()
	return time.Date(year, month, day, hour, minute, second, t.Nanosecond(), zone)
}
