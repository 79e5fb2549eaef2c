package adapter

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/internal/model/tagged"
)

// Issued is what a row has stored after [Model.Assign] or [Model.Reassign].
type Issued struct {
	Value tagged.Value
	// At is for the field that the tag's at names. It is zero if the caller's row needs no change there.
	At time.Time
}

// Assign gives each of st's rows that is stored without a number the next one, in order, and returns what each row
// then has. It does not change st's rows. st must be in a transaction, and only is "" or a condition that the stored
// rows must meet; its placeholders count from 1.
func (m *Model) Assign(ctx context.Context, st *Statement, f *tagged.Field, only string, args ...any) ([]Issued, error) {
	return m.issue(ctx, st, f, condition{only, args}, (*issuing).planAssign)
}

// Reassign is [Model.Assign] for rows that move: it writes their per and at fields with a new number.
func (m *Model) Reassign(ctx context.Context, st *Statement, f *tagged.Field, only string, args ...any) ([]Issued, error) {
	return m.issue(ctx, st, f, condition{only, args}, (*issuing).planReassign)
}

// issuing is one call of Assign or Reassign. It locks the rows, then the counters, and then writes.
type issuing struct {
	writer
	// pending are the rows that get a number.
	pending storedRows
}

func (m *Model) issue(
	ctx context.Context, st *Statement, f *tagged.Field, only condition, plan func(*issuing, *storedRow, tagged.Getter) error,
) ([]Issued, error) {
	w, err := m.writerFor(ctx, st, f)
	if err != nil {
		return nil, err
	}
	if _, err := w.prepareToDraw(ctx); err != nil {
		return nil, err
	}
	rows, err := w.lockStored(ctx, only)
	if err != nil {
		return nil, f.Named(err)
	}
	is := &issuing{writer: w}
	for i, row := range rows {
		if row.first != i {
			continue
		}
		if err := plan(is, row, tagged.GetterOf(st.Rows, i)); err != nil {
			return nil, err
		}
	}
	if len(is.pending) > 0 {
		if err := is.number(ctx); err != nil {
			return nil, err
		}
	}
	issued := make([]Issued, len(rows))
	for i, row := range rows {
		issued[i].Value = w.AsGiven(row.fields[f.Index])
		if at, named := f.TimeColumn(); named && (row.dated || tagged.IsEmpty(st.Rows.Get(i, at)) || row.kept) {
			if t := tagged.Scalar(row.fields[at]); t.IsValid() {
				issued[i].At = t.Convert(reflect.TypeFor[time.Time]()).Interface().(time.Time)
			}
		}
	}
	return issued, nil
}

// planAssign lets the stored row decide, so that a second call is safe whatever the caller's row holds.
func (is *issuing) planAssign(row *storedRow, given tagged.Getter) error {
	if row.kept = !tagged.IsEmpty(row.get(is.Index)); row.kept {
		return nil
	}
	if err := is.checkUnchanged(row, given, slices.Concat(is.ScopeColumns(), is.FormatColumns())); err != nil {
		return err
	}
	is.pending = append(is.pending, row)
	at, named := is.TimeColumn()
	if !named {
		return nil
	}
	same, err := is.SameDay(row.get(at), given(at))
	switch held := !tagged.IsEmpty(given(at)); {
	case err != nil:
		return err
	case tagged.IsEmpty(row.get(at)) && (!held || !tagged.IsEmpty(given(is.Index))): // or an Assign was rolled back
		row.dated = true
	case held && !same:
		return is.unsaved(at)
	}
	return nil
}

// planReassign takes the scope from the caller's row.
func (is *issuing) planReassign(row *storedRow, given tagged.Getter) error {
	if err := is.checkUnchanged(row, given, is.FormatColumns()); err != nil {
		return err
	}
	row.moved = slices.Clone(is.ScopeColumns())
	if at, named := is.TimeColumn(); named && tagged.IsEmpty(given(at)) {
		row.dated, row.fields[at] = true, reflect.Value{}
	} else if named {
		row.moved = append(row.moved, at)
	}
	for _, column := range row.moved {
		row.fields[column] = given(column)
	}
	is.pending = append(is.pending, row)
	return nil
}

// checkUnchanged fails if the caller's row has a value in one of columns that is not the stored one.
func (is *issuing) checkUnchanged(row *storedRow, given tagged.Getter, columns []int) error {
	columns = slices.DeleteFunc(slices.Clone(columns), func(column int) bool { return tagged.IsEmpty(given(column)) })
	changed, err := is.MovedInput(row.get, given, columns)
	if changed != nil {
		return is.unsaved(tagged.Find(is.Columns, changed.DBName))
	}
	return err
}

func (is *issuing) unsaved(column int) error {
	return fmt.Errorf("%s: %w: the number depends on %s, which is not as the stored row has it; save the row first, "+
		"or load it again", is.Name, core.ErrInvalidRow, is.Columns[column].Name)
}

// number draws for the pending rows and updates them. If that fails, no number is used.
func (is *issuing) number(ctx context.Context) error {
	st := *is.st
	st.Rows = is.pending
	is.st, is.gapless = &st, &Gapless{model: is.model, st: &st}
	drawn, err := is.drawAtPresent(ctx, func(int) bool { return true }, func(int) bool { return false })
	for i := 0; err == nil && i < len(drawn); i++ {
		err = is.write(drawn, i, drawn[i])
	}
	if err != nil {
		return errors.Join(err, is.gapless.Undo(ctx, nil))
	}
	for i, row := range is.pending {
		err := is.update(ctx, row)
		if err == nil {
			continue
		}
		failed := make([]tagged.Value, len(drawn))
		failed[i] = drawn[i]
		err = is.model.Failed(ctx, &st, err, func(f *tagged.Field) []tagged.Value {
			if f.Index != is.Index {
				return nil
			}
			return failed
		})
		if i > 0 { // the rows before it have their numbers, which the caller will not learn
			return is.Named(is.gapless.rollBack(err))
		}
		return is.Named(is.gapless.Undo(ctx, err))
	}
	return nil
}
