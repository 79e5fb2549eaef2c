package tagged

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/internal/engine/series"
	"github.com/idgen/idgen/internal/sqldialect"
)

// Field is a column that has a tag. It does not change once [Field.Bind] has been called.
type Field struct {
	*Column
	// Columns are all the model's, and Index is this one's place among them.
	Columns []Column
	Index   int
	// Position is its place among the model's tagged fields.
	Position int
	// Series issues the field's numbers, and Biz names their counters. It is "" for snowflakes.
	Series *series.Series
	Biz    string

	// Of is set for a text, to the number that it shows. Texts are those of a number.
	Of    *Field
	Texts []*Field

	// unpadded is the tag's own series, if Series has been replaced by one that pads snowflakes.
	unpadded *series.Series
	inputs   inputs
	readsRow bool
	layout   core.Layout
	clock    func() time.Time
	// scalar is the integer or string inside the field's pointers and sql.Null types.
	scalar reflect.Type
	// The rest is set by [Field.In]. stored has an element for each of Columns.
	table  string
	stored []sqldialect.Column
}

// NewFields returns the columns that have a tag, with the texts after all numbers.
// It reports all that do not suit their type or their model.
func NewFields(columns []Column, layout core.Layout) ([]*Field, error) {
	var fields []*Field
	var errs []error
	add := func(index int, check func(*Field) error) {
		f := &Field{Column: &columns[index], Columns: columns, Index: index, Position: len(fields), layout: layout}
		if err := check(f); err != nil {
			errs = append(errs, err)
		} else {
			fields = append(fields, f)
		}
	}
	for i, c := range columns {
		if c.Tag.Strategy != core.StrategyNone && c.Tag.Of == "" {
			add(i, (*Field).check)
		}
	}
	for i, c := range columns {
		if c.Tag.Of != "" {
			add(i, func(text *Field) error { return text.linkText(fields) })
		}
	}
	return fields, errors.Join(errs...)
}

func (f *Field) check() (err error) {
	f.scalar, f.readsRow = ScalarType(f.Type), readsRow(f.Tag)
	if err := f.checkType(); err != nil {
		return err
	}
	if f.inputs, err = findInputs(f.Columns, f.Index); err != nil {
		return err
	}
	onlyKey := f.Key
	for i, other := range f.Columns {
		onlyKey = onlyKey && (i == f.Index || !other.Key)
		bothGapless := f.IsGapless() && other.Tag.Strategy == core.StrategyGapless && f.Tag.Of+other.Tag.Of == ""
		if i < f.Index && bothGapless && other.Tag.Biz == f.Tag.Biz {
			return f.Invalid("it shares a counter with %s, so both would have gaps; give each its own biz", other.Name)
		}
	}
	switch nullable := f.Optional || f.Type != f.scalar; {
	case f.Tag.Deferred && f.Key:
		return f.Invalid(
			"a key cannot be deferred, since a row has no other name until it gets its number; use another field",
		)
	case f.Tag.Deferred && !nullable:
		return f.Invalid("a deferred field is NULL until it is assigned, which a %s cannot be; make it a pointer", f.Type)
	case onlyKey && f.IsScoped():
		return f.Invalid("per and reset repeat numbers, which the table's only key column cannot do; " +
			"use another field, or a composite key")
	}
	return nil
}

// WithDefaultBiz names tag's counter after table, if it has a counter and no name for it.
func WithDefaultBiz(tag core.Tag, table string) core.Tag {
	if tag.Strategy != core.StrategySnowflake && tag.Strategy != core.StrategyNone {
		tag.Biz = cmp.Or(tag.Biz, table)
	}
	return tag
}

// Bind gives the field its series. table is the model's own, which is the default biz.
func (f *Field) Bind(gen *core.Generator, table string) (err error) {
	if f.Of != nil {
		return f.bindText()
	}
	tag := WithDefaultBiz(f.Tag, table)
	f.Biz, f.clock = tag.Biz, gen.Config().Now
	numbers, err := gen.Series(tag)
	if f.Series = (*series.Series)(numbers); err == nil {
		err = f.bindPadded(gen)
	}
	switch {
	case err != nil:
		return f.Named(err)
	case f.repeatsEachPeriod() && f.inputs.at == noColumn:
		return f.Invalid("a stored row would not tell which %s its number is of; add at with the field that dates the row, "+
			"as in at=CreatedAt,zone=UTC, or show the date in the format", f.periodName())
	case tag.At+tag.Zone+tag.ZoneFrom != "" && !f.Resets() && !f.Series.Format().ShowsDate() && f.Texts == nil:
		return f.Invalid("at and zone have no effect without reset, a date in the format, or a text")
	}
	return nil
}

