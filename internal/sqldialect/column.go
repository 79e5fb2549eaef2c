package sqldialect

import (
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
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
	// Numeric is set if it stores numbers, and Textual if it stores texts. For any other type neither is.
	Numeric, Textual bool
	// RefusesLike is set if LIKE on it is an error, as under a nondeterministic collation before PostgreSQL 18.
	RefusesLike bool
	// NotNull is set if it cannot hold NULL.
	NotNull bool
	// Computed is set if the database does not let an INSERT give a value.
	Computed bool
	// MayHaveSequence is set unless it is certain that the database does not number it; see [Dialect.LastInSequence].
	MayHaveSequence bool
	// Unreadable is set if the catalog says that this account may not select it.
	Unreadable bool
	// FoldsCase is set if it compares "a" equal to "A".
	FoldsCase bool
	// UUID is set if it stores a UUID and not its text, so that all ways to write one are equal.
	UUID bool
	// Collation is "" if the catalog names none.
	Collation string

	// Padded is set if it fills a text up with spaces, which are no part of the value.
	Padded bool
	// Time is how it stores a time.
	Time TimeColumn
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
	c.Padded = declared == "bpchar" || strings.HasPrefix(declared, "character(") || strings.HasPrefix(declared, "char(")
	match := typeText.FindStringSubmatch(declared)
	if match == nil {
		return c
	}
	size, _ := strconv.Atoi(match[2])
	scale, _ := strconv.Atoi(match[3])
	name := match[1]
	c.Numeric = integerBits[name] != 0 || exactBits[name] != 0 || name == "decimal" || name == "numeric"
	c.Textual = strings.Contains(name, "char") || strings.HasSuffix(name, "text") || strings.HasSuffix(name, "binary")
	switch {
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
