package modeltest

import (
	"database/sql"
	"flag"
	"fmt"
	"log/slog"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/idgen/idgen/integration/dbtest"
)

var (
	seeds = flag.Int("model.seeds", 2, "how many seeds to run on each database")
	steps = flag.Int("model.steps", 150, "how many steps each seed takes")
)

func TestMain(m *testing.M) {
	slog.SetDefault(slog.New(slog.DiscardHandler))
	goleak.VerifyTestMain(m)
}

// row is a row of the table posts. An id of 0 asks for a new one.
type row struct {
	id         int64
	slug, body string
}

// process is one running copy of an application. Each method sends one statement,
// and gives each row the id that the ORM reports for it.
type process interface {
	create(rows []row) error
	// save updates the rows whose id exists, and inserts the others.
	save(rows []row) error
	// upsert updates the body of the row that has the slug, or else inserts.
	upsert(r *row) error
	close() error
}

// member is a process, and what the test knows of it.
type member struct {
	process
	start func() process
	// unseen is set while the table has a row that this process neither numbered nor was shown.
	// Only then may a create fail, and only one.
	unseen bool
}

// keyWorld is the fleet, the table, and what the table should hold.
type keyWorld struct {
	*testing.T
	random  *rand.Rand
	db      *sql.DB
	members []*member
	want    map[int64]row
	// recent are the ids last drawn. The ids just above them are reserved by some process.
	recent          []int64
	names, failures int
}

func TestTheTableHoldsWhatAMapDoes(t *testing.T) {
	for seed := range *seeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			dbtest.Each(t, dbtest.Shared(), func(t *testing.T, d dbtest.Database) { newKeyWorld(t, d, uint64(seed)).run() })
		})
	}
}

func newKeyWorld(t *testing.T, d dbtest.Database, seed uint64) *keyWorld {
	w := &keyWorld{T: t, random: rand.New(rand.NewPCG(seed, 0)), db: d.Open(t), want: map[int64]row{}, recent: []int64{0}}
	createTables(t, d)
	for _, start := range []func(*testing.T, dbtest.Database) process{startGORM, startEnt, startGORM, startEnt} {
		m := &member{start: func() process { return start(t, d) }}
		m.process = m.start()
		w.members = append(w.members, m)
		t.Cleanup(func() { require.NoError(t, m.close()) })
	}
	return w
}

func (w *keyWorld) run() {
	actions := []struct {
		name string
		do   func(*member)
	}{
		{"create", w.create}, {"create", w.create}, {"save", w.save}, {"save", w.save}, {"upsert", w.upsert},
		{"raw insert", w.insertRaw}, {"duplicate slug", w.repeatSlug}, {"restart", w.restart},
	}
	for step := range *steps {
		action, who := actions[w.random.IntN(len(actions))], w.random.IntN(len(w.members))
		w.Logf("step %d: process %d: %s", step, who, action.name)
		action.do(w.members[who])
		require.Equal(w, w.want, w.stored(), "after step %d", step)
	}
	require.Positive(w, w.failures, "no create met an unseen row, so the seed shows too little")
}

func (w *keyWorld) create(m *member) { w.send(m, w.newRows(), m.create) }

func (w *keyWorld) save(m *member) {
	rows := w.newRows()
	if old, ok := w.anyRow(); ok {
		old.body = w.name()
		rows = slices.Insert(rows, w.random.IntN(len(rows)+1), old)
	}
	w.send(m, rows, m.save)
}

func (w *keyWorld) upsert(m *member) {
	r := row{slug: w.name(), body: w.name()}
	old, exists := w.anyRow()
	if exists = exists && w.random.IntN(2) == 0; !exists {
		w.send(m, []row{r}, func(rows []row) error { return m.upsert(&rows[0]) })
		return
	}
	r.slug = old.slug
	if w.succeeded(m, m.upsert(&r)) {
		require.Equal(w, old.id, r.id, "the upsert must report the stored row's id")
		w.want[r.id] = r
	}
}

// send runs a statement, and notes what it should have done.
func (w *keyWorld) send(m *member, rows []row, statement func([]row) error) {
	given := slices.Clone(rows)
	if !w.succeeded(m, statement(rows)) {
		return
	}
	for i, r := range rows {
		_, exists := w.want[r.id]
		switch {
		case given[i].id == 0:
			require.NotZero(w, r.id)
			require.False(w, exists, "the new row %v has the id of %v", r, w.want[r.id])
			w.recent = append(w.recent[max(len(w.recent)-5, 0):], r.id)
		case !exists:
			w.markUnseen(m)
			fallthrough
		default:
			require.Equal(w, given[i].id, r.id, "a preset id must be kept")
		}
		w.want[r.id] = r
	}
}

func (w *keyWorld) succeeded(m *member, err error) bool {
	if err != nil {
		require.True(w, m.unseen, "a create failed, though its process has passed every row: %v", err)
		m.unseen = false
		w.failures++
	}
	return err == nil
}

func (w *keyWorld) insertRaw(*member) {
	for range 1 + w.random.IntN(3) {
		r := row{id: w.freeID(nil), slug: w.name(), body: w.name()}
		const insert = "INSERT INTO posts (id, slug, body, post_no, trace) VALUES (%d, '%s', '%s', '%[2]s', 0)"
		dbtest.Exec(w, w.db, fmt.Sprintf(insert, r.id, r.slug, r.body))
		w.want[r.id] = r
	}
	w.markUnseen(nil)
}

// repeatSlug is an ordinary duplicate, which must fail and change nothing.
func (w *keyWorld) repeatSlug(m *member) {
	if old, ok := w.anyRow(); ok {
		require.Error(w, m.create([]row{{slug: old.slug}}))
	}
}

func (w *keyWorld) restart(m *member) {
	require.NoError(w, m.close())
	m.process, m.unseen = m.start(), false
}

func (w *keyWorld) markUnseen(except *member) {
	for _, m := range w.members {
		m.unseen = m.unseen || m != except
	}
}

// newRows returns one to four rows, some of them with an id of their own.
func (w *keyWorld) newRows() []row {
	rows := make([]row, 1+w.random.IntN(4))
	for i := range rows {
		rows[i] = row{slug: w.name(), body: w.name()}
		if w.random.IntN(4) == 0 {
			rows[i].id = w.freeID(rows)
		}
	}
	return rows
}

// freeID returns an id that no row has: mostly one that is about to be drawn, sometimes one far above.
func (w *keyWorld) freeID(batch []row) int64 {
	id := w.recent[w.random.IntN(len(w.recent))] + 1 + w.random.Int64N(3)
	if w.random.IntN(8) == 0 {
		id += w.random.Int64N(20_000)
	}
	for w.want[id].id != 0 || slices.ContainsFunc(batch, func(r row) bool { return r.id == id }) {
		id++
	}
	return id
}

func (w *keyWorld) anyRow() (row, bool) {
	if len(w.want) == 0 {
		return row{}, false
	}
	return w.want[slices.Sorted(maps.Keys(w.want))[w.random.IntN(len(w.want))]], true
}

func (w *keyWorld) name() string {
	w.names++
	return fmt.Sprint("n", w.names)
}

func (w *keyWorld) stored() map[int64]row {
	rows, err := w.db.Query("SELECT id, slug, body FROM posts")
	require.NoError(w, err)
	defer func() { _ = rows.Close() }()
	found := map[int64]row{}
	for rows.Next() {
		var r row
		require.NoError(w, rows.Scan(&r.id, &r.slug, &r.body))
		found[r.id] = r
	}
	require.NoError(w, rows.Err())
	return found
}
