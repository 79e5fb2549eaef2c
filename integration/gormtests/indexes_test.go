package gormtests

// Every segment or gapless field needs a unique index.

import (
	"regexp"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gorm.io/gorm"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/integration/dbtest"
	"github.com/idgen/idgen/schema"
)

// Chit declares no index.
type Chit struct {
	ID       int64
	TenantID int64
	Kind     int64
	At       time.Time
	Number   string `gorm:"size:32"`
}

func withChits(t *testing.T, d dbtest.Database, tag string) *app {
	t.Helper()
	a := newApp(t, d, &options{})
	require.NoError(t, a.ids.Register(&Chit{}, "Number", tag))
	return a
}

func TestANumberWithNoUniqueIndexIsRefusedWithItsCure(t *testing.T) {
	t.Parallel()
	for _, strategy := range []string{"segment", "gapless"} {
		t.Run(strategy, func(t *testing.T) {
			dbtest.Each(t, dbtest.All(), func(t *testing.T, d dbtest.Database) {
				a := withChits(t, d, strategy+",per=TenantID")
				const declaration = `add gorm:"uniqueIndex:unique_chits_number,priority:1" to TenantID and ` +
					`gorm:"uniqueIndex:unique_chits_number,priority:2" to Number`
				assert.ErrorContains(t, a.ids.Prepare(t.Context(), &Chit{}), declaration, "before the migration")
				require.NoError(t, a.AutoMigrate(&Chit{}))
				assert.ErrorContains(t, a.ids.Prepare(t.Context(), &Chit{}), declaration, "after it")

				chit := Chit{At: issueDay}
				err := a.Create(&chit).Error
				require.ErrorIs(t, err, core.ErrInvalidTag)
				require.ErrorContains(t, err, "Chit.Number")
				assert.ErrorIs(t, a.Create(&Chit{At: issueDay, Number: "7"}).Error, core.ErrInvalidTag, "with a number of its own")
				assert.Zero(t, a.value(t, "SELECT COUNT(*) FROM chits"))

				ok(t, a.Exec(regexp.MustCompile(`CREATE UNIQUE INDEX [^;]*`).FindString(err.Error())))
				ok(t, a.Create(&chit))
				assert.Equal(t, "1", chit.Number, "the cure needs no restart, and no number was used")
			})
		})
	}
}

func TestWhichIndexesGuardANumber(t *testing.T) {
	const perTenant = "gapless,per=TenantID,format={TenantID}-{n}"
	for name, c := range map[string]struct {
		tag, index string
		notOnMySQL bool
		accepted   bool
	}{
		"the number alone":       {tag: perTenant, index: "UNIQUE INDEX i ON chits (number)", accepted: true},
		"its scope after it":     {tag: perTenant, index: "UNIQUE INDEX i ON chits (number, tenant_id)", accepted: true},
		"another column with it": {tag: perTenant, index: "UNIQUE INDEX i ON chits (tenant_id, kind, number)"},
		"the scope alone":        {tag: perTenant, index: "UNIQUE INDEX i ON chits (tenant_id)"},
		"not unique":             {tag: perTenant, index: "INDEX i ON chits (tenant_id, number)"},
		"an expression with it":  {tag: perTenant, index: "UNIQUE INDEX i ON chits (number, (kind + 1))", notOnMySQL: true},
		"a partial one": {
			tag: perTenant, index: "UNIQUE INDEX i ON chits (number) WHERE kind = 0", notOnMySQL: true, accepted: true,
		},
		"unindexed":                  {tag: perTenant + ",unindexed", accepted: true},
		"it repeats in each period":  {tag: "gapless,reset=day,at=At,zone=UTC", accepted: true},
		"it shows its period":        {tag: "gapless,reset=year,at=At,zone=UTC,format={yyyy}-{n}"},
		"a snowflake needs no index": {tag: "snowflake", accepted: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dbtest.Each(t, dbtest.Shared(), func(t *testing.T, d dbtest.Database) {
				if c.notOnMySQL && d.Dialect == schema.MySQL {
					return
				}
				a := withChits(t, d, c.tag)
				require.NoError(t, a.AutoMigrate(&Chit{}))
				if c.index != "" {
					ok(t, a.Exec("CREATE "+c.index))
				}
				for _, err := range []error{a.ids.Prepare(t.Context(), &Chit{}), a.Create(&Chit{At: issueDay}).Error} {
					if c.accepted {
						assert.NoError(t, err)
					} else {
						assert.ErrorContains(t, err, "has no unique index")
					}
				}
			})
		})
	}
}

func TestPrepareAcceptsAnIndexThatTheMigrationIsAboutToCreate(t *testing.T) {
	type Indexed struct {
		ID     int64
		Number string `idgen:"gapless" gorm:"size:32;uniqueIndex"`
	}
	once(t, nil, func(t *testing.T, a *app) {
		require.NoError(t, a.Table("indexeds").AutoMigrate(&Chit{}))
		require.NoError(t, a.ids.Prepare(t.Context(), &Indexed{}))
		assert.ErrorContains(t, a.Create(&Indexed{}).Error, "has no unique index", "the migration has not run")
		require.NoError(t, a.AutoMigrate(&Indexed{}))
		ok(t, a.Create(&Indexed{}))
	})
}

func TestAnIndexWhoseBuildFailedGuardsNothing(t *testing.T) {
	t.Parallel()
	a := withChits(t, dbtest.Postgres.Create(t), "segment")
	require.NoError(t, a.AutoMigrate(&Chit{}))
	ok(t, a.Exec("INSERT INTO chits (number) VALUES ('1'), ('1')"))
	require.Error(t, a.Exec("CREATE UNIQUE INDEX CONCURRENTLY i ON chits (number)").Error)
	assert.ErrorContains(t, a.Session(&gorm.Session{}).Create(&Chit{}).Error, "has no unique index")
}
