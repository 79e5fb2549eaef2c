// Package upsert sends an INSERT whose rows may meet stored ones: one with OnConflict, IGNORE or REPLACE, which is
// also how GORM saves slices and associations.
//
// It imports GORM, the packages beside it, core and the adapter.
package upsert

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"

	"gorm.io/gorm"
	"gorm.io/gorm/callbacks"
	"gorm.io/gorm/clause"

	"github.com/idgen/idgen/gormplugin/internal/batch"
	"github.com/idgen/idgen/gormplugin/internal/statement"
	"github.com/idgen/idgen/internal/adapter"
	"github.com/idgen/idgen/internal/tagged"
	"github.com/idgen/idgen/schema"
)

// errTaken is the error that a plain INSERT would give in the same place, with GORM's TranslateError.
var errTaken = fmt.Errorf("%w: %w", gorm.ErrDuplicatedKey, adapter.ErrTaken)

// Insert is a create that is ready to be sent.
type Insert struct {
	*batch.Rows
	DB        *gorm.DB
	Source    *adapter.Source
	Selection statement.Selection
	Table     *Table
	// DeclaredKeys returns the unique keys that the model declares.
	DeclaredKeys func() []Key
}

// Table is one of the tables that a model's rows go to.
type Table struct {
	Quoted string
	keys   atomic.Pointer[storedKeys]
}

// Send runs the statement with send, which leaves its error in in.DB. It tells whether the statement took effect.
func (in Insert) Send(send func(*gorm.DB)) (stored bool) { return newUpsert(in).run(send) }

// Split tells which rows the table has, and gives those their stored gapless numbers.
func (in Insert) Split() (existing, added []int, err error) { return newUpsert(in).splitByExistence() }

// upsert is an INSERT whose rows may meet stored ones. It keeps two promises: no
// stored row is taken because it holds a drawn value (guard.go), and each
// of the caller's rows ends with the ids that are stored (settle.go).
type upsert struct {
	Insert
	conflictHandling
	// sent are the tagged columns that the INSERT includes.
	sent []int
	// fresh tells, by column and row, whether the value sent was one that we drew.
	fresh [][]bool
	// values are what the INSERT sends. They are empty until something needs them.
	values clause.Values
	// guardSymptom is nil if the statement has no guard.
	guardSymptom *regexp.Regexp
}

// newUpsert must come before the INSERT, whose RETURNING may change the rows.
func newUpsert(c Insert) *upsert {
	u := &upsert{Insert: c, conflictHandling: conflictHandlingOf(c.DB.Statement), fresh: make([][]bool, len(c.Model.Columns))}
	for i, col := range c.Model.Columns {
		if c.Selection.Omits(col.DBName) {
			continue
		}
		u.sent, u.fresh[i] = append(u.sent, i), make([]bool, c.Batch.Size)
		for row := range c.Batch.Size {
			u.fresh[i][row] = c.HoldsDrawn(i, row)
		}
	}
	return u
}

// run sends the statement with insert, which leaves its error in u.db. stored
// tells whether the statement took effect; an error may still follow from settling.
func (u *upsert) run(insert func(*gorm.DB)) (stored bool) {
	db := u.DB
	defer statement.KeepClause(db.Statement, statement.OnConflict)()
	defer statement.KeepClause(db.Statement, statement.Returning)()
	u.spellOutUpdateAll()
	if slices.ContainsFunc(u.sent, u.anyDrawn) {
		if db.AddError(u.refuseUnguardable()) != nil {
			return false
		}
		if u.insertPlainly(insert) {
			return db.Error == nil
		}
		if u.needsLookFirst() && db.AddError(u.lookFirst()) != nil {
			return false
		}
		u.addGuard()
		u.askForStoredIDs()
	}
	returned := u.captureReturning(insert)
	if db.Error != nil {
		if u.guardFired() {
			db.Error = fmt.Errorf("%s: %w", u.Model.Schema.Name, errTaken)
		}
		return false
	}
	u.values, _ = db.Statement.Clauses[statement.Values].Expression.(clause.Values)
	_ = db.AddError(u.settle(returned))
	return true
}

// spellOutUpdateAll turns UpdateAll into a list of assignments, where we have to read or change that list.
// It leaves out a non-key number for which the caller gave no value, or which the caller did not select.
func (u *upsert) spellOutUpdateAll() {
	stmt := u.DB.Statement
	var keep []string
	for _, i := range u.sent {
		if col := u.Model.Columns[i]; !col.Field.PrimaryKey && (u.Selection.NotSelected(col.DBName) || !slices.Contains(u.fresh[i], false)) {
			keep = append(keep, col.Field.DBName)
		}
	}
	if !onConflictOf(stmt).UpdateAll || keep == nil && !slices.ContainsFunc(u.sent, u.anyDrawn) {
		return
	}
	u.values = callbacks.ConvertToCreateValues(stmt) // also adds the assignments to the clause
	onConflict := onConflictOf(stmt)
	onConflict.DoUpdates = slices.DeleteFunc(slices.Clone(onConflict.DoUpdates), func(a clause.Assignment) bool {
		return slices.Contains(keep, a.Column.Name)
	})
	onConflict.UpdateAll, onConflict.DoNothing = false, onConflict.DoNothing || len(onConflict.DoUpdates) == 0
	if onConflict.DoNothing {
		onConflict.Where = clause.Where{}
	}
	stmt.AddClause(onConflict)
}

