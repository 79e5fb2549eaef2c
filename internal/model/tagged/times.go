package tagged

import (
	"cmp"
	"fmt"
	"reflect"
	"time"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/internal/sqldialect"
)

// This file is about the time that a tag's at names. The date of a row is that of the value which its column stores:
//
//	an instant               in the tag's zone, which is therefore required
//	a date                   as it is stored
//	PostgreSQL's timestamp   as it is stored; but if the tag has a zone, the column holds UTC

// timeColumn returns how the column that at names stores times.
func (f *Field) timeColumn() sqldialect.TimeColumn { return f.StoredAs(f.inputs.at).Time }

func (f *Field) hasZone() bool { return f.Tag.Zone != "" || f.Tag.ZoneFrom != "" }

// tagZone is nil unless the tag names one zone for all rows.
func (f *Field) tagZone() *time.Location { return f.Series.Format().Calendar().Zone }

// CheckZone fails if the tag has no zone, and its rows' dates would depend on the machine or the driver.
// column is how the column that at names stores times.
func (f *Field) CheckZone(column sqldialect.TimeColumn) error {
	if f.inputs.at == noColumn || f.Of != nil || f.hasZone() || column.Kind != sqldialect.Instant {
		return nil
	}
	return f.Invalid("%s holds an instant, whose date depends on where it is read; add the zone of your business to "+
		"the tag, as in zone=Europe/Berlin or zone=UTC", f.Columns[f.inputs.at].Name)
}

// TimeIn returns the time in a value of the field that at names, whether that is about to be stored or has been loaded.
// It is zero for NULL. The result's own date is the row's date, unless each row has its own zone.
func (f *Field) TimeIn(value reflect.Value) (time.Time, error) { return f.timeIn(value, f.tagZone()) }

func (f *Field) timeIn(value reflect.Value, zone *time.Location) (t time.Time, err error) {
	column, zone := f.timeColumn(), cmp.Or(zone, time.UTC)
	switch v := Scalar(value); {
	case !v.IsValid():
	case v.CanConvert(timeType):
		t, _ = reflect.TypeAssert[time.Time](v.Convert(timeType))
	case v.Kind() == reflect.String:
		t, err = column.Parse(v.String())
	case v.Kind() == reflect.Slice && v.Type().Elem().Kind() == reflect.Uint8:
		t, err = column.Parse(string(v.Bytes()))
	default:
		err = fmt.Errorf("a %s is no time", v.Type())
	}
	if err != nil {
		return time.Time{}, f.unreadable(f.inputs.at, err)
	}
	if t.IsZero() {
		return time.Time{}, nil
	}

	t = column.Stored(t)
	_, offset := t.Zone()
	switch {
	case column.Kind == sqldialect.Date:
		return time.Date(t.Year(), t.Month(), t.Day(), 12, 0, 0, 0, zone), nil // some days have no midnight
	case column.Kind == sqldialect.WallClock && !f.hasZone():
		return t.UTC().Add(time.Duration(offset) * time.Second), nil
	case column.Kind == sqldialect.WallClock && offset != 0:
		return time.Time{}, fmt.Errorf("%s: %w: %s is %s, but its column keeps no zone, and so has to hold UTC; "+
			"call UTC() on the time, make the column a timestamptz, or take zone out of the tag to use times as written",
			f.Name, core.ErrInvalidRow, f.Columns[f.inputs.at].Name, t.Format(time.RFC3339))
	}
	return t.In(zone), nil
}

// ToSend is the inverse of [Field.TimeIn]: it returns the value that stores t in the column that at names.
func (f *Field) ToSend(t time.Time) time.Time { return f.toSend(t, f.tagZone()) }

func (f *Field) toSend(t time.Time, zone *time.Location) time.Time {
	column := f.timeColumn()
	switch t = t.In(cmp.Or(zone, t.Location())); {
	case column.Kind == sqldialect.Date:
		return column.AsWritten(time.Date(t.Year(), t.Month(), t.Day(), 0, 0, 0, 0, time.UTC))
	case column.Kind == sqldialect.WallClock && !f.hasZone():
		t = column.AsWritten(t)
	case column.Kind == sqldialect.WallClock:
		t = t.UTC()
	}
	return column.Truncate(t)
}

// Present returns the time to store in a row that is numbered at now. It has no finer fraction than its column keeps,
// so that the struct and the row agree.
func (f *Field) Present(get Getter, now time.Time) (time.Time, error) {
	settings, err := f.readSettings(get)
	if err != nil {
		return now, err
	}
	zone, err := f.zoneOf(get, settings)
	return f.toSend(now.Truncate(time.Millisecond), zone), err
}

// SameDay tells whether a row would keep its date if it had other in the field that at names.
func (f *Field) SameDay(get Getter, other reflect.Value) (bool, error) {
	row, err := f.ReadRow(get, time.Time{})
	if err != nil {
		return false, err
	}
	t, err := f.timeIn(other, row.At.Location())
	return t.Year() == row.At.Year() && t.YearDay() == row.At.YearDay(), err
}
