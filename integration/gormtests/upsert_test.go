package gormtests

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/integration/dbtest"
	"github.com/idgen/idgen/schema"
)

type Account struct {
	ID        int64   `idgen:"segment,start=5000"`
	Name      string  `gorm:"size:64;uniqueIndex"`
	Phone     *string `gorm:"size:64;unique"`
	Number    string  `idgen:"segment,biz=number,prefix=N" gorm:"size:32;uniqueIndex"`
	Visits    int
	Logins    []Login
	DeletedAt gorm.DeletedAt
}

type Login struct {
	ID        int64 `idgen:"snowflake"`
	AccountID int64
	Name      string
}

func accountModels() []any { return []any{&Account{}, &Login{}} }

var byName = []clause.Column{{Name: "name"}}

func upserts(d dbtest.Database) map[string]clause.Expression {
	visits := clause.AssignmentColumns([]string{"visits"})
	ways := map[string]clause.Expression{
		"update":           clause.OnConflict{Columns: byName, DoUpdates: visits},
		"update all":       clause.OnConflict{Columns: byName, UpdateAll: true},
		"nothing":          clause.OnConflict{Columns: byName, DoNothing: true},
		"nothing, unnamed": clause.OnConflict{DoNothing: true},
		"update some": clause.OnConflict{Columns: byName, DoUpdates: visits,
			Where: clause.Where{Exprs: []clause.Expression{gorm.Expr("excluded.visits > 0")}}},
	}
	switch d.Dialect {
	case schema.MySQL:
		ways["update, unnamed"], ways["ignore"] = clause.OnConflict{DoUpdates: visits}, clause.Insert{Modifier: "IGNORE"}
	case schema.SQLite:
		ways["ignore"] = clause.Insert{Modifier: "OR IGNORE"}
	}
	return ways
}

func (a *app) holdsStoredRow(t *testing.T, accounts ...*Account) {
	t.Helper()
	for _, account := range accounts {
		a.stored(t, "accounts", account.Name, account.ID)
		assert.Equal(
			t,
			account.Number,
			dbtest.Value[string](t, a.pool, fmt.Sprint("SELECT number FROM accounts WHERE id = ", account.ID)),
		)
		for _, login := range account.Logins {
			assert.Equal(
				t,
				account.ID,
				a.value(t, fmt.Sprint("SELECT account_id FROM logins WHERE id = ", login.ID)),
				account.Name,
			)
		}
	}
}

func TestUpsertOnAnotherKey(t *testing.T) {
	each(t, accountModels(), func(t *testing.T, a *app) {
		for way, upsert := range upserts(a.database) {
			account := func(name string, visits int) *Account {
				return &Account{Name: way + name, Visits: visits, Logins: []Login{{}}}
			}
			old := []*Account{account("same", 0), account("changed", 0), account("deleted", 0)}
			ok(t, a.Create(old))
			ok(t, a.Delete(old[2]))

			// One changed and one unchanged row count on MySQL as two inserted ones do.
			for _, batch := range [][]*Account{
				{account("same", 0), account("changed", 1)},
				{account("same", 0), account("new", 0), account("changed", 2), account("deleted", 0), account("last", 0)},
			} {
				require.NoError(t, a.Clauses(upsert).Create(batch).Error, way)
				a.holdsStoredRow(t, batch...)
			}
			for _, single := range []*Account{account("same", 0), account("changed", 3), account("single", 0)} {
				require.NoError(t, a.Clauses(upsert).Create(single).Error, way)
				a.holdsStoredRow(t, single)
			}
			a.holdsStoredRow(t, old...)

			rows := []map[string]any{{"name": way + "map"}, {"Name": way + "same"}}
			require.NoError(t, a.Model(&Account{}).Clauses(upsert).Create(rows).Error, way)
			assert.Equal(t, a.value(t, "SELECT id FROM accounts WHERE name = '"+way+"map'"), rows[0]["id"], way)
			assert.Equal(t, map[string]any{"Name": way + "same", "id": old[0].ID, "number": old[0].Number}, rows[1], way)
		}
	})
}

