package main

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

var (
	unixTime = regexp.MustCompile(`^(\d+) ?(S|MS)?$`)
	// dateTime takes the year first only: 01/02/2025 is two different days.
	dateTime = regexp.MustCompile(`^(\d{4})[-/.](\d\d?)[-/.](\d\d?)` +
		`(?:[T ](\d\d?:\d\d)(:\d\d(?:[.,]\d+)?)? ?(?:(Z|UTC|GMT)|([+-]\d\d):?(\d\d)?(?: UTC)?)?)?$`)
)

// parsePeriod returns the first and last instant that text names. They differ only for a date.
func parsePeriod(text string, now time.Time) (first, last time.Time, err error) {
	clean := strings.ToUpper(strings.Join(strings.Fields(unquote(text)), " "))
	problem := `write a date such as 2025-01-31, a time such as 2025-01-31T09:00:00Z, ` +
		`Unix time such as 1735689600s, or "now"`
	if clean == "NOW" {
		return now, now, nil
	}
	if m := unixTime.FindStringSubmatch(clean); m != nil {
		// 49 bits keep seconds from overflowing as milliseconds.
		switch n, err := strconv.ParseInt(m[1], 10, 49); {
		case err != nil:
			problem = "it is too large for Unix time"
		case m[2] == "S":
			return time.Unix(n, 0), time.Unix(n, 0), nil
		case m[2] == "MS":
			return time.UnixMilli(n), time.UnixMilli(n), nil
		default:
			problem = "a bare number is ambiguous; add s or ms for Unix time, or write a date such as 2025-01-31"
		}
	}
	if m := dateTime.FindStringSubmatch(clean); m != nil {
		date, clock, seconds, utc, offsetHours, offsetMinutes := strings.Join(m[1:4], "-"), m[4], m[5], m[6], m[7], m[8]
		problem = "there is no such date or time"
		switch {
		case clock == "":
			if day, err := time.Parse("2006-1-2", date); err == nil {
				return day, day.AddDate(0, 0, 1).Add(-time.Nanosecond), nil
			}
		case utc == "" && offsetHours == "":
			problem = "it has no time zone; add Z for UTC, or an offset such as +08:00"
		default:
			full := date + " " + clock + cmp.Or(seconds, ":00") + cmp.Or(offsetHours, "+00") + cmp.Or(offsetMinutes, "00")
			if t, err := time.Parse("2006-1-2 15:04:05-0700", full); err == nil {
				return t, t, nil
			}
		}
	}
	return time.Time{}, time.Time{}, fmt.Errorf("invalid time %.64q: %s", text, problem)
}
