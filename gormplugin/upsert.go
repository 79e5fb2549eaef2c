package gormplugin

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"gorm.io/gorm"
	"gorm.io/gorm/callbacks"
	"gorm.io/gorm/clause"

	"github.com/idgen/idgen/internal/adapter"
	"github.com/idgen/idgen/internal/tagged"
	"github.com/idgen/idgen/schema"
)

// errTaken is the error that a plain INSERT would give in the same place, with GORM's TranslateError.
var errTaken = fmt.Errorf("%w: %w", gorm.ErrDuplicatedKey, adapter.ErrTaken)

// upsert is an INSERT whose rows may meet stored ones. It keeps two promises: no
// stored row is taken because it holds a drawn value (upsert_guard.go), and each
// of the caller's rows ends with the ids that are stored (upsert_settle.go).
type upsert struct {
	*create
	sender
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
func (c *create) newUpsert(s sender) *upsert {
	u := &upsert{create: c, sender: s, fresh: make([][]bool, len(c.model.columns))}
	for i, col := range c.model.columns {
		if s.selection.omits(col) {
			continue
		}
		u.sent, u.fresh[i] = append(u.sent, i), make([]bool, c.batch.size)
		for row := range c.batch.size {
			u.fresh[i][row] = c.generated(i, row)
		}
	}
	return u
}

// run sends the statement with insert, which leaves its error in u.db. stored
// tells whether the statement took effect; an error may still follow from settling.
func (u *upsert) run(insert func(*gorm.DB)) (stored bool) {
	db := u.db
	defer keepClause(db.Statement, conflictClause)()
	defer keepClause(db.Statement, returningClause)()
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
			db.Error = fmt.Errorf("%s: %w", u.model.schema.Name, errTaken)
		}
		return false
	}
	u.values, _ = db.Statement.Clauses[valuesClause].Expression.(clause.Values)
	_ = db.AddError(u.settle(returned))
	return true
}

// spellOutUpdateAll turns UpdateAll into a list of assignments, where we have to read or change that list.
// It leaves out a non-key number for which the caller gave no value, or which the caller did not select.
func (u *upsert) spellOutUpdateAll() {
	stmt := u.db.Statement
	var keep []string
	for _, i := range u.sent {
		if col := u.model.columns[i]; !col.field.PrimaryKey && (u.selection.notSelected(col) || !slices.Contains(u.fresh[i], false)) {
			keep = append(keep, col.field.DBName)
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
	stmt := u.db.Statement
	restore := keepClause(stmt, conflictClause)
	delete(stmt.Clauses, conflictClause)
	insert(u.db)
	restore()
	err := u.db.Error
	duplicate := err != nil && (errors.Is(err, gorm.ErrDuplicatedKey) || strings.Contains(err.Error(), "Error 1062"))
	if !duplicate || u.dialect() != schema.MySQL || u.meetsOnlyDrawnValues(true) {
		return true
	}
	// The table has gained an index, and MySQL has undone only this statement.
	u.db.Error, stmt.Vars = nil, nil
	stmt.SQL.Reset()
	return false
}

func (u *upsert) meetsOnlyDrawnValues(refreshKeys bool) bool {
	keys, complete, err := u.conflictKeys(refreshKeys)
	return err == nil && complete && len(keys) > 0 && u.allFresh(keys) // settle reports a failure
}

// conflictKeys returns the keys on which the INSERT may meet a stored row and still
// succeed. Unless they are complete, the table may have others.
func (u *upsert) conflictKeys(refresh bool) (keys []uniqueKey, complete bool, err error) {
	stmt := u.db.Statement
	target := targetOf(onConflictOf(stmt))
	switch {
	case u.dialect() == schema.MySQL && !u.plugin.source.InMemory:
		ctx, cancel := u.bounded()
		defer cancel()
		conn, _ := connOf(stmt)
		keys, err = u.table().mysqlKeys(ctx, conn, refresh)
		return keys, true, err
	case u.dialect() != schema.MySQL && len(target.columns) > 0 && !u.ignores && !u.replaces:
		return []uniqueKey{target}, true, nil
	default:
		return u.model.keys(), false, nil
	}
}

// anyDrawn tells whether we drew column i of any row.
func (u *upsert) anyDrawn(i int) bool { return slices.Contains(u.fresh[i], true) }

// isFresh tells whether key includes a value that we drew for the row.
func (u *upsert) isFresh(key uniqueKey, row int) bool {
	return slices.ContainsFunc(u.sent, func(i int) bool { return u.fresh[i][row] && key.has(u.model.columns[i].field.DBName) })
}

// allFresh tells whether every key is fresh in every row.
func (u *upsert) allFresh(keys []uniqueKey) bool {
	for row := range u.batch.size {
		if slices.ContainsFunc(keys, func(key uniqueKey) bool { return !u.isFresh(key, row) }) {
			return false
		}
	}
	return true
}

// sentValue returns what the INSERT sends for a column of a row. plain is false for NULL, an expression, or nothing.
func (u *upsert) sentValue(name string, row int) (value any, plain bool) {
	for _, col := range u.model.columns {
		if col.field.index == nil && u.batch.maps == nil && strings.EqualFold(col.DBName, name) && u.batch.scalar(col.field, row).IsValid() {
			return u.batch.scalar(col.field, row).Interface(), true
		}
	}
	if u.values.Values == nil {
		u.values = u.previewValues()
	}
	at := slices.IndexFunc(u.values.Columns, func(c clause.Column) bool { return strings.EqualFold(c.Name, name) })
	if at < 0 || len(u.values.Values) != u.batch.size {
		return nil, false
	}
	value = u.values.Values[row][at]
	_, computed := value.(clause.Expression)
	return value, !computed && tagged.Scalar(reflect.ValueOf(value)).IsValid()
}

// previewValues returns what the INSERT is going to send, and leaves the statement as it is.
func (u *upsert) previewValues() clause.Values {
	stmt := u.db.Statement
	dest, value := stmt.Dest, stmt.ReflectValue
	defer func() { stmt.Dest, stmt.ReflectValue = dest, value }()
	defer keepClause(stmt, conflictClause)()
	u.batch.lendTo(stmt)
	return callbacks.ConvertToCreateValues(stmt)
}

func (u *upsert) dialect() schema.Dialect { return u.plugin.source.Dialect }

func (u *upsert) table() *table { return u.model.tableOf(u.db.Statement) }

// bounded returns the context for a query of our own.
func (u *upsert) bounded() (context.Context, context.CancelFunc) {
	return context.WithTimeout(u.db.Statement.Context, u.plugin.source.Generator.Config().WaitTimeout)
}
