package gormtests

import (
	"database/sql"
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gorm.io/gorm"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/integration/dbtest"
)

type (
	serial   int32
	code     string
	nullable struct{ sql.NullInt64 }
)

type Shapes struct {
	ID         core.ID         `idgen:"snowflake"`
	Int        int             `idgen:"segment,biz=int" gorm:"uniqueIndex"`
	Int16      int16           `idgen:"segment,biz=int16" gorm:"uniqueIndex"`
	Uint32     uint32          `idgen:"segment,biz=uint32" gorm:"uniqueIndex"`
	Uint64     uint64          `idgen:"segment,biz=uint64,start=9000000000" gorm:"uniqueIndex"`
	Named      serial          `idgen:" Segment ; BIZ : named ; " gorm:"uniqueIndex"`
	Text       string          `idgen:"segment,biz=text,prefix=ORD-,width=8" gorm:"size:32;uniqueIndex"`
	NamedText  code            `idgen:"segment,biz=named_text,width=2,start=100" gorm:"size:32;uniqueIndex"`
	Pointer    *int64          `idgen:"segment,biz=pointer" gorm:"uniqueIndex"`
	PointerTxt *string         `idgen:"segment,biz=pointer_text,prefix=P:" gorm:"size:32;uniqueIndex"`
	Null       sql.NullInt64   `idgen:"segment,biz=null" gorm:"column:null_int;uniqueIndex"`
	NullText   sql.NullString  `idgen:"segment,biz=null_text" gorm:"size:32;uniqueIndex"`
	Generic    sql.Null[int32] `idgen:"segment,biz=generic" gorm:"uniqueIndex"`
	Wrapped    nullable        `idgen:"segment,biz=wrapped" gorm:"uniqueIndex"`
	Reverse    uint64          `idgen:"snowflake,reverse"`
	Off        int64           `idgen:"-"`
}

func TestFieldTypes(t *testing.T) {
	each(t, []any{&Shapes{}}, func(t *testing.T, a *app) {
		var shared int64
		rows := []Shapes{{Pointer: &shared}, {Pointer: &shared, Null: sql.NullInt64{Valid: true}}}
		ok(t, a.Create(rows))
		two, text := int64(2), "P:2"
		assert.Equal(t, Shapes{
			ID:         rows[1].ID,
			Int:        2,
			Int16:      2,
			Uint32:     2,
			Uint64:     9000000001,
			Named:      2,
			Text:       "ORD-00000002",
			NamedText:  "101",
			Pointer:    &two,
			PointerTxt: &text,
			Null:       sql.NullInt64{Int64: 2, Valid: true},
			NullText:   sql.NullString{String: "2", Valid: true},
			Generic: sql.Null[int32]{
				V:     2,
				Valid: true,
			},
			Wrapped: nullable{sql.NullInt64{Int64: 2, Valid: true}},
			Reverse: rows[1].Reverse,
		}, rows[1])
		assert.Greater(t, rows[1].ID, rows[0].ID)
		assert.Less(t, rows[1].Reverse, rows[0].Reverse)
		assert.Zero(t, shared)

		row := map[string]any{"Off": 1}
		ok(t, a.Model(&Shapes{}).Create(row))
		var loaded []Shapes
		ok(t, a.Order("id").Find(&loaded))
		assert.Equal(t, rows, loaded[:2])
		assert.Equal(t, loaded[2].ID, row["id"])
		assert.Equal(t, "ORD-00000003", row["text"])
	})
}

type Base struct {
	ID int64 `idgen:"segment,start=5000"`
}

type Numbered struct {
	Number int64 `idgen:"segment,biz=number" gorm:"uniqueIndex"`
}

