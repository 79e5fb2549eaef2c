package upsert

// A row that idgen never saw may hold a value that it has just drawn. An upsert
// would take that row for its own. This file makes the statement fail instead.

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/gormplugin/internal/batch"
	"github.com/idgen/idgen/gormplugin/internal/statement"
	"github.com/idgen/idgen/internal/model/tagged"
)

// refuseUnguardable fails a statement with drawn values in which nothing can protect a stored row.
// On SQLite a SELECT can protect it from a REPLACE, since no other writer can come between the two.
func (u *upsert) refuseUnguardable() error {
	if !hasOpaqueConflictClause(u.DB.Statement) && (!u.replaces || u.dialect.SingleWriter) {
		return nil
	}
	return fmt.Errorf("%s: %w: REPLACE, or a conflict clause of your own type, could overwrite a row that holds a new "+
		"id; use clause.OnConflict, or set the ids yourself", u.Model.Schema.Name, core.ErrUnsupported)
}

// addGuard makes the conflict clause fail on a row that holds a drawn value, or whose number it would take to another
// scope. It leaves a clause that only skips rows, if RETURNING will tell which.
func (u *upsert) addGuard() error {
	stmt := u.DB.Statement
	onConflict := onConflictOf(stmt)
	needed := u.hasClause && !onConflict.DoNothing
	if u.dialect.UpsertMeetsAnyKey {
		needed = u.hasClause || !u.canReturn()
	}
	if !u.dialect.Known || !needed || hasOpaqueConflictClause(stmt) {
		return nil
	}
	var conditions []clause.Expression
	for _, col := range u.Model.Tagged {
		if moved := u.changesScope(col); moved != nil {
			conditions = append(conditions, moved)
			u.guardError = fmt.Errorf("%s: %w: the upsert would take a numbered row to another counter; use Reassign",
				col.Name, core.ErrNumberChange)
		}
	}
	for i := range u.Model.Tagged {
		taken, err := u.holdsDrawnValue(i)
		if err != nil {
			return err
		}
		if taken != nil {
			conditions, u.guardError = append(conditions, taken), core.ErrIDTaken
		}
	}
	if conditions != nil {
		stmt.AddClause(u.failIf(onConflict, joined{" OR ", conditions}))
	}
	return nil
}

func (u *upsert) failIf(onConflict clause.OnConflict, condition clause.Expression) clause.OnConflict {
	col := u.Model.Tagged[0]
	guard := u.dialect.FailIf("?", "?", u.dialect.Incoming(col.Quoted))
	if u.dialect.UpsertMeetsAnyKey {
		column := clause.Column{Name: col.DBName}
		first := clause.Assignment{Column: column, Value: gorm.Expr(guard, condition, column)}
		onConflict.DoUpdates, onConflict.DoNothing = append(clause.Set{first}, onConflict.DoUpdates...), false
		return onConflict
	}
	var otherwise clause.Expression = gorm.Expr("TRUE")
	if len(onConflict.Where.Exprs) > 0 {
		otherwise = parenthesized{clause.Where{Exprs: slices.Clone(onConflict.Where.Exprs)}}
	}
	onConflict.Where = clause.Where{Exprs: []clause.Expression{gorm.Expr(guard, condition, otherwise)}}
	return onConflict
}

// changesScope is the condition that the stored row has a number and is given another scope, or nil if it cannot be.
// CheckChanges has refused that for each row that it could see.
func (u *upsert) changesScope(col *tagged.Field) clause.Expression {
	if len(u.Model.ScopeOf(col)) == 0 || core.IsImport(u.DB.Statement.Context) {
		return nil
	}
	var changes []clause.Expression
	for _, a := range u.assignments() {
		if !slices.Contains(col.ScopeColumns(), u.Model.IndexOf(a.Column.Name)) {
			continue
		}
		if source, ok := incomingColumnOf(a.Value); ok {
			a.Value = u.incoming(source)
		}
		changes = append(changes, gorm.Expr("NOT ("+u.dialect.Same("?", "(?)")+")", u.storedColumn(a.Column.Name), a.Value))
	}
	if changes == nil {
		return nil
	}
	numbered := gorm.Expr("? <> ?", u.storedColumn(col.DBName), reflect.Zero(col.ScalarType()).Interface())
	return joined{" AND ", []clause.Expression{numbered, joined{" OR ", changes}}}
}

