// Package upsert sends an INSERT whose rows may meet stored ones: one with OnConflict, IGNORE or REPLACE, which is
// also how GORM saves slices and associations. It keeps four promises:
//
//   - no stored row is taken because it holds a drawn value (guard.go);
//   - a stored row keeps its number and its scope (assignments.go);
//   - a gapless number is drawn only for a row that gets inserted (split.go);
//   - each of the caller's rows ends with the ids that are stored (settle.go).
//
// It asks sqldialect for all that differs between databases. It imports GORM, the two packages beside it,
// and what the adapter may import.
package upsert

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"gorm.io/gorm"
	"gorm.io/gorm/callbacks"
	"gorm.io/gorm/clause"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/gormplugin/internal/batch"
	"github.com/idgen/idgen/gormplugin/internal/statement"
	"github.com/idgen/idgen/internal/model/adapter"
	"github.com/idgen/idgen/internal/model/tagged"
	"github.com/idgen/idgen/internal/sqldialect"
)

// ErrTaken matches what a plain INSERT gives when another row has its new id.
var ErrTaken = fmt.Errorf("%w (%w)", core.ErrIDTaken, gorm.ErrDuplicatedKey)

// Insert is a create whose rows are filled, but for their gapless numbers.
// Its methods change the statement's conflict clause, which the caller must put back.
type Insert struct {
	*batch.Rows
	DB        *gorm.DB
	Source    *adapter.Source
	Statement *adapter.Statement
	Selection statement.Selection
	Table     *Destination
	// DeclaredKeys returns the unique keys that the model declares.
	DeclaredKeys func() []Key
	// Gave tells whether a row's number, and its time, are from the plugin, and so may have been rolled back.
	Gave func(col *tagged.Field, row int) (number, at bool)
}

// upsert is one use of an Insert.
type upsert struct {
	Insert
	conflictHandling
	dialect *sqldialect.Dialect
	// fresh tells, by tagged column and row, whether idgen drew the value for this statement. A key that has such a
	// value is called fresh too: a stored row that matches it is not the caller's row.
	fresh [][]bool
	// values are what the INSERT sends. They are empty until something needs them.
	values clause.Values
	// guardError is what a failure of the statement's guard means. It is nil if there is no guard.
	guardError error
}

// newUpsert must come before the INSERT, whose RETURNING may change the rows.
func newUpsert(in Insert) *upsert {
	u := &upsert{
		Insert: in, conflictHandling: conflictHandlingOf(in.DB.Statement), dialect: sqldialect.For(in.Source.Dialect),
		fresh: make([][]bool, len(in.Model.Tagged)),
	}
	for i := range u.fresh {
		u.fresh[i] = make([]bool, in.Batch.Size)
		for row := range in.Batch.Size {
			u.fresh[i][row] = in.HoldsDrawn(i, row)
		}
	}
	return u
}

// Send runs the statement with insert, which leaves its error in in.DB. It tells whether
// the statement took effect; an error may still follow from finding the stored ids.
func (in Insert) Send(insert func(*gorm.DB)) (stored bool) {
	u, db := newUpsert(in), in.DB
	defer statement.KeepClause(db.Statement, statement.Returning)()
	u.keepStoredNumbers()
	if u.anyFresh() {
		if db.AddError(u.refuseUnguardable()) != nil {
			return false
		}
		if u.insertPlainly(insert) {
			return db.Error == nil && db.AddError(u.Model.Shared.CheckStored(db.Statement.Context, u.Statement)) == nil
		}
		if u.needsLookFirst() && db.AddError(u.lookFirst()) != nil {
			return false
		}
		u.askForStoredIDs()
	}
	if db.AddError(u.addGuard()) != nil {
		return false
	}
	returned := u.captureReturning(insert)
	if db.Error != nil {
		if u.guardError != nil && u.dialect.GuardFired(db.Error) {
			db.Error = fmt.Errorf("%w: %w", u.guardError, db.Error)
		}
		return false
	}
	u.values, _ = db.Statement.Clauses[statement.Values].Expression.(clause.Values)
	_ = db.AddError(u.settle(returned))
	return true
}

