package audittests

import (
	"database/sql"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"gorm.io/gorm"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/integration/dbtest"
	"github.com/idgen/idgen/internal/model/audit"
	"github.com/idgen/idgen/schema"
)

func TestAConditionFindsCountersThatHaveLostAllTheirRows(t *testing.T) {
	eachJob(t, func(t *testing.T, j *job, _ dbtest.Database) {
		const seven, eight = 1<<60 + 7, 1<<60 + 8 // as floats, these would be equal
		for _, tenant := range []int64{seven, eight} {
			j.issue(tenant, in2026, 1)
			j.issue(tenant, in2027, 2)
		}
		j.must(j.Exec("DELETE FROM invoices WHERE tenant_id = ?", seven))
		newYear := in2027.AddDate(0, -5, 0)
		for i, c := range []struct {
			db    *gorm.DB
			years string
		}{
			{j.Where("tenant_id = ?", seven), "2026 2027"},
			{j.Where(&Invoice{TenantID: seven}), "2026 2027"},
			{j.Where(fmt.Sprint("invoices.tenant_id = ", seven)), "2026 2027"},
			{j.Table("invoices AS i").Where("i.tenant_id IN ?", []int64{eight, seven}), "2026 2027"},
			{j.Where("tenant_id = ?", eight).Or("tenant_id = ?", seven), "2026 2027"},
			{j.Where("tenant_id < ?", eight), "2026 2027"},
			{j.Not("tenant_id = ?", eight), "2026 2027"},
			{j.Where("note = ? AND tenant_id = ?", "paid", seven), "2026 2027"},
			{j.Where("tenant_id = ? AND issued_at >= ?", seven, newYear), "2027"},
			{j.Where("issued_at BETWEEN ? AND ?", newYear.AddDate(-1, 0, 0), newYear.AddDate(0, 0, -1)), "2026"},
			{j.Where("tenant_id = ?", eight), ""},
			{j.Where("tenant_id > ?", seven), ""},
			{j.Where("tenant_id = ?", 9), ""},
		} {
			var years []string
			for _, finding := range j.findings(c.db) {
				require.Contains(t, finding, fmt.Sprint(",", seven, ": the counter is ahead of its rows"))
				years = append(years, strings.Split(finding, ",")[1])
			}
			require.Equal(t, c.years, strings.Join(years, " "), "case %d", i)
		}
	})
}

func TestOneTenantsAuditReadsOnlyItsOwnCounters(t *testing.T) {
	eachJob(t, func(t *testing.T, j *job, d dbtest.Database) {
		j.issue(7, in2026, 1)
		j.issue(7, in2027, 2)
		var others [][]any
		for tenant := 10; tenant < 1000; tenant++ {
			others = append(others, []any{fmt.Sprint("docs,", 2020+tenant%9, ",", tenant), 1})
		}
		openBooks(t, d).insert("id_gapless", append(others, []any{"docs2,1999,7", 1}, []any{"docs,,7", 1}))

		j.store.read = 0
		result, err := j.ids.Audit(j.Where("tenant_id = ?", 7), &Invoice{}, "Number")
		require.NoError(t, err)
		require.Equal(t, "OK: 3 numbered rows in 2 counters", result.String())
		require.Equal(t, 2, j.store.read)
		require.Len(t, j.findings(j.Where("tenant_id >= ?", 750)), 250)
	})
}

func TestOneScopesCountersAreFoundInEveryCalendar(t *testing.T) {
	long := strings.Repeat("Ü", 20) // its counters' names end in a digest
	dbtest.Each(t, dbtest.All(), func(t *testing.T, d dbtest.Database) {
		b := openBooks(t, d)
		b.exec("CREATE TABLE bills (shop VARCHAR(40), issued " + b.timeType + ", number INT)")
		for i, calendar := range []string{
			"reset=day,zone=Pacific/Kiritimati", "reset=day,zone=Pacific/Pago_Pago", "reset=month,zone=Asia/Tokyo",
			"reset=year,fiscal=4,zone=America/Santiago",
		} {
			table := b.table("bills", fmt.Sprintf("gapless,biz=B%d,per=shop,at=issued,%s", i, calendar))
			counters := map[string]bool{}
			for _, shop := range []string{"Nørd, 1", long} {
				for _, days := range []int{-152, -151, -150, 213, 214, 215, 579} { // around the turns of years
					row := core.Row{Per: []core.Value{{Text: shop}}, At: in2026.AddDate(0, 0, days)}
					if name := table.Field.Series.Counter(row); !counters[name] {
						counters[name] = true
						b.setCounter(name, 1, 1)
					}
				}
			}
			for where, arg := range map[string]string{"shop = ?": long, "shop IN (?)": "Nørd, 1", "? = shop": "Nørd, 1"} {
				result := b.audit(audit.Request{Table: table, Where: where, Args: []any{arg}})
				require.Len(t, result.Findings, len(counters)/2, "%s, %s", calendar, where)
			}
		}
	})
}

func TestAScopeThatTheColumnSpellsOtherwiseIsStillJudged(t *testing.T) {
	b := openBooks(t, dbtest.MySQL.Create(t))
	b.exec("CREATE TABLE bills (shop VARCHAR(9), number INT)", "INSERT INTO bills VALUES ('WEB', 1)")
	b.setCounter("bill,,^w^e^b", 1, 2)
	result := b.audit(audit.Request{Table: b.table("bills", "gapless,biz=bill,per=shop"), Where: "shop = 'web'"})
	ahead := core.Finding{Kind: core.FindingAhead, Counter: "bill,,^w^e^b", First: 2, Last: 2}
	require.Equal(t, []core.Finding{ahead}, result.Findings)
}

func TestUncommittedWritesAreNoFinding(t *testing.T) {
	eachJob(t, func(t *testing.T, j *job, d dbtest.Database) {
		if d.Dialect == schema.SQLite {
			j.must(j.Exec("PRAGMA journal_mode = WAL"))
		}
		j.issue(7, in2027, 3)
		writer := j.begin(sql.LevelDefault)
		j.must(writer.Exec("DELETE FROM invoices WHERE number = '2027-2'"))
		j.must(writer.Exec("UPDATE id_gapless SET last_number = 4 WHERE counter = 'docs,2027,7'"))

		reader := j.begin(sql.LevelReadUncommitted)
		result, err := j.ids.Audit(reader, &Invoice{}, "Number")
		require.Empty(t, result.Findings)
		if d.Dialect == schema.MySQL {
			require.ErrorContains(t, err, "audit outside any transaction")
		} else {
			require.NoError(t, err)
		}
		j.must(reader.Rollback())

		require.Len(t, j.findings(writer), 2, "a transaction's own writes count")
		j.must(writer.Commit())
		require.Len(t, j.findings(j.begin(sql.LevelReadUncommitted).Where("invoices.tenant_id = ?", 7)), 2)
	})
}
