package gormtests

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"github.com/idgen/idgen/integration/dbtest"
)

type Shop struct {
	ID      int64  `idgen:"segment" gorm:"primaryKey;autoIncrement:false"`
	Name    string `gorm:"size:64"`
	Desks   []Desk `gorm:"constraint:-"`
	OwnerID int64
	Owner   *Author `gorm:"constraint:-"`
}

type Desk struct {
	ID     int64 `idgen:"segment"`
	ShopID int64
	Name   string
}

func shopModels() []any { return []any{&Shop{}, &Desk{}, &Author{}} }

func TestUpsertOnANamedConstraint(t *testing.T) {
	t.Parallel()
	a := newApp(t, dbtest.Postgres.Create(t), &options{}, shopModels()...)
	dbtest.Exec(t, a.pool, "ALTER TABLE shops ADD CONSTRAINT one_name UNIQUE (name)")
	upsert := func(value any) error {
		return a.Model(value).Clauses(clause.OnConflict{OnConstraint: "one_name", UpdateAll: true}).Create(value).Error
	}
	old, again := &Shop{Name: "a"}, &Shop{Name: "a", Desks: []Desk{{}}}
	require.NoError(t, upsert(old))
	assert.EqualValues(t, 1, old.ID)
	require.NoError(t, upsert(again))
	assert.Equal(t, old.ID, again.ID)
	assert.Equal(t, old.ID, a.value(t, "SELECT shop_id FROM desks"))
}

func TestUpsertTrustsAReturnedKey(t *testing.T) {
	type Mailbox struct {
		ID     int64  `idgen:"segment"`
		Number string `idgen:"segment,biz=number" gorm:"size:32;uniqueIndex"`
		Name   string
		Visits int
	}
	t.Parallel()
	dbtest.Each(t, append(dbtest.SQLiteFiles(), dbtest.Postgres), func(t *testing.T, d dbtest.Database) {
		a := newApp(t, d, &options{}, &Mailbox{})
		dbtest.Exec(t, a.pool, "CREATE UNIQUE INDEX any_case ON mailboxes (lower(name))")
		old, batch := Mailbox{Name: "a"}, []Mailbox{{Name: "b"}, {Name: "A"}}
		ok(t, a.Create(&old))
		target := []clause.Column{{Name: "lower(name)", Raw: true}}
		ok(
			t,
			a.Clauses(clause.OnConflict{Columns: target, DoUpdates: clause.AssignmentColumns([]string{"visits"})}).
				Create(&batch),
		)
		assert.Equal(t, []Mailbox{{ID: 2, Number: "2", Name: "b"}, {ID: old.ID, Number: old.Number, Name: "A"}}, batch)
	})
}

func TestUpdateAllWithNothingToUpdateAndACondition(t *testing.T) {
	type Token struct {
		ID     int64  `idgen:"segment"`
		Number string `idgen:"segment,biz=number" gorm:"size:32;uniqueIndex"`
	}
	once(t, []any{&Token{}}, func(t *testing.T, a *app) {
		condition := clause.Where{Exprs: []clause.Expression{gorm.Expr("tokens.number = ''")}}
		ok(t, a.Clauses(clause.OnConflict{UpdateAll: true, Where: condition}).Create(&Token{}))
		assert.EqualValues(t, 1, a.value(t, "SELECT id FROM tokens"))
	})
}

func TestAdoptionOfATableGivenAsAValue(t *testing.T) {
	once(t, shopModels(), func(t *testing.T, a *app) {
		dbtest.Exec(t, a.pool, "INSERT INTO desks (id) VALUES (41)")
		desk := &Desk{}
		ok(t, a.Table("?", clause.Table{Name: "desks"}).Create(desk))
		assert.EqualValues(t, 42, desk.ID)
	})
}
