package tagged

import (
	"cmp"
	"database/sql/driver"
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/idgen/idgen/core"
)

// Rows is an ORM's access to the rows of one statement. Columns are counted as [NewFields] was given them.
type Rows interface {
	Len() int
	// Get returns a row's field. It is invalid if the row has none, which counts as NULL.
	Get(row, column int) reflect.Value
	// Set writes a row's field, or empties it for the zero Value; see [Value.Store].
	Set(row, column int, v Value) error
	// SetTime writes the present into the empty field that a tag's at names. It may be called again for the same row.
	SetTime(row, column int, t time.Time)
}

// Getter returns the fields of one row, by column.
type Getter func(column int) reflect.Value

// GetterOf returns the access to one of rows.
func GetterOf(rows Rows, row int) Getter {
	return func(column int) reflect.Value { return rows.Get(row, column) }
}

// TakeBack empties the field in the rows that still hold their drawn value, and clears drawn.
// As with an auto-increment key, a row that was not inserted then has no id.
func (f *Field) TakeBack(rows Rows, drawn []Value) {
	for row, v := range drawn {
		if v.IsIn(rows.Get(row, f.Index)) {
			_ = rows.Set(row, f.Index, Value{}) // it was written before
		}
	}
	clear(drawn)
}

// Read is the one way from a row to its number. It returns what chooses the row's counter and goes into its text, and
// the count that the row has: 0 if it has none, or one that the tag cannot have written. get may give the values of a
// struct, of an update or of a query: all are read as their columns store them.
func (f *Field) Read(get Getter) (row core.Row, count int64, err error) {
	settings, err := f.readSettings(get)
	if err != nil || f.Of != nil { // a text is never read: its number is the truth
		return row, 0, err
	}
	// Rows from before a tag took settings have none, and a row that has no period needs no zone.
	if settings.Zone == "" && f.Tag.Reset == "" && settings.Reset == "" {
		settings.Zone = "UTC"
	}
	return f.readWith(get, settings)
}

// ReadAs is [Field.Read] as if the row had the reset and the fiscal year of other. Its own zone has given it its date,
// so the zone of other counts only for a row that has no usable one.
func (f *Field) ReadAs(get Getter, other core.Settings) (row core.Row, count int64, err error) {
	own, _ := f.readSettings(get) // a zone that cannot be read is not usable
	for _, zone := range []string{own.Zone, cmp.Or(other.Zone, "UTC")} {
		other.Zone = zone
		if row, count, err = f.readWith(get, other); err == nil {
			break
		}
	}
	return row, count, err
}

func (f *Field) readWith(get Getter, settings core.Settings) (row core.Row, count int64, err error) {
	if row, err = f.readInputs(get, settings, time.Time{}); err != nil {
		return row, 0, err
	}
	count = f.Decode(get(f.Index), &row)
	return row, count, nil
}

// ReadRow is [Field.Read] for a row that is about to be numbered. now is for a row with no time of its own.
func (f *Field) ReadRow(get Getter, now time.Time) (core.Row, error) {
	settings, err := f.readSettings(get)
	if err != nil {
		return core.Row{}, err
	}
	return f.readInputs(get, settings, now)
}

func (f *Field) readInputs(get Getter, settings core.Settings, now time.Time) (core.Row, error) {
	row := core.Row{At: now, Settings: settings}
	zone, err := f.zoneOf(get, settings)
	if err != nil {
		return row, err
	}
	for _, column := range f.inputs.per {
		value, err := f.scopeValue(column, get(column))
		if err != nil {
			return row, f.unreadable(column, err)
		}
		row.Per = append(row.Per, value)
	}
	for _, column := range f.inputs.shown {
		value, err := f.scopeValue(column, get(column))
		if err != nil {
			return row, f.unreadable(column, err)
		}
		row.Fields = append(row.Fields, value)
	}
	if column := f.inputs.at; column != noColumn {
		at, err := f.timeIn(get(column), zone)
		if err != nil {
			return row, err
		}
		if !at.IsZero() {
			row.At = at
		}
	}
	if column := f.inputs.shard; column != noColumn {
		if row.Shard, err = shardValue(get(column)); err != nil {
			return row, f.unreadable(column, err)
		}
	}
	return row, nil
}

func (f *Field) unreadable(column int, cause error) error {
	return fmt.Errorf("%s: %w: its number depends on %s, which needs a plain value: %w",
		f.Name, core.ErrUnsupported, f.Columns[column].Name, cause)
}

// scopeValue gives one spelling to the texts that a column stores as one value: "03" and "3" in an integer
// column, a UUID in either letter case, or a text with and without the padding of a CHAR column.
func (f *Field) scopeValue(column int, field reflect.Value) (core.Value, error) {
	value, err := textOf(field)
	switch {
	case err != nil || value.Null:
	case Scalar(field).Kind() == reflect.String && IntegerLimit(ScalarType(f.Columns[column].Type)) != 0:
		if n, err := strconv.ParseInt(strings.TrimSpace(value.Text), 10, 64); err == nil {
			value.Text = strconv.FormatInt(n, 10)
		}
	case f.StoredAs(column).Padded:
		value.Text = strings.TrimRight(value.Text, " ")
	case f.StoredAs(column).UUID:
		if d := strings.ToLower(uuidMarks.Replace(value.Text)); len(d) == 32 {
			value.Text = d[:8] + "-" + d[8:12] + "-" + d[12:16] + "-" + d[16:20] + "-" + d[20:]
		}
	}
	return value, err
}

var uuidMarks = strings.NewReplacer("-", "", "{", "", "}", "")

// SentForm returns what the database is sent for a field: nil, an integer, a string, and so on.
func SentForm(field reflect.Value) (driver.Value, error) {
	scalar := Scalar(field)
	switch {
	case !scalar.IsValid():
		return nil, nil
	case scalar.Kind() == reflect.Uint64 || scalar.Kind() == reflect.Uint:
		if _, own := scalar.Interface().(driver.Valuer); !own {
			return scalar.Uint(), nil // the standard converter refuses the upper half
		}
	}
	return driver.DefaultParameterConverter.ConvertValue(scalar.Interface())
}

// textOf goes by the stored form, so that a struct, a map and either ORM name a scope alike.
func textOf(field reflect.Value) (core.Value, error) {
	stored, err := SentForm(field)
	if err != nil {
		return core.Value{}, err
	}
	switch v := stored.(type) {
	case nil:
		return core.Value{Null: true}, nil
	case string:
		return core.Value{Text: v}, nil
	case []byte:
		return core.Value{Text: string(v)}, nil
	case int64:
		return core.Value{Text: strconv.FormatInt(v, 10)}, nil
	case uint64:
		return core.Value{Text: strconv.FormatUint(v, 10)}, nil
	case float64: // in a map that was read from JSON
		return core.Value{Text: strconv.FormatFloat(v, 'f', -1, 64)}, nil
	case bool:
		return core.Value{Text: strconv.FormatBool(v)}, nil
	}
	return core.Value{}, fmt.Errorf("a %T cannot name a scope", stored)
}

// shardValue counts NULL as 0. Only the low bits matter, so an unsigned value may wrap.
func shardValue(field reflect.Value) (int64, error) {
	switch scalar := Scalar(field); {
	case !scalar.IsValid():
		return 0, nil
	case scalar.CanInt():
		return scalar.Int(), nil
	case scalar.CanUint():
		return int64(scalar.Uint()), nil
	}
	scope, err := textOf(field)
	if err != nil {
		return 0, err
	}
	return strconv.ParseInt(scope.Text, 10, 64)
}
