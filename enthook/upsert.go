package enthook

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/enthook/internal/sqltext"
	"github.com/idgen/idgen/internal/model/adapter"
	"github.com/idgen/idgen/internal/model/tagged"
)

// checkUpsert refuses an upsert that no amendment could make right. It does nothing for a plain INSERT.
func (in *insertion) checkUpsert() error {
	e, conflict := in.entity, in.sql.Conflict
	if conflict == nil {
		return nil
	}
	for _, f := range e.fields {
		if f.InTransaction() && in.drawsFor(f) { // drafts pass, and so does an import whose rows have their numbers
			return fmt.Errorf("%s: %w: an upsert would use up a gapless number for a row that exists; "+
				"query the row, then update or create it", f.Name, core.ErrUnsupported)
		}
	}
	// ent leaves the drawn ids in the entities of a bulk, and only a hook of idgen's can correct them.
	if in.Len() > 1 && in.creation != nil && e.key != nil && in.hasDrawn(e.key) &&
		!slices.Contains(conflict.Target, e.key.DBName) && e.hookOrder(in.creation.mutation.Mutation).othersFollow {
		return fmt.Errorf("%s: %w: after this bulk upsert, the hooks that follow idgen's could see ids that no row has; "+
			cureByLastHook, e.key.Name, core.ErrUnsupported)
	}
	return nil
}

// amendUpsert makes sure that the rows which the upsert meets keep their keys, numbers, times and scopes.
func (in *insertion) amendUpsert(ctx context.Context) (err error) {
	e, importing := in.entity, core.IsImport(ctx)
	var moves []string
	checked, replaced := in.keepNumbers()
	for i := range in.sql.Conflict.Set {
		a := &in.sql.Conflict.Set[i]
		column, given := e.columnNamed(a.Column), a.Value
		if column < 0 || e.fieldAt(column) != nil {
			continue
		}
		stored := in.stored(e.columns[column].Quoted)
		if a.Value, err = in.keptTime(column, given); err != nil {
			return err
		}
		keepsNumber := func(f *taggedField) bool { return !replaced[f] && slices.Contains(f.Watched(), column) }
		switch {
		case given == stored || !e.model.Watches(column) || e.datedBy(column) != nil && in.givesNoTime(column, given):
		case importing && !slices.ContainsFunc(e.fields, keepsNumber): // its presets are skipped where they go
		case !importing && e.scopedBy(column) != nil:
			same := in.driver.dialect.Same(stored, "("+given+")")
			moves = append(moves, anySet(e.scopedBy(column), in.stored)+" AND NOT ("+same+")")
		default:
			checked[column] = given
		}
	}
	if err := in.checkMetRows(ctx, checked); err != nil {
		return err
	}
	return in.guardUpsert(ctx, moves)
}

// keepNumbers amends the assignments to tagged columns. It returns those that [insertion.checkMetRows] has to judge,
// and the fields in which every row that is met gets a preset, whose counter has been dealt with.
func (in *insertion) keepNumbers() (checked map[int]string, replaced map[*taggedField]bool) {
	checked, replaced = map[int]string{}, map[*taggedField]bool{}
	for i := range in.sql.Conflict.Set {
		a := &in.sql.Conflict.Set[i]
		f, given := in.entity.fieldAt(in.entity.columnNamed(a.Column)), a.Value
		if f == nil {
			continue
		}
		switch a.Value = in.keptValue(f, given); {
		case in.isProposed(a.Value, f.Index):
			replaced[f] = true
		case a.Value == in.stored(f.Quoted) || !in.entity.model.Watches(f.Index):
		case !in.isProposed(given, f.Index) || f.InTransaction(): // a gapless number that a row gives up must not be skipped
			checked[f.Index] = given
		}
	}
	return checked, replaced
}

// stored names a quoted column of the row that the upsert has met.
func (in *insertion) stored(column string) string { return in.entity.quoted + "." + column }

// isProposed tells whether an expression is the new row's value of the column.
func (in *insertion) isProposed(expression string, column int) bool {
	plain := strings.Replace(expression, in.driver.quote("excluded"), "excluded", 1)
	return plain == in.driver.dialect.Incoming(in.entity.columns[column].Quoted)
}

// keptValue returns what to assign to f in place of expression. The key is never
// assigned, nor is a value that is empty or was drawn for the new row.
func (in *insertion) keptValue(f *taggedField, expression string) string {
	stored := in.stored(f.Quoted)
	if f.Key || adapter.IsEmptyConstant(valueOf(&in.sql.Params, expression)) {
		return stored
	}
	if !in.isProposed(expression, f.Index) {
		return expression
	}
	var presets []int
	for row, v := range in.drawnOf(f) {
		if v.IsZero() && !tagged.IsEmpty(in.Get(row, f.Index)) {
			presets = append(presets, row)
		}
	}
	switch len(presets) {
	case 0:
		return stored
	case in.Len():
		return expression
	}
	return caseWhen(in.matching(f, presets, in.scopeKey(f), in.driver.dialect.Incoming), expression, stored)
}