func TestUpsertOfManyRows(t *testing.T) {
	once(t, accountModels(), func(t *testing.T, a *app) {
		var batch []Account
		for _, size := range []int{250, 600} {
			batch = make([]Account, size)
			for i := range batch {
				batch[i].Name = fmt.Sprintf("%04d", i)
			}
			ok(t, a.Clauses(clause.OnConflict{DoNothing: true}).Create(batch))
		}
		for i, id := range dbtest.Column[int64](t, a.pool, "SELECT id FROM accounts ORDER BY name") {
			require.Equal(t, id, batch[i].ID)
		}
	})
}

func TestUpsertWithAPresetID(t *testing.T) {
	each(t, accountModels(), func(t *testing.T, a *app) {
		old := []*Account{{Name: "a"}, {Name: "b"}}
		ok(t, a.Create(old))
		for way, upsert := range upserts(a.database) {
			retried := &Account{ID: 777777, Name: "a", Logins: []Login{{}}}
			require.NoError(t, a.Clauses(upsert).Create([]*Account{retried}).Error, way)
			a.holdsStoredRow(t, retried)
		}
		own := &Account{ID: old[1].ID, Name: "a"}
		ok(t, a.Clauses(clause.OnConflict{DoNothing: true}).Create(own))
		assert.Equal(t, old[1].ID, own.ID, "the caller's own key comes first")
		assert.Equal(t, old[1].Number, own.Number)
	})
}

func TestUpdateAllAndNonKeyFields(t *testing.T) {
	type Invoice struct {
		ID     int64  `idgen:"segment,start=5000"`
		Number string `idgen:"segment,biz=number" gorm:"<-:create;size:32;uniqueIndex"`
		Name   string
	}
	each(t, append(accountModels(), &Invoice{}), func(t *testing.T, a *app) {
		old, invoice := &Account{Name: "a"}, &Invoice{Name: "a"}
		ok(t, a.Create(old))
		ok(t, a.Create(invoice))

		mixed := []Invoice{{ID: invoice.ID, Name: "b"}, {Number: "given"}}
		ok(t, a.Save(mixed))
		assert.Equal(t, invoice.Number, mixed[0].Number)

		upsert := clause.OnConflict{Columns: byName, UpdateAll: true}
		ok(t, a.Select("Name").Clauses(upsert).Create(&Account{Name: "a", Number: "not selected"}))
		a.holdsStoredRow(t, old)
		old.Number = "changed on purpose"
		ok(t, a.Save([]*Account{old}))
		a.holdsStoredRow(t, old)
	})
}

func TestUpsertThatMatchesTwoRows(t *testing.T) {
	each(t, accountModels(), func(t *testing.T, a *app) {
		phone := "1"
		ok(t, a.Create([]Account{{Name: "a"}, {Name: "b", Phone: &phone}}))
		upsert := a.Clauses(clause.OnConflict{DoNothing: true}).Session(&gorm.Session{})

		byPhone := &Account{Name: "c", Phone: &phone}
		ok(t, upsert.Create(byPhone))
		a.stored(t, "accounts", "b", byPhone.ID)

		alone := &Account{Name: "a", Phone: &phone}
		ok(t, upsert.Create(alone))
		if a.database.Engine == dbtest.MariaDB { // its RETURNING names the row that it met first
			a.stored(t, "accounts", "a", alone.ID)
			return
		}
		assert.Zero(t, alone.ID)
		assert.Zero(t, alone.Number)

		assert.ErrorIs(t, upsert.Create(&Account{Name: "a", Phone: &phone, Logins: []Login{{}}}).Error, core.ErrUnknownRow)
		assert.Zero(t, a.value(t, "SELECT COUNT(*) FROM logins"))
	})
}

func TestUpsertOnAnUndeclaredIndex(t *testing.T) {
	type Shelf struct {
		ID   int64  `idgen:"segment,start=5000"`
		Name string `gorm:"size:64"`
	}
	type Book struct {
		ID      int64 `idgen:"snowflake"`
		ShelfID int64
		Shelf   Shelf
	}
	each(t, []any{&Book{}}, func(t *testing.T, a *app) {
		old := &Book{Shelf: Shelf{Name: "a"}}
		ok(t, a.Create(old))
		dbtest.Exec(t, a.pool, "CREATE UNIQUE INDEX late ON shelves (name)")
		book := &Book{Shelf: Shelf{Name: "a"}}
		ok(t, a.Create(book))
		assert.Equal(t, old.Shelf.ID, book.ShelfID)
	})
}

