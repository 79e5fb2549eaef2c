package adapter

import (
	"context"
	"fmt"
	"reflect"
	"sync/atomic"
	"time"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/internal/tagged"
)

// FieldFiller gets the numbers of one tagged column. It keeps nothing of a statement:
// the adapter holds the values that were drawn, one for each row, and passes them in.
type FieldFiller struct {
	*tagged.Column
	codec
	// Index is the column's place among the model's columns.
	Index int

	model *Model
	// position is the drawer's place in model.Fillers.
	position int
	inputs   inputs
	biz      string
	readsRow bool

	// avoided are taken numbers that the counter cannot simply be moved past.
	avoided numberSet
	// last is the latest snowflake that was drawn.
	last atomic.Int64
	// importing is the SQLite transaction that last raised the counter.
	importing atomic.Pointer[txImport]
	// lastJump is the latest guess at rows that no query could see.
	lastJump atomic.Pointer[blindJump]

	warnedOfLimit, warnedOfStray, warnedOfRefusal atomic.Bool
}

// ReadsRow tells whether the field must be filled after the model's hooks and its parents' inserts.
func (d *FieldFiller) ReadsRow() bool { return d.readsRow }

// Inputs returns the columns that the tag's per, at and shard name.
func (d *FieldFiller) Inputs() []int { return d.inputs.all() }

// IsGapless tells whether the field is filled by [Model.FillGapless] rather than by Fill.
func (d *FieldFiller) IsGapless() bool { return d.Tag.Strategy == core.StrategyGapless }

func (d *FieldFiller) isSnowflake() bool { return d.Tag.Strategy == core.StrategySnowflake }

func (d *FieldFiller) isScoped() bool { return d.Tag.Per != "" || d.Tag.Reset != "" }