// keptTime returns what to assign to a column in place of expression. If the column dates a number, a row that has
// that number is given neither an empty time nor the present, which was meant for a new row.
func (in *insertion) keptTime(column int, expression string) (string, error) {
	dated := in.entity.datedBy(column)
	if dated == nil {
		return expression, nil
	}
	numbered, stored := anySet(dated, in.stored), in.stored(in.entity.columns[column].Quoted)
	if in.givesNoTime(column, expression) {
		return caseWhen(numbered, stored, expression), nil
	}
	if !in.isProposed(expression, column) {
		return expression, nil
	}
	for row := range in.Len() { // SQL can tell such a row from the others only by its NULL
		if in.lacksTime(row, column) && in.Get(row, column).IsValid() {
			return "", fmt.Errorf("%s: %w: only some rows of this bulk upsert have %s, and a stored row's could be "+
				"overwritten with the present; set it in all of them, or in none",
				dated[0].Name, core.ErrUnsupported, in.entity.columns[column].Name)
		}
	}
	return caseWhen(numbered+" AND "+expression+" IS NULL", stored, expression), nil
}

// givesNoTime tells whether an expression has no time of the caller's for any row.
func (in *insertion) givesNoTime(column int, expression string) bool {
	if !in.isProposed(expression, column) {
		return adapter.IsEmptyConstant(valueOf(&in.sql.Params, expression))
	}
	for row := range in.Len() {
		if !in.lacksTime(row, column) {
			return false
		}
	}
	return true
}

// lacksTime tells whether a row came without a time in the column, which the hook may since have set.
func (in *insertion) lacksTime(row, column int) bool {
	return tagged.IsEmpty(in.Get(row, column)) || slices.ContainsFunc(in.entity.fields, func(f *taggedField) bool {
		filled := in.filledOf(f)[row]
		return filled != nil && slices.Contains(filled.creation.setTimes, column)
	})
}

// checkMetRows is for the assignments that SQL cannot judge: a number of the caller's own, a time that picks the
// counter, and an import's move. It checks them as updates of the rows that the upsert can meet, with one query for
// each set of values.
func (in *insertion) checkMetRows(ctx context.Context, assigned map[int]string) error {
	if len(assigned) == 0 {
		return nil
	}
	keys, err := in.conflictKeys(ctx)
	if err != nil {
		return err
	}
	sets, met := map[string]map[int]reflect.Value{}, map[string][]string{}
	for row := range in.Len() {
		set, name := map[int]reflect.Value{}, ""
		for _, column := range slices.Sorted(maps.Keys(assigned)) {
			if in.entity.datedBy(column) != nil && in.isProposed(assigned[column], column) && in.lacksTime(row, column) {
				continue // a numbered row keeps its own
			}
			if set[column] = valueOf(&in.sql.Params, assigned[column]); in.isProposed(assigned[column], column) {
				set[column] = in.Get(row, column)
			}
			name += describeValue(set[column])
		}
		sets[name] = set
		for _, key := range keys {
			met[name] = append(met[name], in.sameKey(row, key, func(column string) string { return column }))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(met)) {
		update := adapter.Update{Statement: in.statement, Set: sets[name]}
		update.Where, update.Args = in.sql.Render(anyOf(met[name]))
		numbers, err := in.entity.model.CheckUpdate(ctx, &update)
		if err != nil {
			return err
		}
		if numbers != nil {
			in.numbers = append(in.numbers, numbers)
		}
	}
	return nil
}

// conflictKeys returns the columns of each key on which the upsert can meet a row. An expression is "".
func (in *insertion) conflictKeys(ctx context.Context) (keys [][]string, err error) {
	if target := in.sql.Conflict.Target; target != nil {
		return [][]string{target}, nil
	}
	indexes, err := in.entity.model.Indexes(ctx, &in.statement)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", in.entity.name, err)
	}
	for _, index := range indexes {
		if index.Unique {
			keys = append(keys, index.Columns)
		}
	}
	return keys, nil
}

// sameKey returns the condition that a row agrees with one of the INSERT's in those of the
// key's columns that the INSERT writes. name says how to write a quoted column.
func (in *insertion) sameKey(row int, key []string, name func(column string) string) string {
	var terms []string
	for _, column := range key {
		place := in.sql.Column(column)
		switch arg := in.sql.Arg(row, place); {
		case place == sqltext.Unbound:
		case arg == sqltext.Unbound || in.sql.Args[arg] == nil:
			terms = append(terms, name(in.driver.quote(in.sql.Columns[place]))+" IS NULL")
		default:
			terms = append(terms, name(in.driver.quote(in.sql.Columns[place]))+" = "+in.sql.Bind(in.sql.Args[arg]))
		}
	}
	return strings.Join(terms, " AND ")
}

// anyOf joins conditions by OR, and leaves out the empty ones. It nests them evenly, since SQLite limits the depth.
func anyOf(conditions []string) string {
	switch conditions = slices.DeleteFunc(conditions, func(c string) bool { return c == "" }); len(conditions) {
	case 0:
		return "FALSE"
	case 1:
		return "(" + conditions[0] + ")"
	}
	half := len(conditions) / 2
	return "(" + anyOf(conditions[:half]) + " OR " + anyOf(conditions[half:]) + ")"
}
