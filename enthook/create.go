package enthook

import (
	"context"
	"errors"
	"reflect"

	"entgo.io/ent"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/internal/model/tagged"
)

// This file is a create's way, in order. The hook runs once for each row, and writes its values into the mutation.
// ent then builds the entity and the INSERT, which comes to the driver with all the rows of a bulk.

// Hook returns the hook that fills the tagged fields of new entities, unless they are set and not zero. Pass it to
// the client's Use after any hook that sets a field which a number depends on, and before any that should see the id.
// The client's driver must be d, or a wrapper around d.
func (d *Driver) Hook() ent.Hook { return d.hook }

func (d *Driver) hook(next ent.Mutator) ent.Mutator { return &creation{driver: d, next: next} }

// Mutate stays on the stack while the later rows of a bulk are saved, so it keeps its own frame small.
func (c *creation) Mutate(ctx context.Context, m ent.Mutation) (node ent.Value, err error) {
	e := c.driver.entityOf(m)
	switch {
	case e == nil:
		return c.next.Mutate(ctx, m)
	case !m.Op().Is(ent.OpCreate):
		return c.driver.passUpdate(ctx, e, m, c.next)
	case e.broken != nil:
		return nil, e.broken
	case c.used.Swap(true): // an earlier hook is retrying
		return c.driver.hook(c.next).Mutate(ctx, m)
	}
	if c.outer = c.driver.creationOf(ctx); c.outer != nil && c.outer.mutation.Mutation == m {
		return c.outer.resume(ctx, c.next) // the hook is installed twice, and so acts as LastHook
	}
	c.begin(ctx, e, m)
	defer c.end(&err)
	if err := c.fill(ctx); err != nil {
		return nil, err
	}
	node, err = c.next.Mutate(c, m)
	c.correct(node)
	return node, err
}

// fill runs in each of idgen's hooks. A field that reads its row waits for the last, unless hooks need it as the id.
func (c *creation) fill(ctx context.Context) error {
	row, _ := mutationRows.Get().(*mutationRow)
	defer row.recycle()
	if err := row.describe(ctx, c); err != nil {
		return err
	}
	isLast := c.order.laterOwn == 0
	for _, f := range c.entity.fields {
		if c.filledIn(f) != nil || f.ReadsRow() && !isLast && !row.canDrawKey(f) {
			continue
		}
		if err := c.fillField(ctx, row, f); err != nil {
			return err
		}
	}
	if isLast && c.drawsEarly() {
		return c.drawEarly(ctx)
	}
	return nil
}

func (c *creation) fillField(ctx context.Context, row *mutationRow, f *taggedField) error {
	given := row.Get(0, f.Index)
	empty := tagged.IsEmpty(given)
	isPreset := !empty && (!f.InTransaction() || f.Tag.Deferred || core.IsImport(ctx))
	switch {
	case empty && f.Tag.Deferred:
		return f.setIn(c.mutation, tagged.Value{})
	case isPreset:
		c.notePreset(f, scalarOf(given)) // its counter moves at the INSERT, so a refused create leaves no trace
		return nil
	}
	if err := c.setEmptyTime(row, f); err != nil {
		return err
	}
	switch {
	case f.InTransaction() && c.drawsEarly():
		return nil
	case f.InTransaction() || f.ReadsRow() && !f.Key && !c.order.othersFollow:
		return c.writeStandIn(f, given) // no hook will see it
	}
	return c.draw(ctx, row, f)
}

// draw gives f a value that no row under way has as its preset.
func (c *creation) draw(ctx context.Context, row *mutationRow, f *taggedField) error {
	for {
		row.drawn[0] = tagged.Value{}
		if err := row.entity.model.Fill(ctx, &row.statement, f.Field, row.drawn[:]); err != nil {
			return err
		}
		if c.noteDrawn(f, row.drawn[0], f.inputsIn(row, 0)) {
			return nil
		}
		if err := f.setIn(c.mutation, tagged.Value{}); err != nil {
			return err
		}
	}
}

