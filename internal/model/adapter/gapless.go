package adapter

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/internal/model/tagged"
	"github.com/idgen/idgen/internal/sqldialect"
	"github.com/idgen/idgen/leafdao"
)

// Gapless is the moves that one statement has made of gapless counters. Those stay locked until its transaction ends.
type Gapless struct {
	model *Model
	st    *Statement
	// drawn has for each gapless field the value of each row.
	drawn map[*tagged.Field][]tagged.Value
	moves []move
	// txIsOpen is set once a counter has been moved.
	txIsOpen bool
}

// move is consecutive numbers of one counter.
type move struct {
	field       *tagged.Field
	row         core.Row
	first, last int64
}

func (g *Gapless) record(w writer, s tagged.Scope, first, last int64) {
	g.moves = append(g.moves, move{w.Field, s.Row, first, last})
}

// FillGapless numbers the gapless fields of all of st's rows. So st must list only new rows, each of them once, and
// run in a transaction. An import ([core.WithImport]) keeps the numbers that it has. leaveOut, which may be nil, names
// fields that the INSERT does not write.
//
// If the INSERT then fails, or is not sent, the caller must call [Gapless.Undo].
func (m *Model) FillGapless(ctx context.Context, st *Statement, leaveOut func(*tagged.Field) bool) (*Gapless, error) {
	g := &Gapless{model: m, st: st, drawn: map[*tagged.Field][]tagged.Value{}}
	for _, f := range m.gapless {
		if st.Rows.Len() == 0 || leaveOut != nil && leaveOut(f) {
			continue
		}
		if err := g.fill(ctx, f); err != nil {
			return nil, errors.Join(err, g.Undo(ctx, nil))
		}
	}
	return g, nil
}

// Drawn returns the value that each row got for f. It is zero for an imported one.
func (g *Gapless) Drawn(f *tagged.Field) []tagged.Value {
	if g == nil {
		return nil
	}
	return g.drawn[f]
}

// fill goes through the counters in order of their names, so that two batches cannot deadlock on them.
func (g *Gapless) fill(ctx context.Context, f *tagged.Field) error {
	w, err := g.model.writerFor(ctx, g.st, f)
	if err != nil {
		return err
	}
	if _, err := w.prepareToDraw(ctx); err != nil {
		return err
	}
	w.gapless = g
	rows, importing := g.st.Rows, core.IsImport(ctx)
	imported := func(row int) bool { return importing && !tagged.IsEmpty(rows.Get(row, f.Index)) }
	if at, named := f.TimeColumn(); named && f.Tag.Deferred {
		for row := range rows.Len() { // a draft must not store a time that would give it the wrong date later
			if _, err := w.TimeIn(rows.Get(row, at)); err != nil {
				return err
			}
		}
	}
	if importing {
		if err := w.checkGivenTexts(); err != nil {
			return err
		}
	}
	var values []tagged.Value
	if f.Of == nil {
		values, err = w.drawAtPresent(ctx, func(row int) bool { return !f.Tag.Deferred || imported(row) }, imported)
	} else {
		values, err = w.texts(func(row int) bool { return !imported(row) })
	}
	if err != nil {
		return err
	}
	if !importing {
		if err := w.checkReplaceable(ctx, values); err != nil {
			return err
		}
	}
	g.drawn[f] = make([]tagged.Value, len(values))
	for row, v := range values {
		if imported(row) {
			continue
		}
		if err := w.write(g.drawn[f], row, v); err != nil { // for a draft this empties the field
			return err
		}
	}
	return nil
}

// drawAtPresent returns a new value for each wanted row, but for those that keep theirs. It dates a row that has no
// time once its counter is locked, so that times rise with numbers. If the period has ended during the wait for that
// lock, it draws again.
func (w writer) drawAtPresent(ctx context.Context, wanted, keeps func(row int) bool) ([]tagged.Value, error) {
	undated := w.undated(func(row int) bool { return wanted(row) && !keeps(row) })
	for earlierMoves := len(w.gapless.moves); ; {
		if err := w.date(undated); err != nil {
			return nil, err
		}
		groups, err := w.Groups(w.st.Rows, wanted, keeps)
		w.Expect(w.st, groups)
		values := make([]tagged.Value, w.st.Rows.Len())
		for i := 0; err == nil && i < len(groups); i++ {
			err = w.drawFor(ctx, groups[i], values)
		}
		if err != nil || len(undated) == 0 {
			return values, err
		}
		if err := w.date(undated); err != nil {
			return nil, err
		}
		locked, err := w.Groups(w.st.Rows, wanted, keeps)
		if err != nil {
			return nil, err
		}
		if slices.EqualFunc(groups, locked, sameGroup) {
			for _, group := range locked { // a text may show a finer date than its period
				for _, m := range group.Members {
					if m.Number == 0 {
						values[m.Index] = w.Encode(m.Row, values[m.Index].Number)
					}
				}
			}
			return values, nil
		}
		if err := w.gapless.giveBack(ctx, earlierMoves); err != nil {
			return nil, w.gapless.rollBack(err)
		}
	}
}

func sameGroup(a, b tagged.Group) bool {
	return a.Counter == b.Counter && len(a.Members) == len(b.Members)
}

