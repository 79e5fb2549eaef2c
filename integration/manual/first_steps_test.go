package manual

import (
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gorm.io/gorm"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/gormplugin"
	"github.com/idgen/idgen/integration/dbtest"
)

func TestTheREADMEsTagsAreValid(t *testing.T) {
	readme := pages(t)[filepath.Join(root, "README.md")]
	for _, tag := range captures(t, "[`\"]((?:segment|snowflake|gapless)(?:,[^`\"]+)?)[`\"]", readme) {
		_, err := core.ParseTag(tag)
		assert.NoError(t, err)
	}
}

func TestTheREADMEsFirstModel(t *testing.T) {
	type Sale struct {
		ID      core.ID `idgen:"snowflake"`
		Serial  int64   `idgen:"segment,biz=serial" gorm:"uniqueIndex"`
		Public  int64   `idgen:"segment,biz=public,scramble=10" gorm:"uniqueIndex"`
		Order   string  `idgen:"segment,biz=so,reset=day,format=SO-{yyyyMMdd}-{n}" gorm:"size:32;uniqueIndex"`
		Invoice string  `idgen:"gapless,biz=inv,reset=year,format={yyyy}/{n},width=4" gorm:"size:32;uniqueIndex"`
	}
	requireTagsOf[Sale](t, goBlock.FindString(pages(t)[filepath.Join(root, "README.md")]))
	withPlugin(t, &Sale{}, func(t *testing.T, db *gorm.DB, _ *gormplugin.Plugin) {
		var sale Sale
		require.NoError(t, db.Create(&sale).Error)
		assert.Greater(t, sale.ID, int64(662082630451204096))
		assert.EqualValues(t, 1, sale.Serial)
		assert.True(t, 1e9 <= sale.Public && sale.Public < 1e10, sale.Public)
		assert.Regexp(t, `^SO-\d{8}-1$`, sale.Order)
		assert.Regexp(t, `^\d{4}/0001$`, sale.Invoice)
	})
}

// User is a model of an application that was written for auto-increment.
type User struct {
	gorm.Model
	Password string
}

func (u *User) BeforeSave(*gorm.DB) error {
	if u.ID == 0 {
		u.Password = "hashed"
	}
	return nil
}

func TestMovingFromAutoIncrementWithNoChangeToAModel(t *testing.T) {
	dbtest.Each(t, everyDatabase(), func(t *testing.T, d dbtest.Database) {
		before := open(t, d)
		require.NoError(t, before.AutoMigrate(&User{}))
		require.NoError(t, before.Create(make([]User, 3)).Error)
		require.NoError(t, before.Delete(&User{}, 3).Error)

		db, ids := open(t, d), gormplugin.New(gormplugin.Config{Default: "segment", Core: quiet()})
		require.NoError(t, db.Use(ids))
		t.Cleanup(func() { assert.NoError(t, ids.Close()) })
		require.NoError(t, ids.Prepare(t.Context(), &User{}))
		require.NoError(t, db.AutoMigrate(&User{}))

		require.NoError(t, db.Create(&User{Password: "plain"}).Error)
		var stored User
		require.NoError(t, db.First(&stored, 4).Error)
		assert.Equal(t, "hashed", stored.Password)
		next, err := ids.Generator().Segment("users").Next(t.Context())
		require.NoError(t, err)
		assert.EqualValues(t, 5, next, "the row's id came from idgen")
	})
}

func TestAnEpochInTheJVMsZone(t *testing.T) {
	layout, err := core.ParseLayout(captures(t, `ParseLayout\("(.*)"\)`, page(t, "from-other-generators.md"))[0])
	require.NoError(t, err)
	assert.Equal(t, time.Date(2023, 12, 31, 16, 0, 0, 0, time.UTC), layout.Epoch)
}
