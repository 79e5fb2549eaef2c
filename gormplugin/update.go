package gormplugin

// A row keeps its number through an update. An empty value erases neither it nor the time
// that dates it, and the adapter refuses a change to a gapless number or to the scope of a numbered row.

import (
	"reflect"
	"slices"

	"gorm.io/gorm"
	"gorm.io/gorm/callbacks"
	"gorm.io/gorm/clause"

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
	if len(m.Columns) > 0 && stmt.SQL.Len() == 0 {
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
	if m == nil || len(m.Columns) == 0 || stmt.SQL.Len() > 0 {
		gormUpdate(db)
		return
	}
	defer statement.KeepClause(stmt, statement.Set)()
	set := m.assignmentsOf(stmt)
	if len(set) == 0 || db.Error != nil {
		return // as GORM does
	}
	set, watched := m.withoutEmptyNumbers(set)
	delete(stmt.Clauses, statement.Set)
	stmt.AddClause(set)

	if len(watched) == 0 || db.DryRun || statement.LacksConditions(db) {
		gormUpdate(db)
		return
	}
	// The rows stay locked from the check to the UPDATE.
	statement.InTransaction(db, func() bool { return p.checkAndUpdate(db, m, watched, gormUpdate) })
}

// assignmentsOf works out an update's SET and WHERE, as GORM's own step would.
func (m *model) assignmentsOf(stmt *gorm.Statement) clause.Set {
	if stmt.Schema != nil {
		for _, c := range stmt.Schema.UpdateClauses {
			stmt.AddClause(c)
		}
	}
	if given, ok := stmt.Clauses[statement.Set].Expression.(clause.Set); ok {
		return slices.Clone(given)
	}
	// GORM copies what it assigns into the model's structs, where an empty value must not erase a number either.
	defer m.keepNumbers(structsOf(m.Schema, stmt.ReflectValue))()
	return callbacks.ConvertToAssignments(stmt)
}

// keepNumbers returns a function that puts back each tagged value of b, and its time, if that has been emptied since.
func (m *model) keepNumbers(b batch.Batch) (restore func()) {
	type place struct {
		field batch.Field
		row   int
		value any
	}
	var kept []place
	for _, col := range m.Columns {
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

// withoutEmptyNumbers returns what is left to assign, and the values of the columns that the adapter watches.
func (m *model) withoutEmptyNumbers(set clause.Set) (rest clause.Set, watched map[int]reflect.Value) {
	watched = map[int]reflect.Value{}
	for _, a := range set {
		column, value := m.IndexOf(a.Column.Name), batch.AssignedValue(a.Value)
		if m.TaggedAt(column) >= 0 && batch.IsEmptyAssignment(a.Value) {
			continue
		}
		var keepsTime bool
		a.Value, keepsTime = m.KeepTime(a, func(name string) clause.Column { return clause.Column{Name: name} })
		if rest = append(rest, a); m.Shared.Watches(column) && !batch.AssignsItself(a) && !keepsTime {
			watched[column] = value
		}
	}
	if len(rest) == 0 { // the update still has to run, for its count of rows and its RETURNING
		column := set[0].Column
		rest = clause.Set{{Column: column, Value: column}}
	}
	return rest, watched
}

func (p *Plugin) checkAndUpdate(db *gorm.DB, m *model, watched map[int]reflect.Value, gormUpdate func(*gorm.DB)) bool {
	stmt := db.Statement
	update := adapter.Update{Statement: p.statementOn(stmt, m.tableOf(stmt).Quoted, batch.Blank(0)), Set: watched}
	update.Where, update.Args = statement.Conditions(stmt)
	raised, err := m.Shared.CheckUpdate(stmt.Context, &update)
	if db.AddError(err) != nil {
		return false
	}
	restore := statement.KeepDriverErrors(db)
	p.confirmed(gormUpdate)(db)
	restore()
	if err := db.Error; err != nil {
		if raised != nil {
			err = raised.Undo(stmt.Context, err)
		}
		statement.ReplaceError(db, err)
		return false
	}
	if key, ok := saveKeyOf(stmt); ok && update.Matched && db.RowsAffected == 0 {
		m.unchangedSaves.Put(key, true)
	}
	return true
}

// MySQL does not count a row that an UPDATE leaves unchanged, so Save takes it for missing and sends it again as an
// upsert. The check of the update has just seen that row, and the upsert need not look for it.

const maxUnchangedSaves = 256

// saveKey is the same for the two statements of one Save, which share the struct and the list that selects "*".
type saveKey struct {
	row       any
	selection *string
}

func saveKeyOf(stmt *gorm.Statement) (key saveKey, ok bool) {
	if len(stmt.Selects) != 1 || stmt.Selects[0] != "*" || reflect.ValueOf(stmt.Dest).Kind() != reflect.Pointer {
		return saveKey{}, false
	}
	return saveKey{stmt.Dest, &stmt.Selects[0]}, true
}

// repeatsUnchangedSave tells whether an upsert is the second statement of such a Save.
func (m *model) repeatsUnchangedSave(stmt *gorm.Statement) (repeats bool) {
	if key, ok := saveKeyOf(stmt); ok && stmt.SkipHooks {
		repeats, _ = m.unchangedSaves.Get(key)
		m.unchangedSaves.Delete(key)
	}
	return repeats
}
