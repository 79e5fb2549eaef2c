package adapter

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/internal/tagged"
	"github.com/idgen/idgen/leafdao"
)

// skipPresets makes sure that no value that the caller gave is issued afterwards.
// Those are the values of the rows for which nothing was drawn.
func (d *FieldFiller) skipPresets(ctx context.Context, st *Statement, t *table, drawn []tagged.Value) error {
	if d.isScoped() {
		groups, err := d.groupValues(st, func(row int) bool { return drawn[row].IsZero() })
		for i := 0; err == nil && i < len(groups); i++ {
			err = d.skip(ctx, st, t, groups[i].scope, groups[i].numbers())
		}
		return err
	}
	// There is one counter, whatever else the rows hold.
	var row core.Row
	numbers := st.room(len(drawn))[:0]
	for i := range drawn {
		if !drawn[i].IsZero() {
			continue
		}
		if n := d.decode(st.Rows.Get(i, d.Index), &row); n > 0 {
			numbers = append(numbers, n)
		}
	}
	if len(numbers) == 0 {
		return nil
	}
	return d.skip(ctx, st, t, scope{Row: core.Row{At: d.now()}}, numbers)
}

// skip moves the counter of s past numbers where it may, and otherwise remembers them.
func (d *FieldFiller) skip(ctx context.Context, st *Statement, t *table, s scope, numbers []int64) error {
	source := d.model.source
	if highest := d.encode(s.Row, slices.Max(numbers)); !d.IsText() && !t.column(d.Column).holds(highest) {
		d.model.tables.forget(st)
		return tooNarrow(d.Column, t, core.ErrInvalidID, highest)
	}
	if source.closed.Load() {
		return nil // a row that needs no id may still be written
	}
	ctx = source.on(ctx, st)
	switch {
	case d.isSnowflake():
		d.avoided.add(slices.DeleteFunc(numbers, d.snowflakeIsBehind()))
		return nil
	case d.Tag.Scramble != 0:
		// The counts behind foreign values lie all over the domain.
		d.avoided.add(numbers)
		return nil
	case source.skipAdoption:
		// A rolling deploy keeps old code far above the counter, and relies on it staying below.
		followed, _ := d.splitStrays(t, s.Row, numbers, 0)
		inHand, _ := slices.BinarySearch(followed, d.series.Highest(s.Row)+1)
		d.avoided.add(numbers[inHand:])
		return d.named(d.series.Skip(ctx, s.Row, numbers[:inHand]...))
	}

	followed, strays := d.splitStrays(t, s.Row, numbers, 0)
	if len(strays) > 0 && !d.isScoped() && d.series.Highest(s.Row) == 0 {
		// They may be a peer's, from a counter that this process has not seen yet.
		if err := d.series.Warm(ctx); err != nil {
			return d.named(err)
		}
		followed, strays = d.splitStrays(t, s.Row, numbers, 0)
	}
	d.setAside(t, strays)
	if len(followed) == 0 {
		return nil
	}
	var err error
	if source.reservesInTx(st) {
		err = d.skipInTx(ctx, st, t, s, followed)
	} else {
		err = d.series.Skip(ctx, s.Row, followed...)
	}
	if !errors.Is(err, core.ErrRefused) {
		return d.named(err)
	}
	// A program that only writes rows which have their ids needs no rights on idgen's tables.
	d.avoided.add(followed)
	if !d.warnedOfRefusal.Swap(true) {
		source.log().Warn("idgen: cannot raise a counter above the ids that rows came with, so a create in another process may fail once",
			"field", d.Name, "biz", d.biz, "error", err)
	}
	return nil
}

// snowflakeIsBehind returns a test for presets that this generator cannot come to:
// those of the past, of another worker id, or before the last that it drew.
func (d *FieldFiller) snowflakeIsBehind() func(id int64) bool {
	config := &d.model.source.config
	now := time.Now()
	if config.Now != nil {
		now = config.Now()
	}
	forward := func(id int64) int64 {
		if d.Tag.Reverse {
			return config.Layout.Reverse(id)
		}
		return id
	}
	workerBits := (int64(1)<<config.Layout.WorkerBits - 1) << config.Layout.SequenceBits
	// An error means a clock outside the layout, which issues nothing.
	earliest, _ := config.Layout.Compose(now.Add(-max(config.MaxRollback, 0)), 0, 0)
	last := d.last.Load()
	return func(id int64) bool {
		return forward(id) < earliest || last != 0 && (forward(id) <= forward(last) || id&workerBits != last&workerBits)
	}
}

// txImport is an import that is under way in a SQLite transaction. The generator
// keeps nothing from such a transaction, and would write the counter for each row.
type txImport struct {
	conn    leafdao.Tx
	counter string
	// The transaction first raised the counter to began, and last to raisedTo.
	began, raisedTo int64
}

// skipInTx raises the counter ahead of the import by as much as that has covered
// so far. The writes are then few, and the gap is no larger than the import.
func (d *FieldFiller) skipInTx(ctx context.Context, st *Statement, t *table, s scope, ascending []int64) error {
	top := ascending[len(ascending)-1]
	state := txImport{conn: st.Conn, counter: s.counter, began: top}
	if known := d.importing.Load(); known != nil && known.conn == st.Conn && known.counter == s.counter {
		if top <= known.raisedTo {
			return nil
		}
		state.began = known.began
	}
	before := d.series.Highest(s.Row)
	if err := d.series.Skip(ctx, s.Row, ascending...); err != nil || d.series.Highest(s.Row) == before {
		return err // the counter was past them already
	}
	state.raisedTo = top
	if ahead := 2*top - state.began; top-state.began >= minImport && d.leavesRoom(t, s.Row, ahead) {
		state.raisedTo = ahead
		if err := d.series.Skip(ctx, s.Row, ahead); err != nil {
			return err
		}
	}
	d.importing.Store(&state)
	return nil
}

// minImport is how far presets must reach before they count as an import. A few fixtures leave no gap.
const minImport = 100
