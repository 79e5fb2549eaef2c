package entruntime

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"

	entsql "entgo.io/ent/dialect/sql"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/internal/model/adapter"
	"github.com/idgen/idgen/internal/model/tagged"
	"github.com/idgen/idgen/internal/sqldialect"
)

// upsert makes sure that the rows which an INSERT meets keep their keys, numbers, times and scopes.
type upsert struct {
	*insertion
	// assigned has what the application's options write to the columns that matter here, and names how they spell them.
	assigned map[int]assignment
	names    map[int]string
	// undated has for each column that an at names the rows that came without a time.
	undated map[int][]bool
	// amended has the assignments that replace the application's.
	amended map[int]expr
	// moves are the conditions under which a numbered row would change its scope.
	moves []expr
	// drawnKeys has for each field with drawn values the keys on which those could meet another row.
	drawnKeys map[*tagged.Field][][]string
	// keys has the key of the stored row for each new one, once it is sent. It is nil where that is unknown.
	keys []any
}

// readConflict learns what an upsert assigns, and refuses one that no amendment could make right.
func (in *insertion) readConflict(ctx context.Context) error {
	e := in.entity
	if len(in.conflict) == 0 {
		return nil
	}
	u := &upsert{insertion: in, assigned: map[int]assignment{}, names: map[int]string{}, undated: map[int][]bool{}}
	in.upsert = u
	for _, f := range e.fields {
		lacksNumber := func(row int) bool { return !core.IsImport(ctx) || tagged.IsEmpty(in.Get(row, f.Index)) }
		if f.InTransaction() && !f.Tag.Deferred && f.Of == nil && in.rowsWhere(lacksNumber) != nil {
			return f.Named(fmt.Errorf("%w: an upsert would use up a gapless number for a row that exists; "+
				"query the row, then update or create it", core.ErrUnsupported))
		}
		if at, named := f.TimeColumn(); named {
			u.undated[at] = make([]bool, in.Len())
			for row := range in.Len() {
				u.undated[at][row] = tagged.IsEmpty(in.Get(row, at))
			}
		}
	}
	return nil
}

// readAssignments comes after the rows are filled, since UpdateNewValues goes by the columns that the INSERT has.
func (u *upsert) readAssignments() {
	inserted := map[string]bool{}
	for row := range u.specs {
		for _, f := range u.specs[row].Fields {
			inserted[f.Column] = true
		}
	}
	e := u.entity
	rehearse := u.rehearseUpsert(e.Table, slices.Sorted(maps.Keys(inserted)), u.conflict)
	for _, name := range rehearse.columns() {
		column := e.columnNamed(name)
		if column >= 0 && (e.positionOf(column) >= 0 || e.scopedBy(column) != nil || e.datedBy(column) != nil) {
			u.assigned[column], u.names[column] = rehearse.assignmentTo(name), name
		}
	}
}

// amend replaces the assignments that would erase or redraw a stored row's values, and adds the guard.
func (u *upsert) amend(ctx context.Context) error {
	if len(u.entity.fields) == 0 {
		return nil
	}
	u.readAssignments()
	u.amended = map[int]expr{}
	// checked are the assignments that SQL cannot judge.
	var checked []int
	for _, column := range slices.Sorted(maps.Keys(u.assigned)) {
		var check bool
		var err error
		switch position := u.entity.positionOf(column); {
		case u.assigned[column].kind == kept:
		case position >= 0:
			check, err = u.keepNumber(ctx, u.entity.fields[position])
		case u.entity.datedBy(column) != nil:
			check, err = u.keepTime(column)
		default:
			check = u.keepScope(ctx, column)
		}
		if err != nil {
			return err
		}
		if check && u.entity.model.Watches(column) {
			checked = append(checked, column)
		}
	}
	if err := u.checkMetRows(ctx, checked); err != nil {
		return err
	}
	return u.addGuard(ctx)
}

// drawnOf counts a text as drawn only if its number is. That of a number which the caller gave is the caller's.
func (u *upsert) drawnOf(f *tagged.Field) []tagged.Value { return u.insertion.drawnOf(cmp.Or(f.Of, f)) }