func TestEmbedded(t *testing.T) {
	type Plain struct {
		*Base
		Ref  Numbered `gorm:"embedded;embeddedPrefix:ref_"`
		Name string
	}
	type Tagged struct {
		gorm.Model `idgen:"snowflake"`
		Name       string
	}
	type Shadowing struct {
		Base
		ID   int64 `idgen:"segment,start=6000"`
		Name string
	}
	type Overriding struct {
		Base `idgen:"-"`
		Name string
	}
	each(t, []any{&Plain{}, &Tagged{}, &Shadowing{}, &Overriding{}}, func(t *testing.T, a *app) {
		plain, tagged, shadowing, overriding := &Plain{Name: "a"}, &Tagged{Name: "a"}, &Shadowing{Name: "a"}, &Overriding{}
		for _, row := range []any{plain, tagged, shadowing, overriding} {
			ok(t, a.Create(row))
		}
		a.stored(t, "plains", "a", plain.ID)
		assert.Equal(t, []int64{1, 1}, []int64{plain.Ref.Number, a.value(t, "SELECT ref_number FROM plains")})
		a.stored(t, "taggeds", "a", int64(tagged.ID))
		a.stored(t, "shadowings", "a", 6000)
		assert.Equal(t, []int64{6000, 0, 1}, []int64{shadowing.ID, shadowing.Base.ID, overriding.ID})
	})
}

func TestCompositeKey(t *testing.T) {
	type Entry struct {
		Tenant int64 `gorm:"primaryKey;autoIncrement:false"`
		Line   int64 `gorm:"primaryKey;autoIncrement:false;uniqueIndex" idgen:"segment"`
	}
	once(t, []any{&Entry{}}, func(t *testing.T, a *app) {
		dbtest.Exec(t, a.pool, "INSERT INTO entries VALUES (3, 40)")
		rows := []Entry{{Tenant: 1}, {Tenant: 2}}
		ok(t, a.Save(rows))
		assert.Equal(t, []Entry{{1, 41}, {2, 42}}, rows)
		assert.Equal(t, []int64{41, 42, 40}, dbtest.Column[int64](t, a.pool, "SELECT line FROM entries ORDER BY tenant"))
	})
}

func TestOutgrownField(t *testing.T) {
	type Small struct {
		ID   int32 `idgen:"segment,start=2147483647"`
		Name string
	}
	once(t, []any{&Small{}}, func(t *testing.T, a *app) {
		last, over := &Small{}, &Small{}
		ok(t, a.Create(last))
		assert.EqualValues(t, math.MaxInt32, last.ID)
		err := a.Create(over).Error
		assert.ErrorIs(t, err, core.ErrExhausted)
		assert.ErrorContains(t, err, "Small.ID")
		assert.Zero(t, over.ID)
		assert.EqualValues(t, 1, a.value(t, "SELECT COUNT(*) FROM smalls"))
	})
}

type Faulty struct {
	ID       int64   `idgen:"segmnet"`
	Price    float64 `idgen:"segment" gorm:"uniqueIndex"`
	Narrow   int32   `idgen:"snowflake"`
	Prefixed int64   `idgen:"segment,prefix=X" gorm:"uniqueIndex"`
	Ignored  int64   `idgen:"segment" gorm:"-"`
	hidden   int64   `idgen:"segment"` //nolint:unused // only its tag matters
	Numbered `idgen:"snowflake"`
	Parts    []FaultyPart
}

type FaultyPart struct {
	ID       int64
	FaultyID int64
	Done     bool `idgen:"snowflake"`
}

func TestBadTags(t *testing.T) {
	once(t, []any{&Faulty{}}, func(t *testing.T, a *app) {
		causes := []string{
			`Faulty.ID: idgen: invalid tag "segmnet"`,
			"Faulty.Price: idgen: invalid tag: a float64",
			"Faulty.Narrow: idgen: invalid tag: int32",
			"Faulty.Prefixed",
			"Faulty.Ignored",
			"Faulty.hidden",
			"Faulty.Numbered",
		}
		created, prepared := a.Create(&Faulty{}).Error, a.ids.Prepare(t.Context(), &Order{}, &Faulty{})
		for _, err := range []error{created, prepared} {
			require.ErrorIs(t, err, core.ErrInvalidTag)
			for _, cause := range causes {
				assert.ErrorContains(t, err, cause)
			}
		}
		assert.ErrorContains(t, prepared, "FaultyPart.Done")
		assert.Zero(t, a.value(t, "SELECT COUNT(*) FROM faulties"))
	})
}