// run is the driver's part. The rows are final here.
func (in *insertion) run(ctx context.Context) error {
	defer in.recycle()
	if err := in.identifyRows(ctx); err != nil {
		return err
	}
	if err := in.checkUpsert(); err != nil {
		return err
	}
	// This moves counters past presets, draws for stand-ins, and replaces a value that has turned out to be taken.
	for _, f := range in.entity.fields {
		if f.InTransaction() {
			continue
		}
		if err := in.entity.model.Fill(ctx, &in.statement, f.Field, in.drawnOf(f)); err != nil {
			return err
		}
	}
	if err := in.checkReferrers(ctx); err != nil {
		return err
	}
	var err error
	if in.entity.model.NeedsTransaction(&in.statement) {
		err = in.inTransaction(ctx, in.entity, func(r *route) error {
			in.use(ctx, r)
			return in.numberAndSend(ctx)
		})
	} else {
		err = in.numberAndSend(ctx)
	}
	if err != nil {
		return err
	}
	return in.tellCreations()
}

// numberAndSend draws the gapless numbers and sends the INSERT. If that fails, it gives them back.
func (in *insertion) numberAndSend(ctx context.Context) (err error) {
	returned := false
	defer func() {
		if !returned && len(in.numbers) > 0 { // a panic, which the caller may recover from and then commit
			rollBack(in.statement.Conn)
		}
	}()
	if err = in.drawGapless(ctx); err == nil && in.sql.Conflict != nil {
		err = in.amendUpsert(ctx)
	}
	if err != nil {
		err = errors.Join(err, in.giveBack(ctx, nil))
	} else if err = in.driver.dialect.Confirm(ctx, in.send(ctx)); err != nil {
		err = in.giveBack(ctx, in.entity.model.Failed(ctx, &in.statement, in.explainGuard(ctx, err), in.drawnFor))
	} else if in.sql.Conflict == nil {
		if err = in.entity.model.CheckStored(ctx, &in.statement); err != nil {
			rollBack(in.statement.Conn)
		}
	}
	returned = true
	return err
}

func (in *insertion) drawGapless(ctx context.Context) error {
	if in.early != nil {
		return in.checkEarlyTx(ctx)
	}
	if !in.entity.model.HasGapless() {
		return nil
	}
	numbers, err := in.entity.model.FillGapless(ctx, &in.statement, nil)
	if err == nil {
		in.noteGapless(numbers, 0)
	}
	return err
}

// giveBack undoes the statement's moves of gapless counters. failure is its error, or nil if it was not sent.
// It returns the error for the caller.
func (in *insertion) giveBack(ctx context.Context, failure error) error {
	for _, draw := range in.early {
		draw.settle()
	}
	for i := len(in.numbers) - 1; i >= 0; i-- {
		if err := in.numbers[i].Undo(ctx, failure); err != failure { //nolint:errorlint // it has more to say
			return err // the transaction is over, and the other numbers have gone with it
		}
	}
	return failure
}

// drawnFor is drawnOf for the adapter.
func (in *insertion) drawnFor(f *tagged.Field) []tagged.Value {
	return in.drawnOf(in.entity.fieldAt(f.Index))
}

// tellCreations gives each row's create the values that were drawn at the INSERT.
func (in *insertion) tellCreations() error {
	for _, draw := range in.early {
		draw.settle()
	}
	for _, f := range in.entity.fields {
		drawn := in.drawnOf(f)
		for row, filled := range in.filledOf(f) {
			if filled == nil || drawn[row] == filled.value && !filled.standIn {
				continue
			}
			if filled.stored == nil { // an upsert may have met a row with another key
				stored := scalarOfValue(drawn[row])
				filled.stored = &stored
			}
			if err := f.setIn(filled.creation.mutation, drawn[row]); err != nil {
				return err
			}
		}
	}
	return nil
}

// correct writes to the saved entity what the driver has drawn or learnt since ent built it.
func (c *creation) correct(node ent.Value) {
	for filled := c.filled; filled != nil; filled = filled.next {
		switch {
		case filled.stored == nil || !c.mutation.Saved():
		case filled.field.Key:
			filled.stored.store(c.mutation.Key())
		case reflect.TypeOf(node) == reflect.PointerTo(c.entity.node) && !reflect.ValueOf(node).IsNil():
			filled.stored.store(reflect.ValueOf(node).Elem().FieldByIndex(c.entity.inNode[filled.field.Index]))
		}
	}
}
