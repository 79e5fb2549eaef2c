package main

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"gorm.io/gorm"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/gormplugin"
	"github.com/idgen/idgen/integration/dbtest"
	"github.com/idgen/idgen/schema"
)

// The table "olds" has rows from before idgen, of 1,000 tenants and 1,000 days. Each model reads one of its columns.
type (
	oldKey struct {
		ID int64 `idgen:"segment,biz=key"`
	}
	oldNumber struct {
		ID     int64  `idgen:"segment,biz=key"`
		Number string `idgen:"segment,biz=number,prefix=ORD-,width=8,unindexed"`
	}
	oldDaily struct {
		ID    int64 `idgen:"segment,biz=key"`
		Made  time.Time
		Daily string `idgen:"segment,biz=daily,reset=day,at=Made,zone=UTC,format=SO-{yyyyMMdd}-{n},unindexed"`
	}
	oldTicket struct {
		ID     int64 `idgen:"segment,biz=key"`
		Tenant int64
		Ticket int64 `idgen:"gapless,biz=ticket,per=Tenant,unindexed"`
	}
)

func adoption(b *bench) {
	thousands := b.scaled(1000)
	b.table(fmt.Sprintf("A first create on a table of %d rows", 1000*thousands),
		"Database", "New counter", "With no index", "With one", "Index")
	b.eachDatabase(func(e dbtest.Engine) {
		d := b.database(e)
		db := b.gorm(d, &gormplugin.Config{Core: core.Config{WaitTimeout: time.Minute}})
		fillOlds(db, e.Dialect, thousands)
		create := func(row any) trial { return timed(1, func() { check(db.Table("olds").Create(row).Error) }) }
		once := func(t trial) string { return series{t()}.String() }
		b.row(e.Name, "the key", "", once(create(&oldKey{})), "the primary key")
		b.row(e.Name, "a number with no scope", once(create(&oldNumber{})), "", "")

		scopes := 0
		newDay := func() float64 {
			scopes++
			return create(&oldDaily{Made: time.Now().AddDate(0, 0, scopes)})()
		}
		newTenant := func() float64 {
			scopes++
			return create(&oldTicket{Tenant: int64(1000 + scopes)})()
		}
		without := b.alternate(3, newDay, newTenant)
		daily := "daily"
		if e.Dialect == schema.Postgres {
			daily += " text_pattern_ops" // LIKE uses a plain index only under the collation "C"
		}
		if e.Dialect == schema.SQLite {
			daily += " COLLATE NOCASE" // as its LIKE compares
		}
		check(db.Exec("CREATE INDEX by_day ON olds (" + daily + ")").Error)
		check(db.Exec("CREATE INDEX by_tenant ON olds (tenant, ticket)").Error)
		with := b.alternate(3, newDay, newTenant)
		b.row(e.Name, "a day's", without[0].String(), with[0].String(), "("+daily+")")
		b.row(e.Name, "a tenant's", without[1].String(), with[1].String(), "(tenant, ticket)")
	})
}

func fillOlds(db *gorm.DB, dialect schema.Dialect, thousands int) {
	concat := func(parts ...string) string {
		if dialect == schema.MySQL {
			return "CONCAT(" + strings.Join(parts, ", ") + ")"
		}
		return strings.Join(parts, " || ")
	}
	counts := make([]string, 1000)
	for i := range counts {
		counts[i] = "(" + strconv.Itoa(i) + ")"
	}
	for _, statement := range []string{
		"CREATE TABLE counts (n BIGINT PRIMARY KEY)",
		"INSERT INTO counts VALUES " + strings.Join(counts, ", "),
		"CREATE TABLE olds (id BIGINT PRIMARY KEY, number VARCHAR(20), made TIMESTAMP NULL, daily VARCHAR(30), " +
			"tenant BIGINT, ticket BIGINT)",
		fmt.Sprintf("INSERT INTO olds SELECT 1000 * a.n + b.n + 1, %s, NULL, %s, b.n, a.n + 1 "+
			"FROM counts a, counts b WHERE a.n < %d AND b.n < 1000 ORDER BY a.n, b.n",
			concat("'ORD-'", "(10000000 + 1000 * a.n + b.n)"),
			concat("'SO-'", "(1000 + b.n)", "'0101-'", "(a.n + 1)"), thousands),
	} {
		check(db.Exec(statement).Error)
	}
}
