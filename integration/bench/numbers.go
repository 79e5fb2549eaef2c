package main

import (
	"context"
	"fmt"
	"strconv"
	"sync/atomic"

	"gorm.io/gorm"

	"github.com/idgen/idgen/gormplugin"
	"github.com/idgen/idgen/integration/dbtest"
	"github.com/idgen/idgen/schema"
)

type (
	gaplessBill struct {
		ID       int64
		TenantID int64
		Number   int64 `idgen:"gapless,biz=bill,per=TenantID,unindexed"`
	}
	handBill struct {
		ID       int64
		TenantID int64
		Number   int64
	}
	scopedTicket struct {
		ID       int64
		TenantID int64
		Number   string `idgen:"segment,biz=scoped,per=TenantID,reset=day,format=SO-{yyyyMMdd}-{n},width=6,unindexed" gorm:"size:32"` //nolint:lll // a tag cannot be split
	}
	plainTicket struct {
		ID       int64
		TenantID int64
		Number   string `idgen:"segment,biz=plain,prefix=SO-,width=15,unindexed" gorm:"size:32"`
	}
)

func numbers(b *bench) {
	b.table("Business numbers, through GORM", "Database", "Work", "Time", "Compared with", "Time", "Ratio")
	scaling := map[string][]series{}
	scopes := []int64{1, 2, 8}
	b.eachServer(func(e dbtest.Engine) {
		d := b.database(e)
		ours, bare := b.gorm(d, &gormplugin.Config{}), b.gorm(d, nil)
		check(ours.AutoMigrate(&gaplessBill{}, &handBill{}, &scopedTicket{}, &plainTicket{}))
		createCounters(bare)
		compare := func(name string, work func(), baseName string, base func()) {
			results := b.alternate(1000, timed(1, work), timed(1, base))
			ratio := results[0].over(results[1])
			b.row(e.Name, name, results[0].String(), baseName, results[1].String(), digits(ratio))
		}
		compare("a gapless create", createOne(ours, func() gaplessBill { return gaplessBill{TenantID: 1} }),
			"UPDATE and INSERT by hand", numberByHand(bare, e.Dialect))
		compare("a scoped, formatted segment", createOne(ours, func() scopedTicket { return scopedTicket{TenantID: 1} }),
			"a plain segment", createOne(ours, func() plainTicket { return plainTicket{TenantID: 1} }))

		must(ours.DB()).SetMaxIdleConns(gaplessWriters)
		var trials []trial
		for _, count := range scopes {
			trials = append(trials, gaplessLoad(ours, count, b.scaled(800)))
		}
		scaling[e.Name] = b.alternate(5, trials...)
	})

	b.table("Gapless creates a second, 8 goroutines", "Database", "1 scope", "2 scopes", "8 scopes", "8 over 1")
	b.eachServer(func(e dbtest.Engine) {
		cells, results := []string{e.Name}, scaling[e.Name]
		for _, result := range results {
			cells = append(cells, strconv.Itoa(int(1e9/result.median())))
		}
		b.row(append(cells, digits(results[0].over(results[len(results)-1])))...)
	})
}

const gaplessWriters = 8

func gaplessLoad(db *gorm.DB, scopes int64, creates int) trial {
	var writers atomic.Int64
	return shared(gaplessWriters, creates, func(n int) {
		tenant := writers.Add(1) % scopes
		for range n {
			check(db.Create(&gaplessBill{TenantID: tenant}).Error)
		}
	})
}

func createCounters(db *gorm.DB) {
	check(db.Exec("CREATE TABLE counters (name VARCHAR(64) PRIMARY KEY, n BIGINT NOT NULL)").Error)
	check(db.Exec("INSERT INTO counters VALUES ('bill', 0)").Error)
}

// nextByHand is the least that a gapless draw can be: one statement moves the counter and tells its value.
func nextByHand(conn gorm.ConnPool, dialect schema.Dialect) (n int64, err error) {
	ctx := context.Background()
	if dialect != schema.MySQL {
		err = conn.QueryRowContext(ctx, "UPDATE counters SET n = n + 1 WHERE name = $1 RETURNING n", "bill").Scan(&n)
		return n, err
	}
	res, err := conn.ExecContext(ctx, "UPDATE counters SET n = LAST_INSERT_ID(n + 1) WHERE name = ?", "bill")
	if err != nil {
		return 0, fmt.Errorf("moving the counter: %w", err)
	}
	return res.LastInsertId()
}

func numberByHand(db *gorm.DB, dialect schema.Dialect) func() {
	return func() {
		check(db.Transaction(func(tx *gorm.DB) error {
			return tx.Create(&handBill{TenantID: 1, Number: must(nextByHand(tx.Statement.ConnPool, dialect))}).Error
		}))
	}
}
