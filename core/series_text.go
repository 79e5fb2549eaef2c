package core

import (
	"context"
	"fmt"
	"time"

	"github.com/idgen/idgen/internal/engine/numtext"
)

// NextText returns the text of a new number. Its date and its counter come from one instant.
func (s *Series) NextText(ctx context.Context, row Row) (string, error) {
	if err := s.completeForText(&row); err != nil {
		return "", err
	}
	n, err := s.strategy.next(ctx, row)
	if err != nil {
		return "", err
	}
	return s.Text(row, n), nil
}

func (s *Series) completeForText(row *Row) error {
	if want := len(s.format.OtherFields()); len(row.Fields) != want {
		return fmt.Errorf("%w: the tag %q needs %d values in Row.Fields, not %d", ErrInvalidRow, s.tag, want, len(row.Fields))
	}
	return s.complete(row)
}

// Text writes n as a string field holds it. If the format has a date, give the
// same row.At as when n was drawn: midnight may have passed since.
func (s *Series) Text(row Row, n int64) string {
	s.setTime(&row)
	return s.format.Write(n, row.At, func(place int) string { return s.fieldText(row, place) })
}

// fieldText returns the text of the field at a place of the format, or "" if row has none.
func (s *Series) fieldText(row Row, place int) string {
	values := row.Per
	if place >= s.perCount {
		values, place = row.Fields, place-s.perCount
	}
	if place >= len(values) || values[place].Null {
		return ""
	}
	return values[place].Text
}

// Parse reads as [Tag.Parse] does, and also returns what the text tells of its row. row.At is a time on the text's
// date, or zero if it shows no year. row.Per and row.Fields have the values that the text shows; the others are empty.
func (s *Series) Parse(text string) (n int64, row Row, err error) {
	reading, err := readTyped(s.format, text)
	if err != nil {
		return 0, Row{}, err
	}
	return reading.N, s.rowOf(reading, Row{}), nil
}

func (s *Series) readStored(text string, row Row) (n int64, shown Row, ok bool) {
	// The row's own values come first, since they may tell which of two readings is meant.
	for _, known := range [...]int{len(row.Per) + len(row.Fields), len(row.Per), 0} {
		reading, ok := s.format.ReadStored(text, known, func(place int) string { return s.fieldText(row, place) })
		if ok {
			return reading.N, s.rowOf(reading, row), true
		}
		if known == 0 {
			break
		}
	}
	return 0, Row{}, false
}

// rowOf returns known with what reading says of it. It changes none of known's slices.
func (s *Series) rowOf(reading numtext.Reading, known Row) Row {
	row := known
	row.At = s.format.Time(reading, known.At)
	for place, field := range reading.Fields {
		values, at, count := &row.Per, place, s.perCount
		if place >= s.perCount {
			values, at, count = &row.Fields, place-s.perCount, len(reading.Fields)-s.perCount
		}
		if field.Shown && (len(*values) != count || field.Text != s.fieldText(row, place)) {
			changed := make([]Value, count)
			copy(changed, *values)
			changed[at] = Value{Text: field.Text}
			*values = changed
		}
	}
	return row
}

func (s *Series) span(row Row) (from, to time.Time) {
	s.setTime(&row)
	return s.format.Calendar().Span(row.At)
}

func (s *Series) like(row Row) (before, after string) {
	s.setTime(&row)
	return s.format.Like(row.At, func(place int) string { return s.fieldText(row, place) })
}
