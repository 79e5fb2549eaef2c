package entruntime

import (
	"reflect"
	"slices"

	entsql "entgo.io/ent/dialect/sql"

	"github.com/idgen/idgen/internal/model/adapter"
)

// ent's builder tells which columns a modifier or a conflict option assigns, but not what it assigns to them. So that
// function is run on spare builders, which are never sent. If overwriting a column with a guess leaves the statement
// as it was, the guess was right.

// assignment is what a statement writes to a column.
type assignment struct {
	kind assignmentKind
	// value is that of a constant, and nil for NULL.
	value any
}

type assignmentKind int

const (
	constant assignmentKind = iota
	// cleared is SetNull, which unlike the others no later call can overwrite.
	cleared
	// kept is the stored row's own value, and proposed that of an upsert's new row.
	kept
	proposed
	// computed is any other expression.
	computed
)

// forAdapter returns the assignment as [adapter.Update] has it.
func (a assignment) forAdapter() reflect.Value {
	if a.kind != constant && a.kind != cleared {
		return reflect.ValueOf(adapter.Computed{})
	}
	return reflect.ValueOf(a.value)
}

func (a assignment) isEmpty() bool { return adapter.IsEmptyConstant(a.forAdapter()) }

// rehearsal builds a spare statement with the application's assignments and then those of last, and returns it.
// It does not call last if the statement has no place for assignments.
type rehearsal func(last func(*entsql.UpdateSet)) (query string, args []any)

// columns returns the assigned columns as the application spells them.
func (r rehearsal) columns() (names []string) {
	r(func(u *entsql.UpdateSet) { names = slices.Clone(u.UpdateColumns()) })
	return names
}

// assignmentTo finds out what is written to one of those columns.
func (r rehearsal) assignmentTo(column string) assignment {
	var before, after []string
	r(func(u *entsql.UpdateSet) {
		before = slices.Clone(u.UpdateColumns())
		after = u.Set(column, nil).UpdateColumns()
	})
	if len(after) > len(before) {
		return assignment{kind: cleared}
	}
	if first := slices.Index(before, column); slices.Contains(before[first+1:], column) {
		return assignment{kind: computed}
	}
	query, args := r(func(*entsql.UpdateSet) {})
	is := func(guess func(*entsql.UpdateSet)) bool {
		guessed, _ := r(guess)
		return guessed == query
	}
	// Where a marker lands among the arguments is where the application's own value is.
	marker := new(int)
	marked, markedArgs := r(func(u *entsql.UpdateSet) { u.Set(column, marker) })
	switch {
	case marked == query:
		return assignment{value: args[slices.IndexFunc(markedArgs, func(arg any) bool { return arg == any(marker) })]}
	case is(func(u *entsql.UpdateSet) { u.Set(column, nil) }):
		return assignment{}
	case is(func(u *entsql.UpdateSet) { u.SetIgnore(column) }):
		return assignment{kind: kept}
	case is(func(u *entsql.UpdateSet) { u.SetExcluded(column) }):
		return assignment{kind: proposed}
	}
	return assignment{kind: computed}
}

// rehearseUpdate returns the rehearsal of an UPDATE that has only these modifiers.
func (r *Runtime) rehearseUpdate(table string, modifiers ...func(*entsql.UpdateBuilder)) rehearsal {
	return func(last func(*entsql.UpdateSet)) (string, []any) {
		spare := r.builder.Update(table)
		for _, modify := range modifiers {
			modify(spare)
		}
		last(&entsql.UpdateSet{UpdateBuilder: spare})
		return spare.Query()
	}
}

// onlyAssign tells whether modifiers leave it to the predicates which rows an UPDATE writes.
func (r *Runtime) onlyAssign(table string, modifiers []func(*entsql.UpdateBuilder)) bool {
	rehearse, plain := r.rehearseUpdate(table, modifiers...), r.builder.Update(table)
	columns := rehearse.columns()
	for _, column := range columns {
		plain.SetNull(column)
	}
	want, _ := plain.Query()
	got, _ := rehearse(func(u *entsql.UpdateSet) {
		for _, column := range columns {
			if rehearse.assignmentTo(column).kind != cleared {
				u.Set(column, nil)
			}
		}
	})
	return got == want
}

// rehearseUpsert returns the rehearsal of an INSERT of these columns.
func (r *Runtime) rehearseUpsert(table string, columns []string, options []entsql.ConflictOption) rehearsal {
	return func(last func(*entsql.UpdateSet)) (string, []any) {
		spare := r.builder.Insert(table).Columns(columns...).Values(make([]any, len(columns))...)
		return spare.OnConflict(options...).OnConflict(entsql.ResolveWith(last)).Query()
	}
}
