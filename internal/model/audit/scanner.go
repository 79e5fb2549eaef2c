package audit

import (
	"bytes"
	"database/sql"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/internal/engine/series"
	"github.com/idgen/idgen/internal/sqldialect"
)

// storedRow is what one row means to an audit. It has a number and its counter, an unreadable value, or neither.
type storedRow struct {
	number     int64
	counter    string
	unreadable string
	// chosen is set if the row meets the request's condition.
	chosen bool
}

// scanner reads the rows of one query.
type scanner struct {
	series *series.Series
	// columns are scanned into dest, which points to the fields below.
	columns []string
	dest    []any

	number cell
	per    []cell
	at     sql.NullTime
	chosen int64

	// timeAsGiven is nil unless it takes the at column to tell a row's period.
	timeAsGiven func(stored time.Time) time.Time
	// stems is nil if every text must be read in full.
	stems *stemCache
}

func newScanner(d *sqldialect.Dialect, catalog *sqldialect.Table, t Table) (*scanner, error) {
	s := &scanner{series: t.engine(), per: make([]cell, len(t.Per)), chosen: 1}
	read := func(c Column, into *cell) {
		into.isBool, into.padded = c.Bool, strings.HasPrefix(catalog.Column(c.Name).Declared, "character(")
		s.columns, s.dest = append(s.columns, c.Name), append(s.dest, into)
	}
	read(Column{Name: t.Number}, &s.number)
	for i, c := range t.Per {
		read(c, &s.per[i])
	}
	if !t.needsTime() {
		s.stems = newStemCache(t.Tag)
		return s, nil
	}
	if t.At == "" {
		return nil, fmt.Errorf("%w: nothing in a row tells which %s its number is of; "+
			"give the tag an at, or a date in its format", core.ErrUnsupported, t.Tag.Reset)
	}
	// A column that has only a date, or no zone, is read in the tag's zone.
	start, _ := t.engine().Span(core.Row{At: time.Now().UTC()})
	noon, column := start.Add(12*time.Hour), catalog.Column(t.At)
	s.timeAsGiven = func(stored time.Time) time.Time {
		if column.Time.Kind == sqldialect.Instant || column.Time.Kind == sqldialect.WallClock && t.Tag.Zone != "" {
			return stored.In(noon.Location())
		}
		return time.Date(stored.Year(), stored.Month(), stored.Day(), 12, 0, 0, 0, noon.Location())
	}
	s.columns, s.dest = append(s.columns, t.At), append(s.dest, &s.at)
	return s, nil
}

func (s *scanner) scan(rows *sql.Rows) (storedRow, error) {
	if err := rows.Scan(s.dest...); err != nil {
		return storedRow{}, err
	}
	row, text := storedRow{chosen: s.chosen == 1}, s.number.text
	if len(text) == 0 || string(text) == "0" {
		return row, nil
	}
	var at time.Time
	if s.timeAsGiven != nil {
		if !s.at.Valid || s.at.Time.IsZero() {
			row.unreadable = string(text)
			return row, nil
		}
		at = s.timeAsGiven(s.at.Time)
	}
	if row.number, row.counter = s.readNumber(at); row.number == 0 {
		row.unreadable = string(text)
	}
	return row, nil
}

// readNumber returns 0 if the tag could not have written the row's text.
func (s *scanner) readNumber(at time.Time) (n int64, counter string) {
	if s.stems != nil {
		if n, counter = s.stems.lookUp(s.number.text, s.per); n > 0 {
			return n, counter
		}
	}
	row := core.Row{Per: make([]core.Value, len(s.per)), At: at}
	for i, c := range s.per {
		row.Per[i] = core.Value{Text: string(c.text), Null: c.null}
	}
	n, shown, ok := s.series.ReadStored(string(s.number.text), row)
	if !ok || n < 1 {
		return 0, ""
	}
	counter = s.series.Counter(shown)
	if s.stems != nil {
		s.stems.remember(counter)
	}
	return n, counter
}

// cell scans a column into the text that the adapters make of its field.
type cell struct {
	text []byte
	null bool
	// padded is set if the database fills the column up with spaces.
	isBool, padded bool
}

func (c *cell) Scan(stored any) error {
	c.text, c.null = c.text[:0], stored == nil
	switch v := stored.(type) {
	case nil:
		return nil
	case string:
		c.text = append(c.text, v...)
	case []byte:
		c.text = append(c.text, v...)
	case int64:
		c.text = strconv.AppendInt(c.text, v, 10)
	default:
		c.text = fmt.Append(c.text, v)
	}
	if c.padded {
		c.text = bytes.TrimRight(c.text, " ")
	}
	if c.isBool {
		c.text = strconv.AppendBool(c.text[:0], string(c.text) != "0" && string(c.text) != "false")
	}
	return nil
}
