package app

import (
	"database/sql"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/integration/countertests/ent"
	"github.com/idgen/idgen/integration/dbtest"
	"github.com/idgen/idgen/schema"
)

// Table is a table and its model. All tables have the columns of a [Row].
type Table struct {
	Name  string
	model reflect.Type
}

// The tables. Their tags are in the package ent/schema.
var (
	Orders     = Table{"orders", reflect.TypeFor[ent.Order]()}
	Refunds    = Table{"refunds", reflect.TypeFor[ent.Refund]()}
	Vouchers   = Table{"vouchers", reflect.TypeFor[ent.Voucher]()}
	Dockets    = Table{"dockets", reflect.TypeFor[ent.Docket]()}
	Deliveries = Table{"deliveries", reflect.TypeFor[ent.Delivery]()}
	Coupons    = Table{"coupons", reflect.TypeFor[ent.Coupon]()}
	Receipts   = Table{"receipts", reflect.TypeFor[ent.Receipt]()}
	Invoices   = Table{"invoices", reflect.TypeFor[ent.Invoice]()}
	Drafts     = Table{"drafts", reflect.TypeFor[ent.Draft]()}
)

// Model is the name of the table's struct.
func (t Table) Model() string { return t.model.Name() }

// Tag returns the tag of the field ID or Number, with its biz.
func (t Table) Tag(field string) core.Tag {
	f, _ := t.model.FieldByName(field)
	tag, err := core.ParseTag(f.Tag.Get("idgen"))
	if err != nil {
		panic(err)
	}
	if tag.Biz == "" {
		tag.Biz = t.Name
	}
	return tag
}

// Gapless tells whether the table's number is.
func (t Table) Gapless() bool { return t.Tag("Number").Strategy == core.StrategyGapless }

// Scope returns what the counter of row's number depends on.
func (t Table) Scope(row Row) (scope core.Row) {
	if t.Tag("Number").Per != "" {
		scope.Per = []core.Value{{Text: row.Tenant}}
	}
	if row.IssuedAt != nil {
		scope.At = *row.IssuedAt
	}
	return scope
}

// Text is the SQL type of the columns ref, tenant, note and number.
const Text = "VARCHAR(40)"

// DDL makes the table, with no index but its key.
func (t Table) DDL(dialect schema.Dialect) string {
	instant := map[schema.Dialect]string{
		schema.MySQL: "DATETIME(6)", schema.Postgres: "TIMESTAMPTZ", schema.SQLite: "DATETIME",
	}[dialect]
	return fmt.Sprintf("CREATE TABLE %s (id BIGINT PRIMARY KEY, ref %s, tenant %[2]s, note %[2]s, number %[2]s, "+
		"issued_at %s)", t.Name, Text, instant)
}

// UniqueIndex makes one on the columns.
func (t Table) UniqueIndex(columns ...string) string {
	return fmt.Sprintf("CREATE UNIQUE INDEX %s_by_%s ON %[1]s (%[3]s)",
		t.Name, strings.Join(columns, "_"), strings.Join(columns, ", "))
}

// NumberIndex makes the unique index that the number needs.
func (t Table) NumberIndex() string {
	if t.Tag("Number").Per != "" {
		return t.UniqueIndex("tenant", "number")
	}
	return t.UniqueIndex("number")
}

// InsertSQL writes rows as they are, behind idgen's back. Their texts have no quotes.
func (t Table) InsertSQL(rows ...Row) string {
	values := make([]string, len(rows))
	for i, r := range rows {
		at := "NULL"
		if r.IssuedAt != nil {
			at = r.IssuedAt.UTC().Format("'2006-01-02 15:04:05'")
		}
		values[i] = fmt.Sprintf("(%d, '%s', '%s', '%s', NULLIF('%s', ''), %s)", r.ID, r.Ref, r.Tenant, r.Note, r.Number, at)
	}
	return "INSERT INTO " + t.Name + " (id, ref, tenant, note, number, issued_at) VALUES " + strings.Join(values, ", ")
}

// Rows returns what is stored, in the order of the key and without the times.
func (t Table) Rows(tb testing.TB, db *sql.DB) (stored []Row) {
	tb.Helper()
	rows, err := db.Query("SELECT id, ref, tenant, note, COALESCE(number, '') FROM " + t.Name + " ORDER BY id")
	require.NoError(tb, err)
	defer func() { _ = rows.Close() }()
	for rows.Next() {
		var r Row
		require.NoError(tb, rows.Scan(&r.ID, &r.Ref, &r.Tenant, &r.Note, &r.Number))
		stored = append(stored, r)
	}
	require.NoError(tb, rows.Err())
	return stored
}

// RequireNoRepeat checks that no two rows have a number and a tenant that the database takes for the same.
func (t Table) RequireNoRepeat(tb testing.TB, db *sql.DB) {
	tb.Helper()
	counter := "number"
	if t.Tag("Number").Per != "" {
		counter += ", tenant"
	}
	query := "SELECT number FROM " + t.Name + " WHERE number IS NOT NULL GROUP BY " + counter + " HAVING COUNT(*) > 1"
	require.Empty(tb, dbtest.Column[string](tb, db, query), "numbers that %s has twice", t.Name)
}
