package adapter

import (
	"context"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/internal/model/adopt"
	"github.com/idgen/idgen/internal/model/tagged"
)

// Fill gives a value to each row in which f is empty, and notes it in drawn, which has an element for each row.
// The values of the other rows are presets: they are kept, and not issued afterwards.
//
// It may be called again with the same drawn, after hooks have run. A row that still holds its drawn value keeps it,
// unless another row has turned out to have that value.
func (m *Model) Fill(ctx context.Context, st *Statement, f *tagged.Field, drawn []tagged.Value) error {
	empty, presets, kept := 0, 0, 0
	for row := range drawn {
		switch field := st.Rows.Get(row, f.Index); {
		case tagged.IsEmpty(field):
			drawn[row] = tagged.Value{}
			empty++
		case drawn[row].IsIn(field):
			kept++
		default:
			drawn[row] = tagged.Value{}
			presets++
		}
	}
	if len(drawn) == 0 {
		return nil
	}
	w, err := m.writerFor(ctx, st, f)
	var highest int64
	if err == nil && empty+kept > 0 {
		highest, err = w.prepareToDraw(ctx)
	}
	if err == nil && presets > 0 && f.Biz != "" {
		err = w.checkTable() // a number that a row comes with can repeat too
	}
	if err == nil && presets > 0 {
		err = w.skipPresets(ctx, drawn)
	}
	if err == nil && kept > 0 && (presets > 0 || highest > 0) {
		var taken int
		taken, err = w.emptyTaken(drawn, highest)
		empty += taken
	}
	if err != nil || empty == 0 {
		return err
	}
	if source := m.source; source.dialect.SingleWriter && st.InTx && !f.IsScoped() {
		source.latestWriter.note(st.Conn, f)
	}
	return w.fillEmpty(ctx, drawn, empty)
}

// SkipPresets keeps the values that the rows already have from being issued, and draws nothing.
// It is for rows that a later statement of the same create will insert.
func (m *Model) SkipPresets(ctx context.Context, st *Statement, f *tagged.Field) error {
	w, err := m.writerFor(ctx, st, f)
	if err != nil {
		return err
	}
	return w.skipPresets(ctx, make([]tagged.Value, st.Rows.Len()))
}

// writer is one field at work for one statement.
type writer struct {
	*adopt.Column
	model *Model
	st    *Statement
	// gapless records the moves of gapless counters. It is nil where there can be none.
	gapless *Gapless
}

func (m *Model) writerFor(ctx context.Context, st *Statement, f *tagged.Field) (writer, error) {
	table, err := m.tableOf(ctx, st)
	if err != nil {
		return writer{}, f.Named(err)
	}
	return writer{Column: table.Tagged[f.Position], model: m, st: st}, nil
}

// prepareToDraw checks the column, and on the table's first use moves the counter past rows that idgen did not number.
// It returns the highest number that such a row was found to have, or 0.
func (w writer) prepareToDraw(ctx context.Context) (highest int64, err error) {
	if err := w.checkUsable(); err != nil {
		return 0, err
	}
	for _, text := range w.Texts { // they have the number's unique index
		if err := w.forText(text).checkTable(); err != nil {
			return 0, err
		}
	}
	if !w.st.Tentative && !w.Table.Missing {
		err = w.RecordTable(ctx, w.st)
	}
	if err == nil {
		highest, err = w.Adopt(ctx, w.st)
	}
	return highest, w.Named(err)
}

// checkUsable returns why no number can be drawn for the field.
func (w writer) checkUsable() error {
	if w.model.source.closed.Load() {
		return w.Named(core.ErrClosed)
	}
	return w.checkTable()
}

// checkTable returns why the table does not suit the field's tag, once no hook can pick another table.
func (w writer) checkTable() error {
	if w.Fault == nil || w.st.Tentative {
		return nil
	}
	w.model.tables.Forget(w.st) // the cure is to alter the table, so it has to be read again
	return w.Fault
}

// skipPresets makes sure that no value that the caller gave is issued afterwards.
// Those are the values of the rows for which nothing was drawn.
func (w writer) skipPresets(ctx context.Context, drawn []tagged.Value) error {
	isPreset := func(row int) bool { return drawn[row].IsZero() }
	if w.IsScoped() || len(w.FormatColumns()) > 0 { // a field's value may tell where the number in a text begins
		groups, err := w.Groups(w.st.Rows, isPreset, isPreset)
		w.Expect(w.st, groups)
		for i := 0; err == nil && i < len(groups); i++ {
			err = w.skip(ctx, groups[i].Scope, groups[i].Numbers())
		}
		return err
	}
	// There is one counter, whatever else the rows hold.
	var row core.Row
	numbers := w.st.Room(len(drawn))[:0]
	for i := range drawn {
		if !isPreset(i) {
			continue
		}
		if n := w.Decode(w.st.Rows.Get(i, w.Index), &row); n > 0 {
			numbers = append(numbers, n)
		}
	}
	return w.skip(ctx, tagged.Scope{Row: core.Row{At: w.Now()}}, numbers)
}