// holdsDrawnValue is the condition that the stored row has the value that was drawn for tagged column i of the
// incoming one, or nil if it cannot be met for that reason.
func (u *upsert) holdsDrawnValue(i int) (clause.Expression, error) {
	col := u.Model.Tagged[i]
	// With a target of plain columns, the database has compared them, and raises its own error for any other key.
	target, named := u.target()
	compared := named && !target.Has(expressionPart)
	if col.Of != nil { // the text of a number that the caller gave names its row, as that number does
		i = col.Of.Position
	}
	if !u.anyDrawn(i) || compared && !target.Has(col.DBName) {
		return nil, nil
	}
	conditions := []clause.Expression{gorm.Expr("? IS NOT NULL", u.incoming(col.DBName))}
	if !compared {
		equal, err := u.equalsIncoming(col)
		if equal == nil {
			return nil, err
		}
		conditions[0] = equal
	}
	drawn := slices.DeleteFunc(u.Batch.AllRows(), func(row int) bool { return !u.fresh[i][row] })
	if len(drawn) < u.Batch.Size {
		conditions = append(conditions, u.isAmong(col.Position, drawn))
	}
	return joined{" AND ", conditions}, nil
}

// equalsIncoming is the condition that the stored row has the incoming one's number. A scoped number repeats, as when
// yesterday's row has today's number 1, so it counts only with the rest of a unique key. With no such key this is nil.
func (u *upsert) equalsIncoming(col *tagged.Field) (clause.Expression, error) {
	equalOn := func(key Key) clause.Expression {
		var equal []clause.Expression
		for _, name := range key.Columns {
			if name != expressionPart {
				equal = append(equal, equals{u.storedColumn(name), u.incoming(name)})
			}
		}
		return joined{" AND ", equal}
	}
	if !col.IsScoped() {
		return equalOn(keyOn(col.DBName)), nil
	}
	keys, err := u.tableKeys()
	var anyKey []clause.Expression
	for _, key := range keys {
		if key.Has(col.DBName) {
			anyKey = append(anyKey, equalOn(key))
		}
	}
	if err != nil || anyKey == nil {
		return nil, err
	}
	return joined{" OR ", anyKey}, nil
}

// isAmong is the condition that the incoming row is one of rows, going by its value in tagged column i.
func (u *upsert) isAmong(i int, rows []int) clause.Expression {
	col := u.Model.Tagged[i]
	var values []any
	listed := make(map[string]bool, len(rows))
	for _, row := range rows {
		v := u.Batch.Scalar(u.Model.FieldOf(col), row)
		if text := batch.TextOf(v); v.IsValid() && !listed[text] {
			values, listed[text] = append(values, v.Interface()), true
		}
	}
	conditions := []clause.Expression{gorm.Expr("? IN ?", u.incoming(col.DBName), values)}
	// One tenant's stored ticket 5 may be saved in a batch with another tenant's new ticket 5.
	for row := 0; col.IsScoped() && row < u.Batch.Size; row++ {
		if u.isGiven(i, row) && listed[u.Batch.Text(u.Model.FieldOf(col), row)] {
			if same := u.isRow(col, row); same != nil {
				conditions = append(conditions, gorm.Expr("(? IS NOT TRUE)", same))
			}
		}
	}
	return joined{" AND ", conditions}
}

// isRow is the condition that the incoming row has a row's number, key and scope. It is nil if it has only the number.
func (u *upsert) isRow(col *tagged.Field, row int) clause.Expression {
	same := []clause.Expression{equals{u.incoming(col.DBName), u.Batch.Scalar(u.Model.FieldOf(col), row).Interface()}}
	for _, column := range slices.Concat(u.Model.Keys, col.ScopeColumns()) {
		name := u.Model.Fields[column].DBName
		if value, plain := u.sentPlain(name, row); plain && column != col.Index {
			same = append(same, equals{u.incoming(name), value})
		}
	}
	if len(same) == 1 {
		return nil
	}
	return joined{" AND ", same}
}

// incoming names a column of the row that is being inserted.
func (u *upsert) incoming(name string) clause.Expression {
	return verbatim(u.dialect.Incoming(u.DB.Statement.Quote(name)))
}

// storedColumn names a column of the row that the conflict has met.
func (u *upsert) storedColumn(name string) clause.Column {
	insert, _ := u.DB.Statement.Clauses[statement.Insert].Expression.(clause.Insert)
	if u.dialect.UpsertMeetsAnyKey { // there is no table "excluded" to tell it from
		return clause.Column{Name: name}
	}
	return clause.Column{Table: cmp.Or(insert.Table.Alias, insert.Table.Name, clause.CurrentTable), Name: name}
}

// needsLookFirst tells whether neither a guard nor RETURNING covers the statement.
func (u *upsert) needsLookFirst() bool {
	skips := u.ignores || onConflictOf(u.DB.Statement).DoNothing
	return !u.dialect.Known || u.replaces || !u.dialect.UpsertMeetsAnyKey && skips && !u.canReturn()
}

// lookFirst fails if a stored row holds a drawn value. On SQLite it takes the write
// lock, so that no such row can arrive between this and the INSERT of its transaction.
func (u *upsert) lookFirst() error {
	ctx, cancel := u.bounded()
	defer cancel()
	if err := u.lockForWrite(ctx); err != nil {
		return err
	}
	keys, err := u.tableKeys()
	if err != nil {
		return err
	}
	return u.failIfTaken(ctx, keys, u.Batch.AllRows())
}
