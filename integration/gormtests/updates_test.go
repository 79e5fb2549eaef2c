package gormtests

// A row keeps its number through every kind of update and upsert.

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/gormplugin"
	"github.com/idgen/idgen/integration/dbtest"
	"github.com/idgen/idgen/schema"
)

// saleWriters are the ways to write a Sale's fields to its stored row.
var saleWriters = map[string]func(db *gorm.DB, s Sale) error{
	"Save":            func(db *gorm.DB, s Sale) error { return db.Save(&s).Error },
	"Save of a slice": func(db *gorm.DB, s Sale) error { return db.Save([]Sale{s}).Error },
	"Updates":         func(db *gorm.DB, s Sale) error { return db.Updates(&s).Error },
	"Updates of all":  func(db *gorm.DB, s Sale) error { return db.Model(&Sale{ID: s.ID}).Select("*").Updates(s).Error },
	"UpdateColumns":   func(db *gorm.DB, s Sale) error { return db.Model(&Sale{ID: s.ID}).UpdateColumns(s.asMap()).Error },
	"many rows": func(db *gorm.DB, s Sale) error {
		return db.Model(&Sale{}).Where("id IN (?)", db.Raw("SELECT ? + 0", clause.Expr{SQL: fmt.Sprint(s.ID)})).
			Or("note = ?", "no such note").Updates(s.asMap()).Error
	},
	"no model": func(db *gorm.DB, s Sale) error {
		return db.Table("sales").Where("id = ?", s.ID).Updates(s.asMap()).Error
	},
	"an alias": func(db *gorm.DB, s Sale) error {
		return db.Table("sales AS s").Where("s.id = ?", s.ID).Updates(s.asMap()).Error
	},
	"another struct": func(db *gorm.DB, s Sale) error {
		type Patch struct{ Number, Invoice, Note string }
		return db.Table("sales").Where("id = ?", s.ID).Select("*").Updates(&Patch{s.Number, s.Invoice, s.Note}).Error
	},
	"SkipHooks": func(db *gorm.DB, s Sale) error { return db.Session(&gorm.Session{SkipHooks: true}).Save(&s).Error },
	"FirstOrCreate": func(db *gorm.DB, s Sale) error {
		return db.Where("id = ?", s.ID).Assign(s.asMap()).FirstOrCreate(&Sale{}).Error
	},
	"upsert of columns": func(db *gorm.DB, s Sale) error {
		set := clause.AssignmentColumns([]string{"number", "invoice", "note"})
		return db.Clauses(clause.OnConflict{Columns: byID, DoUpdates: set}).Create(&s).Error
	},
	"upsert of values": func(db *gorm.DB, s Sale) error {
		return db.Clauses(clause.OnConflict{Columns: byID, DoUpdates: clause.Assignments(s.asMap())}).
			Create(&Sale{ID: s.ID}).
			Error
	},
	"upsert of a map": func(db *gorm.DB, s Sale) error {
		row := s.asMap()
		row["id"] = s.ID
		return db.Table("sales").Clauses(clause.OnConflict{UpdateAll: true}).Create(row).Error
	},
}

var byID = []clause.Column{{Name: "id"}}

func (s Sale) asMap() map[string]any {
	return map[string]any{"number": s.Number, "invoice": s.Invoice, "note": s.Note}
}

func TestNoUpdateErasesOrChangesANumber(t *testing.T) {
	inEveryMode(t, []any{&Sale{}}, func(t *testing.T, a *app) {
		var s Sale
		ok(t, a.Create(&s))
		for way, write := range saleWriters {
			want := []string{"5000 S1 INV-0001 " + way}
			require.NoError(t, write(a.DB, Sale{ID: s.ID, Note: way}), way)
			assert.Equal(t, want, a.sales(t))
			require.NoError(t, write(a.DB, Sale{s.ID, s.Number, s.Invoice, way}), "unchanged, by "+way)
			require.NoError(t, write(a.DB, Sale{ID: s.ID, Note: way}), "unchanged and empty, by "+way)

			err := write(a.DB, Sale{s.ID, s.Number, "INV-0500", "changed"})
			require.ErrorIs(t, err, core.ErrNumberChange, way)
			assert.Regexp(t, "Invoice: .*WithImport", err)
			assert.Equal(t, want, a.sales(t))
		}

		ok(t, a.Model(&s).Update("Invoice", ""))
		for _, null := range []any{nil, (*string)(nil), gorm.Expr("NULL")} {
			assert.ErrorIs(t, a.Model(&s).Update("Invoice", null).Error, core.ErrNumberChange)
			assert.ErrorIs(t, a.Model(&s).UpdateColumn("number", null).Error, core.ErrNumberChange)
		}
		assert.Equal(t, []string{"S1", "INV-0001"}, []string{s.Number, s.Invoice}, "the struct keeps them too")
		assert.ErrorIs(t, a.Model(&s).Update("invoice", gorm.Expr("note")).Error, core.ErrNumberChange)
		assert.ErrorIs(t, a.Model(&Sale{}).Update("invoice", "INV-0500").Error, gorm.ErrMissingWhereClause)
		assert.ErrorIs(t, a.Session(&gorm.Session{AllowGlobalUpdate: true}).Model(&Sale{}).Update("invoice", "X").Error,
			core.ErrNumberChange)
		ok(t, a.Create(&Sale{}))
		assert.Equal(t, []string{"INV-0001", "INV-0002"}, a.texts(t, "SELECT invoice FROM sales ORDER BY id"))
	})
}

