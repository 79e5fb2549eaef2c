package enthook

import (
	"context"
	"database/sql"
	"fmt"
	"reflect"
	"slices"
	"sync"

	entsql "entgo.io/ent/dialect/sql"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/enthook/internal/sqltext"
	"github.com/idgen/idgen/internal/adapter"
	"github.com/idgen/idgen/internal/tagged"
)

// insertion is an INSERT into a tagged table, on its way through the driver. Its rows
// are final here, so this is where numbers that depend on them are drawn. It is an [adapter.Rows].
type insertion struct {
	*route
	entity *entity
	// creation is that of the last row. It is nil if the hook has not seen the rows.
	creation  *creation
	sql       sqltext.Statement
	statement adapter.Statement
	// At most one of these is set: it is where ent wants the outcome.
	result *sql.Result
	rows   *entsql.Rows

	// places has for each of the entity's columns its place in the statement's rows.
	places []int
	// cells and drawn have an element for each row, for one tagged field after another.
	cells []*cell
	drawn []tagged.Value
	// givenArgs is sql.Args as the driver was given it. Putting that in an interface again would allocate.
	givenArgs any
	// ownsArgs is set once sql.Args is a copy, with values of ours.
	ownsArgs bool
	// addsEdges is set for the rows of an edge schema that ent writes with no hook and no validator.
	addsEdges bool
	// referring and highestKey are room for checkReferrers.
	referring  adapter.Statement
	highestKey oneValue
}

var insertions = sync.Pool{New: func() any { return new(insertion) }}

// newInsertion returns nil for an INSERT that ent's builders did not write.
func (r *route) newInsertion(e *entity, c *creation, query string, args any) *insertion {
	values, _ := args.([]any)
	in, _ := insertions.Get().(*insertion)
	if !in.sql.Parse(query, values) {
		return nil
	}
	in.route, in.entity, in.creation, in.givenArgs = r, e, c, args
	for i := range e.columns {
		in.places = append(in.places, in.sql.Column(e.columns[i].DBName))
	}
	size := in.sql.Rows * len(e.fields)
	in.cells, in.drawn = append(in.cells, make([]*cell, size)...), append(in.drawn, make([]tagged.Value, size)...)
	return in
}

func (in *insertion) recycle() {
	clear(in.cells)
	in.sql.Args = nil
	*in = insertion{sql: in.sql, places: in.places[:0], cells: in.cells[:0], drawn: in.drawn[:0]}
	insertions.Put(in)
}

// cellsOf returns for each row the cell that the hook wrote into f, or nil.
func (in *insertion) cellsOf(f *taggedField) []*cell {
	return in.cells[slices.Index(in.entity.fields, f)*in.Len():][:in.Len()]
}

// drawnOf returns for each row the value that was drawn for f, or zero.
func (in *insertion) drawnOf(f *taggedField) []tagged.Value {
	return in.drawn[slices.Index(in.entity.fields, f)*in.Len():][:in.Len()]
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
	f := in.entity.fields[slices.IndexFunc(in.entity.fields, func(f *taggedField) bool { return f.Index == column })]
	i := in.sql.Arg(row, in.places[column])
	switch cell := in.cellsOf(f)[row]; {
	case i == sqltext.Unbound || cell == nil && !in.addsEdges:
		return errStandInChanged(f)
	case cell != nil && !cell.standIn:
		if err := in.checkMayRedraw(cell); err != nil {
			return err
		}
	}
	if !in.ownsArgs {
		in.sql.Args, in.ownsArgs = slices.Clone(in.sql.Args), true
	}
	in.sql.Args[i] = v.As(f.Type).Interface()
	return nil
}