// stored names a quoted column of the row that the upsert has met.
func (u *upsert) stored(column string) string { return u.entity.quoted + "." + column }

// given returns what the application assigns to a column, unless that is computed.
func (u *upsert) given(column int) expr {
	switch a, isAssigned := u.assigned[column]; {
	case !isAssigned || a.kind == kept:
		return sqlOf(u.stored(u.entity.columns[column].Quoted))
	case a.kind == proposed:
		return sqlOf(u.dialect.Incoming(u.entity.columns[column].Quoted))
	default:
		return bound(a.value)
	}
}

// isNumbered returns the condition that the stored row has a value in one of fields.
func (u *upsert) isNumbered(fields []*tagged.Field) expr {
	conditions := make([]expr, len(fields))
	for i, f := range fields {
		if conditions[i] = sqlOf(u.stored(f.Quoted), " <> 0"); f.IsText() {
			conditions[i] = sqlOf(u.stored(f.Quoted), " <> ''")
		}
	}
	return sqldialect.AnyOf(conditions)
}

// keepNumber never lets the key be assigned, nor a value that is empty or was drawn for the new row.
func (u *upsert) keepNumber(ctx context.Context, f *tagged.Field) (check bool, err error) {
	a, stored := u.assigned[f.Index], sqlOf(u.stored(f.Quoted))
	switch {
	case a.kind == cleared && core.IsImport(ctx) && !f.Key:
		return false, nil
	case a.kind == cleared || a.kind == computed:
		return false, f.Named(fmt.Errorf("%w: the upsert would clear this field of a stored row, or compute it; "+
			"leave it out of what the upsert updates", core.ErrNumberChange))
	case f.Key || a.isEmpty():
		u.amended[f.Index] = stored
		return false, nil
	case a.kind == constant:
		return true, nil
	}
	drawn := u.drawnOf(f)
	presets := u.rowsWhere(func(row int) bool { return drawn[row].IsZero() && !tagged.IsEmpty(u.Get(row, f.Index)) })
	if len(presets) == 0 {
		u.amended[f.Index] = stored
	} else if len(presets) < u.Len() {
		u.amended[f.Index] = caseWhen(u.matching(presets, scopeKey(f), u.dialect.Incoming), u.given(f.Index), stored)
	}
	// The counter is past a segment preset already. A gapless number that a row gives up must not be skipped.
	return len(presets) > 0 && (f.InTransaction() || f.IsFixed()), nil
}

// keepTime gives a numbered row neither an empty time nor the present, which was meant for a new row.
func (u *upsert) keepTime(column int) (check bool, err error) {
	a, dated := u.assigned[column], u.entity.datedBy(column)
	numbered, stored := u.isNumbered(dated), sqlOf(u.stored(u.entity.columns[column].Quoted))
	undated := u.rowsWhere(func(row int) bool { return u.undated[column][row] })
	switch {
	case a.kind == cleared:
		u.moves = append(u.moves, numbered)
		return false, nil
	case a.isEmpty() || a.kind == proposed && len(undated) == u.Len():
		u.amended[column] = caseWhen(numbered, stored, u.given(column))
		return false, nil
	case a.kind != proposed || undated == nil:
		return true, nil
	}
	// SQL can tell an undated row from the others only by its NULL.
	if slices.ContainsFunc(undated, func(row int) bool { return u.Get(row, column).IsValid() }) {
		return false, dated[0].Named(fmt.Errorf("%w: only some rows of this bulk upsert have %s, and a stored row's could "+
			"be overwritten with the present; set it in all of them, or in none",
			core.ErrUnsupported, u.entity.columns[column].Name))
	}
	u.amended[column] = caseWhen(sqlOf(numbered, " AND ", u.given(column), " IS NULL"), stored, u.given(column))
	return true, nil
}

// keepScope has the guard refuse a numbered row's move. An import may move it, and its number is then skipped.
func (u *upsert) keepScope(ctx context.Context, column int) (check bool) {
	if core.IsImport(ctx) {
		return true
	}
	moves := u.isNumbered(u.entity.scopedBy(column))
	if a := u.assigned[column]; a.kind != cleared && a.kind != computed {
		same := u.given(column)
		same.SQL = u.dialect.Same(u.stored(u.entity.columns[column].Quoted), same.SQL)
		moves = sqlOf(moves, " AND NOT (", same, ")")
	}
	u.moves = append(u.moves, moves)
	return false
}