// Fill gives a value to each row whose field is empty, and notes it in drawn, which
// has an element for each row. The values of the other rows are presets: they are kept,
// and not issued afterwards.
//
// It may be called again with the same drawn, after hooks have run. A row that still
// holds its drawn value keeps it, unless another row has turned out to have that value.
func (d *FieldFiller) Fill(ctx context.Context, st *Statement, drawn []tagged.Value) error {
	empty, presets, kept := 0, 0, 0
	for row := range drawn {
		switch field := st.Rows.Get(row, d.Index); {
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
	t, moved, err := d.prepareTable(ctx, st, empty+kept > 0)
	if err == nil && presets > 0 {
		err = d.skipPresets(ctx, st, t, drawn)
	}
	if err == nil && kept > 0 && (presets > 0 || moved > 0) {
		var taken int
		taken, err = d.emptyTaken(st, drawn, moved)
		empty += taken
	}
	if err != nil || empty == 0 {
		return err
	}
	return d.fillEmpty(ctx, st, t, drawn, empty)
}

// SkipPresets keeps the values that the rows already have from being issued, and
// draws nothing. It is for rows that a later statement of the same create will insert.
func (d *FieldFiller) SkipPresets(ctx context.Context, st *Statement) error {
	t, _, err := d.prepareTable(ctx, st, false)
	if err != nil {
		return err
	}
	return d.skipPresets(ctx, st, t, make([]tagged.Value, st.Rows.Len()))
}

// emptyTaken empties the rows whose drawn value is a preset of another row, or is
// not above highest, the highest number that the table was just found to have.
func (d *FieldFiller) emptyTaken(st *Statement, drawn []tagged.Value, highest int64) (count int, err error) {
	presets := map[int64]bool{}
	for row, v := range drawn {
		if v.IsZero() {
			presets[d.decode(st.Rows.Get(row, d.Index), &core.Row{})] = true
		}
	}
	for row, v := range drawn {
		if v.IsZero() || v.Number > highest && !presets[v.Number] {
			continue
		}
		drawn[row] = tagged.Value{}
		count++
		if err := st.Rows.Set(row, d.Index, tagged.Value{}); err != nil {
			return 0, err
		}
	}
	return count, nil
}

// fillEmpty draws for the count rows whose field is empty.
func (d *FieldFiller) fillEmpty(ctx context.Context, st *Statement, t *table, drawn []tagged.Value, count int) error {
	fill := d.fillFromOneCounter
	if d.ReadsRow() {
		fill = d.fillByScope
	}
	filled, err := fill(ctx, st, t, drawn, count)
	if err == nil && filled < count {
		d.noteRepeats(st, drawn)
	}
	return err
}

func (d *FieldFiller) needsValue(st *Statement, drawn []tagged.Value, row int) bool {
	return drawn[row].IsZero() && tagged.IsEmpty(st.Rows.Get(row, d.Index))
}

// fillFromOneCounter is for a tag that reads no field. All the rows share one counter and one instant.
func (d *FieldFiller) fillFromOneCounter(ctx context.Context, st *Statement, t *table, drawn []tagged.Value, count int) (filled int, err error) {
	row, numbers := core.Row{At: d.now()}, st.room(count)
	err = d.draw(ctx, st, t, scope{Row: row}, numbers)
	for i := 0; err == nil && i < len(drawn); i++ {
		if d.needsValue(st, drawn, i) {
			err = d.write(st, t, drawn, i, d.encode(row, numbers[filled]))
			filled++
		}
	}
	return filled, err
}

func (d *FieldFiller) fillByScope(ctx context.Context, st *Statement, t *table, drawn []tagged.Value, _ int) (filled int, err error) {
	groups, err := d.groupRows(st, func(row int) bool { return d.needsValue(st, drawn, row) })
	for i := 0; err == nil && i < len(groups); i++ {
		members := groups[i].members
		numbers := make([]int64, len(members))
		err = d.draw(ctx, st, t, groups[i].scope, numbers)
		for j := 0; err == nil && j < len(members); j++ {
			if m := members[j]; d.needsValue(st, drawn, m.index) {
				err = d.write(st, t, drawn, m.index, d.encode(m.row, numbers[j]))
				filled++
			}
		}
	}
	return filled, err
}

// noteRepeats is for a batch that lists a struct more than once. Its later places
// were filled along with the first, and would otherwise pass for presets.
func (d *FieldFiller) noteRepeats(st *Statement, drawn []tagged.Value) {
	written := make(map[int64]tagged.Value, len(drawn))
	for row, v := range drawn {
		if !v.IsZero() {
			written[v.Number] = v
			continue
		}
		field := st.Rows.Get(row, d.Index)
		if v := written[d.decode(field, &core.Row{})]; v.IsIn(field) {
			drawn[row] = v
		}
	}
}

// draw fills numbers from the counter of s, leaving out those that are known to be taken.
func (d *FieldFiller) draw(ctx context.Context, st *Statement, t *table, s scope, numbers []int64) error {
	if d.Tag.Scramble != 0 && t.scattered.Load() {
		return d.drawFree(ctx, st, t, s, numbers)
	}
	return d.drawUnchecked(ctx, st, t, s, numbers)
}

// drawUnchecked is draw without a look at the table, but for the adoption of a new counter.
func (d *FieldFiller) drawUnchecked(ctx context.Context, st *Statement, t *table, s scope, numbers []int64) error {
	for rest := numbers; len(rest) > 0; {
		if err := d.series.Fill(d.model.source.on(ctx, st), s.Row, rest); err != nil {
			return d.named(err)
		}
		if d.isFirstNumber(rest[0]) {
			highest, err := d.adoptNewCounter(ctx, st, t, s)
			if err != nil {
				return err
			}
			if highest >= rest[0] {
				continue
			}
		}
		rest = rest[d.avoided.filter(rest):]
	}
	if d.isSnowflake() {
		d.last.Store(numbers[len(numbers)-1])
	}
	return nil
}

// write gives a row its value, if that fits the field and the column.
func (d *FieldFiller) write(st *Statement, t *table, drawn []tagged.Value, row int, v tagged.Value) error {
	if err := d.checkFit(t, v); err != nil {
		d.model.tables.forget(st) // the cure is to alter the column, so it has to be read again
		return err
	}
	drawn[row] = v
	return st.Rows.Set(row, d.Index, v)
}

// TakeBack empties the fields that still hold their drawn value, and clears drawn.
// As with an auto-increment key, a row that was not inserted then has no id.
func (d *FieldFiller) TakeBack(rows Rows, drawn []tagged.Value) {
	for row, v := range drawn {
		if v.IsIn(rows.Get(row, d.Index)) {
			_ = rows.Set(row, d.Index, tagged.Value{}) // it was written before
		}
	}
	clear(drawn)
}

// now is the instant of the rows that have no time of their own. It is zero if the tag has no use for one.
func (d *FieldFiller) now() time.Time {
	switch {
	case d.Tag.Reset == "" && d.Tag.Pattern == "":
		return time.Time{}
	case d.model.source.config.Now != nil:
		return d.model.source.config.Now()
	}
	return time.Now()
}

func (d *FieldFiller) named(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", d.Name, err)
}

// fieldsOf returns the access to one row's fields that [FieldFiller.readRow] takes.
func fieldsOf(rows Rows, row int) func(column int) reflect.Value {
	return func(column int) reflect.Value { return rows.Get(row, column) }
}
