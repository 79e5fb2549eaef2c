package adapter

import (
	"context"
	"reflect"
	"slices"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/internal/model/adopt"
	"github.com/idgen/idgen/internal/model/tagged"
)

// Update is an UPDATE that is about to be sent. The Rows of its Statement are not used.
type Update struct {
	Statement
	// Set has what it writes to the columns that [Model.Guards] names. An invalid value is NULL, and a [Computed] one
	// an expression.
	Set map[int]reflect.Value
	// Qualifier goes before the name of a column, where the statement has other tables. It is quoted, and ends in a dot.
	Qualifier string
	// DatedWith has, by tagged column, a number that idgen gave the caller's row together with the time in Set.
	// That may have been rolled back, so only a row that has the number gets the time.
	DatedWith map[int]tagged.Value
	// Where chooses its rows, with any order and limit, or is "" for all. Its placeholders count from 1, and Args has
	// their values. Both are needed only if [Model.ReadsRows] says so.
	Where string
	Args  []any
}

// Computed stands for a value that the database works out.
type Computed struct{}

func isComputed(v reflect.Value) bool { return v.IsValid() && v.Type() == reflect.TypeFor[Computed]() }

// IsEmptyConstant tells whether a value, as [Update] has it, would erase a number.
func IsEmptyConstant(v reflect.Value) bool { return !isComputed(v) && tagged.IsEmpty(v) }

// Watched returns the columns that hold a row's numbers and choose their counters. The caller must not change them.
func (m *Model) Watched() []int { return m.watched }

// Watches tells whether column is one of [Model.Watched].
func (m *Model) Watches(column int) bool { return slices.Contains(m.watched, column) }

// Guards tells whether an update that writes column needs [Model.Guard].
func (m *Model) Guards(column int) bool {
	return m.Watches(column) || slices.ContainsFunc(m.Fields, func(f *tagged.Field) bool {
		at, named := f.TimeColumn()
		return f.Index == column || named && at == column
	})
}

// ReadsRows tells whether [Model.Guard] has to read the rows of an update that writes set, and so needs a transaction.
// It does if a number may arrive at a counter that set does not name, or if the database cannot judge the update.
func (m *Model) ReadsRows(ctx context.Context, set map[int]reflect.Value) bool {
	if m.source.InMemory { // the database may be a mock, which expects no query of ours
		return false
	}
	return slices.ContainsFunc(m.Fields, func(f *tagged.Field) bool {
		written := writtenOf(f, set)
		if core.IsImport(ctx) || !m.source.dialect.Known {
			return len(written) > 0
		}
		return writesSegmentNumber(f, set) && !namesCounter(f, set) ||
			slices.ContainsFunc(written, func(column int) bool { return m.readsToCompare(f, column) })
	})
}

// readsToCompare tells whether SQL cannot judge if a new value in column leaves a row in its period. It cannot apply
// a zone that each row has for itself. Nor can SQLite compare times, which it stores as texts with any offset; a read
// is exact there, since it is made under the only write lock.
func (m *Model) readsToCompare(f *tagged.Field, column int) bool {
	at, _ := f.TimeColumn()
	if f.HasRowCalendar() {
		return column == at || slices.Contains(f.SettingColumns(), column)
	}
	return column == at && m.source.dialect.SingleWriter
}

func writesSegmentNumber(f *tagged.Field, set map[int]reflect.Value) bool {
	number := set[f.Index]
	return f.IsSegment() && !f.IsFixed() && !isComputed(number) && !tagged.IsEmpty(number)
}

// namesCounter tells whether set has a plain value for all that chooses f's counter.
func namesCounter(f *tagged.Field, set map[int]reflect.Value) bool {
	written := writtenOf(f, set)
	computed := func(column int) bool { return isComputed(set[column]) }
	return len(written) == len(f.Watched()) && !slices.ContainsFunc(written, computed)
}

// followNumbers keeps the numbers that u writes or moves from being issued. It returns the gapless counters that it has
// raised.
func (m *Model) followNumbers(ctx context.Context, u *Update, table *adopt.Table) (*Gapless, error) {
	if m.ReadsRows(ctx, u.Set) {
		return m.CheckUpdate(ctx, u)
	}
	c := m.newChange(&u.Statement, table)
	// The number is most likely the row's own, which the counter is known to have passed. That costs no statement.
	for _, column := range table.Tagged {
		if writesSegmentNumber(column.Field, u.Set) {
			if err := c.noteArrival(column, func(i int) reflect.Value { return u.Set[i] }); err != nil {
				return nil, err
			}
		}
	}
	return c.settle(ctx)
}

// CheckUpdate locks the rows of u, and is [Model.CheckChange] for each. They may be those that an upsert can meet.
// If the statement then fails, the result has to be undone.
func (m *Model) CheckUpdate(ctx context.Context, u *Update) (*Gapless, error) {
	table, err := m.tableOf(ctx, &u.Statement)
	if err != nil || m.source.InMemory {
		return nil, err
	}
	c := m.newChange(&u.Statement, table)
	rows := adopt.Selection{Columns: m.watched, Qualifier: u.Qualifier, Where: u.Where, Args: u.Args}
	err = table.LockRows(ctx, &u.Statement, rows, func(stored tagged.Getter) error {
		return c.check(ctx, m.Fields, stored, u.Set)
	})
	if err != nil {
		return nil, err
	}
	return c.settle(ctx)
}
