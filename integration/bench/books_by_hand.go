package main

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/idgen/idgen/schema"
)

// handBooks is the fewest statements that we know for each task, in a transaction of database/sql with bound values.
// It has no ORM, and trusts its counters.
type handBooks struct {
	*site
	db *sql.DB
}

func (handBooks) String() string { return "SQL by hand" }

func (handBooks) lockCounter(_ string, tenant int64) string {
	return fmt.Sprintf("SELECT 1 FROM counters WHERE tenant = %d FOR UPDATE", tenant)
}

func (b handBooks) inTx(work func(*sql.Tx)) {
	tx := must(b.db.Begin())
	defer func() { _ = tx.Rollback() }() // nothing to undo after a commit
	work(tx)
	check(tx.Commit())
}

// draw moves a counter in one statement, and returns the number before the drawn ones.
func (b handBooks) draw(tx *sql.Tx, tenant int64, count int) (before int64) {
	var last int64
	if b.Dialect == schema.MySQL {
		moved := b.exec(tx, "UPDATE counters SET n = LAST_INSERT_ID(n + ?) WHERE tenant = ?", count, tenant)
		last = must(moved.LastInsertId())
	} else {
		b.query(tx, []any{&last}, "UPDATE counters SET n = n + ? WHERE tenant = ? RETURNING n", count, tenant)
	}
	return last - int64(count)
}

// onConflict follows an INSERT, and makes it an upsert.
func (b handBooks) onConflict(column, assignment string) string {
	if b.Dialect == schema.MySQL {
		return " ON DUPLICATE KEY UPDATE " + assignment
	}
	return " ON CONFLICT (" + column + ") DO UPDATE SET " + assignment
}

func repeated(item string, count int) string { return strings.Repeat(", "+item, count)[2:] }

// drawOneOfEach makes the counters that are missing. Its tenants are distinct, and in ascending order.
func (b handBooks) drawOneOfEach(tx *sql.Tx, tenants []int64) map[int64]int64 {
	args := make([]any, len(tenants))
	for i, tenant := range tenants {
		args[i] = tenant
	}
	query := "INSERT INTO counters VALUES " + repeated("(?, 1)", len(args)) + b.onConflict("tenant", "n = counters.n + 1")
	if b.Dialect == schema.MySQL {
		b.exec(tx, query, args...)
		query = "SELECT tenant, n FROM counters WHERE tenant IN (" + repeated("?", len(args)) + ")"
	} else {
		query += " RETURNING tenant, n"
	}
	rows, err := tx.Query(b.bind(query), args...)
	check(err)
	defer func() { _ = rows.Close() }()
	drawn := map[int64]int64{}
	for rows.Next() {
		var tenant, n int64
		check(rows.Scan(&tenant, &n))
		drawn[tenant] = n
	}
	check(rows.Err())
	return drawn
}

func (b handBooks) insert(tx *sql.Tx, count int, row func(i int) (tenant, number int64)) {
	var args []any
	for i, key := range b.fresh(count) {
		tenant, number := row(i)
		args = append(args, key, tenant, number)
	}
	b.exec(tx, "INSERT INTO invoices (id, tenant, number) VALUES "+repeated("(?, ?, ?)", count), args...)
}

func (b handBooks) create(tenants ...int64) {
	b.inTx(func(tx *sql.Tx) {
		var drawn map[int64]int64
		if len(tenants) == 1 {
			drawn = map[int64]int64{tenants[0]: b.draw(tx, tenants[0], 1) + 1}
		} else {
			drawn = b.drawOneOfEach(tx, tenants)
		}
		b.insert(tx, len(tenants), func(i int) (tenant, number int64) { return tenants[i], drawn[tenants[i]] })
	})
}

func (b handBooks) importInvoices(tenant int64, count int) {
	b.inTx(func(tx *sql.Tx) {
		b.exec(tx, "INSERT INTO counters VALUES (?, ?)"+b.onConflict("tenant", "n = GREATEST(counters.n, ?)"),
			tenant, count, count)
		b.insert(tx, count, func(i int) (int64, int64) { return tenant, int64(i + 1) })
	})
}

func (b handBooks) assign(_, key int64) {
	b.inTx(func(tx *sql.Tx) {
		var tenant int64
		var number *int64
		b.query(tx, []any{&tenant, &number}, "SELECT tenant, number FROM drafts WHERE id = ? FOR UPDATE", key)
		if number == nil {
			b.exec(tx, "UPDATE drafts SET number = ? WHERE id = ?", b.draw(tx, tenant, 1)+1, key)
		}
	})
}

func (b handBooks) assignAll(tenant int64, keys []int64) {
	b.inTx(func(tx *sql.Tx) {
		count := b.query(tx, []any{new(int64)},
			"SELECT id FROM drafts WHERE id BETWEEN ? AND ? AND number IS NULL ORDER BY id FOR UPDATE",
			keys[0], keys[len(keys)-1])
		before := b.draw(tx, tenant, count)
		if b.Dialect == schema.MySQL {
			b.exec(tx, "UPDATE JSON_TABLE(?, '$[*]' COLUMNS (n FOR ORDINALITY, id BIGINT PATH '$')) AS listed "+
				"STRAIGHT_JOIN drafts ON drafts.id = listed.id SET number = ? + n", string(must(json.Marshal(keys))), before)
		} else {
			b.exec(tx, "UPDATE drafts SET number = ? + n FROM unnest(?::bigint[]) WITH ORDINALITY AS listed (id, n) "+
				"WHERE drafts.id = listed.id", before, keys)
		}
	})
}

func (b handBooks) peek(tenant int64) {
	b.query(b.db, []any{new(int64)}, "SELECT n + 1 FROM counters WHERE tenant = ?", tenant)
}

func (b handBooks) audit(tenant int64) {
	b.query(b.db, []any{new(int64), new(int64)}, "SELECT tenant, number FROM invoices WHERE tenant = ?", tenant)
}
