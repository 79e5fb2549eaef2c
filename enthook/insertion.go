package enthook

import (
	"context"
	"database/sql"
	"fmt"
	"reflect"
	"slices"
	"sync"
	"time"

	entsql "entgo.io/ent/dialect/sql"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/enthook/internal/sqltext"
	"github.com/idgen/idgen/internal/model/adapter"
	"github.com/idgen/idgen/internal/model/tagged"
)

// insertion is an INSERT into a tagged table, on its way through the driver. It is an [adapter.Rows].
type insertion struct {
	*route
	entity *entity
	// creation is that of the last row. It is nil for the rows that AddX writes to an edge schema's table.
	creation  *creation
	sql       sqltext.Insert
	statement adapter.Statement
	// At most one of these is set: it is where ent wants the outcome.
	result *sql.Result
	rows   *entsql.Rows

	// places has for each of the entity's columns its place in the statement's rows.
	places []int
	// filled and drawn have an element for each row, for one tagged field after another.
	filled []*filledValue
	drawn  []tagged.Value
	// numbers are the statement's moves of gapless counters, in order.
	numbers []*adapter.Gapless
	// early has the draw of each row, if the hook has drawn the gapless numbers.
	early  []*earlyDraw
	guards upsertGuards

	// givenText and givenArgs are the statement as the driver was given it. Sending those again costs no allocation.
	givenText string
	givenArgs any
	// ownsArgs is set once sql.Args is a copy, with values of ours.
	ownsArgs bool
	// referring and highestKey are room for checkReferrers.
	referring  adapter.Statement
	highestKey oneValue
}

var insertions = sync.Pool{New: func() any { return new(insertion) }}

// newInsertion returns nil for an INSERT that ent's builders did not write.
func (r *route) newInsertion(e *entity, c *creation, query string, args, outcome any) *insertion {
	values, _ := args.([]any)
	in, _ := insertions.Get().(*insertion)
	if !in.sql.Parse(query, values) {
		return nil
	}
	in.route, in.entity, in.creation, in.givenText, in.givenArgs = r, e, c, query, args
	in.result, _ = outcome.(*sql.Result)
	in.rows, _ = outcome.(*entsql.Rows)
	for i := range e.columns {
		in.places = append(in.places, in.sql.Column(e.columns[i].DBName))
	}
	size := in.sql.Rows * len(e.fields)
	in.filled = append(in.filled, make([]*filledValue, size)...)
	in.drawn = append(in.drawn, make([]tagged.Value, size)...)
	return in
}

func (in *insertion) recycle() {
	clear(in.filled)
	in.sql.Args = nil
	*in = insertion{sql: in.sql, places: in.places[:0], filled: in.filled[:0], drawn: in.drawn[:0]}
	insertions.Put(in)
}

// use makes r the way that the INSERT will take.
func (in *insertion) use(ctx context.Context, r *route) {
	in.route, in.statement = r, r.statementOn(ctx)
	in.statement.Table, in.statement.Rows = in.sql.Table, in
}

// identifyRows finds out which values the hook wrote, and takes the stand-ins out.
func (in *insertion) identifyRows(ctx context.Context) error {
	in.use(ctx, in.route)
	switch {
	case in.looksLikeEdges():
		in.creation = nil
		return in.prepareEdges()
	case in.creation == nil:
		return errNoHook(in.entity)
	case in.creation.early != nil:
		if err := in.claimEarlyDraws(); err != nil {
			return err
		}
	}
	for _, f := range in.entity.fields {
		if f.InTransaction() && in.early != nil {
			continue
		}
		rows, drawn := in.filledOf(f), in.drawnOf(f)
		if err := f.pending.claim(in, f, rows); err != nil {
			return err
		}
		for row, filled := range rows {
			switch {
			case filled == nil:
			case !filled.standIn:
				drawn[row] = filled.value
			case filled.given.IsValid():
				in.bind(row, f.Index, filled.given.Interface())
			default:
				in.bind(row, f.Index, nil)
			}
		}
	}
	return nil
}

// filledOf returns for each row what the hook wrote into f, or nil.
func (in *insertion) filledOf(f *taggedField) []*filledValue {
	return in.filled[f.position*in.Len():][:in.Len()]
}

// drawnOf returns for each row the value that was drawn for f, or zero.
func (in *insertion) drawnOf(f *taggedField) []tagged.Value {
	return in.drawn[f.position*in.Len():][:in.Len()]
}

// hasDrawn tells whether some row has a drawn value in f, and drawsFor whether one has or will.
func (in *insertion) hasDrawn(f *taggedField) bool {
	return slices.ContainsFunc(in.drawnOf(f), func(v tagged.Value) bool { return !v.IsZero() })
}

