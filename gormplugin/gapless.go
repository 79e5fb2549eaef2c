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
	"github.com/idgen/idgen/internal/adapter"
	"github.com/idgen/idgen/internal/tagged"
	"github.com/idgen/idgen/schema"
)

func (c *create) hasGapless(selection selection) bool {
	return slices.ContainsFunc(c.model.columns, func(col *column) bool { return col.IsGapless() && !selection.omits(col) })
}

// sendGapless is send for a model with gapless fields. The statement is in a transaction.
func (c *create) sendGapless(s sender) (stored bool) {
	db, stmt := c.db, c.db.Statement
	c.locate()
	distinct := c.withoutRepeats()
	if !s.isUpsert() {
		if distinct != c {
			_ = db.AddError(c.refuseGapless("the batch lists one row twice, which cannot hold two numbers; list it once"))
			return false
		}
		return c.insertNumbered(s)
	}

	defer keepClause(stmt, conflictClause)()
	defer keepClause(stmt, insertClause)()
	existing, added, err := distinct.newUpsert(s).splitByExistence()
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
	makePlainInsert(stmt)
	s.conflictHandling = conflictHandling{}
	stored = distinct.only(added).insertNumbered(s)
	db.RowsAffected += updated
	return stored
}

// insertNumbered numbers c's rows, which are all new, and inserts them. If that fails it gives the numbers back.
func (c *create) insertNumbered(s sender) (stored bool) {
	db := c.db
	omitted := func(d *adapter.FieldFiller) bool { return s.selection.omitsColumn(d.DBName) }
	numbers, err := c.model.shared.FillGapless(db.Statement.Context, &c.st, omitted)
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
		conn, _ := connOf(db.Statement)
		db.Error = errors.Join(db.Error, fmt.Errorf("the transaction was rolled back, since its numbers could not be given back: %w", err))
		_ = rollBack(conn) // if this fails, the transaction is over already
	}
	return false
}

// failedAfterInsert tells whether the rows were stored, and only what RETURNING gave could not be read.
func failedAfterInsert(err error) bool { return strings.Contains(err.Error(), "sql: Scan error") }

// splitByExistence tells which rows the table has, and gives those their stored gapless numbers.
//
// It takes no lock. A row that arrives after this read fails the plain INSERT, and
// one that is deleted after it comes back under its own number; neither leaves a gap.
func (u *upsert) splitByExistence() (existing, added []int, err error) {
	if u.replaces || hasOpaqueConflictClause(u.db.Statement) {
		return nil, nil, u.refuseGapless("REPLACE, or a conflict clause of your own type, could drop a stored row's number; use clause.OnConflict")
	}
	ctx, cancel := u.bounded()
	defer cancel()
	if err := u.lockSQLite(ctx); err != nil {
		return nil, nil, err
	}
	keys, err := u.identifyingKeys()
	if err != nil {
		return nil, nil, err
	}
	found := matches{}
	for _, key := range keys {
		candidates := slices.DeleteFunc(u.batch.allRows(), func(row int) bool { return len(found[row]) > 0 || u.isFresh(key, row) || u.lacksNumber(key, row) })
		if err := u.readStored(ctx, candidates, func(row int) uniqueKey { return u.withinScope(key, row) }, false, found); err != nil {
			return nil, nil, fmt.Errorf("%s: looking for the stored rows of an upsert: %w", u.model.schema.Name, err)
		}
	}
	for row := range u.batch.size {
		if len(found[row]) == 0 {
			added = append(added, row)
			continue
		}
		existing = append(existing, row)
		for at, i := range u.sent {
			if col := u.model.columns[i]; col.IsGapless() {
				u.batch.set(col.field, row, found[row][0][at])
			}
		}
	}
	return existing, added, nil
}

// identifyingKeys returns the keys by which a row counts as one that the table has.
//
// A gapless number does not identify a row, unless it is imported or in the primary key:
// the struct may be a copy, or have it from a try that was rolled back.
func (u *upsert) identifyingKeys() ([]uniqueKey, error) {
	keys, _, err := u.conflictKeys(false)
	if err != nil {
		return nil, err
	}
	onConflict := onConflictOf(u.db.Statement)
	target := targetOf(onConflict)
	switch {
	case u.dialect() == schema.MySQL || u.ignores:
	case onConflict.OnConstraint != "" || target.has(expressionPart):
		return nil, u.refuseGapless("the rows that this upsert would meet cannot be looked up; name plain columns in OnConflict.Columns")
	case onConflict.UpdateAll && len(target.columns) == 0:
		keys = []uniqueKey{{columns: u.model.schema.PrimaryFieldDBNames}}
	}
	if core.IsImport(u.db.Statement.Context) {
		return keys, nil
	}
	goesByNumber := func(key uniqueKey) bool {
		return slices.ContainsFunc(u.model.columns, func(col *column) bool { return col.IsGapless() && !col.Key && key.has(col.DBName) })
	}
	if goesByNumber(target) {
		return nil, u.refuseGapless("a new row gets the next number whatever it holds, so an upsert cannot go by that number; " +
			"go by another key, or import with core.WithImport")
	}
	return slices.DeleteFunc(slices.Clone(keys), goesByNumber), nil
}

// withinScope adds the row's scope to a key other than the primary one, on MySQL. A row
// of another scope then counts as new, and fails as a duplicate. Sent with its stored
// number, it could instead meet the row that has this number in the new scope.
func (u *upsert) withinScope(key uniqueKey, row int) uniqueKey {
	if key.primary || u.dialect() != schema.MySQL {
		return key
	}
	for _, col := range u.model.columns {
		for _, f := range col.scope {
			if _, plain := u.sentValue(f.DBName, row); plain && col.IsGapless() {
				key.columns = append(slices.Clip(key.columns), f.DBName)
			}
		}
	}
	return key
}

// lacksNumber tells whether key includes a gapless field that is empty in the row.
func (u *upsert) lacksNumber(key uniqueKey, row int) bool {
	return slices.ContainsFunc(u.model.columns, func(col *column) bool {
		return col.IsGapless() && key.has(col.DBName) && tagged.IsEmpty(u.batch.value(col.field, row))
	})
}

func (c *create) refuseGapless(reason string) error {
	return fmt.Errorf("%s: %w: it has a gapless number, and %s", c.model.schema.Name, core.ErrUnsupported, reason)
}
