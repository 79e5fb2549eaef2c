package gormplugin

// A gapless number must be drawn exactly for the rows that get inserted. An upsert
// does not tell that beforehand, so it is split: the rows that the table has are
// upserted with their stored numbers, and the others go in by a plain INSERT, which
// stores all of them or none.

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/gormplugin/internal/batch"
	"github.com/idgen/idgen/gormplugin/internal/statement"
	"github.com/idgen/idgen/gormplugin/internal/upsert"
	"github.com/idgen/idgen/internal/adapter"
	"github.com/idgen/idgen/schema"
)

func (c *create) hasGapless(selection statement.Selection) bool {
	return slices.ContainsFunc(c.model.Columns, func(col *batch.Column) bool { return col.IsGapless() && !selection.Omits(col.DBName) })
}

// sendGapless is send for a model with gapless fields. The statement is in a transaction.
func (c *create) sendGapless(s sender) (stored bool) {
	db, stmt := c.db, c.db.Statement
	c.locate()
	distinct := c.withoutRepeats()
	if !upsert.Is(stmt) {
		if distinct != c {
			_ = db.AddError(c.refuseGapless("the batch lists one row twice, which cannot hold two numbers; list it once"))
			return false
		}
		return c.insertNumbered(s)
	}

	defer statement.KeepClause(stmt, statement.OnConflict)()
	defer statement.KeepClause(stmt, statement.Insert)()
	existing, added, err := distinct.upsert(s).Split()
	if db.AddError(err) != nil {
		return false
	}
	var updated int64
	if len(existing) > 0 {
		if stored = distinct.only(existing).send(s); db.Error != nil || len(added) == 0 {
			return stored && len(added) == 0
		}
		updated, db.RowsAffected, stmt.Vars = db.RowsAffected, 0, nil
		stmt.SQL.Reset()
	}
	upsert.MakePlain(stmt)
	stored = distinct.only(added).insertNumbered(s)
	db.RowsAffected += updated
	return stored
}

// insertNumbered numbers c's rows, which are all new, and inserts them. If that fails it gives the numbers back.
func (c *create) insertNumbered(s sender) (stored bool) {
	db := c.db
	omitted := func(d *adapter.FieldFiller) bool { return s.selection.Omits(d.DBName) }
	numbers, err := c.model.Shared.FillGapless(db.Statement.Context, &c.st, omitted)
	if db.AddError(err) != nil {
		return false
	}
	if c.send(s) || failedAfterInsert(db.Error) {
		return true
	}
	// The INSERT may have failed because its context ended, and the transaction may outlive that.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(db.Statement.Context), c.plugin.source.Generator.Config().WaitTimeout)
	defer cancel()
	// On PostgreSQL a failure has aborted the transaction, and whatever rolls that back restores the counter.
	if err := numbers.Undo(ctx, db.Error); err != nil && c.plugin.source.Dialect != schema.Postgres {
		conn, _ := statement.Conn(db.Statement)
		db.Error = errors.Join(db.Error, fmt.Errorf("the transaction was rolled back, since its numbers could not be given back: %w", err))
		_ = statement.RollBack(conn) // if this fails, the transaction is over already
	}
	return false
}

// failedAfterInsert tells whether the rows were stored, and only what RETURNING gave could not be read.
func failedAfterInsert(err error) bool { return strings.Contains(err.Error(), "sql: Scan error") }

func (c *create) refuseGapless(reason string) error {
	return fmt.Errorf("%s: %w: it has a gapless number, and %s", c.model.Schema.Name, core.ErrUnsupported, reason)
}
