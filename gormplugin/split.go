package gormplugin

// This file sends an upsert of a model with gapless numbers, which must be drawn only for the rows that get inserted.
// It sends the rows that the table has, and then the others by a plain INSERT.

import (
	"errors"

	"gorm.io/gorm"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/gormplugin/internal/statement"
	"github.com/idgen/idgen/gormplugin/internal/upsert"
	"github.com/idgen/idgen/internal/sqldialect"
)

func (c *create) upsertInTwoParts() (stored bool) {
	db := c.db
	// To the caller this is one statement, which must have no effect if it fails.
	whole := statement.NewSavePoint(db, "idgen_upsert", c.inCallersTransaction)
	defer func() { whole.RollBackUnless(stored) }()
	if core.IsImport(db.Statement.Context) { // whose check may raise a counter
		whole.Set()
	}
	var affected int64
	defer func() { db.RowsAffected = affected }()

	// Another transaction may insert one of the rows after idgen has looked for it. The INSERT then fails on a
	// duplicate key, and idgen looks again, for as long as that finds more.
	for duplicate := error(nil); ; {
		parts, err := c.asUpsert().Split(duplicate != nil)
		if duplicate != nil && err == nil && len(parts.ToInsert) == c.Batch.Size {
			db.Error = duplicate
			return false
		}
		if db.AddError(err) != nil {
			return false
		}
		if len(parts.ToUpdate) > 0 {
			if len(parts.ToInsert) > 0 {
				whole.Set()
			}
			if db.Error != nil || !c.only(parts.ToUpdate).updateStored() {
				return false
			}
			affected += db.RowsAffected
		}
		if len(parts.ToInsert) == 0 {
			return true
		}
		if c = c.only(parts.ToInsert); c.insertMissing(parts.MayRace) {
			affected += db.RowsAffected
			return true
		}
		if !parts.MayRace || !c.mayLookAgain() {
			return false
		}
		duplicate, db.Error = db.Error, nil
		statement.ResetSQL(db)
	}
}

// updateStored sends rows that are known to be stored.
func (c *create) updateStored() (stored bool) {
	defer statement.KeepClause(c.db.Statement, statement.OnConflict)()
	c.SendKeys()
	return c.sendUpsert(upsert.Insert.SendStored)
}

// insertMissing sends rows that were not found, by a plain INSERT. If mayRace, the transaction outlives its failure.
func (c *create) insertMissing(mayRace bool) (stored bool) {
	defer statement.KeepClause(c.db.Statement, statement.OnConflict)()
	defer statement.KeepClause(c.db.Statement, statement.Insert)()
	try := statement.NewSavePoint(c.db, "idgen_insert", mayRace && c.dialect().FailureAbortsTx)
	defer func() { try.RollBackUnless(stored) }()
	try.Set()
	upsert.MakePlain(c.db)
	return c.db.Error == nil && c.insertNew()
}

// mayLookAgain tells whether the INSERT has failed on a key of the caller's, and its transaction goes on.
func (c *create) mayLookAgain() bool {
	err := c.db.Error
	duplicate := c.dialect().IsDuplicate(err) || errors.Is(err, gorm.ErrDuplicatedKey)
	return duplicate && !errors.Is(err, core.ErrIDTaken)
}

func (c *create) dialect() *sqldialect.Dialect { return sqldialect.For(c.plugin.source.Dialect) }
