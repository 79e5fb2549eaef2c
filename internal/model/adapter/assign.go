package adapter

import (
	"cmp"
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
	// Texts has a value for each of the field's texts.
	Texts []tagged.Value
	// At is for the field that the tag's at names. It is zero if the caller's row needs no change there.
	At time.Time
	// Drawn is set if this call gave the row its number, and Dated if it gave it its time.
	Drawn, Dated bool
}

// Assign gives each of st's rows that is stored without a number the next one, in order, and returns what each row
// then has. It does not change st's rows, which need only their keys. st must be in a transaction, and only is "" or
// a condition that the stored rows must meet; its placeholders count from 1.
func (m *Model) Assign(
	ctx context.Context, st *Statement, f *tagged.Field, only string, args ...any,
) ([]Issued, error) {
	issued, err := (&issuing{model: m, st: st}).run(ctx, []*tagged.Field{f}, condition{only, args})
	if err != nil {
		return nil, err
	}
	return issued[0], nil
}

// Reassign is [Model.Assign] for rows that move. It writes the moved columns as st's rows have them, but for an empty
// time, and in the same statement a new number in each of fields whose counter is then another. The model's other
// numbers are checked as in any update. The result is by field, and then by row.
func (m *Model) Reassign(
	ctx context.Context, st *Statement, fields []*tagged.Field, moved []int, only string, args ...any,
) ([][]Issued, error) {
	if at := slices.IndexFunc(moved, func(column int) bool { return m.columns[column].Key }); at >= 0 {
		return nil, fmt.Errorf("%s: %w: Reassign cannot change %s, which is part of the primary key, so that a new "+
			"value names another row; create a new row in the new scope, and delete this one",
			fields[0].Name, core.ErrUnsupported, m.columns[moved[at]].Name)
	}
	return (&issuing{model: m, st: st, moves: true, moved: moved}).run(ctx, fields, condition{only, args})
}

// Movable returns the columns that the per and at of fields name, and those of the row's settings.
func Movable(fields ...*tagged.Field) (columns []int) {
	for _, f := range fields {
		columns = slices.Concat(columns, f.ScopeColumns(), f.SettingColumns())
		if at, named := f.TimeColumn(); named {
			columns = append(columns, at)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(columns)))
}

// issuing is one call of Assign or Reassign. It locks the rows, then the counters, and then writes.
type issuing struct {
	model *Model
	st    *Statement
	// moves is set for Reassign, and moved are the columns that it takes from the caller's rows.
	moves bool
	moved []int

	// fields are those that it numbers, in the order in which their counters are locked. others are the rest.
	fields []*numbering
	others []*tagged.Field
	// check judges what the move does to the others.
	check *change
}

// numbering is one field of an issuing.
type numbering struct {
	writer
	// pending are the rows that get a number, and drawn has their numbers.
	pending storedRows
	drawn   []tagged.Value
	// drawnTexts has the same for each of the field's texts.
	drawnTexts [][]tagged.Value
}

func (is *issuing) run(ctx context.Context, fields []*tagged.Field, only condition) ([][]Issued, error) {
	if err := is.prepare(ctx, fields); err != nil {
		return nil, err
	}
	rows, err := is.fields[0].lockStored(ctx, is.columnsToRead(), only)
	if err != nil {
		return nil, is.fields[0].Named(err)
	}
	var changed storedRows
	for i, row := range rows {
		if row.first != i {
			continue
		}
		if err := is.plan(ctx, row, tagged.GetterOf(is.st.Rows, i)); err != nil {
			return nil, err
		}
		if row.numbered || len(row.written) > 0 {
			changed = append(changed, row)
		}
	}
	if err := is.number(ctx, changed); err != nil {
		return nil, err
	}
	issued := make([][]Issued, len(fields))
	for i, f := range fields {
		issued[i] = is.results(f, rows)
	}
	return issued, nil
}

func (is *issuing) prepare(ctx context.Context, fields []*tagged.Field) error {
	for _, f := range is.model.inLockOrder {
		if !slices.Contains(fields, f) {
			is.others = append(is.others, f)
			continue
		}
		w, err := is.model.writerFor(ctx, is.st, f)
		if err != nil {
			return err
		}
		if _, err := w.prepareToDraw(ctx); err != nil {
			return err
		}
		is.fields = append(is.fields, &numbering{writer: w})
	}
	is.check = is.model.newChange(is.st, is.fields[0].Table)
	return nil
}

func (is *issuing) columnsToRead() []int {
	columns := tagged.Keys(is.model.columns)
	if is.moves {
		columns = append(columns, is.model.watched...)
	}
	for _, n := range is.fields {
		columns = append(append(columns, n.Index), n.Inputs()...)
		for _, text := range n.Texts {
			columns = append(columns, text.Index)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(columns)))
}

// plan finds which numbers a row gets. The stored row decides, so a second call is safe whatever the caller's holds.
func (is *issuing) plan(ctx context.Context, row *storedRow, given tagged.Getter) error {
	stored := row.get
	if is.moves {
		stored = (&storedRow{fields: slices.Clone(row.fields)}).get
		if err := is.check.check(ctx, is.others, stored, is.move(row, given)); err != nil {
			return err
		}
	}
	for _, n := range is.fields {
		needed, err := tagged.IsEmpty(stored(n.Index)), error(nil)
		if !needed && is.moves {
			needed, err = n.changesCounter(stored, row.get)
		}
		if needed && err == nil {
			err = cmp.Or(n.checkTextsHaveNumber(stored), n.checkSaved(row.get, given))
		}
		if err != nil {
			return err
		}
		if needed {
			row.numbered, n.pending = true, append(n.pending, row)
		}
	}
	return nil
}