// checkMayRedraw returns an error if the value that hooks have seen may be in use already, or will be.
func (in *insertion) checkMayRedraw(cell *cell) error {
	c := cell.creation
	// ent links edges to the id that it built the row with, unless the database returns another.
	linksOldID := cell.field.Key && in.tx != nil && in.rows == nil && len(c.mutation.AddedEdges()) > 0
	if !linksOldID && !c.hooksWrote.Load() {
		return nil
	}
	cause := "another row has it; save again, or list the rows that have ids first"
	if cell.inputs != nil {
		cause = "a later hook has changed a field that it depends on; install that hook before idgen's"
	}
	return fmt.Errorf("%s: %w: %s cannot be replaced, since edges or hooks refer to it, and so nothing was written: %s",
		cell.field.Name, core.ErrUnknownRow, cell.value, cause)
}

// run fills the rows and sends the statement.
func (in *insertion) run(ctx context.Context) error {
	defer in.recycle()
	in.statement = in.route.statement(ctx)
	in.statement.Table, in.statement.Rows = in.sql.Table, in
	if in.addsEdges = in.looksLikeEdges(); in.addsEdges {
		in.creation = nil
	}
	var err error
	switch {
	case in.addsEdges:
		err = in.prepareEdges()
	case in.creation == nil:
		return in.sendUnhooked(ctx)
	default:
		err = in.claimCells()
	}
	if err == nil {
		err = in.fill(ctx)
	}
	if err != nil {
		return err
	}
	if in.entity.model.HasGapless() {
		err = in.sendGapless(ctx)
	} else {
		err = in.send(ctx)
	}
	if err != nil {
		for _, f := range in.entity.fields {
			f.Failed(&in.statement, in.drawnOf(f), err)
		}
		return err
	}
	return in.tellCreations()
}

// claimCells finds out which values the hook wrote, and empties those that are still to be drawn.
func (in *insertion) claimCells() error {
	for _, f := range in.entity.fields {
		cells, drawn := in.cellsOf(f), in.drawnOf(f)
		if err := f.pending.claim(in, f, cells); err != nil {
			return err
		}
		for row, cell := range cells {
			switch {
			case cell == nil:
			case cell.standIn || cell.inputs != nil && !reflect.DeepEqual(*cell.inputs, cell.creation.inputsOf(f)):
				if err := in.Set(row, f.Index, tagged.Value{}); err != nil {
					return err
				}
			default:
				drawn[row] = cell.value
			}
		}
	}
	for cell := in.creation.cells; cell != nil; cell = cell.next {
		if cell.standIn && cell.isHeld() && in.cellsOf(cell.field)[in.Len()-1] != cell {
			return errStandInChanged(cell.field)
		}
	}
	return nil
}

// fill draws what is missing but for gapless numbers, sees the presets that later hooks
// have set, and replaces a drawn value that turns out to be another row's.
func (in *insertion) fill(ctx context.Context) error {
	for _, f := range in.entity.fields {
		if f.IsGapless() || in.leavesEmpty(f) {
			continue
		}
		if err := f.Fill(ctx, &in.statement, in.drawnOf(f)); err != nil {
			return err
		}
	}
	return in.checkReferrers(ctx)
}

// leavesEmpty tells whether f is meant to stay empty: a later hook has cleared it, or ent does not write it for edges.
func (in *insertion) leavesEmpty(f *taggedField) bool {
	if in.addsEdges {
		return in.places[f.Index] == sqltext.Unbound
	}
	cells := in.cellsOf(f)
	for row, cell := range cells {
		if cell == nil && tagged.IsEmpty(in.Get(row, f.Index)) {
			// The stand-ins of other rows must not be stored, so with any of them Set reports this row.
			return !slices.ContainsFunc(cells, isStandIn)
		}
	}
	return false
}

func isStandIn(c *cell) bool { return c != nil && c.standIn }

// tellCreations gives each row's create the values that were drawn here.
func (in *insertion) tellCreations() error {
	for _, f := range in.entity.fields {
		drawn := in.drawnOf(f)
		for row, cell := range in.cellsOf(f) {
			if cell == nil || drawn[row] == cell.value && !cell.standIn {
				continue
			}
			if cell.stored == nil { // an upsert may have met a row with another key
				stored := scalarOfValue(drawn[row])
				cell.stored = &stored
			}
			if err := f.setIn(cell.creation.mutation, drawn[row]); err != nil {
				return err
			}
		}
	}
	return nil
}
