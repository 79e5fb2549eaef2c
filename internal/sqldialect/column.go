package sqldialect

import (
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Column is what a column can store.
type Column struct {
	// Name is as the catalog spells it, with no quotes.
	Name string
	// Declared is the type as the database writes it. For a domain it is the type behind that.
	Declared string
	// Limit is the highest whole number that it holds exactly, and Length the most characters. 0 is no limit.
	Limit  int64
	Length int
	// NotNull is set if it cannot hold NULL.
	NotNull bool
	// Computed is set if the database does not let an INSERT give a value.
	Computed bool
	// FoldsCase is set if it compares "a" equal to "A".
	FoldsCase bool
	// UUID is set if it stores a UUID and not its text, so that all ways to write one are equal.
	UUID bool
	// Collation is "" if the catalog names none.
	Collation string

	// dateOnly and noZone are set if it drops that much of a time.
	dateOnly, noZone bool
}

var (
	// typeText matches "int", "int(11) unsigned", "numeric(10,2)", "character varying(8)" and the like.
	typeText    = regexp.MustCompile(`^([a-z]+)[a-z ]*(?:\((\d+)(?:,(\d+))?\))?`)
	integerBits = map[string]int{"tinyint": 8, "smallint": 16, "mediumint": 24, "int": 32, "integer": 32, "bigint": 64}
	// exactBits is the width of the whole numbers that a floating-point type does not round.
	exactBits = map[string]int{"float": 24, "real": 24, "double": 53}
)

// parseColumn returns what a server's column of the declared type can store.
func parseColumn(declared string) Column {
	c := Column{Declared: declared}
	declared = strings.ToLower(declared)
	c.UUID = declared == "uuid"
	c.dateOnly, c.noZone = declared == "date", strings.HasSuffix(declared, "without time zone")
	match := typeText.FindStringSubmatch(declared)
	if match == nil {
		return c
	}
	size, _ := strconv.Atoi(match[2])
	scale, _ := strconv.Atoi(match[3])
	switch name := match[1]; {
	case integerBits[name] != 0 && strings.Contains(declared, "unsigned"):
		c.Limit = math.MaxInt64 >> max(63-integerBits[name], 0)
	case integerBits[name] != 0:
		c.Limit = math.MaxInt64 >> (64 - integerBits[name])
	case exactBits[name] != 0:
		c.Limit = 1 << exactBits[name]
	case (name == "decimal" || name == "numeric") && size > scale && size-scale <= 18:
		c.Limit = int64(math.Pow10(size-scale)) - 1
	case slices.Contains([]string{"char", "varchar", "character", "binary", "varbinary"}, name):
		c.Length = size
	}
	return c
}

// TimeAsGiven returns the time that an application gave for what column c has stored. What the column has
// dropped, the zone or the time of day, is taken from like, a time that the application gives now.
func (d *Dialect) TimeAsGiven(c Column, stored, like time.Time) time.Time {
	switch {
	case c.dateOnly:
		sent := like
		if !d.storesWallClock {
			sent = like.In(stored.Location())
		}
		midnight := func(t time.Time) time.Time { return time.Date(t.Year(), t.Month(), t.Day(), 0, 0, 0, 0, time.UTC) }
		return like.AddDate(0, 0, int(midnight(stored).Sub(midnight(sent))/(24*time.Hour)))
	case c.noZone:
		year, month, day := stored.Date()
		hour, minute, second := stored.Clock()
		return time.Date(year, month, day, hour, minute, second, stored.Nanosecond(), like.Location())
	}
	return stored
}
