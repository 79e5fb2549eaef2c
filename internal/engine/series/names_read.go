package series

import (
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/idgen/idgen/internal/engine/numtext"
)

// This file goes from the names of stored counters back to their scopes, for audits.

const (
	// digestMark is in the name of a counter whose scope was too long to spell out.
	digestMark = ",#"
	// digestKeeps is how much of such a name comes before the mark.
	digestKeeps = maxCounterName - len(digestMark) - 2*counterDigestSize
	// yearDigits is the length of the year with which every period starts.
	yearDigits = 4
)

var (
	escapedCapital = regexp.MustCompile(`\^[a-z]`)
	// resetByLength tells the kind of a period from the length of its text.
	resetByLength = map[int]numtext.Period{
		len("2006"): numtext.Year, len("2006-01"): numtext.Month, len("2006-01-02"): numtext.Day,
	}
)

// CounterPrefix returns what the names of the series' scoped counters have before their period.
func (s *Series) CounterPrefix() string { return string(appendEscaped(nil, s.spec.Biz)) + "," }

// HasCounter tells whether a stored counter is one of the series'. It is not if an earlier per or reset has left it
// behind, or if a digest has cut its name so short that it does not show its biz.
func (s *Series) HasCounter(name string) bool {
	if !strings.Contains(name, digestMark) {
		_, ours := s.RowOfCounter(name)
		return ours
	}
	prefix := s.CounterPrefix()
	return s.scoped && len(prefix) <= digestKeeps && strings.HasPrefix(name, prefix)
}

// RowOfCounter is the inverse of [Series.Counter]. It fails for another series' counter, and for a digest.
func (s *Series) RowOfCounter(name string) (row Row, ok bool) {
	// These settings count only if the tag takes them from its rows. Any zone has a counter of the same name.
	row.Settings.Zone = "UTC"
	if name == s.spec.Biz {
		return row, s.Counter(row) == name
	}
	scope, ours := strings.CutPrefix(name, s.CounterPrefix())
	parts := strings.Split(scope, ",")
	if !ours || len(parts) != 1+s.spec.PerCount {
		return row, false
	}
	for _, part := range parts[1:] {
		if part == "~" {
			row.Per = append(row.Per, Value{Null: true})
			continue
		}
		part = escapedCapital.ReplaceAllStringFunc(part, func(pair string) string { return strings.ToUpper(pair[1:]) })
		text, _ := url.PathUnescape(part) // a wrong text gives another name below
		row.Per = append(row.Per, Value{Text: text})
	}
	row.Settings.Reset = resetByLength[len(parts[0])]
	// The 15th of December is in the fiscal year that starts in its year, and one of the hours is on its day in any zone.
	const anyDay = "2000-12-15"
	day, _ := time.Parse(time.DateOnly, parts[0]+anyDay[min(len(parts[0]), len(anyDay)):])
	for _, hour := range []time.Duration{3 * time.Hour, 21 * time.Hour} {
		if row.At = day.Add(hour); s.Counter(row) == name {
			return row, true
		}
	}
	return Row{}, false
}

// LacksTime tells whether the counter of a stored row cannot be told, since the row has no time.
func (s *Series) LacksTime(row Row) bool {
	return row.At.IsZero() && s.formatOf(row).Calendar().Reset != ""
}

// RowsBetween returns a copy of row for each period in the years of two counters, given by their names. It fails if a
// name may not show its year, if each row has its own calendar, or if there are more than limit periods.
func (s *Series) RowsBetween(row Row, earliest, latest string, limit int) (rows []Row, ok bool) {
	prefix := s.CounterPrefix()
	if s.spec.Format.FromRow(numtext.CalendarSettings) ||
		len(prefix)+yearDigits > digestKeeps && strings.Contains(s.Counter(row), digestMark) {
		return nil, false
	}
	if earliest == "" {
		return nil, true
	}
	var years [2]int
	for i, name := range []string{earliest, latest} {
		period := strings.TrimPrefix(name, prefix)
		var err error
		if years[i], err = strconv.Atoi(period[:min(len(period), yearDigits)]); err != nil {
			return nil, false
		}
	}
	// The day on either side allows for any zone.
	row.At = time.Date(years[0], time.January, 0, 0, 0, 0, 1, time.UTC)
	for end := time.Date(years[1]+1, time.January, 2, 0, 0, 0, 0, time.UTC); row.At.Before(end); _, row.At = s.Span(row) {
		if rows = append(rows, row); len(rows) > limit {
			return nil, false
		}
	}
	return rows, true
}
