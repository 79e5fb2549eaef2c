package tagged

import (
	"errors"
	"reflect"
	"slices"
	"strconv"
	"strings"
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

func (f *Field) sameScopeValue(column int, stored, written reflect.Value) (bool, error) {
	old, oldErr := f.scopeValue(column, stored)
	value, err := f.scopeValue(column, written)
	if err = errors.Join(oldErr, err); err != nil {
		return false, f.unreadable(column, err)
	}
	return old == value, nil
}

// MovedInput returns the first of the written columns whose new value leads to another counter or text, or nil.
func (f *Field) MovedInput(stored, after Getter, written []int) (*Column, error) {
	calendar := append(f.inputs.calendar(), f.inputs.at)
	changed := func(column int) reflect.Value {
		if slices.Contains(calendar, column) && slices.Contains(written, column) {
			return after(column)
		}
		return stored(column)
	}
	for _, column := range written {
		same, err := true, error(nil)
		if column != f.Index && column != f.inputs.at {
			same, err = f.sameScopeValue(column, stored(column), after(column))
		}
		if err == nil && (column == f.inputs.at || !same && slices.Contains(calendar, column)) {
			same, err = f.samePeriod(stored, changed)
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

// samePeriod lets a row that has no time be given any, since its number then came from the clock. A row whose stored
// settings are wrong has no period either, and may be mended.
func (f *Field) samePeriod(stored, changed Getter) (bool, error) {
	after, _, err := f.Read(changed)
	if err != nil {
		return false, err
	}
	before, _, err := f.Read(stored)
	if err != nil || before.At.IsZero() {
		return true, nil
	}
	return !after.At.IsZero() && f.Series.Counter(before) == f.Series.Counter(after), nil
}
