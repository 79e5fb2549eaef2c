package modeltest

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/integration/countertests/app"
	"github.com/idgen/idgen/integration/dbtest"
)

func (w *numberWorld) draftActions() []action {
	return []action{
		{"issue", w.issue}, {"issue in a transaction", w.issueInTransaction},
		{"issue in a transaction", w.issueInTransaction}, {"all issue at once", w.issueAtOnce},
		{"all issue at once", w.issueAtOnce}, {"move a draft", w.moveDraft}, {"set the next number", w.setNext},
		{"change a number or a scope", w.change}, {"audit", w.audit},
	}
}

// someDrafts returns up to three rows with no number and one that may have one, in any order.
func (w *numberWorld) someDrafts() []app.Row {
	other := w.anyRow()
	rows := slices.DeleteFunc(w.rows(), func(row app.Row) bool { return row.Number != "" || row.ID == other.ID })
	rows = append(rows[:min(len(rows), w.random.IntN(4))], other)
	w.random.Shuffle(len(rows), func(i, j int) { rows[i], rows[j] = rows[j], rows[i] })
	return rows
}

// requests returns the rows as a handler may have them: stale, or with nothing but the key.
func (w *numberWorld) requests(rows []app.Row) (sent []*app.Row) {
	for _, row := range rows {
		if row.Number = ""; w.oneIn(2) {
			row = app.Row{ID: row.ID}
		}
		sent = append(sent, &row)
	}
	return sent
}

// issued notes the numbers that were reported for stored rows. A row that had one must have kept it.
func (w *numberWorld) issued(rows ...*app.Row) {
	for _, row := range rows {
		want := w.want[row.ID]
		require.NotEmpty(w, row.Number, "the number of %v", row)
		require.Contains(w, []string{"", row.Number}, want.Number, "the number of %v", row)
		want.Number = row.Number
		w.want[row.ID] = want
	}
}

func (w *numberWorld) issue(p *worker) {
	rows := w.someDrafts()
	next, err := p.Peek(w.Context(), w.table, rows[0])
	require.NoError(w, err)
	sent := w.requests(rows)
	require.NoError(w, p.Assign(w.Context(), w.table, sent...))
	if rows[0].Number == "" {
		require.Equal(w, w.count(next), w.count(sent[0].Number), "what Peek said")
	}
	w.issued(sent...)
}

// attempt is one Assign.
type attempt struct {
	rows []*app.Row
	// hurried gives it a deadline, which is made just before the call.
	hurried bool
	err     error
}

// assignAll makes the attempts in one transaction, which carries on after any error. It tells whether that committed.
// It may be called from any goroutine.
func (w *numberWorld) assignAll(p *worker, attempts []*attempt, deadline deadline, commit bool) bool {
	tx, err := p.Begin()
	if !assert.NoError(w, err) {
		return false
	}
	troubled := false
	for _, a := range attempts {
		ctx, cancel := w.Context(), context.CancelFunc(func() {})
		if a.hurried {
			ctx, cancel = deadline()
			troubled = true
		}
		a.err = tx.Assign(ctx, w.table, a.rows...)
		cancel()
		assert.True(w, a.err == nil || troubled, "Assign failed: %v", a.err)
	}
	if !commit {
		_ = tx.Rollback() // it may have ended already
		return false
	}
	err = tx.Commit()
	assert.True(w, err == nil || troubled, "the commit failed: %v", err)
	return err == nil
}

func (w *numberWorld) noteCommitted(attempts ...*attempt) {
	for _, a := range attempts {
		if a.err == nil {
			w.issued(a.rows...)
		}
	}
}

func (w *numberWorld) issueInTransaction(p *worker) {
	attempts := make([]*attempt, 1+w.random.IntN(3))
	for i := range attempts {
		attempts[i] = &attempt{rows: w.requests(w.someDrafts()), hurried: w.oneIn(3)}
	}
	if w.assignAll(p, attempts, w.randomDeadline(), !w.oneIn(4)) {
		w.noteCommitted(attempts...)
	}
}

// issueAtOnce has every process issue the same drafts, each in an order of its own.
func (w *numberWorld) issueAtOnce(*worker) {
	rows := w.someDrafts()
	attempts, committed := make([]*attempt, len(w.workers)), make([]bool, len(w.workers))
	var all sync.WaitGroup
	for i, p := range w.workers {
		w.random.Shuffle(len(rows), func(i, j int) { rows[i], rows[j] = rows[j], rows[i] })
		attempts[i] = &attempt{rows: w.requests(rows[w.random.IntN(len(rows)):]), hurried: w.oneIn(4)}
		deadline, commit := w.randomDeadline(), !w.oneIn(3)
		all.Go(func() { committed[i] = w.assignAll(p, attempts[i:i+1], deadline, commit) })
	}
	all.Wait()
	for i, a := range attempts {
		if committed[i] {
			w.noteCommitted(a)
		}
	}
	const query = "SELECT a.number FROM drafts a JOIN drafts b ON a.tenant = b.tenant " +
		"WHERE a.number < b.number AND a.issued_at > b.issued_at"
	require.Empty(w, dbtest.Column[string](w, w.db, query), "numbers with a later time than a higher one")
}

func (w *numberWorld) moveDraft(p *worker) {
	if row := w.someDrafts()[0]; row.Number == "" {
		row.Tenant = tenants[w.random.IntN(len(tenants))]
		w.want[row.ID] = row
		require.NoError(w, p.Update(w.Context(), w.table, &row))
	}
}

// setNext is refused a tenant's last number, until the row that has it is deleted.
func (w *numberWorld) setNext(p *worker) {
	last := w.anyRow()
	for _, row := range w.want {
		if row.Tenant == last.Tenant && row.Number > last.Number {
			last = row
		}
	}
	if last.Number == "" {
		return
	}
	scope, n := app.Row{Tenant: last.Tenant}, int64(w.count(last.Number))
	require.Error(w, p.SetNext(w.Context(), w.table, scope, n))
	dbtest.Exec(w, w.db, fmt.Sprint("DELETE FROM drafts WHERE id = ", last.ID))
	delete(w.want, last.ID)
	require.NoError(w, p.SetNext(w.Context(), w.table, scope, n))
}

func (w *numberWorld) audit(p *worker) {
	audit, err := p.Audit(w.Context(), w.table)
	require.NoError(w, err)
	require.True(w, audit.OK(), "%s", audit)
}