func TestANumberThatAnUpdateWritesIsNotIssued(t *testing.T) {
	once(t, []any{&Sale{}}, func(t *testing.T, a *app) {
		var s Sale
		ok(t, a.Create(&s))
		n, importing := 0, a.WithContext(core.WithImport(t.Context()))
		for way, write := range saleWriters {
			n += 10
			require.NoError(t, write(a.DB, Sale{ID: s.ID, Number: fmt.Sprint("S", n)}), way)
			require.NoError(t, write(importing, Sale{ID: s.ID, Invoice: fmt.Sprintf("INV-%04d", n)}), way)
			assert.Equal(t, fmt.Sprintf("5000 S%d INV-%04[1]d ", n), a.sales(t)[0], way)
			var next Sale
			ok(t, a.Create(&next))
			assert.Equal(t, fmt.Sprintf("INV-%04d", n+1), next.Invoice, way)
			assert.Regexp(t, fmt.Sprintf(`^S%d[1-9]$`, n/10), next.Number, way)
		}
	})
}

func TestABatchWithSomeNumbersLeftEmpty(t *testing.T) {
	inEveryMode(t, append(accountModels(), &Sale{}), func(t *testing.T, a *app) {
		accounts, sales := []*Account{{Name: "a"}, {Name: "b"}}, make([]Sale, 2)
		ok(t, a.Create(accounts))
		ok(t, a.Create(sales))
		byHand := gorm.Expr("excluded.number")
		if a.database.Dialect == schema.MySQL {
			byHand = gorm.Expr("VALUES(`number`)")
		}
		for i, upsert := range []clause.OnConflict{
			{UpdateAll: true},
			{Columns: byName, DoUpdates: clause.AssignmentColumns([]string{"id", "number", "visits"})},
			{Columns: byName, DoUpdates: clause.Assignments(map[string]any{"number": byHand})},
		} {
			mixed := []*Account{
				{Name: "a"},
				{ID: accounts[1].ID, Name: "b", Number: fmt.Sprint("own", i)},
				{Name: fmt.Sprint(i)},
			}
			if upsert.UpdateAll {
				mixed[0].ID = accounts[0].ID
			}
			ok(t, a.Clauses(upsert).Create(mixed))
			a.holdsStoredRow(t, append(mixed, accounts[0])...)
		}

		mixed := []Sale{{ID: sales[0].ID, Note: "x"}, sales[1], {Note: "new"}}
		ok(t, a.Save(mixed))
		assert.Equal(t, Sale{5000, "S1", "INV-0001", "x"}, mixed[0])
		assert.Equal(t, []string{"5000 S1 INV-0001 x", "5001 S2 INV-0002 "}, a.sales(t)[:2])
	})
}

func TestNoWriteTakesANumberToAnotherScope(t *testing.T) {
	inEveryMode(t, append(billModels(), &Project{}, &Issue{}), func(t *testing.T, a *app) {
		projects, firms := []Project{{Issues: []Issue{{}}}, {}}, []Firm{{Bills: []Bill{{}}}, {}}
		ok(t, a.Create(projects))
		ok(t, a.Create(firms))
		issue, bill := projects[0].Issues[0], firms[0].Bills[0]
		issue.ProjectID, bill.FirmID = projects[1].ID, firms[1].ID
		for i, err := range []error{
			a.Save(&issue).Error, a.Save([]Issue{issue}).Error,
			a.Save(&bill).Error, a.Save([]Bill{bill}).Error, a.Save(&Bill{ID: bill.ID}).Error,
			a.Model(&Issue{}).Where("number > 0").Update("ProjectID", issue.ProjectID).Error,
			a.Model(&Bill{ID: bill.ID}).UpdateColumn("firm_id", gorm.Expr("firm_id + 1")).Error,
			a.Model(&Project{ID: issue.ProjectID}).Association("Issues").Append(&Issue{ID: issue.ID}),
			a.Model(&Firm{ID: bill.FirmID}).Association("Bills").Append(&Bill{ID: bill.ID}),
			a.Model(&Firm{ID: firms[0].ID}).Association("Bills").Clear(),
			a.Model(&Issue{ID: issue.ID}).Association("Project").Replace(&projects[1]),
		} {
			assert.ErrorIs(t, err, core.ErrNumberChange, i)
		}
		assert.ErrorContains(t, a.Save(&issue).Error, "Reassign")
		assert.Equal(t, projects[0].ID, a.value(t, "SELECT project_id FROM issues"))
		assert.Equal(t, firms[0].ID, a.value(t, "SELECT firm_id FROM bills"))

		ok(t, a.Save(&projects[0]))
		ok(t, a.Session(&gorm.Session{FullSaveAssociations: true}).Save(&firms[0]))
		ok(t, a.WithContext(core.WithImport(t.Context())).Save([]Issue{issue}))
		next := Issue{ProjectID: issue.ProjectID}
		ok(t, a.Create(&next))
		assert.Greater(t, next.Number, issue.Number)
	})
}

