package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/internal/dbtest"
	"github.com/idgen/idgen/internal/sqldialect"
	"github.com/idgen/idgen/schema"
)

func TestAuditTellsFindingsFromFailure(t *testing.T) {
	eachDatabase(t, func(t *testing.T, s shell, d dbtest.Database) {
		db := d.Open(t)
		dbtest.Exec(t, db, "CREATE TABLE invoices (tenant_id BIGINT, prefix VARCHAR(9), number VARCHAR(40))",
			`INSERT INTO invoices VALUES (1, 'A', 'A-2027-001'), (1, 'B', 'B-2027-002'), (1, 'B', NULL), (2, 'C', 'C-2027-001')`)
		const tag = "gapless,deferred,per=TenantID,reset=year,format={Prefix}-{yyyy}-{n},width=3"
		audit := func(more ...string) []string {
			return append([]string{"audit", "invoices", "Number", "--tag", tag}, more...)
		}

		r := s.run(t, audit()...)
		require.Zero(t, r.status, r.stderr)
		require.Contains(t, r.stderr, `check that the tag's biz is "invoices"`)
		require.Equal(t, []string{"invoices"}, tableNames(t, d))

		s.ok(t, "raise", "--gapless", "invoices,2027,1", "2")
		s.ok(t, "raise", "--gapless", "invoices,2027,2", "1")
		require.Equal(t, `OK: 3 numbered rows in 2 counters, and 1 row with no number

COUNTER          ROWS  FIRST  LAST  MISSING  REPEATED  VALUE
invoices,2027,1  2     1      2     0        0         2
invoices,2027,2  1     1      1     0        0         1
`, s.ok(t, audit("--counters")...))

		dbtest.Exec(t, db, `INSERT INTO invoices VALUES (2, 'C', 'C-2027-004'), (2, 'C', 'void')`)
		const findings = `3 findings: 4 numbered rows in 2 counters, and 1 row with no number
invoices,2027,2: no row has 2 to 3
invoices,2027,2: the counter is behind its rows, and has yet to issue 2 to 4
"void" is no number of this tag, or its row has no time
`
		require.Equal(t, result{status: exitFindings, stdout: findings}, s.run(t, audit()...))
		s.ok(t, audit("--where", "tenant_id = 1 -- the first")...)

		r = s.run(t, audit("--json", "--where", "tenant_id = 2")...)
		require.Equal(t, exitFindings, r.status)
		require.JSONEq(t, `{"ok":false,"omitted":0,"unnumbered":0,"findings":[
			{"kind":"missing","counter":"invoices,2027,2","first":"2","last":"3"},
			{"kind":"behind","counter":"invoices,2027,2","first":"2","last":"4"},
			{"kind":"unreadable","text":"void"}],"counters":[
			{"counter":"invoices,2027,2","rows":2,"first":"1","last":"4","missing":2,"repeated":0,"value":"1"}]}`, r.stdout)

		s.fails(t, "no such table", "audit", "bills", "number", "--tag", tag)
		s.fails(t, `no column like "no"; write one of number, prefix, tenant_id`, "audit", "invoices", "no", "--tag", tag)
		s.fails(t, `no column like "Shop"`, "audit", "invoices", "number", "--tag", "gapless,per=Shop")
		s.fails(t, "add at with the field", "audit", "invoices", "number", "--tag", "gapless,reset=year")
		s.fails(t, "nonsense", audit("--where", "nonsense = 1")...)
	})
}

