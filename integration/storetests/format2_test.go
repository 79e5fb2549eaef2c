package storetests

import (
	"database/sql"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/integration/dbtest"
	"github.com/idgen/idgen/leafdao"
	"github.com/idgen/idgen/schema"
)

// The stored copy of format 2 has what these drew. On a server, the primary had changed once.
var storedSeries = []struct {
	tag string
	per []core.Value
}{
	{"segment,biz=order", nil},
	{"segment,biz=so,reset=day,zone=Asia/Shanghai", nil},
	{"segment,biz=Ticket,per=A+B", []core.Value{{Text: "Café 1"}, {Null: true}}},
	{"segment,biz=ticket,per=A", []core.Value{{Text: strings.Repeat("x", 100)}}},
	{"segment,biz=public,scramble=10", nil},
	{"gapless,biz=invoice,per=A,reset=year", []core.Value{{Text: "42"}}},
}

// drawStoredSeries commits one number of each.
func drawStoredSeries(t *testing.T, gen *core.Generator, db *sql.DB) (numbers []int64) {
	for _, stored := range storedSeries {
		tag, err := core.ParseTag(stored.tag)
		require.NoError(t, err)
		series, err := gen.Series(tag)
		require.NoError(t, err)
		row := core.Row{Per: stored.per, At: storedAt.Add(20 * time.Hour)}
		if tag.Strategy != core.StrategyGapless {
			numbers = append(numbers, must(t)(series.Next(t.Context(), row)))
			continue
		}
		tx := hold(t, db)
		numbers = append(numbers, must(t)(series.Next(leafdao.WithTx(t.Context(), tx), row)))
		require.NoError(t, tx.Commit())
	}
	return numbers
}

func TestFormat2Numbers(t *testing.T) {
	t.Parallel()
	dbtest.Each(t, dbtest.All(), func(t *testing.T, d dbtest.Database) {
		db := loadFormat(t, d, 2)
		gen := newGenerator(t, newStore(t, d, db, leafdao.Config{SkipFailoverGuard: true}), core.Config{})
		order := int64(102_001)
		if d.Dialect == schema.SQLite {
			order = 2001
		}
		assert.Equal(t, []int64{order, 1001, 1001, 1001, 3079055124, 2}, drawStoredSeries(t, gen, db))

		tag, err := core.ParseTag("segment,biz=public,scramble=10")
		require.NoError(t, err)
		public, err := gen.Series(tag)
		require.NoError(t, err)
		assert.EqualValues(t, 1, must(t)(public.Count(t.Context(), core.Row{}, 6343676923)),
			"the number that the copy's writer drew")
	})
}

// The copy is from another server, so to open it is a second change of primary.
func TestFormat2ReservedRows(t *testing.T) {
	t.Parallel()
	dbtest.Each(t, dbtest.Servers(), func(t *testing.T, d dbtest.Database) {
		db := loadFormat(t, d, 2)
		store := newStore(t, d, db, leafdao.Config{})
		assert.EqualValues(t, 202_001, reserve(t, store, "order").First, "the first gap does not count as use")
		assert.EqualValues(t, 1, store.StoreStats().PrimaryChanges)
		assert.Equal(t, 2, dbtest.Value[int](t, db, "SELECT version FROM id_worker WHERE worker_id = -2"))
		assert.Equal(t, []int64{200_000},
			dbtest.Column[int64](t, db, "SELECT since_tick FROM id_worker WHERE worker_id < -2"))
	})
}

func TestStatusShowsNoReservedRowAndNoKey(t *testing.T) {
	t.Parallel()
	dbtest.Each(t, dbtest.All(), func(t *testing.T, d dbtest.Database) {
		db := loadFormat(t, d, 2)
		status, err := newStore(t, d, db, leafdao.Config{}).Status(t.Context())
		require.NoError(t, err)
		assert.Len(t, status.Counters, 5)
		assert.Len(t, status.Workers.Leases, 1)
		assert.NotContains(t, fmt.Sprintf("%#v", status), dbtest.Value[string](t, db, "SELECT secret FROM id_key"))
	})
}

func TestNewTablesAreFormat2(t *testing.T) {
	plain := strings.NewReplacer(" IF NOT EXISTS", "", "`", "", `"`, "")
	for _, dialect := range []schema.Dialect{schema.MySQL, schema.Postgres, schema.SQLite} {
		stored, err := os.ReadFile("testdata/format2/" + string(dialect) + ".sql")
		require.NoError(t, err)
		for _, table := range []schema.Table{schema.Segment, schema.LeafAlloc, schema.Worker, schema.Gapless, schema.Key} {
			ddl, err := schema.DDL(dialect, table, "")
			require.NoError(t, err)
			for _, statement := range ddl {
				assert.Contains(t, string(stored), plain.Replace(statement)+";",
					"a changed table needs a new format and a migration")
			}
		}
	}
}