// readsRows tells whether the upsert may lock stored rows first, for which it needs a transaction.
func (u *upsert) readsRows(ctx context.Context) bool {
	if u == nil || u.source.InMemory {
		return false
	}
	u.readAssignments()
	for column, a := range u.assigned {
		bringsTime := slices.Contains(u.undated[column], false)
		isPlain := a.kind == kept || a.kind == proposed && !bringsTime && !core.IsImport(ctx)
		if !isPlain && u.entity.model.Watches(column) {
			return true
		}
	}
	return false
}

// checkMetRows is for a number of the caller's own, a time that picks the counter, and an import's move. It checks them
// as updates of the rows that the upsert can meet, with one query for each set of values.
func (u *upsert) checkMetRows(ctx context.Context, columns []int) error {
	if len(columns) == 0 {
		return nil
	}
	keys, err := u.uniqueKeys(ctx)
	if err != nil {
		return err
	}
	sets, rows := map[string]map[int]reflect.Value{}, map[string][]int{}
	for row := range u.Len() {
		set, name := u.writtenBy(row, columns)
		sets[name], rows[name] = set, append(rows[name], row)
	}
	for _, name := range slices.Sorted(maps.Keys(sets)) {
		met := make([]expr, len(keys))
		for i, key := range keys {
			met[i] = u.matching(rows[name], key, unqualified)
		}
		update := adapter.Update{Statement: u.statement, Set: sets[name]}
		update.Where, update.Args = u.render(sqldialect.AnyOf(met))
		numbers, err := u.entity.model.CheckUpdate(ctx, &update)
		if err != nil {
			return err
		}
		u.numbers = append(u.numbers, numbers)
	}
	return nil
}

// writtenBy returns what a new row writes to those columns of the row that it meets, and a name for these values.
func (u *upsert) writtenBy(row int, columns []int) (set map[int]reflect.Value, name string) {
	set = map[int]reflect.Value{}
	for _, f := range u.entity.fields { // a preset that the row takes along
		if a := u.assigned[f.Index]; a.kind == proposed && !f.Key && !slices.Contains(columns, f.Index) {
			columns = append(slices.Clip(columns), f.Index)
		}
	}
	for _, column := range columns {
		value := u.assigned[column].forAdapter()
		if u.assigned[column].kind == proposed {
			position := u.entity.positionOf(column)
			value = u.Get(row, column)
			if undated := u.undated[column]; undated != nil && undated[row] ||
				position >= 0 && (tagged.IsEmpty(value) || isDrawn(u.drawnOf(u.entity.fields[position])[row])) {
				continue // the stored row keeps its own
			}
		}
		set[column], name = value, name+fmt.Sprint(column)+describe(value)
	}
	return set, name
}

// uniqueKeys returns the columns of each key on which the upsert can meet a row, leaving out expressions.
func (u *upsert) uniqueKeys(ctx context.Context) (keys [][]string, err error) {
	indexes, err := u.entity.model.Indexes(ctx, &u.statement)
	if err != nil {
		return nil, u.entity.named(err)
	}
	if len(indexes) == 0 { // the catalog is closed to us
		indexes = u.entity.declaredIndexes()
	}
	for _, index := range indexes {
		key := slices.DeleteFunc(slices.Clone(index.Columns), func(column string) bool { return column == "" })
		if index.Unique && len(key) > 0 {
			keys = append(keys, key)
		}
	}
	return keys, nil
}

// assign returns the conflict option that puts the amended assignments in place of the application's.
func (u *upsert) assign() entsql.ConflictOption {
	return entsql.ResolveWith(func(set *entsql.UpdateSet) {
		for _, column := range slices.Sorted(maps.Keys(u.amended)) {
			name, isAssigned := u.names[column]
			if !isAssigned {
				name = u.entity.Columns[column].Name
			}
			set.Set(name, querier(u.amended[column]))
		}
	})
}