func TestAuditReadsBoolsTimesAndFiscalYears(t *testing.T) {
	eachDatabase(t, func(t *testing.T, s shell, d dbtest.Database) {
		q := sqldialect.For(d.Dialect).Quote
		types := map[schema.Dialect][2]string{
			schema.MySQL: {"BOOLEAN", "DATETIME"}, schema.Postgres: {"BOOLEAN", "TIMESTAMP"},
			schema.SQLite: {"numeric", "datetime"},
		}[d.Dialect]
		dbtest.Exec(t, d.Open(t),
			fmt.Sprintf("CREATE TABLE %s (%s %s, issued_at %s, %s INT)", q("Order"), q("isTest"), types[0], types[1], q("Key")),
			"INSERT INTO "+q("Order")+" VALUES (TRUE, '2026-04-01 12:00:00', 1), (TRUE, '2027-03-31 12:00:00', 2),"+
				"(FALSE, '2027-04-01 12:00:00', 1)")
		s.ok(t, strings.Fields("raise --gapless order 2 --period 2026 --per true")...)
		s.ok(t, strings.Fields("raise --gapless order 1 --period 2027 --per false")...)
		s.dsn = strings.Replace(d.DSN, "parseTime=true", "parseTime=false", 1)
		require.Equal(t, "OK: 3 numbered rows in 2 counters\n",
			s.ok(t, "audit", "Order", "key", "--tag", "gapless,biz=order,per=IsTest,reset=year,fiscal=4,at=IssuedAt,zone=UTC"))
	})
}

func TestAuditOfTablesThatShareACounter(t *testing.T) {
	eachDatabase(t, func(t *testing.T, s shell, d dbtest.Database) {
		dbtest.Exec(t, d.Open(t), "CREATE TABLE invoices (number VARCHAR(9))", "CREATE TABLE credits (code VARCHAR(9))",
			"INSERT INTO invoices VALUES ('I-1'), ('I-3')", "INSERT INTO credits VALUES ('C-2'), ('C-4')")
		s.ok(t, "raise", "--gapless", "docs", "4")
		const invoices = "audit invoices number --tag gapless,biz=docs,prefix=I-"
		require.Equal(t, exitFindings, s.run(t, strings.Fields(invoices)...).status)
		s.ok(t, strings.Fields(invoices+" credits code --tag gapless,biz=docs,prefix=C-")...)
		s.fails(t, "same biz", strings.Fields(invoices+" credits code --tag gapless,prefix=C-")...)
	})
}

func TestAuditTakesEachRowsSettings(t *testing.T) {
	eachDatabase(t, func(t *testing.T, s shell, d dbtest.Database) {
		db, instant, zone := d.Open(t), "DATETIME", ""
		if d.Dialect == schema.Postgres {
			instant, zone = "TIMESTAMPTZ", "Z"
		}
		at := "'2030-12-31 11:00:00" + zone + "'"
		dbtest.Exec(t, db,
			"CREATE TABLE bills (tenant INT, zone VARCHAR(20), every VARCHAR(9), fiscal INT, dated "+instant+", seq BIGINT)",
			"INSERT INTO bills VALUES (1, 'Pacific/Auckland', 'year', 0, "+at+", 1), (1, 'UTC', 'year', NULL, "+at+", 1), "+
				"(2, 'UTC', 'month', 0, "+at+", 1), (3, '', '', 0, NULL, 1), (4, 'Pacific/Auckland', 'year', 4, "+at+", 1)")
		const tag = "gapless,deferred,per=Tenant,at=Dated,zone=@Zone,reset=@Every,fiscal=@Fiscal"
		audit := []string{"audit", "bills", "seq", "--counters", "--tag", tag}
		require.Regexp(t, `(?s)^OK.*bills,,3 .*bills,2030,1 .*bills,2030,4 .*bills,2030-12,2 .*bills,2031,1 `,
			s.run(t, audit...).stdout)

		dbtest.Exec(t, db, "INSERT INTO bills VALUES (1, 'Pacific/Kiritimati', 'year', 0, "+at+", 1)")
		require.Equal(t, exitFindings, s.run(t, audit...).status)
		s.fails(t, `no column like "Place"`, "audit", "bills", "seq", "--tag", "gapless,reset=day,at=dated,zone=@Place")
	})
}
