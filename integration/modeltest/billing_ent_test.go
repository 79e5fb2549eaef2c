package modeltest

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"entgo.io/ent"
	"entgo.io/ent/dialect"
	entsql "entgo.io/ent/dialect/sql"
	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/enthook"
	"github.com/idgen/idgen/integration/dbtest"
	"github.com/idgen/idgen/integration/entdb/shapes"
	"github.com/idgen/idgen/integration/entdb/shapes/salesinvoice"
	"github.com/idgen/idgen/schema"
)

func (w *billingWorld) startEnt(config core.Config) {
	name, pool := string(w.database.Dialect), w.database.Open(w)
	if w.database.Dialect == schema.SQLite {
		name = dialect.SQLite
	}
	dbtest.Exec(w, pool, "CREATE TABLE tags (id BIGINT PRIMARY KEY, name VARCHAR(16))", "INSERT INTO tags VALUES (1, '')")
	w.ent = shapes.NewClient(shapes.Driver(entsql.OpenDB(name, pool)), shapes.IDConfig(enthook.Config{Core: config}))
	w.Cleanup(func() { require.NoError(w, w.ent.Close()) })

	// The hook of an entity with no tag runs what its context brings.
	w.ent.Tag.Use(func(next ent.Mutator) ent.Mutator {
		return ent.MutateFunc(func(ctx context.Context, m ent.Mutation) (ent.Value, error) {
			work, _ := ctx.Value(hookKey("ent")).(func(*shapes.Client) error)
			mutation, _ := m.(*shapes.TagMutation)
			value, err := next.Mutate(ctx, m)
			return value, cmp.Or(err, work(mutation.Client()))
		})
	})
}

func (w *billingWorld) entActions() map[string]func() {
	return map[string]func(){
		"issue":     w.entIssue,
		"save":      w.entSave,
		"reassign":  w.entReassign,
		"run again": w.entRunAgain,
		"race":      w.entMoveWhileIssuing,
	}
}

func (w *billingWorld) entTransaction(work func(*shapes.Client) error) error {
	tx, err := w.ent.Tx(w.Context())
	require.NoError(w, err)
	return finish(tx, work(tx.Client()))
}

func finish(tx *shapes.Tx, err error) error {
	if err != nil {
		_ = tx.Rollback() // idgen may have done that
		return err
	}
	return tx.Commit()
}

// entInAnyPlace runs work by itself, in a transaction, or in a hook of another entity.
func (w *billingWorld) entInAnyPlace(work func(*shapes.Client) error) error {
	inHook := func(client *shapes.Client) error {
		return client.Tag.UpdateOneID(1).SetName(w.note()).Exec(context.WithValue(w.Context(), hookKey("ent"), work))
	}
	run := []func(*shapes.Client) error{work, inHook}[w.random.IntN(2)]
	if w.oneIn(2) {
		return w.entTransaction(run)
	}
	return run(w.ent)
}

func (w *billingWorld) entIssue() {
	field, ids := w.field(), slices.Compact(slices.Sorted(slices.Values([]int64{w.someID(), w.someID()})))
	require.NoError(w, w.entInAnyPlace(func(client *shapes.Client) error {
		update := client.SalesInvoice.Update().Where(salesinvoice.IDIn(ids...))
		if field == "Label" {
			return update.AssignLabel().Exec(w.Context())
		}
		return update.AssignNumber().Exec(w.Context())
	}))
	for _, id := range ids {
		w.expectAssigned(id, field)
	}
}

func (w *billingWorld) entSave() {
	invoice := &Invoice{ID: w.someID(), TenantID: w.tenant(), Note: w.note()}
	w.expectSaved(invoice, w.entInAnyPlace(func(client *shapes.Client) error {
		return client.SalesInvoice.UpdateOneID(invoice.ID).SetTenantID(invoice.TenantID).SetNote(invoice.Note).
			Exec(w.Context())
	}))
}

func (w *billingWorld) entReassign() {
	invoice, both := &Invoice{ID: w.someID(), TenantID: w.tenant()}, w.oneIn(3)
	w.expectReassigned(invoice, both, w.entInAnyPlace(func(client *shapes.Client) error {
		update := client.SalesInvoice.UpdateOneID(invoice.ID).SetTenantID(invoice.TenantID).ReassignNumber()
		if both {
			update.ReassignLabel()
		}
		return update.Exec(w.Context())
	}))
}

// entRunAgain creates and issues an invoice, under the key that the first try has left in the entity.
func (w *billingWorld) entRunAgain() {
	invoice, note := &shapes.SalesInvoice{TenantID: w.tenant()}, w.note()
	work := func(client *shapes.Client) (err error) {
		create := client.SalesInvoice.Create().SetTenantID(invoice.TenantID).SetKind("I")
		if invoice.ID != 0 {
			create.SetID(invoice.ID)
		}
		if invoice, err = create.Save(w.Context()); err == nil {
			invoice, err = invoice.Update().SetNote(note).AssignNumber().AssignLabel().Save(w.Context())
		}
		return err
	}
	require.ErrorIs(w, w.entTransaction(func(c *shapes.Client) error { return errors.Join(work(c), errConflict) }),
		errConflict)
	w.interfere(w.field())
	require.NoError(w, w.entTransaction(work))
	w.invoices[invoice.ID] = document{tenant: invoice.TenantID, id: invoice.ID, note: note}
	w.expectAssigned(invoice.ID, "Number")
	w.expectAssigned(invoice.ID, "Label")
	require.Equal(w, w.invoices[invoice.ID].number, *invoice.Number, "the entity")
}

func (w *billingWorld) entMoveWhileIssuing() {
	tx, err := w.ent.Tx(w.Context())
	require.NoError(w, err)
	defer func() { _ = tx.Rollback() }() // it has ended, unless the test fails
	if w.readsFirst() {
		tx.Tag.Query().CountX(w.Context())
	}
	r := w.newRace()
	moved, update := r.picked, tx.SalesInvoice.Update().SetTenantID(r.tenant).Where(func(s *entsql.Selector) {
		s.Where(entsql.In(s.C("id"), entsql.Select("invoice_id").From(entsql.Table("picks"))))
	})
	if w.database.Dialect == schema.MySQL && w.oneIn(2) {
		moved = moved[:1+w.random.IntN(len(moved))]
		update.Modify(func(u *entsql.UpdateBuilder) { u.OrderBy("id").Limit(len(moved)) })
	}
	w.runRace(r, moved, func() error { return finish(tx, update.Exec(w.Context())) })
}
