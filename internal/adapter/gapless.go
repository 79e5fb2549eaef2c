package adapter

import (
	"context"
	"errors"
	"slices"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/internal/tagged"
	"github.com/idgen/idgen/leafdao"
	"github.com/idgen/idgen/schema"
)

// Gapless is the gapless numbers that one INSERT has drawn. Their counters stay locked until its transaction ends.
type Gapless struct {
	model *Model
	st    *Statement
	// drawn has for each gapless drawer the value of each row.
	drawn map[*FieldFiller][]tagged.Value
	draws []gaplessDraw
}

// gaplessDraw is consecutive numbers of one counter.
type gaplessDraw struct {
	drawer      *FieldFiller
	row         core.Row
	first, last int64
}

// FillGapless numbers the gapless fields of all of st's rows, whatever they hold. So
// st must list only new rows, each of them once, and run in a transaction. An import
// ([core.WithImport]) keeps the numbers that it has. skip, which may be nil, names drawers to leave out.
//
// If the INSERT then fails, or is not sent, the adapter must call [Gapless.Undo].
func (m *Model) FillGapless(ctx context.Context, st *Statement, skip func(*FieldFiller) bool) (*Gapless, error) {
	g := &Gapless{model: m, st: st, drawn: map[*FieldFiller][]tagged.Value{}}
	for _, d := range m.gapless {
		if st.Rows.Len() == 0 || skip != nil && skip(d) {
			continue
		}
		if err := g.fill(ctx, d); err != nil {
			return nil, errors.Join(err, g.Undo(ctx, nil))
		}
	}
	return g, nil
}

// PrepareGapless creates the counters' table. Call it before a transaction begins, where that
// is possible: on MySQL, a transaction cannot use a table that is newer than its first read.
func (m *Model) PrepareGapless(ctx context.Context) error {
	if !m.HasGapless() || m.source.Dialect != schema.MySQL || m.gaplessPrepared.Load() {
		return nil
	}
	err := m.gapless[0].series.Warm(ctx)
	m.gaplessPrepared.Store(err == nil)
	return err
}

// Drawn returns the value that each row got from d. It is zero for an imported one.
func (g *Gapless) Drawn(d *FieldFiller) []tagged.Value { return g.drawn[d] }

// fill goes through the counters in order of their names, so that two batches cannot deadlock on them.
func (g *Gapless) fill(ctx context.Context, d *FieldFiller) error {
	st, importing := g.st, core.IsImport(ctx)
	t, _, err := d.prepareTable(ctx, st, true)
	if err != nil {
		return err
	}
	groups, err := d.groupBy(st, func(index int, row *core.Row) (int64, bool) {
		field := st.Rows.Get(index, d.Index)
		if !importing || tagged.IsEmpty(field) {
			return 0, true
		}
		number := d.decode(field, row)
		return number, number > 0
	})
	if err != nil {
		return err
	}
	g.drawn[d] = make([]tagged.Value, st.Rows.Len())
	for i := range groups {
		if err := g.fillGroup(ctx, d, t, &groups[i]); err != nil {
			return err
		}
	}
	return nil
}

func (g *Gapless) fillGroup(ctx context.Context, d *FieldFiller, t *table, rows *group) error {
	series := d.series
	if d.adopts() && !t.missing {
		series = series.StartAbove(func(context.Context, core.Row) (int64, error) { return d.highestInTx(ctx, g.st, t, rows.scope) })
	}
	inTx := leafdao.WithTx(ctx, g.st.Conn)
	if err := d.resolveGapless(ctx, g.st, t, rows.scope); err != nil {
		return d.named(err)
	}

	imported := slices.DeleteFunc(rows.numbers(), func(n int64) bool { return n == 0 })
	imported, strays := d.splitStrays(t, rows.Row, imported, 0)
	d.setAside(t, strays)
	if len(imported) > 0 {
		if err := g.raise(inTx, d, series, rows.Row, slices.Max(imported)); err != nil {
			return d.named(err)
		}
	}

	members := slices.DeleteFunc(rows.members, func(m member) bool { return m.number != 0 })
	if len(members) == 0 {
		return nil
	}
	numbers := make([]int64, len(members))
	if err := series.Fill(inTx, rows.Row, numbers); err != nil {
		return d.named(err)
	}
	g.draws = append(g.draws, gaplessDraw{d, rows.Row, numbers[0], numbers[len(numbers)-1]})
	for i, m := range members {
		if err := d.write(g.st, t, g.drawn[d], m.index, d.encode(m.row, numbers[i])); err != nil {
			return err
		}
	}
	return nil
}

