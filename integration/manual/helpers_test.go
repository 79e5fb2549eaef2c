package manual

import (
	"log/slog"
	"reflect"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gorm.io/gorm"
	"gorm.io/gorm/logger"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/gormplugin"
	"github.com/idgen/idgen/integration/dbtest"
)

func everyDatabase() []dbtest.Engine { return append(dbtest.Servers(), dbtest.SQLite) }

func quiet() core.Config { return core.Config{Logger: slog.New(slog.DiscardHandler)} }

func open(t *testing.T, d dbtest.Database) *gorm.DB {
	t.Helper()
	db, err := gorm.Open(d.Dialector(d.Open(t)), &gorm.Config{Logger: logger.Discard})
	require.NoError(t, err)
	return db
}

func openWithPlugin(t *testing.T, d dbtest.Database, model any) (*gorm.DB, *gormplugin.Plugin) {
	t.Helper()
	db, ids := open(t, d), gormplugin.New(gormplugin.Config{Core: quiet()})
	require.NoError(t, db.Use(ids))
	t.Cleanup(func() { assert.NoError(t, ids.Close()) })
	require.NoError(t, db.AutoMigrate(model))
	return db, ids
}

// withPlugin runs a recipe on each kind of database, with the plugin installed and the model's table made.
func withPlugin(t *testing.T, model any, recipe func(t *testing.T, db *gorm.DB, ids *gormplugin.Plugin)) {
	t.Helper()
	dbtest.Each(t, everyDatabase(), func(t *testing.T, d dbtest.Database) {
		db, ids := openWithPlugin(t, d, model)
		recipe(t, db, ids)
	})
}

// requireTagsOf makes sure that a test's model has the tags which the manual's text shows.
func requireTagsOf[Model any](t *testing.T, text string) {
	t.Helper()
	for _, field := range reflect.VisibleFields(reflect.TypeFor[Model]()) {
		require.Contains(t, text, string(field.Tag))
	}
}