func TestARowThatIsReplacedKeepsItsNumber(t *testing.T) {
	engines := []dbtest.Engine{dbtest.SQLite, dbtest.MySQL, dbtest.MariaDB}
	onEngines(t, engines, gormplugin.Config{}, []any{&Project{}, &Issue{}}, func(t *testing.T, a *app) {
		var replace clause.Expression = replaceInto{}
		if a.database.Dialect == schema.SQLite {
			replace = clause.Insert{Modifier: "OR REPLACE"}
		}
		projects := []Project{{Issues: []Issue{{}}}, {}}
		ok(t, a.Create(projects))
		id := projects[0].Issues[0].ID
		ok(t, a.Clauses(replace).Create(&Issue{ID: id, ProjectID: 1, Title: "new"}))
		assert.Equal(t, []int64{1}, a.integers(t, "SELECT number FROM issues WHERE title = 'new'"))
		assert.ErrorIs(t, a.Clauses(replace).Create(&Issue{ID: id, ProjectID: 2, Number: 1}).Error, core.ErrNumberChange)
	})
}

func TestAnUpsertMovesNoRowThatItCannotSee(t *testing.T) {
	onEngines(t, dbtest.Servers(), gormplugin.Config{}, []any{&Project{}, &Issue{}}, func(t *testing.T, a *app) {
		ok(t, a.Create(make([]Project, 2)))
		issue := Issue{ProjectID: 1}
		require.ErrorIs(t, a.afterSnapshot(t, "issues", func() { ok(t, a.Create(&issue)) }, func(tx *gorm.DB) error {
			issue.ProjectID = 2
			return tx.Save([]Issue{issue}).Error
		}), core.ErrNumberChange)
		assert.EqualValues(t, 1, a.value(t, "SELECT project_id FROM issues"))
	})
}

func TestATimeMayNotTakeANumberToAnotherPeriod(t *testing.T) {
	type Entry struct {
		ID       int64
		BookedAt time.Time
		Number   int64 `idgen:"gapless,reset=year,at=BookedAt,zone=UTC"`
	}
	once(t, []any{&Entry{}}, func(t *testing.T, a *app) {
		entry := Entry{BookedAt: time.Date(2026, 6, 1, 12, 0, 0, 0, time.UTC)}
		ok(t, a.Create(&entry))
		entry.BookedAt = entry.BookedAt.AddDate(0, 1, 0)
		ok(t, a.Save(&entry))
		ok(t, a.Save([]Entry{entry}))
		entry.BookedAt = entry.BookedAt.AddDate(1, 0, 0)
		assert.ErrorIs(t, a.Save(&entry).Error, core.ErrNumberChange)
		assert.ErrorIs(t, a.Save([]Entry{entry}).Error, core.ErrNumberChange)
	})
}

func TestAnUpdateThatJoinsAnotherTable(t *testing.T) {
	onEngines(t, []dbtest.Engine{dbtest.Postgres}, gormplugin.Config{}, billModels(), func(t *testing.T, a *app) {
		firm := Firm{Bills: []Bill{{}}}
		ok(t, a.Create(&firm))
		joined := a.Model(&Bill{}).Clauses(clause.From{Tables: []clause.Table{{Name: "firms"}}}).
			Where("firms.id = bills.firm_id AND firms.id = ?", firm.ID).Session(&gorm.Session{})
		ok(t, joined.Update("number", 1))
		assert.ErrorIs(t, joined.Update("number", 2).Error, core.ErrNumberChange)
	})
}

func TestAnImportThatDoesNotSaySoIsRefused(t *testing.T) {
	once(t, []any{&Sale{}}, func(t *testing.T, a *app) {
		for _, db := range []*gorm.DB{
			a.Create(&Sale{Invoice: "INV-0316"}), a.Save(&Sale{ID: 7, Invoice: "INV-0316"}),
			a.Save([]Sale{{Invoice: "INV-0316"}}), a.Model(&Sale{}).Create(map[string]any{"Invoice": "INV-0316"}),
		} {
			require.ErrorIs(t, db.Error, core.ErrNumberChange)
			assert.Regexp(t, "Sale.Invoice: .*INV-0316.*WithImport", db.Error)
		}
		retried, copied := Sale{Invoice: "INV-0001"}, Sale{Invoice: "INV-0001"}
		ok(t, a.Create(&retried))
		ok(t, a.Create(&copied))
		assert.Equal(t, []string{"INV-0001", "INV-0002"}, []string{retried.Invoice, copied.Invoice})
	})
}
