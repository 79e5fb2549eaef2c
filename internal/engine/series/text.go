package series

import (
	"context"
	"fmt"
	"time"

	"github.com/idgen/idgen/internal/engine/errs"
	"github.com/idgen/idgen/internal/engine/numtext"
)

// NextText returns the text of a new number. Its date and its counter come from one instant.
func (s *Series) NextText(ctx context.Context, call Call) (string, error) {
	if err := s.beginText(&call); err != nil {
		return "", err
	}
	n, err := s.strategy.next(ctx, call)
	if err != nil {
		return "", err
	}
	return s.Text(call.Row, n), nil
}

// beginText is begin for a call that writes a text.
func (s *Series) beginText(call *Call) error {
	if want := len(s.spec.Format.OtherFields()); len(call.Fields) != want {
		return fmt.Errorf("%w: the tag %q needs %d values in Row.Fields, not %d",
			errs.ErrInvalidRow, s.spec.Tag, want, len(call.Fields))
	}
	return s.begin(call)
}

// Text writes n as a string field holds it. If the format has a date, give the
// same row.At as when n was drawn: midnight may have passed since.
func (s *Series) Text(row Row, n int64) string {
	s.setTime(&row)
	return s.formatOf(row).Write(n, row.At, func(place int) string { return s.fieldText(row, place) })
}

// fieldText returns the text of the field at a place of the format, or "" if row has none.
func (s *Series) fieldText(row Row, place int) string {
	values := row.Per
	if place >= s.spec.PerCount {
		values, place = row.Fields, place-s.spec.PerCount
	}
	if place >= len(values) || values[place].Null {
		return ""
	}
	return values[place].Text
}

// Parse returns the number in a text that a person may have typed, and what the text tells of its row.
func (s *Series) Parse(text string) (n int64, row Row, err error) {
	reading, err := ReadTyped(s.spec.Format, text)
	if err != nil {
		return 0, Row{}, err
	}
	return reading.N, s.rowOf(reading, Row{}), nil
}

// ReadStored returns the number in a text that a table holds or an import brings; see [numtext.Format.ReadStored].
//
// row is what the stored row's columns say, and may be zero. shown is row, but with the date and the
// fields of the text where those differ, so that it leads to the counter which the text is of.
func (s *Series) ReadStored(text string, row Row) (n int64, shown Row, ok bool) {
	// The row's own values come first, since they may tell which of two readings is meant.
	for _, known := range [...]int{len(row.Per) + len(row.Fields), len(row.Per), 0} {
		reading, ok := s.spec.Format.ReadStored(text, known, func(place int) string { return s.fieldText(row, place) })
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
	row.At = s.formatOf(known).Time(reading, known.At)
	for place, field := range reading.Fields {
		values, at, count := &row.Per, place, s.spec.PerCount
		if place >= s.spec.PerCount {
			values, at, count = &row.Fields, place-s.spec.PerCount, len(reading.Fields)-s.spec.PerCount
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

// ShowsPeriod tells whether the tag has a reset, and its texts say which period they are of.
func (s *Series) ShowsPeriod() bool {
	return s.spec.Format.Resets() && s.spec.Format.ShowsDate()
}

// Span returns the first instant of row's period and that of the next. Both are zero if the tag has no reset.
func (s *Series) Span(row Row) (from, to time.Time) {
	s.setTime(&row)
	return s.formatOf(row).Calendar().Span(row.At)
}

// Like returns patterns for SQL's LIKE … ESCAPE '!' that match what comes before
// and after the number, in the texts of row's counter. A field that is not in per is a wildcard.
func (s *Series) Like(row Row) (before, after string) {
	s.setTime(&row)
	return s.formatOf(row).Like(row.At, func(place int) string { return s.fieldText(row, place) })
}

// ReadTyped reads a text that a person may have typed. Its error matches [errs.ErrInvalidID].
func ReadTyped(format *numtext.Format, text string) (numtext.Reading, error) {
	reading, err := format.ReadTyped(text)
	if err != nil {
		return reading, fmt.Errorf("%w %.80q: %w", errs.ErrInvalidID, text, err)
	}
	return reading, nil
}
