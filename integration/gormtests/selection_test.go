package gormtests

// These are about which columns of a create are stored, and about rows that come in another shape than their model's.

import (
	"database/sql"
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

type Sale struct {
	ID      int64  `idgen:"segment,start=5000"`
	Number  string `idgen:"segment,biz=sale_no,prefix=S"                 gorm:"size:32;uniqueIndex"`
	Invoice string `idgen:"gapless,biz=sale_invoice,prefix=INV-,width=4" gorm:"size:32;uniqueIndex"`
	Note    string
}

// sales returns each row as a text, in the order of the keys.
func (a *app) sales(t *testing.T) (rows []string) {
	t.Helper()
	var all []Sale
	ok(t, a.Order("id").Find(&all))
	for _, s := range all {
		rows = append(rows, fmt.Sprint(s.ID, " ", s.Number, " ", s.Invoice, " ", s.Note))
	}
	return rows
}

func TestSelectAndOmitKeepARequestsValuesOut(t *testing.T) {
	inEveryMode(t, []any{&Sale{}}, func(t *testing.T, a *app) {
		victim := Sale{Note: "intact"}
		ok(t, a.Create(&victim))
		want := a.sales(t)
		guards := []*gorm.DB{
			a.Select("Note"), a.Select("note").Clauses(clause.OnConflict{UpdateAll: true}),
			a.Omit("ID", "number", "Invoice"), a.Select("*").Omit("id", "Number", "Invoice"),
		}
		for _, guarded := range guards {
			guarded = guarded.Session(&gorm.Session{})
			body, batch := Sale{victim.ID, "S900", "INV-0900", "x"}, []Sale{{1 << 50, victim.Number, victim.Invoice, "x"}}
			row := map[string]any{"ID": victim.ID, "number": "S901", "invoice": "INV-0901", "note": "x"}
			ok(t, guarded.Create(&body))
			ok(t, guarded.Create(batch))
			ok(t, guarded.Model(&Sale{}).Create(row))
			for _, got := range [][]any{
				{body.ID, body.Number, body.Invoice}, {batch[0].ID, batch[0].Number, batch[0].Invoice},
				{row["ID"], row["number"], row["invoice"]},
			} {
				n := len(want)
				want = append(want, fmt.Sprintf("%d S%d INV-%04[2]d x", firstID+n, n+1))
				assert.Equal(t, want[n], fmt.Sprintln(append(got, "x")...)[:len(want[n])])
			}
		}
		assert.Equal(t, want, a.sales(t))
	})
}

func TestAStructByValueDoesNotGetPastSelect(t *testing.T) {
	once(t, shopModels(), func(t *testing.T, a *app) {
		assert.ErrorIs(t, a.Select("Name").Create(Shop{ID: 77}).Error, core.ErrUnsupported)
	})
}

func TestSelectInAnAssociationKeepsItsIDsOut(t *testing.T) {
	once(t, shopModels(), func(t *testing.T, a *app) {
		shop := &Shop{Desks: []Desk{{ID: 1 << 50, Name: "a"}}}
		ok(t, a.Select("Name", "Desks", "Desks.Name", "Desks.ShopID").Create(shop))
		assert.Equal(t, []int64{1, 1}, []int64{shop.Desks[0].ID, a.value(t, "SELECT id FROM desks")})
	})
}

func TestACopyWithItsKeyOmitted(t *testing.T) {
	type Lone struct {
		ID int64 `idgen:"segment,start=5000"`
	}
	each(t, []any{&Lone{}}, func(t *testing.T, a *app) {
		original := Lone{}
		ok(t, a.Create(&original))
		twin := original
		ok(t, a.Omit("ID").Create(&twin))
		ok(t, a.Create(&Lone{}))
		assert.EqualValues(t, firstID+1, twin.ID)
		assert.Equal(t, []int64{5000, 5001, 5002}, a.integers(t, "SELECT id FROM lones ORDER BY id"))
	})
}

// SaleView is a second model of the table, with fewer tags.
type SaleView struct {
	ID     int64  `idgen:"segment,start=5000"`
	Number string `                           gorm:"-"`
}

func (SaleView) TableName() string { return "sales" }

func TestAModelThatWasUsedOwnsItsTable(t *testing.T) {
	type (
		NoCreate struct {
			ID   int64 `gorm:"<-:false"`
			Note string
		}
		ReadOnly struct {
			ID int64 `gorm:"->"`
		}
	)
	once(t, []any{&Sale{}}, func(t *testing.T, a *app) {
		ok(t, a.Model(&SaleView{ID: 1}).Update("note", "the view is met first"))
		ok(t, a.Create(&Sale{Note: "model"}))
		sales := a.Table("sales").Session(&gorm.Session{})
		row, noCreate, readOnly := map[string]any{"note": "map"}, NoCreate{ID: 77, Note: "second"}, []ReadOnly{{}}
		ok(t, sales.Create(row))
		ok(t, sales.Create(&noCreate))
		ok(t, sales.Create(readOnly))
		ok(t, a.Create(&SaleView{}))
		assert.Equal(t, []any{int64(5001), int64(5002), int64(5003)}, []any{row["id"], noCreate.ID, readOnly[0].ID})
		assert.Equal(t, []string{
			"5000 S1 INV-0001 model", "5001 S2 INV-0002 map", "5002 S3 INV-0003 second", "5003 S4 INV-0004 ",
			"5004 S5 INV-0005 ",
		}, a.sales(t))
	})
}

func TestTwoSavesOfOneBufferAreNotOneBatch(t *testing.T) {
	once(t, []any{&Role{}}, func(t *testing.T, a *app) {
		saveTwice := func(db *gorm.DB) error {
			buf := append(make([]Role, 0, 4), Role{Name: "new"})
			ok(t, db.Save(buf))
			buf = append(buf, Role{buf[0].ID, "edited"})
			ok(t, db.Save(buf[1:]))
			assert.Equal(t, buf[1].ID, buf[0].ID)
			return nil
		}
		require.NoError(t, saveTwice(a.DB))
		require.NoError(t, a.Transaction(saveTwice))

		upsert := a.Clauses(clause.OnConflict{UpdateAll: true}).Session(&gorm.Session{})
		buf := make([]Role, 1, 2)
		ok(t, upsert.Create(buf))
		ok(t, upsert.Create(append(buf, Role{buf[0].ID, "edited"})[1:]))
		assert.Equal(t, []string{"edited", "edited", "edited"}, a.roles(t))
	})
}

func TestATriggerThatReplacesTheKeyIsRefused(t *testing.T) {
	onEngines(t, dbtest.Servers(), gormplugin.Config{}, shopModels(), func(t *testing.T, a *app) {
		if a.database.Dialect == schema.Postgres {
			dbtest.Exec(t, a.pool,
				"CREATE FUNCTION rekey() RETURNS trigger AS 'BEGIN NEW.id = 777; RETURN NEW; END' LANGUAGE plpgsql",
				"CREATE TRIGGER rekey BEFORE INSERT ON shops FOR EACH ROW EXECUTE FUNCTION rekey()")
		} else {
			dbtest.Exec(t, a.pool, "CREATE TRIGGER rekey BEFORE INSERT ON shops FOR EACH ROW SET NEW.id = 777")
		}
		for _, db := range []*gorm.DB{a.DB, a.Session(&gorm.Session{SkipDefaultTransaction: true})} {
			shops := []Shop{{}}
			assert.Regexp(t, "Shop.ID: .*trigger", db.Create(shops).Error)
			assert.Regexp(t, "Shop.ID: .*trigger", db.Save(shops).Error)
			assert.Zero(t, shops[0].ID)
		}
		assert.Zero(t, a.value(t, "SELECT COUNT(*) FROM shops"))
	})
}

func TestANumbersDateIsThatOfItsRow(t *testing.T) {
	type Receipt struct {
		ID       int64
		IssuedAt *time.Time
		Number   string `idgen:"gapless,biz=a,reset=year,at=IssuedAt,zone=CET,format={yyyy}/{n}" gorm:"size:32;uniqueIndex"`
		SentAt   sql.NullTime
		Slip     string `idgen:"segment,biz=b,reset=year,at=SentAt,zone=CET,format={yyyy}-{n}" gorm:"size:32;uniqueIndex"`
		Note     string
	}
	// The clock stands at the very end of a year, where a column would round a time into the next.
	clock := func() time.Time { return time.Date(2030, 12, 31, 22, 59, 59, 999_999_999, time.UTC) }
	onEngines(
		t,
		dbtest.All(),
		gormplugin.Config{Core: core.Config{Now: clock}},
		[]any{&Receipt{}},
		func(t *testing.T, a *app) {
			newYear := time.Date(2027, 1, 1, 0, 0, 0, 0, time.FixedZone("Warsaw", 3600))
			dated := Receipt{IssuedAt: &newYear, SentAt: sql.NullTime{Time: newYear, Valid: true}}
			unselected := dated
			ok(t, a.Create(&dated))
			assert.Equal(t, []string{"2027/1", "2027-1"}, []string{dated.Number, dated.Slip})

			ok(t, a.Create(&Receipt{}))
			ok(t, a.Select("Note").Create(&unselected))
			ok(t, a.Model(&Receipt{}).Create(map[string]any{"note": "map"}))
			var stored []Receipt
			ok(t, a.Order("id").Find(&stored))
			for i, r := range stored[1:] {
				require.NotNil(t, r.IssuedAt)
				assert.Equal(t, []int{2030, 2030},
					[]int{r.IssuedAt.In(newYear.Location()).Year(), r.SentAt.Time.In(newYear.Location()).Year()})
				assert.Equal(t, []string{fmt.Sprint("2030/", i+1), fmt.Sprint("2030-", i+1)}, []string{r.Number, r.Slip})
			}
			assert.True(t, unselected.IssuedAt.Equal(*stored[2].IssuedAt))
		},
	)
}