func TestUpsertUsesTheDatabasesCollation(t *testing.T) {
	t.Parallel()
	dbtest.Each(t, []dbtest.Engine{dbtest.MySQL, dbtest.MariaDB}, func(t *testing.T, d dbtest.Database) {
		d.DSN += "&clientFoundRows=true"
		a := newApp(t, d, &options{}, accountModels()...)
		old, loud := &Account{Name: "ann"}, &Account{Name: "ANN"}
		ok(t, a.Create(old))
		ok(t, a.Clauses(clause.OnConflict{DoNothing: true}).Create(loud))
		assert.Equal(t, old.ID, loud.ID)
	})
}

func TestUpsertSeesARowNewerThanItsSnapshot(t *testing.T) {
	t.Parallel()
	dbtest.Each(t, dbtest.Servers(), func(t *testing.T, d dbtest.Database) {
		a := newApp(t, d, &options{}, accountModels()...)
		other, mine := &Account{Name: "a"}, &Account{Name: "a", Logins: []Login{{}}}
		require.NoError(t, a.afterSnapshot(t, "accounts", func() { ok(t, a.Create(other)) }, func(tx *gorm.DB) error {
			return tx.Clauses(clause.OnConflict{DoNothing: true}).Create(mine).Error
		}))
		a.holdsStoredRow(t, other, mine)
	})
}

func TestUpsertOnAPartialIndex(t *testing.T) {
	type Seat struct {
		ID        int64  `idgen:"segment,start=5000"`
		Name      string `gorm:"uniqueIndex:live_seat,where:deleted_at IS NULL"`
		DeletedAt gorm.DeletedAt
	}
	t.Parallel()
	dbtest.Each(t, append(dbtest.SQLiteFiles(), dbtest.Postgres), func(t *testing.T, d dbtest.Database) {
		a := newApp(t, d, &options{}, &Seat{})
		gone, live := &Seat{Name: "a"}, &Seat{Name: "a"}
		ok(t, a.Create(gone))
		ok(t, a.Delete(gone))
		ok(t, a.Create(live))
		where := clause.Where{Exprs: []clause.Expression{gorm.Expr("deleted_at IS NULL")}}
		named := clause.OnConflict{Columns: byName, TargetWhere: where, DoNothing: true}
		for _, upsert := range []clause.OnConflict{{DoNothing: true}, named} {
			seat := &Seat{Name: "a"}
			ok(t, a.Clauses(upsert).Create(seat))
			assert.Equal(t, live.ID, seat.ID)
		}
	})
}

// Without the plugin, DoNothing counts the inserted rows and reads their defaults back.
func TestUpsertKeepsCountAndDefaults(t *testing.T) {
	type Ticket struct {
		ID    int64  `idgen:"segment,start=5000"`
		Name  string `gorm:"uniqueIndex"`
		Stamp string `gorm:"default:(lower('X'))"`
	}
	t.Parallel()
	dbtest.Each(t, append(dbtest.SQLiteFiles(), dbtest.Postgres), func(t *testing.T, d dbtest.Database) {
		a := newApp(t, d, &options{}, &Ticket{})
		ok(t, a.Create(&Ticket{Name: "old"}))
		batch := []Ticket{{Name: "old"}, {Name: "new"}}
		res := a.Clauses(clause.OnConflict{DoNothing: true}).Create(batch)
		ok(t, res)
		assert.EqualValues(t, 1, res.RowsAffected)
		assert.Equal(t, []Ticket{{5000, "old", ""}, {5002, "new", "x"}}, batch)

		batch = []Ticket{{Name: "old"}, {Name: "newer"}}
		ok(t, a.Clauses(clause.OnConflict{DoNothing: true}, clause.Returning{}).Create(&batch))
		assert.Equal(t, []Ticket{{5004, "newer", "x"}}, batch)
	})
}

// Badge adds its OnConflict in a hook, after the ids are filled.
type Badge struct {
	ID   int64  `idgen:"segment,start=5000"`
	Name string `gorm:"size:64;unique"`
}

func (*Badge) BeforeCreate(tx *gorm.DB) error {
	tx.Statement.AddClause(clause.OnConflict{DoNothing: true})
	return nil
}

func TestUpsertClauseFromAHook(t *testing.T) {
	each(t, []any{&Badge{}}, func(t *testing.T, a *app) {
		for range 2 {
			badge := &Badge{Name: "a"}
			ok(t, a.Create(badge))
			a.stored(t, "badges", "a", badge.ID)
		}
	})
}