// move gives row the caller's values of the moved columns, and returns those.
func (is *issuing) move(row *storedRow, given tagged.Getter) map[int]reflect.Value {
	set := map[int]reflect.Value{}
	for _, column := range is.moved {
		datesNumber := func(n *numbering) bool { at, _ := n.TimeColumn(); return at == column }
		if !tagged.IsEmpty(given(column)) || !slices.ContainsFunc(is.fields, datesNumber) {
			set[column] = given(column)
			row.set(column, given(column))
		}
	}
	return set
}

// changesCounter tells whether a row that has moved belongs to another counter than its number does.
func (n *numbering) changesCounter(stored, after tagged.Getter) (bool, error) {
	watched := n.Watched()
	if moved, err := n.MovedInput(stored, after, watched); moved != nil || err != nil {
		return true, err
	}
	if at, _ := n.TimeColumn(); !n.Resets() || slices.Contains(watched, at) {
		return false, nil
	}
	// The number's text shows its period.
	from, count, fromErr := n.Read(stored)
	to, err := n.ReadRow(after, n.Now())
	if err = errors.Join(fromErr, err); err != nil {
		return false, err
	}
	return count == 0 || n.Series.Counter(from) != n.Series.Counter(to), nil
}

// checkSaved fails if the caller's row has a value that the number depends on, and that the stored row lacks.
func (n *numbering) checkSaved(stored, given tagged.Getter) error {
	columns := slices.Concat(n.ScopeColumns(), n.FormatColumns())
	columns = slices.DeleteFunc(columns, func(column int) bool { return tagged.IsEmpty(given(column)) })
	switch changed, err := n.MovedInput(stored, given, columns); {
	case err != nil:
		return err
	case changed != nil:
		return n.unsaved(changed)
	}
	at, named := n.TimeColumn()
	if !named || tagged.IsEmpty(given(at)) {
		return nil
	}
	if tagged.IsEmpty(stored(at)) && !tagged.IsEmpty(given(n.Index)) {
		return nil // the caller's time came with its number, from an Assign that was rolled back
	}
	same, err := n.SameDay(stored, given(at))
	if err == nil && !same {
		return n.unsaved(&n.Columns[at])
	}
	return err
}

func (n *numbering) unsaved(column *tagged.Column) error {
	return fmt.Errorf("%s: %w: the number depends on %s, which is not as the stored row has it; save the row first, "+
		"or load it again", n.Name, core.ErrInvalidRow, column.Name)
}

// number draws for the pending rows, and writes all the changed ones. If that fails, no number is used.
func (is *issuing) number(ctx context.Context, changed storedRows) error {
	gapless := &Gapless{model: is.model, st: is.st}
	err := is.check.skipNumbers(ctx, gapless) // in an import, the other numbers move along
	for i := 0; err == nil && i < len(is.fields); i++ {
		err = is.fields[i].drawPending(ctx, gapless)
	}
	if err != nil {
		return errors.Join(err, gapless.Undo(ctx, nil))
	}
	first := is.fields[0]
	written, err := first.updateStored(ctx, changed)
	if err == nil {
		return nil
	}
	for _, n := range is.fields {
		if !errors.Is(err, core.ErrIDTaken) {
			err = is.model.Failed(ctx, n.st, err, n.drawnOf)
		}
	}
	if written { // some rows have their numbers, which the caller will not learn
		return first.Named(gapless.rollBack(err))
	}
	return first.Named(gapless.Undo(ctx, err))
}

func (n *numbering) drawPending(ctx context.Context, gapless *Gapless) (err error) {
	st := *n.st
	st.Rows = n.pending
	n.st, n.gapless = &st, gapless
	n.drawn, err = n.drawAtPresent(ctx, func(int) bool { return true }, func(int) bool { return false })
	for i := 0; err == nil && i < len(n.drawn); i++ {
		err = n.write(n.drawn, i, n.drawn[i])
	}
	for i := 0; err == nil && i < len(n.Texts); i++ {
		n.drawnTexts = append(n.drawnTexts, make([]tagged.Value, len(n.drawn)))
		err = n.forText(n.Texts[i]).fillTexts(n.drawnTexts[i], func(int) bool { return true })
	}
	return err
}

func (n *numbering) drawnOf(f *tagged.Field) []tagged.Value {
	if at := slices.Index(n.Texts, f); at >= 0 {
		return n.drawnTexts[at]
	}
	if f.Index != n.Index {
		return nil
	}
	return n.drawn
}

func (is *issuing) results(f *tagged.Field, rows []*storedRow) []Issued {
	issued := make([]Issued, len(rows))
	at, named := f.TimeColumn()
	for i, row := range rows {
		drawn := slices.Contains(row.written, f.Index)
		issued[i] = Issued{Value: f.AsGiven(row.get(f.Index)), Drawn: drawn, Dated: drawn && row.dated}
		for _, text := range f.Texts {
			issued[i].Texts = append(issued[i].Texts, text.AsGiven(row.get(text.Index)))
		}
		if named && (!drawn || row.dated || tagged.IsEmpty(is.st.Rows.Get(i, at))) {
			issued[i].At = TimeOf(row.get(at))
		}
	}
	return issued
}

// TimeOf returns the time in a field of any type of time, just as it is there, and zero for anything else.
func TimeOf(field reflect.Value) (t time.Time) {
	if v := tagged.Scalar(field); v.IsValid() && tagged.IsTime(v.Type()) {
		t, _ = reflect.TypeAssert[time.Time](v.Convert(reflect.TypeFor[time.Time]()))
	}
	return t
}