func (in *insertion) drawsFor(f *taggedField) bool {
	return in.hasDrawn(f) || !f.Tag.Deferred &&
		(in.creation == nil || slices.ContainsFunc(in.filledOf(f), func(v *filledValue) bool { return v != nil }))
}

// noteGapless takes over numbers that were drawn for the rows from first on.
func (in *insertion) noteGapless(numbers *adapter.Gapless, first int) {
	in.numbers = append(in.numbers, numbers)
	for _, f := range in.entity.fields {
		copy(in.drawnOf(f)[first:], numbers.Drawn(f.Field))
	}
}

func (in *insertion) Len() int { return in.sql.Rows }

func (in *insertion) Get(row, column int) reflect.Value {
	if i := in.sql.Arg(row, in.places[column]); i != sqltext.Unbound {
		return reflect.ValueOf(in.sql.Args[i])
	}
	return reflect.Value{}
}

// Set changes only the statement. The rows' creates learn of it when the INSERT has succeeded.
func (in *insertion) Set(row, column int, v tagged.Value) error {
	f := in.entity.fieldAt(column)
	switch filled := in.filledOf(f)[row]; {
	case f.Tag.Deferred && tagged.IsEmpty(in.Get(row, column)):
	case f.Tag.Deferred:
		return fmt.Errorf("%s: %w: a new draft comes with a number; leave the field unset, or keep the number with "+
			"core.WithImport(ctx)", f.Name, core.ErrNumberChange)
	case in.sql.Arg(row, in.places[column]) == sqltext.Unbound || filled == nil && in.creation != nil:
		return errChangedLate(f)
	case filled != nil && !filled.standIn && in.mayBeInUse(filled):
		return fmt.Errorf("%s: %w: %s cannot be replaced, since hooks or edges have it, and so nothing was written; "+
			"list the rows that have ids first, and set a tenant's search_path before idgen's hook",
			f.Name, core.ErrIDTaken, filled.value)
	case v.IsZero():
		in.bind(row, column, nil)
	default:
		in.bind(row, column, v.As(f.Type).Interface())
	}
	return nil
}

func (in *insertion) bind(row, column int, value any) {
	if !in.ownsArgs {
		in.sql.Args, in.ownsArgs = slices.Clone(in.sql.Args), true
	}
	in.sql.Args[in.sql.Arg(row, in.places[column])] = value
}

// mayBeInUse tells whether a hook has seen the value, or ent will link edges to it.
func (in *insertion) mayBeInUse(filled *filledValue) bool {
	c := filled.creation
	// ent links edges to the id that it built the row with, unless the database returns another.
	linksOldID := filled.field.Key && in.tx != nil && in.rows == nil && len(c.mutation.AddedEdges()) > 0
	return linksOldID || c.entity.hookOrder(c.mutation.Mutation).othersBetween
}

// looksLikeEdges recognises the rows that AddX writes to an edge schema's table, with no hook and no validator.
// A single create looks the same, but the hook has filled its fields.
func (in *insertion) looksLikeEdges() bool {
	if in.tx == nil || in.result != nil || in.rows != nil {
		return false
	}
	return slices.ContainsFunc(in.entity.fields, func(f *taggedField) bool {
		if c := in.creation; c != nil && !f.Key && !c.mutation.Saved() && tagged.IsEmpty(f.valueIn(c.mutation)) {
			return false // a draft, or a later hook has emptied it
		}
		return tagged.IsEmpty(in.Get(in.Len()-1, f.Index))
	})
}

// prepareEdges lets an edge be added again. ent ignores an edge that exists, unless the
// edge schema has a field with a default; but idgen's fields have one only to be filled.
func (in *insertion) prepareEdges() error {
	e, ends := in.entity, slices.Clone(in.sql.Columns)
	for _, f := range e.fields {
		if in.places[f.Index] == sqltext.Unbound && !f.Tag.Deferred {
			return fmt.Errorf("%s: %w: ent inserts this row with no hook and no value; add client.Use(drv.Hook()), and in "+
				"an edge schema use enthook's helpers or give the field a default of zero", f.Name, core.ErrUnsupported)
		}
		ends = slices.DeleteFunc(ends, func(column string) bool { return column == f.DBName })
	}
	switch {
	case len(ends) != 2 || in.sql.Conflict != nil || e.numbersInTx: // an ignored row would use up a number
	case in.driver.dialect.UpsertMeetsAnyKey:
		in.sql.IgnoreConflicts(in.driver.quote(ends[0]))
	default:
		in.sql.IgnoreConflicts("")
	}
	return nil
}

func errNoHook(e *entity) error {
	return fmt.Errorf("%s: %w: the INSERT has not passed idgen's hook; add client.Use(drv.Hook()), have every hook pass "+
		"on the context that it was given, and send raw SQL with ExecContext", e.name, core.ErrNotInstalled)
}

func (*insertion) SetTime(int, int, time.Time) {}
