package grouptests

import (
	"context"
	"testing"

	"entgo.io/ent/dialect"
	entsql "entgo.io/ent/dialect/sql"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/enthook"
	"github.com/idgen/idgen/integration/dbtest"
	"github.com/idgen/idgen/integration/entdb/ent"
	"github.com/idgen/idgen/integration/entdb/ent/draft"
	"github.com/idgen/idgen/integration/relay"
	"github.com/idgen/idgen/schema"
)

// entApp is an ent application that has issued number 1 of the tenants 1 and 2.
type entApp struct {
	*network
	client *ent.Client
}

func eachEnt(t *testing.T, wrap func(*entsql.Driver) dialect.Driver, test func(t *testing.T, a *entApp)) {
	t.Parallel()
	dbtest.Each(t, dbtest.Servers(), func(t *testing.T, d dbtest.Database) {
		a := &entApp{network: newNetwork(t, d)}
		a.needGroups(t)
		cfg := enthook.Config{GroupAssign: true, Core: core.Config{WaitTimeout: patient}}
		a.client = ent.NewClient(ent.Driver(wrap(entsql.OpenDB(string(d.Dialect), a.pool))), ent.IDConfig(cfg))
		t.Cleanup(func() { assert.NoError(t, a.client.Close()) })
		require.NoError(t, a.client.Schema.Create(t.Context()))
		for _, first := range a.drafts(t, 1, 2) {
			require.NoError(t, first.Update().AssignNumber().Exec(t.Context()))
		}
		test(t, a)
	})
}

func plain(drv *entsql.Driver) dialect.Driver { return drv }

func (a *entApp) drafts(t *testing.T, tenants ...int64) []*ent.Draft {
	return a.client.Draft.MapCreateBulk(tenants, func(c *ent.DraftCreate, i int) {
		c.SetTenant(tenants[i]).SetNote("draft")
	}).SaveX(t.Context())
}

// assign returns the call that runs update with AssignNumber, and checks its entity against the stored row.
func (a *entApp) assign(ctx context.Context, t *testing.T, update *ent.DraftUpdateOne) func() error {
	return func() error {
		issued, err := update.AssignNumber().Save(ctx)
		if id, _ := update.Mutation().ID(); err == nil && assert.NotNil(t, issued.Number) {
			assert.Equal(t, a.client.Draft.GetX(t.Context(), id).String(), issued.String())
		}
		return err
	}
}

func (a *entApp) assignAll(t *testing.T, drafts []*ent.Draft) (calls []func() error) {
	for _, d := range drafts {
		calls = append(calls, a.assign(t.Context(), t, a.client.Draft.UpdateOneID(d.ID)))
	}
	return calls
}

func (a *entApp) audit(t *testing.T) {
	t.Helper()
	audit, err := a.client.Draft.AuditNumber(t.Context())
	require.NoError(t, err)
	assert.True(t, audit.OK(), "%v", audit)
}

func TestEntUpdatesThatOnlyAssignShareATransaction(t *testing.T) {
	eachEnt(t, plain, func(t *testing.T, a *entApp) {
		calls := a.assignAll(t, a.drafts(t, 1, 1, 1, 1))
		succeed(t, a.together(calls...)...)
		assert.EqualValues(t, 1, a.commits.Load())

		selected, err := a.drafts(t, 1)[0].Update().Select(draft.FieldNumber).AssignNumber().Save(t.Context())
		require.NoError(t, err)
		assert.Equal(t, []any{int64(6), ""}, []any{*selected.Number, selected.Note})
		a.audit(t)
	})
}

func TestEntPredicatesHoldAndHooksRun(t *testing.T) {
	eachEnt(t, plain, func(t *testing.T, a *entApp) {
		drafts, ctx, seen := a.drafts(t, 1, 1, 1), t.Context(), make(chan bool, 4)
		a.client.Draft.Use(func(next ent.Mutator) ent.Mutator {
			return ent.MutateFunc(func(ctx context.Context, m ent.Mutation) (ent.Value, error) {
				defer func() { seen <- true }()
				return next.Mutate(ctx, m)
			})
		})
		where := func(id int64, note string) func() error {
			return a.assign(ctx, t, a.client.Draft.UpdateOneID(id).Where(draft.Note(note)))
		}
		results := a.together(where(drafts[0].ID, "draft"), where(drafts[1].ID, "draft"),
			where(drafts[2].ID, "paid"), where(999, "other"))
		succeed(t, results[:2]...)
		assert.True(t, ent.IsNotFound(<-results[2]) && ent.IsNotFound(<-results[3]))
		assert.EqualValues(t, 1, a.commits.Load())
		assert.Len(t, seen, 4)
		a.audit(t)
	})
}

func TestEntUpdatesThatRunAlone(t *testing.T) {
	eachEnt(t, plain, func(t *testing.T, a *entApp) {
		variable := map[schema.Dialect]string{schema.MySQL: "@who", schema.Postgres: "app.who"}[a.Dialect]
		drafts, ctx := a.drafts(t, 1, 1, 1, 1, 1), t.Context()
		withVar := entsql.WithVar(ctx, variable, "ann")
		succeed(t, a.together(
			a.assign(ctx, t, drafts[0].Update()), a.assign(ctx, t, drafts[1].Update().SetNote("issued")),
			a.assign(withVar, t, drafts[2].Update()), a.assign(withVar, t, drafts[3].Update()),
			a.assign(core.WithImport(ctx), t, drafts[4].Update()))...)
		assert.EqualValues(t, 5, a.commits.Load())
		assert.Equal(t, "issued", a.client.Draft.GetX(ctx, drafts[1].ID).Note)

		tx, err := a.client.Tx(ctx)
		require.NoError(t, err)
		undone := a.drafts(t, 1)[0]
		require.NoError(t, tx.Draft.UpdateOne(undone).AssignNumber().Exec(ctx))
		require.NoError(t, tx.Rollback())
		assert.Nil(t, a.client.Draft.GetX(ctx, undone.ID).Number)
		a.audit(t)
	})
}

func TestEntBehindAWrapperRunsAlone(t *testing.T) {
	wrapped := func(drv *entsql.Driver) dialect.Driver { return struct{ *entsql.Driver }{drv} }
	eachEnt(t, wrapped, func(t *testing.T, a *entApp) {
		succeed(t, a.together(a.assignAll(t, a.drafts(t, 1, 1))...)...)
		assert.EqualValues(t, 2, a.commits.Load())
	})
}

func TestEntHasItsEntitiesAfterAnUnknownCommit(t *testing.T) {
	eachEnt(t, plain, func(t *testing.T, a *entApp) {
		var calls []func() error
		for _, d := range a.drafts(t, 1, 1, 2) {
			calls = append(calls, a.assign(t.Context(), t, d.Update().Where(draft.NumberIsNil())))
		}
		a.once("commit", func() relay.Fate { return relay.Cut })
		succeed(t, a.together(calls...)...)
		a.audit(t)
	})
}
