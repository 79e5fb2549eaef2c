package countertests

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/integration/countertests/app"
	"github.com/idgen/idgen/integration/dbtest"
	"github.com/idgen/idgen/schema"
)

func TestAUniqueIndexThatLacksTheScopeIsReported(t *testing.T) {
	for _, table := range []app.Table{app.Deliveries, app.Invoices} {
		eachORM(t, table.Name, func(s ormSite) {
			s.exec(table.DDL(s.database.Dialect), table.UniqueIndex("number"))
			p := s.start()
			err := p.Create(s.Context(), table, &app.Row{Tenant: "web"})
			if err == nil {
				err = p.Create(s.Context(), table, &app.Row{Tenant: "shop"})
			}
			s.requireRefusal(err, table, "Number", "index", "tenant")
			s.requireRefusal(s.start().Prepare(s.Context(), table), table, "Number", "index", "tenant")
		})
		eachORM(t, table.Name+" with the scope", func(s ormSite) {
			s.createTable(table)
			p := s.startPrepared(table)
			web, shop := s.create(p, table, app.Row{Tenant: "web"}), s.create(p, table, app.Row{Tenant: "shop"})
			require.Equal(s, web.Number, shop.Number)
		})
	}
}

// createCaselessTable makes a table whose column tenant ignores letter case, as MySQL's do by default.
func createCaselessTable(s ormSite, table app.Table) {
	sqlType := app.Text
	switch s.database.Dialect {
	case schema.Postgres:
		dbtest.CreateCaselessCollation(s, s.db)
		sqlType += " COLLATE caseless"
	case schema.SQLite:
		sqlType += " COLLATE NOCASE"
	}
	s.createTableWith(table, "tenant", sqlType)
}

func TestTwoSpellingsOfOneScopeRepeatNothing(t *testing.T) {
	// Each creates rows for WEB and for web, and returns the error of the last create.
	for name, write := range map[string]func(ormSite, app.Table) error{
		"one after the other": func(s ormSite, table app.Table) error {
			p := s.start()
			s.create(p, table, app.Row{Tenant: "WEB"})
			return p.Create(s.Context(), table, &app.Row{Tenant: "web"})
		},
		"in one batch": func(s ormSite, table app.Table) error {
			return s.start().Create(s.Context(), table, &app.Row{Tenant: "WEB"}, &app.Row{Tenant: "web"})
		},
		"in one transaction": func(s ormSite, table app.Table) error {
			tx, err := s.startPrepared(table).Begin()
			require.NoError(s, err)
			assert.NoError(s, tx.Create(s.Context(), table, &app.Row{Tenant: "WEB"}))
			err = tx.Create(s.Context(), table, &app.Row{Tenant: "web"})
			require.NoError(s, tx.Commit())
			return err
		},
		"after a rollback of the second": func(s ormSite, table app.Table) error {
			p := s.startPrepared(table)
			tx, err := p.Begin()
			require.NoError(s, err)
			for range 2 { // the second create sees the first one's row
				assert.NoError(s, tx.Create(s.Context(), table, &app.Row{Tenant: "web"}))
			}
			require.NoError(s, tx.Rollback())
			rows := blankRows(3)
			for _, row := range rows {
				row.Tenant = "WEB"
			}
			if err := s.start().Create(s.Context(), table, rows...); err != nil {
				return err
			}
			return p.Create(s.Context(), table, &app.Row{Tenant: "web"})
		},
	} {
		for _, table := range []app.Table{app.Deliveries, app.Invoices} {
			eachORM(t, table.Name+"/"+name, func(s ormSite) {
				createCaselessTable(s, table)
				assert.Error(s, write(s, table))
				table.RequireNoRepeat(s, s.db)
			})
		}
	}
}

// Which of these a column takes for the same differs between the databases, so the test asks.
func TestASecondSpellingIsRefusedOnlyIfTheDatabaseTakesItForTheFirst(t *testing.T) {
	eachORM(t, "", func(s ormSite) {
		s.createTable(app.Invoices)
		p := s.start()
		for first, second := range map[string]string{"WEB": "web", "café": "cafe", "shop": "shop ", "a_b": "a-b"} {
			s.create(p, app.Invoices, app.Row{Tenant: first})
			same := dbtest.Value[int](s, s.db, "SELECT COUNT(*) FROM invoices WHERE tenant = '"+second+"'") > 0
			if row := (app.Row{Tenant: second}); same {
				s.requireRefusal(p.Create(s.Context(), app.Invoices, &row), app.Invoices, first, second)
			} else {
				assert.Equal(s, "INV-0001", s.create(p, app.Invoices, row).Number, second)
			}
			assert.Equal(s, "INV-0002", s.create(p, app.Invoices, app.Row{Tenant: first}).Number, first)
		}
	})
}

func TestAUUIDHasOneCounterInAnyLetterCase(t *testing.T) {
	const tenant = "0e3f6c1a-9b7d-4e52-a8c4-5d1b2f7e9a60"
	each(t, "", app.ORMs(), []dbtest.Engine{dbtest.Postgres, dbtest.MariaDB}, func(s ormSite) {
		s.createTableWith(app.Invoices, "tenant", "UUID")
		p := s.start()
		assert.Equal(s, "INV-0001", s.create(p, app.Invoices, app.Row{Tenant: strings.ToUpper(tenant)}).Number)
		assert.Equal(s, "INV-0002", s.create(p, app.Invoices, app.Row{Tenant: tenant}).Number)
		assert.Equal(s, "INV-0003", s.create(p, app.Invoices, app.Row{Tenant: strings.ToUpper(tenant)}).Number)
	})
}

// createTenantSchemas makes two more schemas that have the table.
func createTenantSchemas(s ormSite, table app.Table) (tenants []dbtest.Database) {
	for range 2 {
		d := s.database.Create(s)
		dbtest.Exec(s, d.Open(s), table.DDL(d.Dialect), table.NumberIndex())
		tenants = append(tenants, d)
	}
	return tenants
}

func TestASchemaForEachTenant(t *testing.T) {
	each(t, "with no per", app.ORMs(), dbtest.Servers(), func(s ormSite) {
		s.createTable(app.Receipts)
		p := s.start()
		require.EqualValues(s, 1, s.next(p, app.Receipts))
		for _, tenant := range createTenantSchemas(s, app.Receipts) {
			err := p.InSchema(tenant.Schema).Create(s.Context(), app.Receipts, &app.Row{})
			s.requireRefusal(err, app.Receipts, "Number", "per")
			require.Empty(s, app.Receipts.Rows(s, tenant.Open(s)))
		}
		require.EqualValues(s, 2, s.next(p, app.Receipts), "in the counter's own schema")
	})
	each(t, "with per", app.ORMs(), dbtest.Servers(), func(s ormSite) {
		tenants, p := createTenantSchemas(s, app.Invoices), s.start()
		for _, want := range []string{"INV-0001", "INV-0002"} {
			for _, tenant := range tenants {
				row := app.Row{Tenant: tenant.Schema}
				require.NoError(s, p.InSchema(tenant.Schema).Create(s.Context(), app.Invoices, &row))
				require.Equal(s, want, row.Number)
			}
		}
	})
}
