package gormtests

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

type Project struct {
	ID     int64 `idgen:"segment"`
	Issues []Issue
}

type Issue struct {
	ID        int64 `idgen:"snowflake,shard=ProjectID%16"`
	ProjectID int64 `gorm:"uniqueIndex:issue_number"`
	Project   *Project
	Number    int64 `idgen:"segment,biz=issue,per=ProjectID" gorm:"uniqueIndex:issue_number"`
	Title     string
	// MoveTo is the project that the hook gives the issue.
	MoveTo int64 `gorm:"-"`
}

func (i *Issue) BeforeCreate(*gorm.DB) error {
	if i.MoveTo != 0 {
		i.ProjectID = i.MoveTo
	}
	return nil
}

func TestFieldsThatReadTheirRow(t *testing.T) {
	each(t, []any{&Project{}, &Issue{}}, func(t *testing.T, a *app) {
		ok(t, a.Create([]Project{{Issues: []Issue{{}, {}}}, {Issues: []Issue{{}}}}))
		ok(t, a.Create(&Issue{Project: &Project{}}))
		ok(t, a.Create(&Issue{ProjectID: 1, MoveTo: 2}))
		ok(t, a.Save([]Issue{{ProjectID: 3}, {ProjectID: 1}, {ProjectID: 3}}))
		ok(t, a.Model(&Issue{}).Create([]map[string]any{{"ProjectID": 1}, {"project_id": int32(2)}}))
		require.NoError(t, a.Model(&Project{ID: 3}).Association("Issues").Append(&Issue{}))

		assert.Equal(
			t,
			[]int64{11, 12, 13, 14, 21, 22, 23, 31, 32, 33, 34},
			a.integers(t, "SELECT project_id * 10 + number FROM issues ORDER BY 1"),
		)
		assert.Zero(t, a.value(t, "SELECT COUNT(*) FROM issues WHERE id % 16 <> project_id"))
	})
}

func TestUpsertOfEqualNumbersInTwoScopes(t *testing.T) {
	type Seat struct {
		Hall   int64 `gorm:"primaryKey;autoIncrement:false"`
		Number int64 `gorm:"primaryKey;autoIncrement:false" idgen:"segment,per=Hall"`
		Note   string
	}
	once(t, []any{&Seat{}}, func(t *testing.T, a *app) {
		ok(t, a.Create(&Seat{Hall: 1}))
		seats := []Seat{{1, 1, "changed"}, {2, 0, "new"}}
		ok(t, a.Save(seats))
		assert.Equal(t, []Seat{{1, 1, "changed"}, {2, 1, "new"}}, seats)

		seats = []Seat{{1, 1, "skipped"}, {3, 0, "newer"}}
		ok(t, a.Clauses(clause.OnConflict{DoNothing: true}).Create(seats))
		assert.EqualValues(t, 1, seats[1].Number)

		dbtest.Exec(t, a.pool, "INSERT INTO seats VALUES (1, 2, 'intact'), (2, 2, 'intact')")
		require.Error(t, a.Save([]Seat{{1, 2, "intact"}, {2, 0, "lost"}}).Error)
		assert.Equal(
			t,
			[]string{"changed", "intact", "new", "intact", "newer"},
			a.texts(t, "SELECT note FROM seats ORDER BY hall, number"),
		)
	})
}

type Shipment struct {
	ID        int64
	Region    string `gorm:"size:8;default:eu;uniqueIndex:shipment_number"`
	CreatedAt time.Time
	Number    string `idgen:"segment,per=Region,reset=day,at=CreatedAt,zone=Asia/Shanghai,format={Region}-{yyyyMMdd}-{n},width=3" gorm:"size:32;uniqueIndex:shipment_number"` //nolint:lll // a tag cannot be split
}

func TestANumberAgreesWithWhatGORMAddsToTheRow(t *testing.T) {
	t.Parallel()
	dbtest.Each(t, dbtest.All(), func(t *testing.T, d dbtest.Database) {
		// Each reading of GORM's clock is a day later, so two readings would disagree.
		now := time.Date(2026, 3, 1, 15, 59, 59, 0, time.UTC)
		clock := func() time.Time { now = now.AddDate(0, 0, 1); return now }
		a := newApp(t, d, &options{gorm: gorm.Config{NowFunc: clock}}, &Shipment{})
		backDated := time.Date(2025, 12, 31, 16, 0, 0, 0, time.UTC)
		rows := []Shipment{{}, {Region: "us", CreatedAt: backDated}, {Region: "eu"}}
		ok(t, a.Create(rows))
		ok(t, a.Model(&Shipment{}).Create(map[string]any{"created_at": backDated}))
		day := rows[0].CreatedAt.Format("20060102")
		assert.Equal(
			t,
			[]string{"eu-" + day + "-001", "us-20260101-001", "eu-" + day + "-002", "eu-20260101-001"},
			a.texts(t, "SELECT number FROM shipments ORDER BY id"),
		)

		assert.ErrorContains(t, a.Omit("Region").Create(&Shipment{Region: "us"}).Error, "depends on Region")
	})
}