// SendStored is Send for rows that are known to be stored, and have their stored keys and numbers.
func (in Insert) SendStored(insert func(*gorm.DB)) (stored bool) {
	u := newUpsert(in)
	u.keepStoredNumbers()
	returned := u.captureReturning(insert)
	if u.DB.Error != nil {
		return false
	}
	returned.deliver(u.Batch.AllRows())
	return true
}

// insertPlainly leaves the conflict clause out if the rows could conflict only on
// drawn values, as new children do. A taken value is then a duplicate key. It
// returns false if the caller still has to send the upsert.
func (u *upsert) insertPlainly(insert func(*gorm.DB)) (final bool) {
	if u.ignores || u.replaces || !u.meetsOnlyDrawnValues() {
		return false
	}
	stmt := u.DB.Statement
	restore := statement.KeepClause(stmt, statement.OnConflict)
	delete(stmt.Clauses, statement.OnConflict)
	insert(u.DB)
	restore()
	if !u.dialect.UpsertMeetsAnyKey || !u.dialect.IsDuplicate(u.DB.Error) {
		return true
	}
	if u.forgetKeys(); u.meetsOnlyDrawnValues() {
		return true
	}
	// The table has gained an index, and the database has undone only this statement.
	u.DB.Error = nil
	statement.ResetSQL(u.DB)
	return false
}

func (u *upsert) meetsOnlyDrawnValues() bool {
	if _, named := u.target(); !named && !u.dialect.UpsertMeetsAnyKey {
		return false
	}
	keys, complete, err := u.conflictKeys()
	return err == nil && complete && len(keys) > 0 && u.allFresh(keys) // a later step reports a failure
}

// anyFresh tells whether any row has a drawn value.
func (u *upsert) anyFresh() bool {
	return slices.ContainsFunc(u.fresh, func(rows []bool) bool { return slices.Contains(rows, true) })
}

// anyDrawn tells whether tagged column i of any row has a drawn value.
func (u *upsert) anyDrawn(i int) bool { return slices.Contains(u.fresh[i], true) }

// isGiven tells whether the caller gave a value for tagged column i of a row.
func (u *upsert) isGiven(i, row int) bool { return !u.fresh[i][row] && !u.IsEmpty(i, row) }

// isFresh tells whether key includes a value that was drawn for the row.
func (u *upsert) isFresh(key Key, row int) bool {
	for i, col := range u.Model.Tagged {
		if u.fresh[i][row] && key.Has(col.DBName) {
			return true
		}
	}
	return false
}

// allFresh tells whether every key is fresh in every row.
func (u *upsert) allFresh(keys []Key) bool {
	for row := range u.Batch.Size {
		if slices.ContainsFunc(keys, func(key Key) bool { return !u.isFresh(key, row) }) {
			return false
		}
	}
	return true
}

// sent returns what the INSERT sends for a column of a row, if it has that column.
func (u *upsert) sent(name string, row int) (value any, has bool) {
	if u.values.Values == nil {
		defer statement.KeepClause(u.DB.Statement, statement.OnConflict)()
		u.convertToValues()
	}
	at := slices.IndexFunc(u.values.Columns, func(c clause.Column) bool { return strings.EqualFold(c.Name, name) })
	if at < 0 || len(u.values.Values) != u.Batch.Size {
		return nil, false
	}
	return u.values.Values[row][at], true
}

// sentPlain is sent for a value that is neither NULL nor an expression.
func (u *upsert) sentPlain(name string, row int) (value any, plain bool) {
	value, _ = u.sent(name, row)
	return value, !statement.IsComputed(value) && tagged.Scalar(reflect.ValueOf(value)).IsValid()
}

// convertToValues works out what the INSERT is going to send. GORM also adds UpdateAll's assignments to the clause.
func (u *upsert) convertToValues() {
	stmt := u.DB.Statement
	defer u.Batch.LendTo(stmt)()
	if stmt.Schema == nil { // GORM needs one for UpdateAll
		defer func() { stmt.Schema = nil }()
		stmt.Schema = u.Model.Schema
	}
	u.values = callbacks.ConvertToCreateValues(stmt)
	u.AddMissingColumns(&u.values)
}

// bounded returns the context for a query of the plugin's own.
func (u *upsert) bounded() (context.Context, context.CancelFunc) {
	return context.WithTimeout(u.DB.Statement.Context, u.Source.Generator.Config().WaitTimeout)
}
