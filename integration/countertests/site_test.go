package countertests

import (
	"database/sql"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/integration/countertests/app"
	"github.com/idgen/idgen/integration/dbtest"
)

func TestMain(m *testing.M) {
	slog.SetDefault(slog.New(slog.DiscardHandler))
	goleak.VerifyTestMain(m)
}

// site is an empty database, and one way to write the application.
type site[P app.Process] struct {
	*testing.T
	database dbtest.Database
	// db looks behind the application's back.
	db  *sql.DB
	way app.Way[P]
}

type (
	anySite = site[app.Process]
	ormSite = site[app.ORM]
)

func each[P app.Process](t *testing.T, name string, ways []app.Way[P], engines []dbtest.Engine, test func(site[P])) {
	for _, way := range ways {
		t.Run(strings.TrimPrefix(name+"/"+way.Name, "/"), func(t *testing.T) {
			dbtest.Each(t, engines, func(t *testing.T, d dbtest.Database) { test(site[P]{t, d, d.Open(t), way}) })
		})
	}
}

func eachWay(t *testing.T, name string, test func(anySite)) {
	each(t, name, app.Ways(), dbtest.Shared(), test)
}

func eachORM(t *testing.T, name string, test func(ormSite)) {
	each(t, name, app.ORMs(), dbtest.Shared(), test)
}

// start starts a process, which ends with the test at the latest.
func (s site[P]) start() P {
	s.Helper()
	p, err := s.way.Start(s.database, core.Config{WaitTimeout: time.Minute}) // for a busy machine
	require.NoError(s, err)
	s.Cleanup(func() { _ = p.Close() })
	return p
}

func (s site[P]) startPrepared(tables ...app.Table) P {
	s.Helper()
	p := s.start()
	require.NoError(s, p.Prepare(s.Context(), tables...))
	return p
}

func (s site[P]) stop(p P) {
	s.Helper()
	require.NoError(s, p.Close())
}

func (s site[P]) exec(statements ...string) {
	s.Helper()
	dbtest.Exec(s, s.db, statements...)
}

// createTable makes a table that has rows, and the unique index of its number.
func (s site[P]) createTable(table app.Table, rows ...app.Row) {
	s.Helper()
	s.exec(table.DDL(s.database.Dialect), table.NumberIndex())
	s.insert(table, rows...)
}

// createTableWith makes a table in which one column has another type.
func (s site[P]) createTableWith(table app.Table, column, sqlType string) {
	s.Helper()
	s.exec(strings.Replace(table.DDL(s.database.Dialect), column+" "+app.Text, column+" "+sqlType, 1),
		table.NumberIndex())
}

func (s site[P]) insert(table app.Table, rows ...app.Row) {
	s.Helper()
	for batch := range slices.Chunk(rows, 1000) {
		s.exec(table.InsertSQL(batch...))
	}
}

// create creates a row, which must succeed, and checks that it is stored as reported.
func (s site[P]) create(c app.Creator, table app.Table, row app.Row) app.Row {
	s.Helper()
	require.NoError(s, c.Create(s.Context(), table, &row))
	query := fmt.Sprintf("SELECT number FROM %s WHERE id = %d", table.Name, row.ID)
	require.Equal(s, row.Number, dbtest.Value[string](s, s.db, query))
	return row
}

// next creates a row, and returns its number.
func (s site[P]) next(c app.Creator, table app.Table) int64 {
	s.Helper()
	n, err := table.Tag("Number").Parse(s.create(c, table, app.Row{}).Number)
	require.NoError(s, err)
	return n
}

// requireRefusal checks that err has the model's name and each of the words, in any letter case.
func (s site[P]) requireRefusal(err error, table app.Table, words ...string) {
	s.Helper()
	require.ErrorContains(s, err, table.Model()+".")
	for _, word := range words {
		require.Contains(s, strings.ToLower(err.Error()), strings.ToLower(word))
	}
}

const orderText = "ORD-%08d"

// numbered returns rows whose keys and numbers go from first to last.
func numbered(format string, first, last int64) (rows []app.Row) {
	for n := first; n <= last; n++ {
		rows = append(rows, app.Row{ID: n, Number: fmt.Sprintf(format, n)})
	}
	return rows
}

func blankRows(count int) []*app.Row {
	rows := make([]*app.Row, count)
	for i := range rows {
		rows[i] = &app.Row{}
	}
	return rows
}