func TestAScopeThatIsLeftToTheDatabaseIsRefused(t *testing.T) {
	type Parcel struct {
		ID     int64
		Depot  string `gorm:"default:(lower('X'));size:32;uniqueIndex:parcel_number"`
		Number int64  `idgen:"segment,per=Depot" gorm:"uniqueIndex:parcel_number"`
	}
	onEngines(t, []dbtest.Engine{dbtest.SQLite}, gormplugin.Config{}, []any{&Parcel{}}, func(t *testing.T, a *app) {
		assert.ErrorIs(t, a.Create(&Parcel{}).Error, core.ErrUnsupported)
		ok(t, a.Create(&Parcel{Depot: "x"}))
	})
}

func TestIDsForTheOutsideWorld(t *testing.T) {
	type Link struct {
		ID      int64  `idgen:"segment,scramble=10"`
		Short   string `idgen:"segment,biz=short,start=1234,base=32" gorm:"size:16;uniqueIndex"`
		Checked string `idgen:"segment,biz=checked,start=7992739871,format={n}{check}" gorm:"size:32;uniqueIndex"`
		Owner   int32
		Placed  int64 `idgen:"segment,biz=placed,shard=Owner%8" gorm:"uniqueIndex"`
	}
	each(t, []any{&Link{}}, func(t *testing.T, a *app) {
		links := []Link{{Owner: 13}, {ID: 7, Owner: -3, Short: "16K"}, {Owner: 16}}
		ok(t, a.Create(&links[0]))
		ok(t, a.Save(links))
		assert.Equal(t, []string{"16J", "16K", "16M"}, []string{links[0].Short, links[1].Short, links[2].Short})
		assert.Equal(t, "79927398713", links[0].Checked)
		assert.Equal(t, []int64{5, 5, 0}, []int64{links[0].Placed % 8, links[1].Placed % 8, links[2].Placed % 8})
		assert.Regexp(t, `^[1-9]\d{9} [1-9]\d{9}$`, fmt.Sprint(links[0].ID, links[2].ID))
		assert.NotEqual(t, links[0].ID+1, links[2].ID)

		var loaded []Link
		ok(t, a.Order("short").Find(&loaded))
		assert.Equal(t, links, loaded)
	})
}

func TestBase62NeedsACollationThatKeepsCase(t *testing.T) {
	type Slug struct {
		ID string `idgen:"segment,start=3843,base=62" gorm:"size:16"`
	}
	once(t, []any{&Slug{}}, func(t *testing.T, a *app) {
		slug := &Slug{}
		if a.database.Dialect == schema.MySQL {
			require.ErrorContains(t, a.Create(slug).Error, "utf8mb4_bin")
			dbtest.Exec(t, a.pool, "ALTER TABLE slugs MODIFY id VARCHAR(16) COLLATE utf8mb4_bin")
		}
		ok(t, a.Create(slug))
		assert.Regexp(t, "^(zz|100)$", slug.ID) // the refused create may have used a number
	})
}

func TestBadTagsThatReadTheirRow(t *testing.T) {
	type Wrong struct {
		ID      int64 `idgen:"segment,per=Title"`
		Title   string
		Unknown int64  `idgen:"gapless,biz=a,per=Tenant" gorm:"uniqueIndex:wrong_unknown"`
		NoTime  int64  `idgen:"segment,reset=day,at=Title,zone=UTC"`
		Zone    int64  `idgen:"segment,reset=day,zone=Mars/Olympus"`
		Braces  string `idgen:"segment,format={n" gorm:"size:32;uniqueIndex"`
	}
	onEngines(t, []dbtest.Engine{dbtest.SQLite}, gormplugin.Config{}, nil, func(t *testing.T, a *app) {
		err := a.ids.Prepare(t.Context(), &Wrong{})
		require.ErrorIs(t, err, core.ErrInvalidTag)
		for _, cause := range []string{
			"Wrong.ID: .*only key", "Wrong.Unknown: .*Tenant", "Wrong.NoTime: .*time", "Wrong.Zone: .*Mars", "Wrong.Braces",
		} {
			assert.Regexp(t, cause, err)
		}
	})
}
