package audittests

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	"gorm.io/gorm"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/gormplugin"
	"github.com/idgen/idgen/integration/dbtest"
	"github.com/idgen/idgen/schema"
)

// refuses checks that the job neither sets a counter back nor audits, for want of table.
func (j *job) refuses(table string) {
	j.t.Helper()
	_, auditErr := j.ids.Audit(j.DB, &Invoice{}, "Number")
	for _, err := range []error{j.setNext(2), auditErr} {
		require.ErrorIs(j.t, err, core.ErrRefused)
		require.ErrorContains(j.t, err, "Invoice.Number")
		require.ErrorContains(j.t, err, "table "+table+" also draws")
		require.ErrorContains(j.t, err, "idgen forget 'docs' '"+table+"'")
	}
}

func TestAJobThatKnowsOnlyOneOfTwoTablesIsRefused(t *testing.T) {
	eachJob(t, func(t *testing.T, service *job, d dbtest.Database) {
		service.issue(7, in2027, 1)
		// On SQLite this takes the record of the table with it.
		service.rollBack(func(tx *gorm.DB) error { return tx.Create(&Credit{TenantID: 7, IssuedAt: in2027}).Error })
		service.must(service.Create(&Credit{TenantID: 7, IssuedAt: in2027}))

		for _, cfg := range []gormplugin.Config{{}, {SkipAdoption: true}} {
			j := startJob(t, d, cfg)
			j.refuses("credits")
			require.NoError(t, j.ids.Prepare(t.Context(), &Credit{}))
			require.ErrorIs(t, j.setNext(2), core.ErrNumberChange)
			require.Empty(t, j.findings(j.DB))
		}
		next, err := service.ids.Peek(service.DB, &Invoice{TenantID: 7, IssuedAt: in2027}, "Number")
		require.NoError(t, err)
		require.Equal(t, "2027-3", next)
	})
}

func TestARenamedTableIsForgotten(t *testing.T) {
	eachJob(t, func(t *testing.T, before *job, d dbtest.Database) {
		require.NoError(t, before.Table("bills").AutoMigrate(&Invoice{}))
		before.must(before.Table("bills").Create(&Invoice{TenantID: 7, IssuedAt: in2027}))
		require.NoError(t, before.Migrator().DropTable("invoices"))
		require.NoError(t, before.Migrator().RenameTable("bills", "invoices"))

		j := startJob(t, d, gormplugin.Config{})
		j.refuses("bills")
		require.NoError(t, j.store.ForgetGaplessTable(t.Context(), "docs", "bills"))
		require.Empty(t, j.findings(j.DB))
		require.NoError(t, j.setNext(2))
	})
}

func TestOnlyAFirstDrawOrPrepareRecordsATable(t *testing.T) {
	eachJob(t, func(t *testing.T, j *job, _ dbtest.Database) {
		_, err := j.ids.Peek(j.DB, &Invoice{}, "Number")
		require.NoError(t, err)
		require.Empty(t, j.findings(j.DB))
		require.Zero(t, j.store.recorded)

		j.issue(7, in2027, 2)
		require.NoError(t, j.ids.Prepare(t.Context(), &Credit{}))
		warm := j.store.recorded
		j.issue(8, in2027, 2)
		j.must(j.Create(&Credit{TenantID: 7, IssuedAt: in2027}))
		require.Equal(t, warm, j.store.recorded)
		tables, err := j.store.GaplessTables(t.Context(), "docs")
		require.NoError(t, err)
		require.Equal(t, []string{"credits", "invoices"}, tables)
	})
}

// On MySQL the transaction has locked the place of the record, so no other connection can insert that.
func TestATransactionDoesNotWaitForItselfToRecordATable(t *testing.T) {
	eachJob(t, func(t *testing.T, j *job, d dbtest.Database) {
		j.issue(7, in2027, 1)
		require.NoError(t, j.Transaction(func(tx *gorm.DB) error {
			j.must(tx.Exec("UPDATE id_gapless SET last_number = last_number"))
			return tx.Create(&Credit{TenantID: 7, IssuedAt: in2027}).Error
		}))
		startJob(t, d, gormplugin.Config{}).refuses("credits")
	})
}

func TestATableIsTheSameUnderAllItsNames(t *testing.T) {
	eachJob(t, func(t *testing.T, j *job, d dbtest.Database) {
		j.issue(7, in2027, 2)
		names := []string{"invoices AS i", "invoices i", d.Schema + ".invoices"}
		if d.Dialect == schema.SQLite {
			names = []string{"invoices AS i", "main.invoices", "INVOICES"}
		}
		for _, name := range names {
			if name != "invoices i" {
				j.must(j.Table(name).Model(&Invoice{}).Where("id > 0").Update("tenant_id", 7))
			}
			require.Empty(t, j.findings(j.Table(name)), name)
			require.Empty(t, j.findings(j.DB), name)
		}
	})
}

func TestAnAccountThatMayOnlySelectStillPreparesAndAudits(t *testing.T) {
	d := dbtest.Postgres.Create(t)
	admin, role := startJob(t, d, gormplugin.Config{}, &Invoice{}, &Credit{}), d.Schema
	admin.issue(7, in2027, 1)
	admin.must(admin.Exec(fmt.Sprintf("CREATE ROLE %[1]s; GRANT USAGE ON SCHEMA %[1]s TO %[1]s; "+
		"GRANT SELECT ON ALL TABLES IN SCHEMA %[1]s TO %[1]s", role)))
	t.Cleanup(func() { admin.must(admin.Exec("DROP OWNED BY " + role + "; DROP ROLE " + role)) })
	d.DSN += "&role=" + role
	j := startJob(t, d, gormplugin.Config{})
	require.NoError(t, j.ids.Prepare(t.Context(), &Invoice{}, &Credit{}))
	require.Empty(t, j.findings(j.DB))
	require.ErrorIs(t, j.Create(&Credit{TenantID: 7, IssuedAt: in2027}).Error, core.ErrRefused)
}
