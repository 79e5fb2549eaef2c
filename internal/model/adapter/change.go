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

// CheckChange fails if writing set to the stored row would clear its number, change a gapless one, or take one to
// another counter. An import may do all of these. A number that it does write is kept from being issued.
func (m *Model) CheckChange(ctx context.Context, st *Statement, stored tagged.Getter, set map[int]reflect.Value) error {
	table, err := m.tableOf(ctx, st)
	if err != nil {
		return err
	}
	c := m.newChange(st, table)
	if err = c.check(ctx, m.Fields, stored, set); err == nil {
		_, err = c.settle(ctx)
	}
	return err
}

// change is the check of one statement that writes to rows which have been read.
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

func (m *Model) newChange(st *Statement, table *adopt.Table) *change {
	return &change{m, st, table, make([]map[string]*arrival, len(m.Fields))}
}

// writtenOf returns those of f's watched columns that set writes, the number first. An empty time is not among them,
// since a numbered row keeps its own.
func writtenOf(f *tagged.Field, set map[int]reflect.Value) []int {
	at, _ := f.TimeColumn()
	return slices.DeleteFunc(f.Watched(), func(column int) bool {
		value, isSet := set[column]
		return !isSet || column == at && IsEmptyConstant(value)
	})
}

func (c *change) check(
	ctx context.Context, fields []*tagged.Field, stored tagged.Getter, set map[int]reflect.Value,
) error {
	for _, f := range fields {
		if err := c.checkField(c.table.Tagged[f.Position], stored, set, core.IsImport(ctx)); err != nil {
			return err
		}
	}
	return nil
}

func (c *change) checkField(f *adopt.Column, stored tagged.Getter, set map[int]reflect.Value, importing bool) error {
	written, numbered := writtenOf(f.Field, set), !tagged.IsEmpty(stored(f.Index))
	if len(written) == 0 || !numbered && written[0] != f.Index {
		return nil // a row with no number may go anywhere
	}
	if at := slices.IndexFunc(written, func(i int) bool { return isComputed(set[i]) }); at >= 0 {
		if importing {
			return nil
		}
		return refuseExpression(f.Field, written[at])
	}
	after := func(i int) reflect.Value {
		if slices.Contains(written, i) {
			return set[i]
		}
		return stored(i)
	}
	old, number := f.AsGiven(stored(f.Index)), f.AsGiven(after(f.Index))
	renumbered := !f.SameValue(old, number)
	moved, err := f.MovedInput(stored, after, written)
	switch {
	case err != nil || !renumbered && moved == nil:
		return err
	case importing:
	case renumbered && (f.IsFixed() || number.IsZero()):
		return refuseChange(f.Name, "it would give a stored row the number %q in place of %q; leave the field as it is",
			number.Shown(), old.Shown())
	case moved != nil && numbered:
		return refuseChange(f.Name, "changing %s would take the row with the number %s to another counter, which may "+
			"issue that number too; use Reassign on this field to move it with a new number", moved.Name, old)
	}
	return c.noteArrival(f, after)
}

func refuseChange(field, format string, args ...any) error {
	return fmt.Errorf("%s: %w: %s, or write it with core.WithImport(ctx)",
		field, core.ErrNumberChange, fmt.Sprintf(format, args...))
}

func refuseExpression(f *tagged.Field, column int) error {
	return refuseChange(f.Name, "an expression for %s could change a row's number or its scope; write a plain value",
		f.Columns[column].Name)
}

// noteArrival is for a row that will have these values.
func (c *change) noteArrival(f *adopt.Column, get tagged.Getter) error {
	watched := f.Watched()
	row, number, err := f.Read(func(i int) reflect.Value {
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
	scope, byCounter := f.ScopeOf(row, get), c.arrivals[f.Position]
	if byCounter[scope.Counter] == nil {
		byCounter[scope.Counter] = &arrival{scope: scope}
	}
	byCounter[scope.Counter].numbers = append(byCounter[scope.Counter].numbers, number)
	return nil
}

// skipNumbers moves the counters past the numbers that arrive, in the order in which a create locks them.
// It records the moves of gapless ones in g.
func (c *change) skipNumbers(ctx context.Context, g *Gapless) error {
	for _, f := range c.model.inLockOrder {
		w := writer{Column: c.table.Tagged[f.Position], model: c.model, st: c.st, gapless: g}
		arrivals := c.arrivals[f.Position]
		for _, counter := range slices.Sorted(maps.Keys(arrivals)) {
			if err := w.skip(ctx, arrivals[counter].scope, arrivals[counter].numbers); err != nil {
				return err
			}
		}
	}
	return nil
}

// settle is skipNumbers for a statement that draws nothing. If that then fails, the result has to be undone.
func (c *change) settle(ctx context.Context) (*Gapless, error) {
	g := &Gapless{model: c.model, st: c.st}
	if err := c.skipNumbers(ctx, g); err != nil {
		return nil, errors.Join(err, g.Undo(ctx, nil))
	}
	return g, nil
}
