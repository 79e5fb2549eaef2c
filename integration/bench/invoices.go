package main

import (
	"strconv"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"github.com/idgen/idgen/gormplugin"
	"github.com/idgen/idgen/integration/dbtest"
	"github.com/idgen/idgen/schema"
)

type (
	nearDraft struct {
		ID       int64
		TenantID int64
		Note     string
		Number   *int64 `idgen:"gapless,deferred,biz=draft,per=TenantID,unindexed"`
	}
	handDraft struct {
		ID       int64
		TenantID int64
		Note     string
		Number   *int64
	}
)

func invoices(b *bench) {
	b.table("Stored invoices, through GORM", "Database", "Work", "Time", "Compared with", "Time", "Ratio")
	b.eachDatabase(func(e dbtest.Engine) {
		const rounds = 1000
		d, ids := b.database(e), gormplugin.New(gormplugin.Config{})
		ours, bare := b.gorm(d, nil), b.gorm(d, nil)
		check(ours.Use(ids))
		b.atEnd(ids.Close)
		check(ours.AutoMigrate(&nearDraft{}, &handDraft{}))
		createCounters(bare)
		drafts, byHand := make([]nearDraft, rounds+1), make([]handDraft, rounds+1)
		check(ours.CreateInBatches(&drafts, 500).Error)
		check(bare.CreateInBatches(&byHand, 500).Error)

		var next, nextOfTheirs int
		results := b.alternate(rounds, timed(1, func() {
			check(ids.Assign(ours, &drafts[next], "Number"))
			next++
		}), timed(1, func() {
			check(bare.Transaction(func(tx *gorm.DB) error { return assignByHand(tx, e.Dialect, &byHand[nextOfTheirs]) }))
			nextOfTheirs++
		}))
		ratio := results[0].over(results[1])
		b.row(e.Name, "Assign", results[0].String(), "lock, counter and row by hand", results[1].String(),
			digits(ratio))

		results = b.alternate(rounds, timed(1, func() {
			drafts[0].Note = strconv.Itoa(next)
			check(ours.Save(&drafts[0]).Error)
			next++
		}), timed(1, func() {
			byHand[0].Note = strconv.Itoa(next)
			check(bare.Save(&byHand[0]).Error)
			next++
		}))
		b.row(e.Name, "Save of a numbered row", results[0].String(), "the same without idgen", results[1].String(),
			digits(results[0].over(results[1])))
	})
}

func assignByHand(tx *gorm.DB, dialect schema.Dialect, row *handDraft) error {
	if err := tx.Clauses(clause.Locking{Strength: "UPDATE"}).Take(row).Error; err != nil || row.Number != nil {
		return err
	}
	return tx.Model(row).Update("number", must(nextByHand(tx.Statement.ConnPool, dialect))).Error
}
