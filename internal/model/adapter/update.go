package adapter

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/internal/model/adopt"
	"github.com/idgen/idgen/internal/model/tagged"
)

// Update is an UPDATE that is about to be sent. The Rows of its Statement are not used.
type Update struct {
	Statement
	// Set has what it writes, by column. An invalid value is NULL, and a [Computed] one an expression.
	// An empty value of a tagged column counts as not written: the caller must leave it out of the UPDATE.
	Set map[int]reflect.Value
	// Where is its condition, or "" for all rows. Its placeholders count from 1, and Args has their values.
	Where string
	Args  []any
	// Matched is set by [Model.CheckUpdate] if a row meets the condition.
	Matched bool
}

// Computed stands for a value that the database works out.
type Computed struct{}

func isComputed(v reflect.Value) bool { return v.IsValid() && v.Type() == reflect.TypeFor[Computed]() }

// IsEmptyConstant tells whether a value, as [Update] has it, would erase a number.
func IsEmptyConstant(v reflect.Value) bool { return !isComputed(v) && tagged.IsEmpty(v) }

// Watched returns the columns that hold a row's numbers and choose their counters. The caller must not change them.
func (m *Model) Watched() []int { return m.watched }

// Watches tells whether an update that writes column needs [Model.CheckUpdate].
func (m *Model) Watches(column int) bool { return slices.Contains(m.watched, column) }

// CheckUpdate locks the rows that u will change, and is [Model.CheckChange] for each of them.
// If the UPDATE then fails, the caller must call [Gapless.Undo] on the result, which may be nil.
func (m *Model) CheckUpdate(ctx context.Context, u *Update) (*Gapless, error) {
	if m.source.InMemory {
		return nil, nil // the database may be a mock, which expects no query of ours
	}
	c, err := m.newChange(ctx, &u.Statement)
	if err != nil {
		return nil, err
	}
	err = c.table.LockRows(ctx, &u.Statement, m.watched, u.Where, u.Args, func(stored tagged.Getter) error {
		u.Matched = true
		return c.check(ctx, stored, u.Set)
	})
	if err != nil {
		return nil, err
	}
	return c.skipNumbers(ctx)
}

// CheckChange fails if writing set to the stored row would change its gapless number, or move its number to another
// counter. An import may do both. A number that it does write is kept from being issued.
func (m *Model) CheckChange(ctx context.Context, st *Statement, stored tagged.Getter, set map[int]reflect.Value) error {
	c, err := m.newChange(ctx, st)
	if err == nil {
		err = c.check(ctx, stored, set)
	}
	if err == nil {
		_, err = c.skipNumbers(ctx)
	}
	return err
}

// change is the check of one statement that writes to stored rows.
type change struct {
	model *Model
	st    *Statement
	table *adopt.Table
	// arrivals has for each field, by counter, the numbers that rows are given or take along.
	arrivals []map[string]*arrival
}

type arrival struct {
	scope   tagged.Scope
	numbers []int64
}

func (m *Model) newChange(ctx context.Context, st *Statement) (*change, error) {
	table, err := m.tableOf(ctx, st)
	return &change{m, st, table, make([]map[string]*arrival, len(m.Fields))}, err
}

func (c *change) check(ctx context.Context, stored tagged.Getter, set map[int]reflect.Value) error {
	for i, f := range c.model.Fields {
		if err := c.checkField(f, c.table.Tagged[i], stored, set, core.IsImport(ctx)); err != nil {
			return err
		}
	}
	return nil
}

func (c *change) checkField(
	f *tagged.Field, column *adopt.Column, stored tagged.Getter, set map[int]reflect.Value, importing bool,
) error {
	written := slices.DeleteFunc(f.Watched(), func(i int) bool {
		value, isSet := set[i]
		return !isSet || i == f.Index && IsEmptyConstant(value)
	})
	if len(written) == 0 || tagged.IsEmpty(stored(f.Index)) && written[0] != f.Index {
		return nil // a row with no number may go anywhere
	}
	if at := slices.IndexFunc(written, func(i int) bool { return isComputed(set[i]) }); at >= 0 {
		if importing {
			return nil
		}
		return refuseChange(f, "an expression for %s could change a row's number or its scope; write a plain value",
			f.Columns[written[at]].Name)
	}
	after := func(i int) reflect.Value {
		if slices.Contains(written, i) {
			return set[i]
		}
		return stored(i)
	}
	old, number := column.AsGiven(stored(f.Index)), column.AsGiven(after(f.Index))
	renumbered := !column.SameValue(old, number)
	moved, err := column.MovedInput(stored, after, written)
	switch {
	case err != nil || !renumbered && moved == nil:
		return err
	case importing:
	case renumbered && f.IsGapless():
		return refuseChange(f, "it would give a stored row the gapless number %s in place of %q; leave the field as it is",
			number, old.Shown())
	case moved != nil && !tagged.IsEmpty(stored(f.Index)):
		return refuseChange(f, "changing %s would take the row with the number %s to another counter, which may issue "+
			"that number too; use Reassign to move it with a new number", moved.Name, old)
	}
	return c.noteArrival(f, column, after)
}

func refuseChange(f *tagged.Field, format string, args ...any) error {
	return fmt.Errorf("%s: %w: %s, or write it with core.WithImport(ctx)",
		f.Name, core.ErrNumberChange, fmt.Sprintf(format, args...))
}

func (c *change) noteArrival(f *tagged.Field, column *adopt.Column, get tagged.Getter) error {
	watched := f.Watched()
	row, number, err := column.Read(func(i int) reflect.Value {
		if !slices.Contains(watched, i) {
			return reflect.Value{} // it does not choose the counter, and was not read
		}
		return get(i)
	})
	if err != nil || number == 0 {
		return err
	}
	if c.arrivals[f.Position] == nil {
		c.arrivals[f.Position] = map[string]*arrival{}
	}
	scope, byCounter := column.ScopeOf(row, get), c.arrivals[f.Position]
	if byCounter[scope.Counter] == nil {
		byCounter[scope.Counter] = &arrival{scope: scope}
	}
	byCounter[scope.Counter].numbers = append(byCounter[scope.Counter].numbers, number)
	return nil
}

// skipNumbers locks gapless counters in the same order as a create does.
func (c *change) skipNumbers(ctx context.Context) (*Gapless, error) {
	g := &Gapless{model: c.model, st: c.st}
	for _, f := range c.model.inLockOrder {
		w, arrivals := writer{c.table.Tagged[f.Position], c.model, c.st, g}, c.arrivals[f.Position]
		for _, counter := range slices.Sorted(maps.Keys(arrivals)) {
			if err := w.skip(ctx, arrivals[counter].scope, arrivals[counter].numbers); err != nil {
				return nil, errors.Join(err, g.Undo(ctx, nil))
			}
		}
	}
	if len(g.moves) == 0 {
		return nil, nil
	}
	return g, nil
}
