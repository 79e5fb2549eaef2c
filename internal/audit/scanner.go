package audit

import (
	"database/sql"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/internal/coreapi"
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
	series *core.Series
	// columns are scanned into dest, which points to the fields below.
	columns []string
	dest    []any

	number core.Value
	per    []core.Value
	at     sql.NullTime
	chosen int64

	// timeAsGiven is nil unless it takes the at column to tell a row's period.
	timeAsGiven func(stored time.Time) time.Time
}

func newScanner(d *sqldialect.Dialect, catalog *sqldialect.Table, t Table) (*scanner, error) {
	s := &scanner{series: t.Series, per: make([]core.Value, len(t.Per)), chosen: 1}
	read := func(c Column, into *core.Value) {
		padded := strings.HasPrefix(catalog.Column(c.Name).Declared, "character(")
		s.columns, s.dest = append(s.columns, c.Name), append(s.dest, &textCell{into, c.Bool, padded})
	}
	read(Column{Name: t.Number}, &s.number)
	for i, c := range t.Per {
		read(c, &s.per[i])
	}
	if !t.needsTime() {
		return s, nil
	}
	if t.At == "" {
		return nil, fmt.Errorf("%w: nothing in a row tells which %s its number is of; "+
			"give the tag an at, or a date in its format", core.ErrUnsupported, t.Tag.Reset)
	}
	// A column that has only a date, or no zone, is read in the tag's zone.
	start, _ := coreapi.Span(t.Series, core.Row{At: time.Now().UTC()})
	noon, column := start.Add(12*time.Hour), catalog.Column(t.At)
	s.timeAsGiven = func(stored time.Time) time.Time { return d.TimeAsGiven(column, stored, noon) }
	s.columns, s.dest = append(s.columns, t.At), append(s.dest, &s.at)
	return s, nil
}

func (s *scanner) scan(rows *sql.Rows) (storedRow, error) {
	if err := rows.Scan(s.dest...); err != nil {
		return storedRow{}, err
	}
	result, text := storedRow{chosen: s.chosen == 1}, s.number.Text
	if text == "" || text == "0" {
		return result, nil
	}
	row := core.Row{Per: s.per}
	if s.at.Valid && !s.at.Time.IsZero() {
		row.At = s.timeAsGiven(s.at.Time)
	}
	n, shown, ok := coreapi.ReadStored(s.series, text, row)
	if !ok || n < 1 || s.timeAsGiven != nil && shown.At.IsZero() {
		result.unreadable = text
		return result, nil
	}
	result.number, result.counter = n, s.series.Counter(shown)
	return result, nil
}

// textCell scans a column into the text that the adapters make of its field.
type textCell struct {
	value *core.Value
	// padded is set if the database fills the column up with spaces.
	isBool, padded bool
}

func (c *textCell) Scan(stored any) error {
	var text string
	switch v := stored.(type) {
	case nil:
	case string:
		text = v
	case []byte:
		text = string(v)
	case int64:
		text = strconv.FormatInt(v, 10)
	default:
		text = fmt.Sprint(v)
	}
	if c.padded {
		text = strings.TrimRight(text, " ")
	}
	if c.isBool && stored != nil {
		text = strconv.FormatBool(text != "0" && text != "false")
	}
	*c.value = core.Value{Text: text, Null: stored == nil}
	return nil
}
