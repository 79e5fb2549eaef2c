package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/core"
	corestore "github.com/idgen/idgen/core/store"
	"github.com/idgen/idgen/internal/dbtest"
	"github.com/idgen/idgen/leafdao"
	"github.com/idgen/idgen/schema"
)

// runCure runs the command with which a message ends.
func (s shell) runCure(t *testing.T, message string) string {
	t.Helper()
	_, cure, found := strings.Cut(message, "run: idgen ")
	require.True(t, found, message)
	return s.ok(t, strings.Fields(strings.ReplaceAll(cure, "'", ""))...)
}

// withOldCounters makes the gapless table as a release without records would have left it.
func withOldCounters(t *testing.T, d dbtest.Database, values string) {
	t.Helper()
	ddl, err := schema.DDL(d.Dialect, schema.Gapless, "")
	require.NoError(t, err)
	dbtest.Exec(t, d.Open(t), append(ddl, "INSERT INTO id_gapless VALUES "+values)...)
}

func TestAFindingNamesTheCureForAnOldSeries(t *testing.T) {
	eachDatabase(t, func(t *testing.T, s shell, d dbtest.Database) {
		withOldCounters(t, d, "('bills,,1', 319), ('bills,,2', 317)")
		dbtest.Exec(t, d.Open(t), "CREATE TABLE bills (shop INT, number INT)", "INSERT INTO bills VALUES (1, 318), (1, 319)")
		audit := strings.Fields("audit bills number --tag gapless,per=shop")
		for _, shop := range []string{"1", "2"} {
			r := s.run(t, append(audit, "--where", "shop = "+shop)...)
			require.Equal(t, exitFindings, r.status, r.stderr)
			require.Equal(t, "bills,,"+shop+": began at 318\n", s.runCure(t, r.stdout))
		}
		s.ok(t, audit...)
		require.NotContains(t, s.ok(t, "status", "--all"), "#")

		s.fails(t, "no such gapless counter", "began", "bills,,3", "5")
		s.fails(t, "no such gapless counter", "began", "#first,bills,,1", "5")
		s.fails(t, "reserved", "raise", "--gapless", "#first,bills,,1", "500")
		s.fails(t, "its next number is 320", "began", "bills,,1", "321")
		s.fails(t, "from 1 to", "began", "bills,,1", "0")
		s.ok(t, "began", "bills,,1", "317")
		require.Contains(t, s.run(t, audit...).stdout, "bills,,1: no row has 317\n")
	})
}

func TestAnAuditNeedsEveryRecordedTable(t *testing.T) {
	eachDatabase(t, func(t *testing.T, s shell, d dbtest.Database) {
		withOldCounters(t, d, "('docs', 2)")
		dbtest.Exec(t, d.Open(t), "CREATE TABLE invoices (number INT)", "CREATE TABLE credits (number INT)",
			"INSERT INTO invoices VALUES (1)", "INSERT INTO credits VALUES (2)")
		store := application(t, d, leafdao.Config{}, core.Config{}).Store()
		for _, table := range []string{"invoices", "credits", "old_credits"} {
			_, err := store.RecordGaplessTables(t.Context(), []corestore.GaplessTable{{Biz: "docs", Name: table}})
			require.NoError(t, err)
		}
		const invoices = "audit invoices number --tag gapless,biz=docs"
		s.fails(t, "table credits also draws", strings.Fields(invoices)...)
		both := strings.Fields(invoices + " credits number")
		require.Equal(t, "docs: table old_credits is forgotten\n", s.runCure(t, s.fails(t, "old_credits", both...)))
		s.ok(t, both...)
		s.fails(t, `["credits" "invoices"], and not "bills"`, "forget", "docs", "bills")
	})
}

func TestAuditTellsSmallNumbersFromBools(t *testing.T) {
	eachDatabase(t, func(t *testing.T, s shell, d dbtest.Database) {
		types := map[schema.Dialect]string{
			schema.MySQL: "till TINYINT(1), test TINYINT(1)", schema.Postgres: "till SMALLINT, test BOOLEAN",
			schema.SQLite: "till numeric, test numeric",
		}
		withOldCounters(t, d, "('bills,,0,true', 1), ('bills,,1,true', 1), ('bills,,2,false', 1), ('bills,,3,false', 1)")
		dbtest.Exec(t, d.Open(t), "CREATE TABLE bills ("+types[d.Dialect]+", number INT)",
			"INSERT INTO bills VALUES (0, TRUE, 1), (1, TRUE, 1), (2, FALSE, 1), (3, FALSE, 1)")
		audit := strings.Fields("audit bills number --tag gapless,per=till+test")
		require.Equal(t, "OK: 4 numbered rows in 4 counters\n", s.ok(t, audit...))
		require.Equal(t, "OK: 1 numbered row in 1 counter\n", s.ok(t, append(audit, "--where", "till = 1")...))
	})
}
