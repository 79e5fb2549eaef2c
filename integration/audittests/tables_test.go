package audittests

import (
	"math"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/integration/dbtest"
	"github.com/idgen/idgen/internal/model/audit"
	"github.com/idgen/idgen/internal/sqldialect"
	"github.com/idgen/idgen/schema"
)

func TestScopesOfEveryTypeFindTheirCounters(t *testing.T) {
	const uuid = "0b7e3c1a-52f4-4d1e-9a55-0c6f1d2e3a4b"
	dbtest.Each(t, append(dbtest.All(), dbtest.OtherDrivers()...), func(t *testing.T, d dbtest.Database) {
		b, uuidType := openBooks(t, d), "CHAR(36)"
		if d.Dialect == schema.Postgres {
			uuidType = "UUID"
		}
		b.exec("CREATE TABLE bills (shop " + uuidType + ", till CHAR(8), is_test BOOLEAN, number CHAR(12))")
		b.insert("bills", [][]any{
			{uuid, "Nørd, 1", true, "B-1"}, {uuid, "Nørd, 1", true, "B-2"}, {nil, "", false, "B-1"}, {nil, nil, nil, "B-1"},
		})
		table, null := b.table("bills", "gapless,biz=Bill,per=shop+till+is_test,prefix=B-"), core.Value{Null: true}
		shop := core.Row{Per: []core.Value{{Text: uuid}, {Text: "Nørd, 1"}, {Text: "true"}}}
		b.setCounter(table.Field.Series.Counter(shop), 1, 2)
		b.setCounter(table.Field.Series.Counter(core.Row{Per: []core.Value{null, {}, {Text: "false"}}}), 1, 1)
		b.setCounter(table.Field.Series.Counter(core.Row{Per: []core.Value{null, null, null}}), 1, 1)
		// Other tags' counters, and those that this one had before it changed, are not its business.
		for _, name := range []string{"Bill", "^bill,,7", "^bill,2026,a,b,true", "^bills,,a,b,true", "other,,a,#00"} {
			b.setCounter(name, 1, 5)
		}
		for _, where := range []string{"", "number = 'B-1'"} {
			result := b.audit(audit.Request{Table: table, Where: where})
			require.Equal(t, "OK: 4 numbered rows in 3 counters", result.String(), where)
			for _, c := range result.Counters {
				require.True(t, c.Exists, c.Name)
			}
		}
		b.exec("DELETE FROM bills WHERE shop IS NOT NULL")
		require.Regexp(t, "\n.bill,,0b7e.*,#.*: the counter is ahead .* 1 to 2;", b.audit(audit.Request{Table: table}))
	})
}

func TestARowsPeriod(t *testing.T) {
	dbtest.Each(t, dbtest.All(), func(t *testing.T, d dbtest.Database) {
		b := openBooks(t, d)
		b.exec("CREATE TABLE bills (day DATE, number INT)")
		newYear := time.Date(2027, 1, 1, 12, 0, 0, 0, time.UTC)
		b.insert("bills", [][]any{{newYear.AddDate(0, 0, -1), 1}, {newYear, 1}, {nil, nil}})
		auditWith := func(items string) (core.Audit, error) {
			return b.tryAudit(audit.Request{Table: b.table("bills", "gapless,biz=bill,reset=year,"+items)})
		}
		for _, zone := range []string{"", "zone=America/New_York", "zone=Asia/Tokyo"} {
			result, err := auditWith("at=day," + zone)
			require.NoError(t, err)
			require.Equal(t, "OK: 2 numbered rows in 2 counters, and 1 row with no number", result.String(), zone)
		}

		b.insert("bills", [][]any{{nil, 2}})
		result, err := auditWith("at=day")
		require.NoError(t, err)
		require.Equal(t, []core.Finding{{Kind: core.FindingUnreadable, Text: "2"}}, result.Findings)

		b.exec("ALTER TABLE bills ADD issued " + b.timeType)
		_, err = auditWith("at=issued")
		require.ErrorContains(t, err, "add the zone")
	})
}

func TestFindingsAreBounded(t *testing.T) {
	b := openBooks(t, dbtest.SQLite.Create(t))
	b.exec("CREATE TABLE bills (number TEXT)")
	rows := [][]any{{math.MaxInt64}}
	for i := range 2 * core.MaxFindings {
		rows = append(rows, []any{3*i + 1}, []any{strings.Repeat("x", 500)})
	}
	b.insert("bills", rows)
	req := audit.Request{Table: b.table("bills", "gapless,biz=bill")}
	result := b.audit(req)
	require.Len(t, result.Findings, core.MaxFindings)
	require.EqualValues(t, 3*core.MaxFindings, result.Omitted)
	require.EqualValues(t, math.MaxInt64-1-2*core.MaxFindings, result.Counters[0].Missing)

	b.exec("DELETE FROM bills WHERE number NOT LIKE 'x%'")
	require.Len(t, b.audit(req).Findings[0].Text, 200)
}

func TestRowsThatMayBeHiddenAreNotAudited(t *testing.T) {
	d := dbtest.Postgres.Create(t)
	b, role := openBooks(t, d), d.Schema
	b.exec("CREATE TABLE bills (number INT)", "INSERT INTO bills VALUES (1), (2), (3)",
		"ALTER TABLE bills ENABLE ROW LEVEL SECURITY", "CREATE POLICY odd ON bills USING (number % 2 = 1)",
		"CREATE ROLE "+role, "GRANT USAGE ON SCHEMA "+d.Schema+" TO "+role, "GRANT SELECT ON bills TO "+role)
	t.Cleanup(func() { b.exec("DROP OWNED BY "+role, "DROP ROLE "+role) })
	req := audit.Request{Table: b.table("bills", "gapless,biz=bill")}
	require.True(t, b.audit(req).OK())
	require.ErrorContains(t, b.inSnapshot(func(conn sqldialect.Conn) error {
		_, err := conn.ExecContext(t.Context(), "SET LOCAL ROLE "+role)
		require.NoError(t, err)
		_, err = b.run(conn, req)
		return err
	}), "row-level security")
}
