package adapter

import (
	"context"
	"database/sql"
	"fmt"
	"math"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/internal/dbtest"
	"github.com/idgen/idgen/internal/model/tagged"
	"github.com/idgen/idgen/leafdao"
	"github.com/idgen/idgen/schema"
)

func insertIDs(ids ...int64) string {
	return "INSERT INTO things (id) VALUES (" + strings.ReplaceAll(strings.Trim(fmt.Sprint(ids), "[]"), " ", "), (") + ")"
}

func run(first int64, count int) (ids []int64) {
	for i := range int64(count) {
		ids = append(ids, first+i)
	}
	return ids
}

func TestAdoptionAndStrays(t *testing.T) {
	const narrow = "CREATE TABLE things (id INT PRIMARY KEY, name VARCHAR(20))"
	for name, c := range map[string]struct {
		table, warning string
		ids            []int64
		next           int64
	}{
		"a sentinel":           {createThings, "far above", []int64{-1, 7, math.MaxInt64}, 8},
		"only sentinels":       {createThings, "far above", run(math.MaxInt64-39, 40), 1},
		"an id from a request": {createThings, "far above", []int64{7, 662082630451204096}, 8},
		"all keys above 2^53":  {createThings, "above 2^53", append(run(1e16, 20), math.MaxInt64), 1e16 + 20},
		"a narrow sentinel":    {narrow, "far above", []int64{7, math.MaxInt32}, 8},
		"a well-used INT":      {narrow, "three quarters", append(run(2e9, 20), math.MaxInt32), 2e9 + 20},
	} {
		t.Run(name, func(t *testing.T) {
			each(t, allEngines(), func(t *testing.T, d dbtest.Database) {
				if c.table == narrow && d.Dialect == schema.SQLite {
					return // its integers all have 64 bits
				}
				a := newApp[thing](t, d, Config{}, c.table, insertIDs(c.ids...))
				assert.Equal(t, c.next, a.create(t, thing{}).ID)
				assert.Equal(t, 1, a.logs.count(c.warning))
			})
		})
	}
}

// slowThings makes a table whose every scan waits for as long as the returned lock is held.
func slowThings(t *testing.T, d dbtest.Database) (unlock func()) {
	key := fmt.Sprintf("hashtext('%s')", d.Schema)
	db := d.Open(t)
	dbtest.Exec(
		t,
		db,
		"CREATE TABLE stored (id BIGINT, name TEXT)",
		"INSERT INTO stored VALUES (1), (70000)",
		"CREATE SEQUENCE scans",
		"CREATE FUNCTION slowly(id BIGINT) RETURNS BOOLEAN VOLATILE LANGUAGE plpgsql AS $$ BEGIN IF id = 70000 THEN "+
			"PERFORM nextval('scans'), pg_advisory_xact_lock_shared("+key+"); END IF; RETURN true; END $$",
		"CREATE VIEW things AS SELECT * FROM stored WHERE slowly(id)",
	)
	tx, err := db.Begin()
	require.NoError(t, err)
	_, err = tx.Exec("SELECT pg_advisory_xact_lock(" + key + ")")
	require.NoError(t, err)
	return func() { require.NoError(t, tx.Rollback()) }
}

func TestASlowReadIsMadeOnceAndOutlivesItsCallers(t *testing.T) {
	t.Parallel()
	d := dbtest.Postgres.Create(t)
	unlock := slowThings(t, d)
	type thing struct {
		ID   int64 `idgen:"segment,unindexed"` // the table is a view
		Name *string
	}
	a := newApp[thing](t, d, Config{})
	scans := func() int {
		return dbtest.Value[int](t, a.db, "SELECT CASE WHEN is_called THEN last_value ELSE 0 END FROM scans")
	}

	ctx, cancel := context.WithCancel(t.Context())
	var callers sync.WaitGroup
	for range 10 {
		callers.Go(func() { assert.ErrorIs(t, a.insert(ctx, a.statement(a.db, &thing{})), context.Canceled) })
	}
	require.Eventually(t, func() bool { return scans() > 0 }, time.Minute, 10*time.Millisecond)
	cancel()
	callers.Wait()
	unlock()
	assert.EqualValues(t, 70001, a.create(t, thing{}).ID)
	assert.Equal(t, 1, scans())
}

// watchedTx counts the reads of a table's highest key in a caller's transaction.
type watchedTx struct {
	leafdao.Tx
	reads *atomic.Int64
}

func (w watchedTx) QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error) {
	if strings.Contains(query, "MAX(") {
		w.reads.Add(1)
	}
	return w.Tx.QueryContext(ctx, query, args...)
}

func TestAFullPoolOfSerializableTransactions(t *testing.T) {
	each(t, dbtest.Servers(), func(t *testing.T, d dbtest.Database) {
		const size = 4
		a := newApp[thing](t, d, Config{}, createThings, insertIDs(500))
		a.db.SetMaxOpenConns(size)
		var begun, done sync.WaitGroup
		var reads atomic.Int64
		begun.Add(size)
		for range size {
			done.Go(func() {
				tx, err := a.db.BeginTx(t.Context(), &sql.TxOptions{Isolation: sql.LevelSerializable})
				begun.Done()
				if !assert.NoError(t, err) {
					return
				}
				begun.Wait()
				row := &thing{}
				assert.NoError(t, a.insert(t.Context(), a.statement(watchedTx{tx, &reads}, row)))
				assert.NoError(t, tx.Commit())
				assert.Greater(t, row.ID, int64(500))
			})
		}
		done.Wait()
		assert.Zero(t, reads.Load(), "a read there would take locks")
	})
}