// In returns a copy of f that knows how table stores each of the model's columns.
func (f *Field) In(table string, stored []sqldialect.Column) *Field {
	placed := *f
	placed.table, placed.stored = table, stored
	if f.unpadded != nil && !placed.StoresText() { // the column would drop the zeros, and the struct would keep them
		placed.Series = f.unpadded
	}
	return &placed
}

// StoredAs returns the type of one of the model's columns. Before [Field.In] it is zero, which holds anything.
func (f *Field) StoredAs(column int) sqldialect.Column {
	if f.stored == nil {
		return sqldialect.Column{}
	}
	return f.stored[column]
}

// ReadsRow tells whether the field must be filled after the model's hooks and its parents' inserts.
func (f *Field) ReadsRow() bool { return f.readsRow }

// IsGapless tells whether the field's numbers are drawn in their row's transaction, and roll back with it.
func (f *Field) IsGapless() bool { return f.Tag.Strategy == core.StrategyGapless }

// InTransaction tells whether a create fills the field only in a row that is certain to be new, and in that row's
// transaction. That holds for gapless fields and for deferred ones.
func (f *Field) InTransaction() bool { return f.IsGapless() || f.Tag.Deferred }

// IsSegment tells whether the field's numbers come from reserved ranges. A value that one row comes with is then
// likely to be drawn for another.
func (f *Field) IsSegment() bool { return f.Tag.Strategy == core.StrategySegment && f.Of == nil }

// IsScoped tells whether the field has a counter for each period or each value of other fields.
func (f *Field) IsScoped() bool { return f.Tag.Per != "" || f.Resets() }

// Resets tells whether the numbers of any row start again in each period.
func (f *Field) Resets() bool { return f.Tag.Reset != "" || f.Tag.ResetFrom != "" }

func (f *Field) periodName() string { return cmp.Or(string(f.Tag.Reset), "period") }

// Inputs returns the columns that the tag names. Those of per come first, and then that of at.
func (f *Field) Inputs() []int { return f.inputs.all() }

// ScopeColumns returns the columns that per names. The caller must not change them.
func (f *Field) ScopeColumns() []int { return f.inputs.per }

// FormatColumns returns the columns, apart from those of per and at, that go into the texts of the field's numbers:
// those that a format shows, and the row's settings.
func (f *Field) FormatColumns() []int { return f.inputs.others() }

// SettingColumns returns the columns that hold the row's settings for the field and its texts.
func (f *Field) SettingColumns() (columns []int) {
	for _, field := range append([]*Field{f}, f.Texts...) {
		for _, input := range field.inputs.settings {
			columns = append(columns, input.column)
		}
	}
	return columns
}

// TimeColumn returns the column that at names.
func (f *Field) TimeColumn() (column int, named bool) { return f.inputs.at, f.inputs.at != noColumn }

// Watched returns the field's own column, and then the others from which a stored row's counter is found. A time is
// not among them if the number's text shows its period. For snowflakes there are none.
func (f *Field) Watched() []int {
	if f.Biz == "" {
		return nil
	}
	if f.Of != nil {
		return []int{f.Index} // the rest is its number's business
	}
	columns := append([]int{f.Index}, f.inputs.per...)
	if f.Resets() {
		columns = append(columns, f.inputs.calendar()...)
	}
	if f.repeatsEachPeriod() {
		columns = append(columns, f.inputs.at)
	}
	return columns
}

// repeatsEachPeriod tells whether the numbers start again in each period, and do not show which that is.
func (f *Field) repeatsEachPeriod() bool { return f.Of == nil && f.Resets() && !f.Series.ShowsPeriod() }

// unshownScope names what the field's values start again for, and do not show.
func (f *Field) unshownScope() (names []string) {
	blank := core.Row{Per: make([]core.Value, len(f.inputs.per)), At: f.Now()}
	for i, column := range f.inputs.per {
		other := core.Row{Per: slices.Clone(blank.Per), At: blank.At}
		if other.Per[i].Text = "1"; f.Encode(blank, 1) == f.Encode(other, 1) {
			names = append(names, f.Columns[column].DBName)
		}
	}
	if f.repeatsEachPeriod() {
		names = append(names, f.periodName())
	}
	return names
}

// Now is the instant of the rows that have no time of their own, in UTC. It is zero if the tag has no use for one.
func (f *Field) Now() time.Time {
	switch {
	case !f.Resets() && f.Tag.At+f.Tag.Pattern+f.Tag.PatternFrom == "":
		return time.Time{}
	case f.clock != nil:
		return f.clock().UTC()
	}
	return time.Now().UTC()
}

// Warm does the store calls that the field's first number would wait for, as far as they need no row.
func (f *Field) Warm(ctx context.Context) error { return f.Series.Warm(ctx, series.Call{Capacity: f}) }

// Named puts the field's name before err, unless that is nil.
func (f *Field) Named(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", f.Name, err)
}