// raise moves a counter up to an imported number. It first draws one, which tells
// where the counter was, so that the move can be given back like any other draw.
func (g *Gapless) raise(inTx context.Context, d *FieldFiller, series *core.Series, row core.Row, highest int64) error {
	next, err := series.Next(inTx, row)
	if err != nil {
		return err
	}
	if highest < next {
		return series.GiveBack(inTx, row, next, next)
	}
	g.draws = append(g.draws, gaplessDraw{d, row, next, next})
	if err := series.Skip(inTx, row, highest); err != nil {
		return err
	}
	g.draws[len(g.draws)-1].last = highest
	return nil
}

// highestInTx returns the scope's highest number in all the tables that share its
// counter. It reads in the caller's transaction, whose own rows count too.
func (d *FieldFiller) highestInTx(ctx context.Context, st *Statement, t *table, s scope) (highest int64, err error) {
	for _, sharer := range d.sharers(t) {
		var found findings
		err := d.model.onOwnConn(ctx, st, func(ctx context.Context, conn leafdao.Tx) (err error) {
			found, err = sharer.drawer.readHighest(ctx, conn, sharer.table, s)
			return err
		})
		if sharer.drawer != d && isMissingTable(err) {
			d.model.source.sharers.note(sharer.drawer, nil) // it was dropped, or on SQLite is yet to be made
		} else if err != nil {
			return 0, surveyError(sharer.table, err)
		}
		sharer.drawer.noteFindings(sharer.table, s.Row, found)
		highest = max(highest, found.highest)
	}
	return highest, nil
}

// resolveGapless is [FieldFiller.resolve] for one gapless counter. That a row has the
// doubtful number proves nothing, since the number was given back and drawn again. But
// raising the counter to the table's highest number is harmless, so it is simply done.
func (d *FieldFiller) resolveGapless(ctx context.Context, st *Statement, t *table, s scope) error {
	for _, doubt := range t.doubts.of(d) {
		place := slices.IndexFunc(doubt.groups, func(g group) bool { return g.counter == s.counter })
		if place < 0 {
			continue
		}
		possible, certain, err := d.judge(ctx, st, t, doubt)
		if err != nil {
			return err
		}
		if !possible || !d.adopts() {
			t.doubts.replace(doubt, nil)
			continue
		}
		// The duplicate may have been in any of the batch's scopes, so the others stay in doubt.
		if !t.doubts.replace(doubt, doubt.without(place)) {
			continue
		}
		highest, err := d.highestInTx(ctx, st, t, s)
		switch inTx := leafdao.WithTx(ctx, st.Conn); {
		case err != nil:
		case certain && highest >= doubt.groups[place].members[0].value.Number:
			d.warnOfCollision(t, highest)
			err = d.series.Collided(inTx, s.Row, highest)
		default:
			err = d.series.Skip(inTx, s.Row, highest)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Undo gives the numbers back and empties their fields, since the transaction may
// carry on without these rows. insertErr is the INSERT's error, or nil if it was not sent.
// After an error from Undo, the transaction must not commit.
func (g *Gapless) Undo(ctx context.Context, insertErr error) error {
	if g == nil {
		return nil
	}
	var errs []error
	for _, draw := range slices.Backward(g.draws) {
		errs = append(errs, draw.drawer.named(draw.drawer.series.GiveBack(leafdao.WithTx(ctx, g.st.Conn), draw.row, draw.first, draw.last)))
	}
	for d, drawn := range g.drawn {
		if insertErr != nil {
			d.Failed(g.st, drawn, insertErr)
		}
		d.TakeBack(g.st.Rows, drawn)
	}
	g.draws = nil
	return errors.Join(errs...)
}
