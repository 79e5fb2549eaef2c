package gormplugin

// A row keeps its number through an update. A struct's empty field erases neither it nor the time that dates it,
// and the adapter's guard makes the UPDATE fail if it would change a number or take one to another counter.

import (
	"cmp"
	"reflect"
	"slices"

	"gorm.io/gorm"
	"gorm.io/gorm/callbacks"
	"gorm.io/gorm/clause"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/gormplugin/internal/batch"
	"github.com/idgen/idgen/gormplugin/internal/statement"
	"github.com/idgen/idgen/internal/model/adapter"
	"github.com/idgen/idgen/internal/model/tagged"
)

// updatedModel returns the model of an update, or nil. A struct that does not suit the tags of its table,
// such as one with a plain string for a deferred number, is checked by the table's own model.
func (p *Plugin) updatedModel(db *gorm.DB) *model {
	if db.Error != nil {
		return nil
	}
	m := p.modelFor(db.Statement)
	if owner := p.registry.ownerOf(db.Statement); m != nil && m.err != nil && owner != nil {
		m = p.modelOf(owner)
	}
	if m == nil || m.err != nil {
		return nil // bad tags do not fail an update
	}
	return m
}

// beforeUpdate runs before GORM's transaction. An update saves its model's associations, by creates.
func (p *Plugin) beforeUpdate(db *gorm.DB) {
	m, stmt := p.updatedModel(db), db.Statement
	if m == nil || db.DryRun {
		return
	}
	if len(m.Tagged) > 0 && stmt.SQL.Len() == 0 {
		stmt.Settings.Store(uncheckedKey{stmt}, statement.BeforeBuilding(stmt, statement.Set, func() {
			_ = db.AddError(errBypassed(m, "gorm:update"))
		}))
	}
	if len(m.links().toTagged) > 0 {
		_, err := p.drawAhead(stmt, m, structsOf(m.Schema, reflect.ValueOf(stmt.Model)), false)
		_ = db.AddError(err)
	}
}

// uncheckedKey names, in a statement's Settings, the function that ends the watch for an UPDATE that goes around
// aroundUpdate.
type uncheckedKey struct{ stmt *gorm.Statement }

// aroundUpdate takes the place of GORM's UPDATE.
func (p *Plugin) aroundUpdate(db *gorm.DB, gormUpdate func(*gorm.DB)) {
	m, stmt := p.updatedModel(db), db.Statement
	found, _ := stmt.Settings.LoadAndDelete(uncheckedKey{stmt})
	if stopWatching, ok := found.(func()); ok {
		stopWatching()
	}
	if m != nil && !db.DryRun && db.AddError(p.checkReferences(stmt, m)) != nil {
		return
	}
	if m == nil || len(m.Tagged) == 0 || stmt.SQL.Len() > 0 {
		gormUpdate(db)
		return
	}
	defer statement.KeepClause(stmt, statement.Set)()
	u := &update{plugin: p, model: m, db: db, structs: structsOf(m.Schema, stmt.ReflectValue)}
	if u.set = u.assignments(); len(u.set) == 0 || db.Error != nil {
		return // as GORM does
	}
	u.describe()
	switch {
	case db.DryRun || len(u.shared.Set) == 0 || statement.LacksConditions(db):
		u.addSet(m.Shared.Unchecked(&u.shared))
		gormUpdate(db)
	case m.Shared.ReadsRows(stmt.Context, u.shared.Set):
		u.shared.Where, u.shared.Args = statement.UpdatedRows(stmt)
		statement.InTransaction(db, func() bool { return u.send(gormUpdate) })
	default:
		u.send(gormUpdate)
	}
}

// update is one UPDATE of a model with tagged fields.
type update struct {
	plugin *Plugin
	model  *model
	db     *gorm.DB
	// structs are those of its Model.
	structs batch.Batch
	set     clause.Set
	// explicit is set if the caller has named each column, so that a NULL is meant.
	explicit bool
	// shared is the update as the adapter sees it.
	shared adapter.Update
}

// assignments works out the SET and the WHERE, as GORM's own step would.
func (u *update) assignments() clause.Set {
	stmt := u.db.Statement
	if stmt.Schema != nil {
		for _, c := range stmt.Schema.UpdateClauses {
			stmt.AddClause(c)
		}
	}
	if given, ok := stmt.Clauses[statement.Set].Expression.(clause.Set); ok {
		u.explicit = true
		return slices.Clone(given)
	}
	// GORM copies what it assigns into the model's structs, where an empty value must not erase a number either.
	u.explicit = reflect.Indirect(reflect.ValueOf(stmt.Dest)).Kind() == reflect.Map
	restore := u.model.keepNumbers(u.structs)
	set := callbacks.ConvertToAssignments(stmt)
	clears := func(a clause.Assignment) bool {
		return u.model.TaggedAt(u.model.IndexOf(a.Column.Name)) >= 0 && batch.IsNull(a.Value)
	}
	if !u.explicit || !core.IsImport(stmt.Context) || !slices.ContainsFunc(set, clears) {
		restore()
	}
	return set
}

