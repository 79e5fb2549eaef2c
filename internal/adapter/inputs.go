package adapter

import (
	"database/sql/driver"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/internal/tagged"
)

// noColumn is the index of an input that the tag does not have.
const noColumn = -1

// inputs are the columns that a tag's per, at and shard name, by their index in the model.
type inputs struct {
	per       []int
	at, shard int
}

func (in *inputs) all() []int {
	return slices.DeleteFunc(append(slices.Clone(in.per), in.at, in.shard), func(i int) bool { return i == noColumn })
}

// findInputs resolves the names in the tag of columns[self].
func findInputs(columns []tagged.Column, self int) (in inputs, err error) {
	c := &columns[self]
	find := func(item, name, want string, suits func(reflect.Type) bool) int {
		if name == "" || err != nil {
			return noColumn
		}
		i := findColumn(columns, name)
		switch {
		case i == noColumn:
			err = c.Invalid("%s names %s, but the model stores no such field", item, name)
		case readsRow(columns[i].Tag):
			err = c.Invalid("%s names %s, which is not filled before this field", item, name)
		case !suits(columns[i].Type):
			err = c.Invalid("%s needs %s, but %s is a %s", item, want, name, columns[i].Type)
		}
		return i
	}
	for _, name := range c.Tag.PerFields() {
		i := find("per", name, "an integer, a string, a bool or a type such as a UUID", isScopeType)
		if err == nil && slices.Contains(in.per, i) {
			err = c.Invalid("per names %s twice", columns[i].Name)
		}
		in.per = append(in.per, i)
	}
	in.at = find("at", c.Tag.At, "a time", isTimeType)
	in.shard = find("shard", c.Tag.ShardBy, "an integer", func(t reflect.Type) bool { return tagged.IntegerLimit(tagged.ScalarType(t)) != 0 })
	return in, err
}

// readsRow tells whether a field with tag can only be filled when the rest of its row is final.
func readsRow(tag core.Tag) bool {
	return tag.Strategy == core.StrategyGapless || tag.Per != "" || tag.At != "" || tag.ShardBy != ""
}

// findColumn prefers the exact spelling. After that TenantID, tenantId and tenant_id are the same name.
func findColumn(columns []tagged.Column, name string) int {
	loosely := func(a, b string) bool {
		return strings.EqualFold(strings.ReplaceAll(a, "_", ""), strings.ReplaceAll(b, "_", ""))
	}
	for _, same := range []func(a, b string) bool{func(a, b string) bool { return a == b }, loosely} {
		for i, c := range columns {
			if same(c.DBName, name) || slices.ContainsFunc(c.Aliases, func(alias string) bool { return same(alias, name) }) {
				return i
			}
		}
	}
	return noColumn
}

var timeType = reflect.TypeFor[time.Time]()

func isTimeType(t reflect.Type) bool { return tagged.ScalarType(t).ConvertibleTo(timeType) }

func isScopeType(t reflect.Type) bool {
	t = tagged.ScalarType(t)
	switch kind := t.Kind(); {
	case kind == reflect.String || kind == reflect.Bool || tagged.IntegerLimit(t) != 0:
		return true
	case kind == reflect.Float32 || kind == reflect.Float64 || isTimeType(t):
		return false
	}
	return t.Implements(reflect.TypeFor[driver.Valuer]())
}

// readRow returns what the number of one row depends on. value gives the row's field in a column.
func (d *FieldFiller) readRow(value func(column int) reflect.Value, now time.Time) (core.Row, error) {
	row := core.Row{At: now}
	for _, i := range d.inputs.per {
		scope, err := scopeValue(value(i))
		if err != nil {
			return row, d.unreadable(i, err)
		}
		// A map may give an integer as text, and the column stores "03" as 3.
		if tagged.Scalar(value(i)).Kind() == reflect.String && tagged.IntegerLimit(tagged.ScalarType(d.model.columns[i].Type)) != 0 {
			if n, err := strconv.ParseInt(strings.TrimSpace(scope.Text), 10, 64); err == nil {
				scope.Text = strconv.FormatInt(n, 10)
			}
		}
		row.Per = append(row.Per, scope)
	}
	if i := d.inputs.at; i != noColumn {
		switch v := tagged.Scalar(value(i)); {
		case !v.IsValid():
		case !v.CanConvert(timeType):
			return row, d.unreadable(i, fmt.Errorf("a %s is no time", v.Type()))
		default:
			if at, _ := reflect.TypeAssert[time.Time](v.Convert(timeType)); !at.IsZero() {
				row.At = at
			}
		}
	}
	if i := d.inputs.shard; i != noColumn {
		var err error
		if row.Shard, err = shardValue(value(i)); err != nil {
			return row, d.unreadable(i, err)
		}
	}
	return row, nil
}

func (d *FieldFiller) unreadable(column int, cause error) error {
	return fmt.Errorf("%s: %w: its number depends on %s, which needs a plain value: %w",
		d.Name, core.ErrUnsupported, d.model.columns[column].Name, cause)
}

// storedForm returns what the database is sent for a field: nil, an integer, a string, and so on.
func storedForm(field reflect.Value) (driver.Value, error) {
	scalar := tagged.Scalar(field)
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

// scopeValue goes by the stored form, so that a struct, a map and either ORM name a scope alike.
func scopeValue(field reflect.Value) (core.Value, error) {
	stored, err := storedForm(field)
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
	switch scalar := tagged.Scalar(field); {
	case !scalar.IsValid():
		return 0, nil
	case scalar.CanInt():
		return scalar.Int(), nil
	case scalar.CanUint():
		return int64(scalar.Uint()), nil
	}
	scope, err := scopeValue(field)
	if err != nil {
		return 0, err
	}
	return strconv.ParseInt(scope.Text, 10, 64)
}
