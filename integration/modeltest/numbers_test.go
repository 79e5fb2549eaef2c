package modeltest

import (
	"cmp"
	"database/sql"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/integration/countertests/app"
	"github.com/idgen/idgen/integration/dbtest"
	"github.com/idgen/idgen/schema"
)

var tenants = []string{"a", "b", "c"}

// paid is the note of an invoice that the partial index on ref leaves out.
const paid = "paid"

// worker is a running copy of the application.
type worker struct {
	app.ORM
	way app.Way[app.ORM]
}

// numberWorld is several processes, one table with a number beside its key, and what that table should hold.
type numberWorld struct {
	*testing.T
	random   *rand.Rand
	database dbtest.Database
	db       *sql.DB
	table    app.Table
	workers  []*worker
	// partial is set if the unique index on ref leaves paid rows out.
	partial bool

	want map[int64]app.Row
	// uncertain has, by their refs, the rows of creates that were cut short. They may be stored, even later.
	uncertain map[string]bool
	// createTime is how long a create has lately taken. Deadlines are chosen within it.
	createTime time.Duration
	names      int
}

func TestNumbersAreNeverRepeatedSkippedOrChanged(t *testing.T) {
	for _, table := range []app.Table{app.Orders, app.Invoices, app.Drafts} {
		for seed := range uint64(*seeds) {
			t.Run(fmt.Sprint(table.Name, "/seed ", seed), func(t *testing.T) {
				dbtest.Each(t, dbtest.Shared(), func(t *testing.T, d dbtest.Database) {
					newNumberWorld(t, d, table, seed).run()
				})
			})
		}
	}
}

func newNumberWorld(t *testing.T, d dbtest.Database, table app.Table, seed uint64) *numberWorld {
	w := &numberWorld{
		T: t, random: rand.New(rand.NewPCG(seed, 1)), database: d, db: d.Open(t), table: table,
		partial: table == app.Invoices && d.Dialect != schema.MySQL,
		want:    map[int64]app.Row{}, uncertain: map[string]bool{}, createTime: time.Millisecond,
	}
	w.createTable()
	for _, way := range append(app.ORMs(), app.ORMs()...) {
		p := &worker{way: way}
		w.start(p)
		w.workers = append(w.workers, p)
		t.Cleanup(func() { require.NoError(t, p.Close()) })
	}
	return w
}

// createTable makes the table as an earlier system left it, with rows of all tenants but the last.
func (w *numberWorld) createTable() {
	refIndex := w.table.UniqueIndex("ref")
	if w.partial {
		refIndex += " WHERE note <> '" + paid + "'"
	}
	dbtest.Exec(w, w.db, w.table.DDL(w.database.Dialect), refIndex, w.table.NumberIndex())
	counts := map[string]int{}
	for id := range int64(12) {
		row := app.Row{ID: id + 1, Ref: w.name(), Tenant: tenants[w.random.IntN(len(tenants)-1)]}
		counts[w.counterOf(row)]++
		row.Number = w.text(counts[w.counterOf(row)])
		w.want[row.ID] = row
	}
	dbtest.Exec(w, w.db, w.table.InsertSQL(w.rows()...))
}

func (w *numberWorld) start(p *worker) {
	var err error
	p.ORM, err = p.way.Start(w.database, core.Config{WaitTimeout: time.Minute}) // for a busy machine
	require.NoError(w, err)
}

func (w *numberWorld) run() {
	actions := w.actions()
	for step := range *steps {
		action, who := actions[w.random.IntN(len(actions))], w.random.IntN(len(w.workers))
		w.Logf("step %d: process %d (%s): %s", step, who, w.workers[who].way.Name, action.name)
		action.do(w.workers[who])
		w.check()
	}
	// A counter that is ahead of its rows or behind them shows in its next number.
	for _, tenant := range tenants {
		row := &app.Row{Ref: w.name(), Tenant: tenant}
		require.NoError(w, w.workers[0].Create(w.Context(), w.table, row))
		w.added(row)
		if w.table == app.Drafts {
			require.NoError(w, w.workers[0].Assign(w.Context(), w.table, row))
			w.issued(row)
		}
	}
	w.check()
	if w.table.Gapless() {
		w.audit(w.workers[0])
		w.audit(w.workers[1])
	}
}

func (w *numberWorld) check() {
	stored, numbers := w.table.Rows(w, w.db), map[string][]string{}
	for _, row := range stored {
		if w.uncertain[row.Ref] {
			delete(w.uncertain, row.Ref)
			w.added(&row)
		}
		require.Equal(w, w.want[row.ID], row, "the row that is stored")
		if row.Number != "" {
			numbers[w.counterOf(row)] = append(numbers[w.counterOf(row)], row.Number)
		}
	}
	require.Len(w, stored, len(w.want), "a row is lost")
	for counter, texts := range numbers {
		slices.Sort(texts)
		for i, text := range texts {
			if w.table.Gapless() {
				require.Equal(w, i+1, w.count(text), "the numbers of %q are %v", counter, texts)
			}
			require.False(w, i > 0 && text == texts[i-1], "%s is stored twice", text)
		}
	}
}

// added notes rows that were reported as new.
func (w *numberWorld) added(rows ...*app.Row) {
	for _, row := range rows {
		require.NotZero(w, row.ID, "the key of %v", row)
		require.Equal(w, w.table == app.Drafts, row.Number == "", "the number of %v", row)
		require.Zero(w, w.want[row.ID], "the new row %v has the key of another", row)
		w.want[row.ID] = *row
	}
}

func (w *numberWorld) counterOf(row app.Row) string {
	if w.table.Gapless() {
		return row.Tenant
	}
	return ""
}

func (w *numberWorld) text(n int) string {
	return w.table.Tag("Number").Format(int64(n))
}

// count returns the number in a text.
func (w *numberWorld) count(text string) int {
	n, err := w.table.Tag("Number").Parse(text)
	require.NoError(w, err)
	return int(n)
}

func (w *numberWorld) rows() []app.Row {
	return slices.SortedFunc(maps.Values(w.want), func(a, b app.Row) int { return cmp.Compare(a.ID, b.ID) })
}

// anyRow returns a stored row that the unique index on ref covers.
func (w *numberWorld) anyRow() app.Row {
	rows := slices.DeleteFunc(w.rows(), func(row app.Row) bool { return row.Note == paid })
	return rows[w.random.IntN(len(rows))]
}

func (w *numberWorld) newRow() *app.Row {
	return &app.Row{Ref: w.name(), Tenant: tenants[w.random.IntN(len(tenants))]}
}

// newRows returns one to three.
func (w *numberWorld) newRows() []*app.Row {
	rows := make([]*app.Row, 1+w.random.IntN(3))
	for i := range rows {
		rows[i] = w.newRow()
	}
	return rows
}

// name returns a new text. Some read like errors, since MySQL quotes a duplicate in its message.
func (w *numberWorld) name() string {
	w.names++
	return fmt.Sprint([]string{"n", "sql: Scan error", "deadlock"}[w.random.IntN(3)], " ", w.names)
}

func (w *numberWorld) oneIn(n int) bool { return w.random.IntN(n) == 0 }
