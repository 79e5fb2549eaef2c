package upsert

// A stored row keeps its number: neither a drawn value nor an empty one is assigned to it.
// The same goes for the time that dates it. The adapter judges whatever else the conflict clause would write.

import (
	"fmt"
	"reflect"
	"regexp"
	"slices"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/gormplugin/internal/batch"
	"github.com/idgen/idgen/gormplugin/internal/statement"
	"github.com/idgen/idgen/internal/model/adapter"
	"github.com/idgen/idgen/internal/model/tagged"
)

// spellOutUpdateAll turns UpdateAll into a list of assignments, which can be read and changed.
func (u *upsert) spellOutUpdateAll() {
	if !onConflictOf(u.DB.Statement).UpdateAll {
		return
	}
	u.convertToValues()
	onConflict := onConflictOf(u.DB.Statement)
	onConflict.UpdateAll = false
	u.setAssignments(onConflict, onConflict.DoUpdates)
}

func (u *upsert) setAssignments(onConflict clause.OnConflict, set clause.Set) {
	if onConflict.DoUpdates = set; len(set) == 0 {
		onConflict.DoNothing, onConflict.Where = true, clause.Where{}
	}
	u.DB.Statement.AddClause(onConflict)
}

// assignments returns what the conflict clause writes to a stored row.
func (u *upsert) assignments() clause.Set {
	u.spellOutUpdateAll()
	if onConflict := onConflictOf(u.DB.Statement); !onConflict.DoNothing || u.dialect.UpsertMeetsAnyKey {
		return onConflict.DoUpdates
	}
	return nil
}

// written is assignments, with those that a REPLACE amounts to.
func (u *upsert) written() clause.Set {
	if !u.replaces {
		return u.assignments()
	}
	var names []string
	for _, column := range u.Model.Shared.Watched() {
		if !slices.Contains(u.Model.Keys, column) {
			names = append(names, u.Model.Fields[column].DBName)
		}
	}
	return clause.AssignmentColumns(names)
}

// keepStoredNumbers makes each assignment to a tagged column apply only to the rows that came with a value.
func (u *upsert) keepStoredNumbers() {
	all := u.assignments()
	if len(all) == 0 {
		return
	}
	var set clause.Set
	importing := core.IsImport(u.DB.Statement.Context)
	for _, a := range all {
		i, clears := u.Model.TaggedAt(u.Model.IndexOf(a.Column.Name)), importing && batch.IsNull(a.Value)
		switch {
		case i >= 0 && batch.IsEmptyAssignment(a.Value) && !clears:
			continue
		case i >= 0 && statement.IsComputed(a.Value):
			lacking := slices.DeleteFunc(u.Batch.AllRows(), func(row int) bool { return u.isGiven(i, row) })
			if len(lacking) == u.Batch.Size {
				continue
			}
			if len(lacking) > 0 {
				a.Value = u.unlessAmong(i, lacking, a.Value)
			}
		}
		if i < 0 {
			a.Value = u.keepTime(a)
		}
		set = append(set, a)
	}
	u.setAssignments(onConflictOf(u.DB.Statement), set)
}

// keepTime returns the value to assign in place of a's, if that would empty the time which dates a number: it is
// empty, or no row came with a time. Unlike takeOverTimes, it also covers a stored row that no SELECT can see yet.
func (u *upsert) keepTime(a clause.Assignment) any {
	column, value := u.Model.IndexOf(a.Column.Name), a.Value
	source, incoming := incomingColumnOf(value)
	noneGiven := func(col *tagged.Field) bool {
		hasTime := func(row int) bool { return !u.LacksTime(col, row) }
		return datesNumber(col, column) && !slices.ContainsFunc(u.Batch.AllRows(), hasTime)
	}
	switch {
	case incoming && u.Model.IndexOf(source) == column && slices.ContainsFunc(u.Model.Tagged, noneGiven):
		value = u.incoming(source)
	case !batch.IsEmptyAssignment(value):
		return value
	}
	emptying := adapter.Update{
		Set:       map[int]reflect.Value{column: {}},
		Qualifier: statement.QualifierOf(u.DB.Statement, u.storedColumn(a.Column.Name)),
	}
	if kept, guarded := u.Model.Shared.Unchecked(&emptying).Value(column, value); guarded {
		return statement.Expr(kept)
	}
	return a.Value
}

func datesNumber(col *tagged.Field, column int) bool {
	at, named := col.TimeColumn()
	return named && at == column
}

// unlessAmong returns value, but for the given rows the stored value of tagged column i.
func (u *upsert) unlessAmong(i int, rows []int, value any) clause.Expression {
	name := u.Model.Tagged[i].DBName
	if source, ok := incomingColumnOf(value); ok {
		value = u.incoming(source)
	}
	return gorm.Expr("CASE WHEN ? IS NULL OR ? THEN ? ELSE ? END",
		u.incoming(name), u.isAmong(i, rows), u.storedColumn(name), value)
}

// incomingSQL matches the ways in which applications write clause.AssignmentColumns by hand.
var incomingSQL = regexp.MustCompile(
	"(?i)^\\s*(?:VALUES\\s*\\(\\s*[`\"]?(\\w+)[`\"]?\\s*\\)|\"?excluded\"?\\.[`\"]?(\\w+)[`\"]?)\\s*$")