// keepNumbers returns a function that puts back each tagged value of b, and its time, if that has been emptied since.
func (m *model) keepNumbers(b batch.Batch) (restore func()) {
	type place struct {
		field batch.Field
		row   int
		value any
	}
	var kept []place
	for _, col := range m.Tagged {
		for row := range b.Size {
			for _, f := range []batch.Field{m.FieldOf(col), m.TimeOf(col)} {
				if f.Field == nil || tagged.IsEmpty(b.Value(f, row)) {
					break
				}
				kept = append(kept, place{f, row, b.Scalar(f, row).Interface()})
			}
		}
	}
	return func() {
		for _, p := range kept {
			if tagged.IsEmpty(b.Value(p.field, p.row)) {
				b.Set(p.field, p.row, reflect.ValueOf(p.value))
			}
		}
	}
}

// describe takes from u.set what must not be written, and tells the adapter of the rest.
func (u *update) describe() {
	m, first := u.model, u.set[0].Column
	var plain, numbers clause.Set
	for _, a := range u.set {
		column := m.IndexOf(a.Column.Name)
		isNumber := m.TaggedAt(column) >= 0
		newSnowflake := isNumber && !m.Shared.Watches(column) && !batch.IsEmptyAssignment(a.Value)
		if !m.Shared.Guards(column) || batch.AssignsItself(a) || newSnowflake {
			plain = append(plain, a)
			continue
		}
		clears := u.explicit && batch.IsNull(a.Value)
		if isNumber && batch.IsEmptyAssignment(a.Value) && !clears {
			continue
		}
		if u.shared.Set == nil {
			u.shared.Set = map[int]reflect.Value{}
		}
		u.shared.Set[column] = batch.AssignedValue(a.Value)
		u.shared.Qualifier = cmp.Or(u.shared.Qualifier, statement.QualifierOf(u.db.Statement, a.Column))
		if isNumber {
			numbers = append(numbers, a)
		} else {
			plain = append(plain, a)
		}
	}
	u.set = slices.Concat(plain, numbers) // as the guard needs them
	u.leaveOwnValues()
	if len(u.set) == 0 { // the update still has to run, for its count of rows and its RETURNING
		u.set = clause.Set{{Column: first, Value: first}}
	}
}

// leaveOwnValues is for a struct whose gapless number the plugin gave it, perhaps in a transaction that was rolled
// back. If the stored row has that number there is nothing to write, and if not there must be nothing written.
func (u *update) leaveOwnValues() {
	m, stmt, set := u.model, u.db.Statement, u.shared.Set
	if len(set) == 0 || u.structs.Size != 1 || core.IsImport(stmt.Context) {
		return
	}
	given := u.plugin.givenTo(stmt, m, &u.structs)
	for _, col := range m.Tagged {
		if !col.IsFixed() {
			continue
		}
		ownNumber, ownTime := given.gave(col, 0)
		number := col.AsGiven(u.structs.Value(m.FieldOf(col), 0))
		if ownNumber && !u.explicit && col.AsGiven(set[col.Index]) == number {
			delete(set, col.Index)
			u.set = slices.DeleteFunc(u.set, func(a clause.Assignment) bool { return m.IndexOf(a.Column.Name) == col.Index })
		}
		if at, _ := col.TimeColumn(); ownTime && adapter.TimeOf(set[at]).Equal(given.timeOf(col, 0)) {
			if u.shared.DatedWith == nil {
				u.shared.DatedWith = map[int]tagged.Value{}
			}
			u.shared.DatedWith[col.Index] = number
		}
	}
}

// addSet gives the statement its assignments, as guard has them.
func (u *update) addSet(guard *adapter.Guard) {
	for i, a := range u.set {
		if value, guarded := guard.Value(u.model.IndexOf(a.Column.Name), a.Value); guarded {
			u.set[i].Value = statement.Expr(value)
		}
	}
	delete(u.db.Statement.Clauses, statement.Set)
	u.db.Statement.AddClause(u.set)
}

// send has GORM send the guarded UPDATE, and tells whether that has succeeded.
func (u *update) send(gormUpdate func(*gorm.DB)) bool {
	db, stmt := u.db, u.db.Statement
	u.shared.Statement = u.plugin.statementOn(stmt, u.model.tableOf(stmt).Quoted, batch.Blank(0))
	guard, err := u.model.Shared.Guard(stmt.Context, &u.shared)
	if db.AddError(err) != nil {
		return false
	}
	u.addSet(guard)
	restore := statement.KeepDriverErrors(db)
	u.plugin.confirmed(gormUpdate)(db)
	restore()
	if db.Error != nil {
		statement.ReplaceError(db, guard.Failed(stmt.Context, db.Error))
	}
	return db.Error == nil
}
