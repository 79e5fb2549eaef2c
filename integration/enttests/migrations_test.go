package enttests

import (
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"text/template"

	atlas "ariga.io/atlas/sql/migrate"
	"entgo.io/ent"
	"entgo.io/ent/dialect"
	sqlschema "entgo.io/ent/dialect/sql/schema"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/enthook"
	"github.com/idgen/idgen/integration/dbtest"
	orders "github.com/idgen/idgen/integration/entdb/ent"
	"github.com/idgen/idgen/schema"
)

// history is a directory of versioned migrations, and the database that they are applied to.
type history struct {
	site
	path    string
	applied int
	client  *orders.Client
}

// scratch returns an empty database. On PostgreSQL a replay wants a whole one, not a schema.
func (h *history) scratch(t *testing.T) dialect.Driver {
	t.Helper()
	d := h.Create(t)
	if d.Dialect == schema.Postgres {
		dbtest.Exec(t, h.db, "CREATE DATABASE "+d.Schema)
		t.Cleanup(func() { dbtest.Exec(t, h.db, "DROP DATABASE "+d.Schema+" WITH (FORCE)") })
		u, err := url.Parse(os.Getenv(d.Variable))
		require.NoError(t, err)
		u.Path = d.Schema
		d.DSN = u.String()
	}
	return bare(d, d.Open(t))
}

// diff plans the next migration as ent's NamedDiff does, by replaying the directory on an empty database.
func (h *history) diff(t *testing.T, schemas ...ent.Interface) (string, error) {
	t.Helper()
	dir, err := atlas.NewLocalDir(h.path)
	require.NoError(t, err)
	formatter, err := atlas.NewTemplateFormatter(
		mustTemplate(
			fmt.Sprintf("%d_step.sql", h.applied+1),
		),
		mustTemplate(`{{ range .Changes }}{{ printf "%s;\n" .Cmd }}{{ end }}`),
	)
	require.NoError(t, err)
	migrator, err := sqlschema.NewMigrate(h.scratch(t),
		sqlschema.WithDir(dir), sqlschema.WithMigrationMode(sqlschema.ModeReplay), sqlschema.WithFormatter(formatter))
	require.NoError(t, err)
	if err := migrator.NamedDiff(t.Context(), "step", tablesOf(t, schemas...)...); err != nil {
		return "", err
	}
	planned, err := os.ReadFile(filepath.Join(h.path, fmt.Sprintf("%d_step.sql", h.applied+1)))
	if os.IsNotExist(err) {
		return "", nil
	}
	return string(planned), err
}

// apply makes text the next migration, and runs it.
func (h *history) apply(t *testing.T, text string) {
	t.Helper()
	h.applied++
	dir, err := atlas.NewLocalDir(h.path)
	require.NoError(t, err)
	require.NoError(t, dir.WriteFile(fmt.Sprintf("%d_step.sql", h.applied), []byte(text)))
	sum, err := dir.Checksum()
	require.NoError(t, err)
	require.NoError(t, atlas.WriteSumFile(dir, sum))
	for statement := range strings.Lines(text) {
		dbtest.Exec(t, h.db, statement)
	}
}

func (h *history) step(t *testing.T, schemas ...ent.Interface) string {
	t.Helper()
	planned, err := h.diff(t, schemas...)
	require.NoError(t, err)
	if planned != "" {
		h.apply(t, planned)
	}
	return planned
}

func (h *history) nextOrder(t *testing.T) int64 {
	t.Helper()
	if h.client == nil {
		h.client = newSite(t, h.Database, h.cfg).open(t)
	}
	return h.client.Order.Create().SaveX(t.Context()).ID
}

func eachHistory(t *testing.T, test func(*testing.T, *history)) {
	t.Helper()
	t.Parallel()
	dbtest.Each(t, fourDatabases(), func(t *testing.T, d dbtest.Database) {
		test(t, &history{site: newSite(t, d, enthook.Config{}), path: t.TempDir()})
	})
}

func TestVersionedMigrationsOfANewApplication(t *testing.T) {
	eachHistory(t, func(t *testing.T, h *history) {
		all := []ent.Interface{orderWith(), IDSegment{}, IDWorker{}, IDGapless{}, IDKey{}}
		assert.Equal(t, 5, strings.Count(h.step(t, all...), "CREATE TABLE"))
		assert.EqualValues(t, 1, h.nextOrder(t))
		assert.Empty(t, h.step(t, all...))
	})
}

func TestVersionedMigrationsOfAnExistingApplication(t *testing.T) {
	eachHistory(t, func(t *testing.T, h *history) {
		h.step(t, Order{})
		h.exec(t, "INSERT INTO orders (note) VALUES ('a'), ('b')")
		kept := orderWith(enthook.Int(), enthook.AutoIncrement())
		assert.Empty(t, h.step(t, kept), "the mixin needs no migration")
		assert.EqualValues(t, 3, h.nextOrder(t))

		// idgen has made its tables by now, and they are embedded only afterwards.
		planned, err := h.diff(t, kept, IDSegment{}, IDWorker{})
		require.NoError(t, err)
		h.apply(
			t,
			strings.NewReplacer("CREATE TABLE", "CREATE TABLE IF NOT EXISTS",
				"CREATE UNIQUE INDEX", "CREATE UNIQUE INDEX IF NOT EXISTS").
				Replace(planned),
		)

		plain := []ent.Interface{orderWith(enthook.Int()), IDSegment{}, IDWorker{}}
		if h.Dialect == schema.Postgres {
			_, err := h.diff(t, plain...)
			require.ErrorContains(t, err, "IDENTITY")
			h.apply(t, "ALTER TABLE orders ALTER COLUMN id DROP IDENTITY;\n")
		}
		h.step(t, plain...)
		assert.EqualValues(t, 4, h.nextOrder(t))
		assert.Equal(t, 4, h.count(t, "orders"))
	})
}

func mustTemplate(text string) *template.Template { return template.Must(template.New("").Parse(text)) }
