package datatests

import (
	"fmt"
	"testing"

	"ariga.io/atlas/sql/migrate"
	"ariga.io/atlas/sql/mysql"
	"ariga.io/atlas/sql/postgres"
	atlas "ariga.io/atlas/sql/schema"
	"ariga.io/atlas/sql/sqlite"
	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/gormplugin"
	"github.com/idgen/idgen/schema"
)

// Parcel uses all four of idgen's tables.
type Parcel struct {
	ID     int64 `idgen:"snowflake" gorm:"autoIncrement:false"`
	Code   int64 `idgen:"segment,biz=code,scramble=9" gorm:"uniqueIndex"`
	Serial int64 `idgen:"segment,biz=serial" gorm:"uniqueIndex"`
	Number int64 `idgen:"gapless" gorm:"uniqueIndex"`
}

func (s site) inspect() (migrate.Driver, *atlas.Schema) {
	s.Helper()
	open := map[schema.Dialect]func(atlas.ExecQuerier) (migrate.Driver, error){
		schema.MySQL: mysql.Open, schema.Postgres: postgres.Open, schema.SQLite: sqlite.Open,
	}[s.Dialect]
	driver, err := open(s.pool)
	require.NoError(s, err)
	found, err := driver.InspectSchema(s.Context(), s.Schema, nil)
	require.NoError(s, err)
	return driver, found
}

// plan does as Atlas's provider for GORM: it has GORM create the models in an empty database, and compares the two.
func (s site) plan(models ...any) (steps []string) {
	s.Helper()
	scratch := newSite(s.T, s.Create(s))
	require.NoError(s, scratch.plain.AutoMigrate(models...))
	_, wanted := scratch.inspect()
	driver, current := s.inspect()
	wanted.Name = current.Name
	changes, err := driver.SchemaDiff(current, wanted)
	require.NoError(s, err)
	for _, change := range changes {
		modified, ok := change.(*atlas.ModifyTable)
		if !ok {
			steps = append(steps, fmt.Sprintf("%T", change))
			continue
		}
		for _, step := range modified.Changes {
			// A model cannot state a MySQL table's default collation. No column uses it.
			if _, isDefault := step.(*atlas.ModifyAttr); !isDefault || s.Dialect != schema.MySQL {
				steps = append(steps, fmt.Sprintf("%s: %#v", modified.T.Name, step))
			}
		}
	}
	return steps
}

func TestAtlasKeepsTheTablesThatTablesLists(t *testing.T) {
	each(t, func(s site) {
		holds[Parcel](s)
		create(s, s.start(), Parcel{})
		require.Contains(s, s.plan(&Parcel{}), "*schema.DropTable")
		require.Empty(s, s.plan(append(gormplugin.Tables(), &Parcel{})...))
	})
}

func TestTablesMayGoToPrepareAndAutoMigrate(t *testing.T) {
	models := append(gormplugin.Tables(), &Parcel{})
	for name, idgenIsFirst := range map[string]bool{"idgen has made them": true, "GORM makes them": false} {
		t.Run(name, func(t *testing.T) {
			each(t, func(s site) {
				if !idgenIsFirst {
					require.NoError(s, s.plain.AutoMigrate(models...))
				}
				for n := range 2 {
					p := s.startWith(gormplugin.Config{Default: "segment"})
					require.NoError(s, p.ids.Prepare(s.Context(), models...))
					require.NoError(s, p.AutoMigrate(models...))
					parcel := create(s, p, Parcel{})
					require.EqualValues(s, n+1, parcel.Number)
					require.Greater(s, parcel.Serial, int64(n*1000))
					require.NoError(s, p.ids.Close())
				}
				require.Empty(s, s.plan(models...))
			})
		})
	}
}
