//go:build !gorm_floor

package gormtests

// These are features that the oldest GORM that we support does not have.

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"github.com/idgen/idgen/integration/dbtest"
)

func init() {
	structPaths["generics"] = func(db *gorm.DB, x, y *Order) error {
		if err := gorm.G[Order](db).Create(db.Statement.Context, x); err != nil {
			return err
		}
		return gorm.G[*Order](db).CreateInBatches(db.Statement.Context, &[]*Order{y}, 5)
	}
}

func TestGenericsSet(t *testing.T) {
	each(t, orderModels(), func(t *testing.T, a *app) {
		require.NoError(
			t,
			gorm.G[Order](a.DB).Set(clause.Assignment{Column: clause.Column{Name: "name"}, Value: "set"}).Create(t.Context()),
		)
		a.stored(t, "orders", "set", firstID)
	})
}

func TestAppendMaps(t *testing.T) {
	eachBlog(t, func(t *testing.T, a *app) {
		p := newPost("a")
		ok(t, a.Create(p))
		require.NoError(t, a.Model(p).Association("Labels").Append(map[string]any{"name": "from a map"}))
		assert.Len(t, p.Labels, 3)
		a.linked(t, p)

		comment := map[string]any{"name": "from a map"}
		require.NoError(t, a.Model(p).Association("Comments").Append(comment))
		assert.Equal(
			t,
			comment["id"],
			a.value(t, fmt.Sprint("SELECT id FROM comments WHERE name = 'from a map' AND owner_id = ", p.ID)),
		)
	})
}

func TestANarrowColumnInAChildThatIsCreatedFirst(t *testing.T) {
	onLaxServers(t, func(t *testing.T, a *app) {
		dbtest.Exec(
			t,
			a.pool,
			"CREATE TABLE flights (id BIGINT PRIMARY KEY)",
			"CREATE TABLE meals (id BIGINT PRIMARY KEY, code VARCHAR(20), flight_id INT)",
		)
		ok(t, a.Find(&[]Flight{}))
		assert.Regexp(t, "column flight_id of table .*meals.*BIGINT", a.Create(&Meal{FlightID: 1 << 40}).Error)
	})
}

func init() {
	saleWriters["generics"] = func(db *gorm.DB, s Sale) error {
		_, err := gorm.G[Sale](db).Where("id = ?", s.ID).Updates(db.Statement.Context, s)
		return err
	}
	saleWriters["generics with Set"] = func(db *gorm.DB, s Sale) error {
		_, err := gorm.G[Sale](db).Where("id = ?", s.ID).Set(clause.Assignments(s.asMap())).Update(db.Statement.Context)
		return err
	}
}

func TestGenericsKeepARequestsValuesOut(t *testing.T) {
	once(t, []any{&Sale{}}, func(t *testing.T, a *app) {
		require.NoError(t, gorm.G[Sale](a.DB).Select("Note").Create(t.Context(), &Sale{7, "S9", "INV-0009", "x"}))
		assert.Equal(t, []string{"5000 S1 INV-0001 x"}, a.sales(t))
	})
}
