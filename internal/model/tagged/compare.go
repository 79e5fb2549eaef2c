package tagged

import (
	"errors"
	"reflect"
	"strconv"
	"strings"

	"github.com/idgen/idgen/core"
)

// This file compares what a statement writes with what a row has stored. The two may differ in their Go types, and
// in what a column drops or pads.

// AsGiven returns what a caller or a stored row has in the field, whether or not idgen could have written it.
func (f *Field) AsGiven(field reflect.Value) Value {
	if IsEmpty(field) {
		return Value{}
	}
	value, _ := textOf(field) // the field's type has a plain form
	if n, err := strconv.ParseInt(value.Text, 10, 64); err == nil && !f.IsText() {
		return Value{Number: n}
	}
	return Value{Text: value.Text}
}

// SameValue tells whether two results of [Field.AsGiven] are one value to the column. A CHAR column pads with spaces.
func (f *Field) SameValue(a, b Value) bool {
	return a.Number == b.Number && strings.TrimRight(a.Text, " ") == strings.TrimRight(b.Text, " ")
}

// Shown is [Value.String], but "" for no value.
func (v Value) Shown() string {
	if v.IsZero() {
		return ""
	}
	return v.String()
}

// MovedInput returns the first of the written columns whose new value leads to another counter, or nil.
func (f *Field) MovedInput(stored, after Getter, written []int) (*Column, error) {
	for _, column := range written {
		same, err := true, error(nil)
		switch {
		case column == f.inputs.at:
			same, err = f.samePeriod(stored(column), after(column))
		case column != f.Index:
			same, err = f.sameScopeValue(column, stored(column), after(column))
		}
		if err != nil {
			return nil, err
		}
		if !same {
			return &f.Columns[column], nil
		}
	}
	return nil, nil
}

func (f *Field) sameScopeValue(column int, stored, written reflect.Value) (bool, error) {
	old, oldErr := f.scopeValue(column, stored)
	value, err := f.scopeValue(column, written)
	if err = errors.Join(oldErr, err); err != nil {
		return false, f.unreadable(column, err)
	}
	return old == value, nil
}

// samePeriod lets a row that has no time be given any, since its number then came from the clock.
func (f *Field) samePeriod(stored, written reflect.Value) (bool, error) {
	old, oldErr := f.TimeIn(stored)
	at, err := f.TimeIn(written)
	if err := errors.Join(oldErr, err); err != nil || old.IsZero() || at.IsZero() {
		return old.IsZero(), err
	}
	anyScope := make([]core.Value, len(f.inputs.per))
	return f.Series.Counter(core.Row{Per: anyScope, At: old}) == f.Series.Counter(core.Row{Per: anyScope, At: at}), nil
}
