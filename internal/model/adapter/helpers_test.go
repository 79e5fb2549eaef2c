package adapter

import (
	"bytes"
	"context"
	"database/sql"
	"log/slog"
	"reflect"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/idgen/idgen/internal/dbtest"
	"github.com/idgen/idgen/internal/model/tagged"
	"github.com/idgen/idgen/internal/sqldialect"
	"github.com/idgen/idgen/leafdao"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// columnsOf describes struct type t. Its first field is the key, as is any with a tag `key:""`.
func columnsOf(t testing.TB, typ reflect.Type) []tagged.Column {
	t.Helper()
	rules, err := tagged.ReadRules(typ.Name(), typ, nil)
	require.NoError(t, err)
	columns := make([]tagged.Column, typ.NumField())
	for i := range columns {
		f := typ.Field(i)
		_, key := f.Tag.Lookup("key")
		name := strings.ToLower(f.Name)
		columns[i] = tagged.Column{
			Name:    typ.Name() + "." + f.Name,
			Aliases: []string{f.Name},
			DBName:  name,
			Quoted:  name,
			Type:    f.Type,
			Key:     key || i == 0,
		}
		for _, rule := range rules {
			if rule.Path[0] == f.Name {
				columns[i].Tag = rule.Tag
			}
		}
	}
	return columns
}

type structs[T any] []*T

func (s structs[T]) Len() int { return len(s) }
func (s structs[T]) Get(row, column int) reflect.Value {
	return reflect.ValueOf(s[row]).Elem().Field(column)
}

func (s structs[T]) Set(row, column int, v tagged.Value) error {
	v.Store(s.Get(row, column))
	return nil
}

// app is the smallest ORM: it inserts structs of type T into the table "things".
type app[T any] struct {
	*Source
	model *Model
	db    *sql.DB
	logs  *logBuffer
}

func newApp[T any](t testing.TB, d dbtest.Database, cfg Config, setUp ...string) *app[T] {
	t.Helper()
	a := &app[T]{db: d.Open(t), logs: &logBuffer{}}
	dbtest.Exec(t, a.db, setUp...)
	cfg.Core.Logger = slog.New(slog.NewTextHandler(a.logs, nil))
	var err error
	a.Source, err = Open(cfg, string(d.Dialect), func() (*sql.DB, error) { return a.db, nil })
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, a.Close()) })
	a.model, err = a.NewModel("things", columnsOf(t, reflect.TypeFor[T]()), keyOnly)
	require.NoError(t, err)
	return a
}

func (a *app[T]) statement(conn sqldialect.Conn, rows ...*T) *Statement {
	return &Statement{Rows: structs[T](rows), Table: "things", Conn: conn, InTx: conn != leafdao.Tx(a.db), Pool: a.db}
}

func (a *app[T]) insert(ctx context.Context, st *Statement) error {
	drawn := make([][]tagged.Value, len(a.model.Fields))
	for i, d := range a.model.Fields {
		if drawn[i] = make([]tagged.Value, st.Rows.Len()); d.InTransaction() {
			continue
		}
		if err := a.model.Fill(ctx, st, d, drawn[i]); err != nil {
			return err
		}
	}
	gapless, err := a.model.FillGapless(ctx, st, nil)
	if err != nil {
		return err
	}
	if _, err = st.Conn.ExecContext(ctx, a.insertText(st), insertValues(st, len(a.model.columns))...); err != nil {
		err = a.model.Failed(ctx, st, err, func(f *tagged.Field) []tagged.Value {
			if f.InTransaction() {
				return gapless.Drawn(f)
			}
			return drawn[f.Position]
		})
		for i, f := range a.model.Fields {
			f.TakeBack(st.Rows, drawn[i])
		}
		return gapless.Undo(ctx, err)
	}
	return a.model.CheckStored(ctx, st)
}

func (a *app[T]) insertText(st *Statement) string {
	var names, tuples []string
	for _, c := range a.model.columns {
		names = append(names, c.Quoted)
	}
	for row := range st.Rows.Len() {
		marks := make([]string, len(names))
		for i := range marks {
			marks[i] = a.dialect.Placeholder(row*len(names) + i + 1)
		}
		tuples = append(tuples, "("+strings.Join(marks, ", ")+")")
	}
	return "INSERT INTO " + st.Table + " (" + strings.Join(names, ", ") + ") VALUES " + strings.Join(tuples, ", ")
}

func insertValues(st *Statement, columns int) (values []any) {
	for i := range st.Rows.Len() * columns {
		values = append(values, st.Rows.Get(i/columns, i%columns).Interface())
	}
	return values
}

// try creates rows outside a transaction.
func (a *app[T]) try(t testing.TB, rows ...*T) error {
	return a.insert(t.Context(), a.statement(a.db, rows...))
}

func (a *app[T]) create(t testing.TB, row T) T {
	t.Helper()
	require.NoError(t, a.try(t, &row))
	return row
}

// tryInTx creates rows in a transaction of their own, which commits even if that fails.
func (a *app[T]) tryInTx(ctx context.Context, t testing.TB, rows ...*T) error {
	tx, err := a.db.BeginTx(ctx, nil)
	require.NoError(t, err)
	defer func() { _ = tx.Commit() }() // PostgreSQL refuses after a failure
	return a.insert(ctx, a.statement(tx, rows...))
}

func (a *app[T]) counter(t testing.TB) int64 {
	t.Helper()
	return dbtest.Value[int64](t, a.db, "SELECT max_id FROM id_segment WHERE business_type = 'things'")
}

type logBuffer struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (b *logBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *logBuffer) count(text string) int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return bytes.Count(b.text.Bytes(), []byte(text))
}

type thing struct {
	ID   int64 `idgen:"segment"`
	Name *string
}

const createThings = "CREATE TABLE things (id BIGINT PRIMARY KEY, name VARCHAR(20) UNIQUE)"

func each(t *testing.T, engines []dbtest.Engine, test func(t *testing.T, d dbtest.Database)) {
	t.Helper()
	t.Parallel()
	dbtest.Each(t, engines, test)
}

func allEngines() []dbtest.Engine { return append(dbtest.Servers(), dbtest.SQLite) }

func (s structs[T]) SetTime(row, column int, t time.Time) {
	s.Get(row, column).Set(reflect.ValueOf(t))
}

// keyOnly are the declarations of a model that has the key id, and no other index.
var keyOnly = Declarations{
	Indexes: func() []sqldialect.Index { return []sqldialect.Index{{Unique: true, Columns: []string{"id"}}} },
	Advise:  func(name string, _ []string) string { return "declare " + name },
}