func TestTablesThatOnlyTheCallerCanRead(t *testing.T) {
	for name, statements := range map[string][]string{
		"uncommitted rows": {insertIDs(41)},
		"a temporary table": {"CREATE TEMPORARY TABLE temporary_things (id BIGINT PRIMARY KEY, name VARCHAR(20))",
			"INSERT INTO temporary_things (id) VALUES (41)"},
	} {
		t.Run(name, func(t *testing.T) {
			each(t, allEngines(), func(t *testing.T, d dbtest.Database) {
				a := newApp[thing](t, d, Config{}, createThings)
				tx, err := a.db.Begin()
				require.NoError(t, err)
				defer func() { require.NoError(t, tx.Rollback()) }()
				for _, statement := range statements {
					_, err = tx.Exec(statement)
					require.NoError(t, err)
				}
				row := &thing{}
				st := a.statement(tx, row)
				if len(statements) > 1 {
					st.Table = "temporary_things"
				}
				require.NoError(t, a.insert(t.Context(), st))
				assert.EqualValues(t, 42, row.ID)
			})
		})
	}
}

func TestRowsInHandBelowAPeersRow(t *testing.T) {
	each(t, allEngines(), func(t *testing.T, d dbtest.Database) {
		a, peer := newApp[thing](t, d, Config{}, createThings), newApp[thing](t, d, Config{})
		a.create(t, thing{})
		dbtest.Exec(t, a.db, "CREATE TABLE archive (id BIGINT PRIMARY KEY, name VARCHAR(20))",
			fmt.Sprintf("INSERT INTO archive (id) VALUES (2), (3), (%d)", peer.create(t, thing{}).ID))
		before, row := a.counter(t), &thing{}
		st := a.statement(a.db, row)
		st.Table = "archive"
		require.NoError(t, a.insert(t.Context(), st))
		assert.EqualValues(t, 4, row.ID)
		assert.Equal(t, before, a.counter(t))
	})
}

func TestAMissingTableIsNotTransient(t *testing.T) {
	each(t, allEngines(), func(t *testing.T, d dbtest.Database) {
		a := newApp[thing](t, d, Config{})
		st, drawn := a.statement(a.db, &thing{}), make([]tagged.Value, 1)
		st.Tentative = true
		require.NoError(t, a.model.Fill(t.Context(), st, a.model.Fields[0], drawn), "a hook may pick another table")
		err := a.try(t, &thing{})
		require.ErrorIs(t, err, core.ErrRefused)
		require.NotErrorIs(t, err, core.ErrUnavailable)

		dbtest.Exec(t, a.db, createThings, insertIDs(70))
		st.Tentative = false
		require.NoError(t, a.model.Fill(t.Context(), st, a.model.Fields[0], drawn))
		assert.EqualValues(t, 71, drawn[0].Number, "the value drawn before the table was read is replaced")
	})
}

func TestANewCounterStartsAboveItsScope(t *testing.T) {
	type order struct {
		ID      int64 `idgen:"snowflake"`
		Tenant  *string
		Made    time.Time
		Number  string `idgen:"segment,biz=so,per=Tenant,reset=year,at=Made,zone=UTC,format=S_{yyyyMMdd}-{n},width=2"`
		Invoice int64  `idgen:"gapless,biz=invoice,per=Tenant,reset=month,at=Made,zone=Asia/Tokyo"`
	}
	each(t, allEngines(), func(t *testing.T, d dbtest.Database) {
		timeType := timeTypeOf(d)
		a := newApp[order](
			t,
			d,
			Config{},
			"CREATE TABLE things (id BIGINT PRIMARY KEY, tenant VARCHAR(9), made "+timeType+", number VARCHAR(30), "+
				"invoice BIGINT, UNIQUE (tenant, number))",
		)
		lower, other, march := "a", "b", time.Date(2025, 3, 9, 12, 0, 0, 0, time.UTC)
		old := []*order{
			{
				1,
				&lower,
				march,
				"S_20250309-99",
				5,
			},
			{2, &lower, march, "S_20250101-120", 7},
			{3, &lower, march, "S_20251231-legacy", 1},
			{4, &lower, march, "Sx20250309-900", 1},
			{5, &lower, march.AddDate(-1, 0, 0), "S_20240309-500", 500},
			{6, &other, march, "S_20250309-300", 300},
			{7, nil, march, "S_20250309-40", 40},
			{8, &lower, time.Date(2025, 3, 31, 16, 0, 0, 0, time.UTC), "S_20250331-01", 90}, // April in Tokyo
		}
		st := a.statement(a.db, old...)
		_, err := a.db.Exec(a.insertText(st), insertValues(st, 5)...)
		require.NoError(t, err)

		rows := []*order{{Tenant: &lower, Made: march}, {Made: march}, {Tenant: new(string), Made: march}}
		require.NoError(t, a.tryInTx(t.Context(), t, rows...))
		assert.Equal(
			t,
			[]string{"S_20250309-121", "S_20250309-41", "S_20250309-01"},
			[]string{rows[0].Number, rows[1].Number, rows[2].Number},
		)
		assert.Equal(t, []int64{8, 41, 1}, []int64{rows[0].Invoice, rows[1].Invoice, rows[2].Invoice})
	})
}
