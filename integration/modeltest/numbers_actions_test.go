package modeltest

import (
	"context"
	"slices"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/integration/countertests/app"
)

type action struct {
	name string
	do   func(*worker)
}

func (w *numberWorld) actions() []action {
	actions := []action{
		{"create", w.create}, {"copy", w.copyRow}, {"update", w.update}, {"save", w.save},
		{"rename and reuse", w.renameAndReuse}, {"create missing", w.createMissing},
		{"deadline", w.createWithDeadline}, {"transaction", w.transaction}, {"transaction", w.transaction},
		{"prepare", w.prepare}, {"restart", w.restart},
	}
	switch w.table {
	case app.Invoices:
		actions = append(actions, action{"change a number or a scope", w.change}, action{"transaction", w.transaction})
	case app.Drafts:
		actions = append(actions, w.draftActions()...)
	}
	return actions
}

func (w *numberWorld) prepare(p *worker) { require.NoError(w, p.Prepare(w.Context(), w.table)) }

func (w *numberWorld) restart(p *worker) {
	require.NoError(w, p.Close())
	w.start(p)
}

func (w *numberWorld) create(p *worker) {
	rows, began := w.newRows(), time.Now()
	require.NoError(w, p.Create(w.Context(), w.table, rows...))
	w.createTime = min(time.Since(began), 2*w.createTime)
	w.added(rows...)
}

// copyRow creates a copy of a stored row. A gapless number that comes with it is replaced.
func (w *numberWorld) copyRow(p *worker) {
	row := w.anyRow()
	row.ID, row.Ref = 0, w.name()
	if w.table != app.Invoices {
		row.Number = ""
	}
	require.NoError(w, p.Create(w.Context(), w.table, &row))
	w.added(&row)
}

// edit returns a stored row with a new note, as it should be stored and as a request brings it: maybe with no number.
func (w *numberWorld) edit() (want app.Row, sent *app.Row) {
	want = w.anyRow()
	want.Note = w.name()
	row := want
	if w.oneIn(2) {
		row.Number = ""
	}
	return want, &row
}

func (w *numberWorld) update(p *worker) {
	want, sent := w.edit()
	require.NoError(w, p.Update(w.Context(), w.table, sent))
	w.want[want.ID] = want
}

func (w *numberWorld) change(p *worker) {
	stored, sent := w.edit()
	if stored.Number == "" {
		return
	}
	if w.oneIn(2) {
		sent.Number = w.text(5000)
	} else {
		sent.Tenant = tenants[(slices.Index(tenants, sent.Tenant)+1)%len(tenants)]
	}
	if w.canUpsert(p) && w.oneIn(2) {
		require.ErrorIs(w, p.Save(w.Context(), w.table, sent), core.ErrNumberChange)
	} else {
		require.ErrorIs(w, p.Update(w.Context(), w.table, sent), core.ErrNumberChange)
	}
}

// canUpsert is false where the manual says that an upsert is refused.
func (w *numberWorld) canUpsert(p *worker) bool {
	return p.way.Name == "gorm" || p.way.Name == "ent" && !w.table.Gapless()
}

// save sends a stored row among new ones.
func (w *numberWorld) save(p *worker) {
	if !w.canUpsert(p) {
		return
	}
	rows := w.newRows()
	want, sent := w.edit()
	batch := slices.Insert(slices.Clone(rows), w.random.IntN(len(rows)+1), sent)
	require.NoError(w, p.Save(w.Context(), w.table, batch...))
	w.want[want.ID] = want
	w.added(rows...)
}

// renameAndReuse gives a row a new ref, and a new row the old one, in one statement. That may fail as a whole.
func (w *numberWorld) renameAndReuse(p *worker) {
	if !w.canUpsert(p) {
		return
	}
	want, sent := w.edit()
	successor := &app.Row{Ref: want.Ref, Tenant: want.Tenant}
	want.Ref = w.name()
	sent.Ref = want.Ref
	if p.Save(w.Context(), w.table, sent, successor) == nil {
		w.want[want.ID] = want
		w.added(successor)
	}
}

// createMissing sends a row that has a stored row's ref, which makes it that row unless the index leaves it out.
func (w *numberWorld) createMissing(p *worker) {
	if !w.canUpsert(p) {
		return
	}
	old, rows := w.anyRow(), w.newRows()
	twin := &app.Row{Ref: old.Ref, Tenant: old.Tenant}
	if w.partial && w.oneIn(2) {
		twin.Note = paid
	}
	require.NoError(w, p.CreateMissing(w.Context(), w.table, append(rows, twin)...))
	if twin.Note == paid {
		rows = append(rows, twin)
	} else {
		require.Contains(w, []int64{old.ID, 0}, twin.ID, "the key that is reported for a stored row")
	}
	w.added(rows...)
}

// deadline makes a context that ends soon.
type deadline func() (context.Context, context.CancelFunc)

// randomDeadline ends at some moment of a create, or just after it.
func (w *numberWorld) randomDeadline() deadline {
	after := time.Duration(w.random.Float64() * 1.2 * float64(w.createTime))
	return func() (context.Context, context.CancelFunc) { return context.WithTimeout(w.Context(), after) }
}

func (w *numberWorld) createWithDeadline(p *worker) {
	ctx, cancel := w.randomDeadline()()
	defer cancel()
	rows := w.newRows()
	if err := p.Create(ctx, w.table, rows...); err == nil {
		w.added(rows...)
		return
	}
	for _, row := range rows {
		w.uncertain[row.Ref] = true
	}
}

// transaction creates rows, and carries on after any error. If it commits, it has stored the rows of the creates that
// succeeded, and otherwise none.
func (w *numberWorld) transaction(p *worker) {
	tx, err := p.Begin()
	require.NoError(w, err)
	var created []*app.Row
	troubled := false
	for range 2 + w.random.IntN(4) {
		ctx, cancel, rows, duplicate := w.Context(), func() {}, w.newRows(), false
		switch {
		case w.oneIn(5):
			rows[len(rows)-1].Ref, duplicate, troubled = w.anyRow().Ref, true, true
		case w.oneIn(3) && w.table == app.Invoices: // with no gapless draw, the outcome is as unknown as it is without idgen
			ctx, cancel = w.randomDeadline()()
			troubled = true
		}
		err := tx.Create(ctx, w.table, rows...)
		cancel()
		w.Logf("  %d rows: %v", len(rows), err)
		if (err == nil && duplicate) || (err != nil && !troubled) {
			_ = tx.Rollback()
			w.Fatalf("duplicate: %t, and the error is: %v", duplicate, err)
		}
		if err == nil {
			created = append(created, rows...)
		}
	}
	if w.oneIn(5) {
		_ = tx.Rollback() // it may have ended already
		return
	}
	err = tx.Commit()
	w.Logf("  commit: %v", err)
	require.True(w, err == nil || troubled, "the commit failed: %v", err)
	if err == nil {
		w.added(created...)
	}
}
