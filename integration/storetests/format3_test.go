package storetests

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/core"
	corestore "github.com/idgen/idgen/core/store"
	"github.com/idgen/idgen/integration/dbtest"
	"github.com/idgen/idgen/leafdao"
)

func TestFormat3Records(t *testing.T) {
	t.Parallel()
	dbtest.Each(t, dbtest.All(), func(t *testing.T, d dbtest.Database) {
		ctx, store := t.Context(), newStore(t, d, loadFormat(t, d, 3), leafdao.Config{})
		want := []leafdao.GaplessCounter{{Name: "invoice,2026,42", First: 318, Last: 318}, {Name: "invoice,2026,43", Last: 1}}
		counters, err := store.GaplessCounters(ctx)
		require.NoError(t, err)
		assert.Equal(t, want, counters)
		counters, err = store.FindGapless(ctx, []string{"invoice,2026,42", "invoice,2026,44"})
		require.NoError(t, err)
		assert.Equal(t, want[:1], counters)
		tables, err := store.GaplessTables(ctx, "invoice")
		require.NoError(t, err)
		assert.Equal(t, []string{"credits", "invoices"}, tables)
	})
}

func TestNewRecordsAreFormat3(t *testing.T) {
	t.Parallel()
	dbtest.Each(t, dbtest.All(), func(t *testing.T, d dbtest.Database) {
		const everyRow = "SELECT counter, last_number FROM id_gapless"
		ctx, db := t.Context(), loadFormat(t, d, 3)
		dbtest.Exec(t, db, "CREATE TABLE copied AS "+everyRow, "DELETE FROM id_gapless")
		store := newStore(t, d, db, leafdao.Config{})
		for _, table := range []string{"invoices", "credits", "old_credits"} {
			_, err := store.RecordGaplessTables(ctx, []corestore.GaplessTable{{Biz: "invoice", Name: table}})
			require.NoError(t, err)
		}
		require.NoError(t, store.ForgetGaplessTable(ctx, "invoice", "old_credits"))
		tag, err := core.ParseTag("gapless,biz=invoice,per=A,reset=year")
		require.NoError(t, err)
		series, err := newGenerator(t, store, core.Config{}).Series(tag)
		require.NoError(t, err)
		for tenant, first := range map[string]int64{"42": 318, "43": 1} {
			tx, row := hold(t, db), core.Row{Per: []core.Value{{Text: tenant}}, At: storedAt}
			require.NoError(t, series.SetNext(leafdao.WithTx(ctx, tx), row, first))
			must(t)(series.Next(leafdao.WithTx(ctx, tx), row))
			require.NoError(t, tx.Commit())
		}
		for _, column := range []string{"counter", "last_number"} {
			assert.Equal(t, dbtest.Column[string](t, db, "SELECT "+column+" FROM copied ORDER BY counter"),
				dbtest.Column[string](t, db, "SELECT "+column+" FROM id_gapless ORDER BY counter"))
		}
	})
}

// A collation that ignores punctuation sorts the records of one biz among those of another.
func TestRecordsAreFoundUnderALinguisticCollation(t *testing.T) {
	t.Parallel()
	d := dbtest.Postgres.Create(t)
	ctx, db := t.Context(), loadFormat(t, d, 3)
	dbtest.Exec(t, db, "CREATE COLLATION words (provider = icu, locale = 'en-u-ka-shifted')",
		"ALTER TABLE id_gapless ALTER counter TYPE VARCHAR(191) COLLATE words",
		"INSERT INTO id_gapless VALUES ('invoice,2031,1', 1), ('invoice1,2000,1', 1), ('invoice9,2040,1', 1), "+
			"('invoice,,1', 1), ('#biz,in-voice,table,bills', 1)")
	store := newStore(t, d, db, leafdao.Config{})
	tables, err := store.GaplessTables(ctx, "invoice")
	require.NoError(t, err)
	assert.Equal(t, []string{"credits", "invoices"}, tables)
	earliest, latest, err := store.GaplessPeriods(ctx, "invoice,")
	require.NoError(t, err)
	assert.Equal(t, []string{"invoice,2026,42", "invoice,2031,1"}, []string{earliest, latest})
}