// incomingColumnOf tells whether the value of an assignment is a column of the row that is being inserted.
func incomingColumnOf(value any) (name string, is bool) {
	switch v := value.(type) {
	case clause.Column:
		return v.Name, v.Table == "excluded"
	case clause.Expr:
		if match := incomingSQL.FindStringSubmatch(v.SQL); match != nil {
			return match[1] + match[2], true
		}
	}
	return "", false
}

// watchedValues returns what the conflict clause would write for a row, to the columns that the adapter watches.
func (u *upsert) watchedValues(row int) map[int]reflect.Value {
	values := map[int]reflect.Value{}
	for _, a := range u.written() {
		column := u.Model.IndexOf(a.Column.Name)
		i := u.Model.TaggedAt(column)
		leavesNumber := i >= 0 && (statement.IsComputed(a.Value) && !u.isGiven(i, row) || batch.IsEmptyAssignment(a.Value))
		if !u.Model.Shared.Watches(column) || leavesNumber && !batch.IsNull(a.Value) || batch.AssignsItself(a) {
			continue
		}
		if source, ok := incomingColumnOf(a.Value); ok {
			if sent, has := u.sent(source, row); has {
				a.Value = sent
			}
		}
		values[column] = batch.AssignedValue(a.Value)
	}
	return values
}

// CheckChanges fails if the upsert would take a numbered row to another counter. It is for models with no gapless
// number, whose rows it looks up only if the conflict clause writes more to a number or its scope than the row's own,
// a number that has a text, or a time that a row lacks.
func (in Insert) CheckChanges() error {
	u := newUpsert(in)
	needsCheck := func(a clause.Assignment) bool {
		column := u.Model.IndexOf(a.Column.Name)
		source, incoming := incomingColumnOf(a.Value)
		i := u.Model.TaggedAt(column)
		ownNumber := incoming && u.Model.IndexOf(source) == column && i >= 0 && !u.Model.Tagged[i].IsFixed()
		return u.Model.Shared.Watches(column) && (!ownNumber || u.replaces)
	}
	if hasOpaqueConflictClause(u.DB.Statement) && slices.ContainsFunc(u.Model.Tagged, (*tagged.Field).IsScoped) &&
		!core.IsImport(u.DB.Statement.Context) {
		return fmt.Errorf("%s: %w: a conflict clause of your own type could take a numbered row to another counter; "+
			"use clause.OnConflict", u.Model.Schema.Name, core.ErrUnsupported)
	}
	if u.Source.InMemory || !slices.ContainsFunc(u.written(), needsCheck) && !u.risksTime() {
		return nil
	}
	keys, _, err := u.conflictKeys()
	if err != nil {
		return err
	}
	stored, err := u.findStored(keys, noLock, false)
	u.takeOverTimes(stored)
	for row := 0; err == nil && row < len(stored); row++ {
		if stored[row] == nil {
			continue
		}
		if err = u.checkChange(row, stored[row]); err == nil && u.replaces {
			u.takeOverNumbers(row, stored[row])
		}
	}
	return err
}

// risksTime tells whether the upsert writes the time that dates a number, although some row came without one.
func (u *upsert) risksTime() bool {
	return slices.ContainsFunc(u.Model.Tagged, func(col *tagged.Field) bool {
		writes := func(a clause.Assignment) bool { return datesNumber(col, u.Model.IndexOf(a.Column.Name)) }
		lacks := func(row int) bool { return u.LacksTime(col, row) }
		return slices.ContainsFunc(u.Batch.AllRows(), lacks) && (u.replaces || slices.ContainsFunc(u.assignments(), writes))
	})
}

// takeOverTimes gives a row that came without a time the one that dates the number of its stored row. Even an upsert
// that does not assign the time sends it, and MySQL refuses Go's zero time.
func (u *upsert) takeOverTimes(stored []storedRow) {
	for _, col := range u.Model.Tagged {
		at, _ := col.TimeColumn()
		for row, found := range stored {
			if found != nil && u.LacksTime(col, row) && !tagged.IsEmpty(found[col.Index]) {
				u.setFromStored(row, at, found)
			}
		}
	}
}

func (u *upsert) setFromStored(row, column int, stored storedRow) {
	u.Batch.Set(u.Model.Fields[column], row, stored[column])
	u.values = clause.Values{} // which no longer has what is sent
}

// takeOverNumbers gives a row that lacks them the numbers of the row that it replaces.
// It keeps its own key, as it would with auto-increment.
func (u *upsert) takeOverNumbers(row int, stored storedRow) {
	for i, col := range u.Model.Tagged {
		if !col.Key && !u.isGiven(i, row) && !tagged.IsEmpty(stored[col.Index]) {
			u.Batch.Set(u.Model.FieldOf(col), row, stored[col.Index])
		}
	}
}

func (u *upsert) checkChange(row int, stored storedRow) error {
	return u.Model.Shared.CheckChange(u.DB.Statement.Context, u.Statement, stored.get, u.watchedValues(row))
}