// drawFor skips the numbers that the group's rows keep, and puts a new value for each other row into values.
func (w writer) drawFor(ctx context.Context, group tagged.Group, values []tagged.Value) error {
	if err := w.skip(ctx, group.Scope, group.Numbers()); err != nil {
		return err
	}
	members := slices.DeleteFunc(slices.Clone(group.Members), func(m tagged.Member) bool { return m.Number != 0 })
	if len(members) == 0 {
		return nil
	}
	numbers := make([]int64, len(members))
	if err := w.draw(ctx, group.Scope, numbers); err != nil {
		return err
	}
	for i, m := range members {
		values[m.Index] = w.Encode(m.Row, numbers[i])
	}
	return nil
}

// checkReplaceable fails if a new row comes with a number that would be lost. It is not if the statement draws it
// again, as a retry does, or if a stored row holds it, as with a copy. Any other is an import that does not say so.
func (w writer) checkReplaceable(ctx context.Context, drawn []tagged.Value) error {
	var given []tagged.Value
	for row := range w.st.Rows.Len() {
		if field := w.st.Rows.Get(row, w.Index); !tagged.IsEmpty(field) {
			given = append(given, w.AsGiven(field))
		}
	}
	if len(given) == 0 {
		return nil
	}
	isDrawn := make(map[string]bool, len(drawn))
	for _, v := range drawn {
		isDrawn[v.String()] = true
	}
	given = slices.DeleteFunc(given, func(v tagged.Value) bool { return isDrawn[v.String()] })
	lost, err := w.Unheld(ctx, w.st, given)
	if err == nil && len(lost) > 0 {
		err = fmt.Errorf("%w: a new row comes with the number %s, which would be lost; to keep it, create the row "+
			"with core.WithImport(ctx), and to get the next number, empty the field", core.ErrNumberChange, lost[0])
	}
	return w.Named(err)
}

// Inserted follows an INSERT that has succeeded for count rows. A table may skip a row in silence, by a trigger or by
// SQLite's ON CONFLICT IGNORE. If it has skipped all, Inserted gives their numbers back and says so. If it has skipped
// some, their numbers are lost among the others, so it rolls the transaction back.
func (g *Gapless) Inserted(ctx context.Context, count int64) (skipped bool, err error) {
	if count >= int64(g.st.Rows.Len()) || len(g.moves) == 0 || g.model.source.InMemory {
		return false, nil
	}
	// A view, or a trigger that sends rows to other tables, also reports too few. So the table is asked.
	for _, f := range g.model.gapless {
		drawn, missing, err := g.countMissing(ctx, f)
		switch {
		case err != nil:
			return false, f.Named(g.rollBack(err))
		case missing == 0:
		case count == 0 && missing == drawn:
			return true, g.Undo(ctx, nil)
		default:
			return false, f.Named(g.rollBack(fmt.Errorf("%w: the table has skipped %d of %d rows, whose numbers would be "+
				"missing; create such rows one at a time, or skip them with an upsert", core.ErrUnsupported, missing, drawn)))
		}
	}
	return false, nil
}

// countMissing returns how many numbers were drawn for f, and how many of those no stored row has.
func (g *Gapless) countMissing(ctx context.Context, f *tagged.Field) (drawn, missing int, err error) {
	w, err := g.model.writerFor(ctx, g.st, f)
	if err != nil || g.drawn[f] == nil {
		return 0, 0, err
	}
	groups, err := w.Groups(g.st.Rows, func(row int) bool { return !g.drawn[f][row].IsZero() }, nil)
	for i := 0; err == nil && i < len(groups); i++ {
		var values []tagged.Value
		for _, m := range groups[i].Members {
			values = append(values, g.drawn[f][m.Index])
		}
		drawn += len(values)
		values, err = w.UnheldIn(ctx, g.st, groups[i].Scope, values)
		missing += len(values)
	}
	return drawn, missing, err
}

// Undo gives the numbers back and empties their fields, since the transaction may carry on without these rows. If the
// statement may have taken effect, or the numbers cannot be given back, it rolls the transaction back instead.
//
// failure is the statement's error, or nil if it was not sent. Undo returns the error for the caller.
func (g *Gapless) Undo(ctx context.Context, failure error) error {
	if g == nil {
		return failure
	}
	for f, drawn := range g.drawn {
		f.TakeBack(g.st.Rows, drawn)
	}
	if len(g.moves) == 0 {
		return failure
	}
	defer func() { g.moves = nil }()
	if failure != nil {
		switch g.model.source.dialect.Outcome(failure) {
		case sqldialect.StatementFailed:
		case sqldialect.TxAborted:
			return failure // whatever rolls that back restores the counters
		default:
			return g.rollBack(failure)
		}
	}
	if err := g.giveBack(ctx, 0); err != nil {
		return g.rollBack(errors.Join(failure, err))
	}
	return failure
}

// giveBack undoes all but the first keep moves.
func (g *Gapless) giveBack(ctx context.Context, keep int) error {
	undone := g.moves[keep:]
	g.moves = g.moves[:keep]
	for _, m := range slices.Backward(undone) {
		if err := m.field.Series.GiveBack(leafdao.WithTx(ctx, g.st.Conn), m.row, m.first, m.last); err != nil {
			return m.field.Named(err)
		}
	}
	return nil
}

func (g *Gapless) rollBack(cause error) error {
	if tx, ok := g.st.Conn.(interface{ Rollback() error }); ok { // else the store in use knows no transactions
		_ = tx.Rollback() // if this fails, the transaction is over already
	}
	return fmt.Errorf("%w (the transaction was rolled back, since its gapless numbers could not be assured; "+
		"run all of it again)", cause)
}
