package adapter

import (
	"reflect"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/internal/dbtest"
)

// SQLite stands in for the application's database. Under an unknown name, only standard SQL may be sent to it.
func TestTheAdviceForAnUnsupportedDialect(t *testing.T) {
	t.Parallel()
	_, err := Open(Config{}, "sqlserver", nil)
	require.ErrorIs(t, err, core.ErrUnsupported)
	require.ErrorContains(t, err, "set Config.Generator")

	counters := newApp[thing](t, dbtest.SQLite.Create(t), Config{})
	a := &app[thing]{db: dbtest.SQLite.Create(t).Open(t)}
	dbtest.Exec(t, a.db, createThings, insertIDs(41))
	a.Source, err = Open(Config{Generator: counters.Generator}, "sqlserver", nil)
	require.NoError(t, err)
	a.model, err = a.NewModel("things", columnsOf(t, reflect.TypeFor[thing]()), keyOnly)
	require.NoError(t, err)
	assert.EqualValues(t, 42, a.create(t, thing{}).ID)

	require.NoError(t, a.Close())
	assert.ErrorIs(t, a.try(t, &thing{}), core.ErrClosed)
	assert.NoError(t, counters.Generator.Health(t.Context()), "the generator was handed in, so it stays open")
}