// emptyTaken empties the rows whose drawn value is a preset of another row, or is not above highest,
// the highest number that the table was just found to have.
func (w writer) emptyTaken(drawn []tagged.Value, highest int64) (count int, err error) {
	presets := map[int64]bool{}
	for row, v := range drawn {
		if v.IsZero() {
			presets[w.Decode(w.st.Rows.Get(row, w.Index), &core.Row{})] = true
		}
	}
	for row, v := range drawn {
		if v.IsZero() || v.Number > highest && !presets[v.Number] {
			continue
		}
		drawn[row] = tagged.Value{}
		count++
		if err := w.st.Rows.Set(row, w.Index, tagged.Value{}); err != nil {
			return 0, err
		}
	}
	return count, nil
}

// fillEmpty draws for the count rows whose field is empty.
func (w writer) fillEmpty(ctx context.Context, drawn []tagged.Value, count int) (err error) {
	if w.Of != nil {
		return w.fillTexts(drawn, func(row int) bool { return w.needsValue(drawn, row) })
	}
	if err := w.checkGivenTexts(); err != nil {
		return err
	}
	var filled int
	if w.ReadsRow() {
		filled, err = w.fillByScope(ctx, drawn)
	} else {
		filled, err = w.fillFromOneCounter(ctx, drawn, count)
	}
	if err == nil && filled < count {
		w.noteRepeats(drawn)
	}
	return err
}

func (w writer) needsValue(drawn []tagged.Value, row int) bool {
	return drawn[row].IsZero() && tagged.IsEmpty(w.st.Rows.Get(row, w.Index))
}

// fillFromOneCounter is for a tag that reads no field. All the rows share one counter and one instant.
func (w writer) fillFromOneCounter(ctx context.Context, drawn []tagged.Value, count int) (filled int, err error) {
	s, numbers := w.ScopeOf(core.Row{At: w.Now()}, nil), w.st.Room(count)
	err = w.draw(ctx, s, numbers)
	for i := 0; err == nil && i < len(drawn); i++ {
		if w.needsValue(drawn, i) {
			err = w.write(drawn, i, w.Encode(s.Row, numbers[filled]))
			filled++
		}
	}
	return filled, err
}

func (w writer) fillByScope(ctx context.Context, drawn []tagged.Value) (filled int, err error) {
	wanted := func(row int) bool { return w.needsValue(drawn, row) }
	if err := w.date(w.undated(wanted)); err != nil {
		return 0, err
	}
	groups, err := w.Groups(w.st.Rows, wanted, nil)
	w.Expect(w.st, groups)
	for i := 0; err == nil && i < len(groups); i++ {
		members := groups[i].Members
		numbers := make([]int64, len(members))
		err = w.draw(ctx, groups[i].Scope, numbers)
		for j := 0; err == nil && j < len(members); j++ {
			if m := members[j]; w.needsValue(drawn, m.Index) {
				err = w.write(drawn, m.Index, w.Encode(m.Row, numbers[j]))
				filled++
			}
		}
	}
	return filled, err
}

// noteRepeats is for a batch that lists a struct more than once. Its later places were filled along with the first,
// and would otherwise pass for presets.
func (w writer) noteRepeats(drawn []tagged.Value) {
	written := make(map[int64]tagged.Value, len(drawn))
	for row, v := range drawn {
		if !v.IsZero() {
			written[v.Number] = v
			continue
		}
		field := w.st.Rows.Get(row, w.Index)
		if v := written[w.Decode(field, &core.Row{})]; v.IsIn(field) {
			drawn[row] = v
		}
	}
}

// write gives a row its value, if that fits the field and the column.
func (w writer) write(drawn []tagged.Value, row int, v tagged.Value) error {
	if err := w.CheckDrawn(v); err != nil {
		w.model.tables.Forget(w.st) // the cure is to alter the column, so it has to be read again
		return err
	}
	drawn[row] = v
	return w.st.Rows.Set(row, w.Index, v)
}