// insertPlainly leaves the conflict clause out if the rows could conflict only on
// drawn values, as new children do. A taken value is then a duplicate key. It
// tells whether it has run the INSERT with a result that stands.
func (u *upsert) insertPlainly(insert func(*gorm.DB)) (final bool) {
	if u.ignores || u.replaces || !u.meetsOnlyDrawnValues(false) {
		return false
	}
	stmt := u.DB.Statement
	restore := statement.KeepClause(stmt, statement.OnConflict)
	delete(stmt.Clauses, statement.OnConflict)
	insert(u.DB)
	restore()
	err := u.DB.Error
	duplicate := err != nil && (errors.Is(err, gorm.ErrDuplicatedKey) || strings.Contains(err.Error(), "Error 1062"))
	if !duplicate || u.dialect() != schema.MySQL || u.meetsOnlyDrawnValues(true) {
		return true
	}
	// The table has gained an index, and MySQL has undone only this statement.
	u.DB.Error, stmt.Vars = nil, nil
	stmt.SQL.Reset()
	return false
}

func (u *upsert) meetsOnlyDrawnValues(refreshKeys bool) bool {
	keys, complete, err := u.conflictKeys(refreshKeys)
	return err == nil && complete && len(keys) > 0 && u.allFresh(keys) // settle reports a failure
}

// conflictKeys returns the keys on which the INSERT may meet a stored row and still
// succeed. Unless they are complete, the table may have others.
func (u *upsert) conflictKeys(refresh bool) (keys []Key, complete bool, err error) {
	stmt := u.DB.Statement
	target := targetOf(onConflictOf(stmt))
	switch {
	case u.dialect() == schema.MySQL && !u.Source.InMemory:
		ctx, cancel := u.bounded()
		defer cancel()
		conn, _ := statement.Conn(stmt)
		keys, err = u.Table.mysqlKeys(ctx, conn, refresh)
		return keys, true, err
	case u.dialect() != schema.MySQL && len(target.columns) > 0 && !u.ignores && !u.replaces:
		return []Key{target}, true, nil
	default:
		return u.DeclaredKeys(), false, nil
	}
}

// anyDrawn tells whether we drew column i of any row.
func (u *upsert) anyDrawn(i int) bool { return slices.Contains(u.fresh[i], true) }

// isFresh tells whether key includes a value that we drew for the row.
func (u *upsert) isFresh(key Key, row int) bool {
	return slices.ContainsFunc(u.sent, func(i int) bool { return u.fresh[i][row] && key.has(u.Model.Columns[i].Field.DBName) })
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

// sentValue returns what the INSERT sends for a column of a row. plain is false for NULL, an expression, or nothing.
func (u *upsert) sentValue(name string, row int) (value any, plain bool) {
	for _, col := range u.Model.Columns {
		if col.Field.Path == nil && u.Batch.Maps == nil && strings.EqualFold(col.DBName, name) && u.Batch.Scalar(col.Field, row).IsValid() {
			return u.Batch.Scalar(col.Field, row).Interface(), true
		}
	}
	if u.values.Values == nil {
		u.values = u.previewValues()
	}
	at := slices.IndexFunc(u.values.Columns, func(c clause.Column) bool { return strings.EqualFold(c.Name, name) })
	if at < 0 || len(u.values.Values) != u.Batch.Size {
		return nil, false
	}
	value = u.values.Values[row][at]
	_, computed := value.(clause.Expression)
	return value, !computed && tagged.Scalar(reflect.ValueOf(value)).IsValid()
}

// previewValues returns what the INSERT is going to send, and leaves the statement as it is.
func (u *upsert) previewValues() clause.Values {
	stmt := u.DB.Statement
	dest, value := stmt.Dest, stmt.ReflectValue
	defer func() { stmt.Dest, stmt.ReflectValue = dest, value }()
	defer statement.KeepClause(stmt, statement.OnConflict)()
	u.Batch.LendTo(stmt)
	return callbacks.ConvertToCreateValues(stmt)
}

func (u *upsert) dialect() schema.Dialect { return u.Source.Dialect }

// bounded returns the context for a query of our own.
func (u *upsert) bounded() (context.Context, context.CancelFunc) {
	return context.WithTimeout(u.DB.Statement.Context, u.Source.Generator.Config().WaitTimeout)
}
