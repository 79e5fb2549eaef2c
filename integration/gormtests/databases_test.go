package gormtests

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gorm.io/gorm"

	"github.com/idgen/idgen/gormplugin"
	"github.com/idgen/idgen/integration/dbtest"
)

// This is the recipe of docs/gorm.md for several databases.
func TestOneGeneratorForTwoDatabases(t *testing.T) {
	models := []any{&Project{}, &Issue{}}
	onEngines(t, dbtest.Shared(), gormplugin.Config{}, models, func(t *testing.T, east *app) {
		west := newApp(
			t,
			east.database.Create(t),
			&options{plugin: gormplugin.Config{Generator: east.ids.Generator()}},
			models...)
		for _, a := range []*app{west, east} {
			require.NoError(t, a.Transaction(func(tx *gorm.DB) error { return tx.Create(&Project{Issues: []Issue{{}}}).Error }))
		}
		assert.NotEqual(t, east.value(t, "SELECT id FROM projects"), west.value(t, "SELECT id FROM projects"))
		assert.False(t, west.Migrator().HasTable("id_segment") || west.Migrator().HasTable("id_worker"))
	})
}
