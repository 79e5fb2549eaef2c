package enttests

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	"entgo.io/ent/dialect"
	entsql "entgo.io/ent/dialect/sql"
	"github.com/stretchr/testify/assert"

	"github.com/idgen/idgen/integration/entdb/shapes"
)

// Optimistic locking needs the predicate to hold when the row is written, also if idgen writes the update's edges.
func TestAnUpdateWithEdgesKeepsItsPredicate(t *testing.T) {
	eachShapesClient(t, func(t *testing.T, s site, c *shapes.Client) {
		ctx := t.Context()
		shop := c.Shop.Create().SaveX(ctx)
		s.exec(t, "ALTER TABLE shops ADD version int NOT NULL DEFAULT 1")
		rivalWrites := sync.OnceFunc(func() { s.exec(t, "UPDATE shops SET version = 7") })
		raced := openShapes(t, dialect.Debug(s.drv, func(parts ...any) {
			if strings.Contains(fmt.Sprint(parts...), "UPDATE") {
				rivalWrites()
			}
		}), sharing(c))
		update := func(version int) error {
			return raced.Shop.UpdateOne(shop).Where(entsql.FieldEQ("version", version)).
				Modify(setColumn("version", version+1)).ClearDocs().Exec(ctx)
		}

		assert.True(t, shapes.IsNotFound(update(1)))
		assert.NoError(t, update(7))
		assert.Equal(t, []string{"8"}, s.texts(t, "SELECT version FROM shops"))
	})
}
