package entruntime

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"sync"

	"entgo.io/ent/dialect"
	entsql "entgo.io/ent/dialect/sql"
	"entgo.io/ent/dialect/sql/sqlgraph"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/internal/model/adapter"
	"github.com/idgen/idgen/internal/model/tagged"
)

// CreateNode stands in for [sqlgraph.CreateNode].
func (r *Runtime) CreateNode(ctx context.Context, client Client, spec *sqlgraph.CreateSpec, row Row) error {
	c, e, err := r.begin(client, spec.Table)
	if err != nil {
		return err
	}
	if !r.concerns(e, spec) {
		return sqlgraph.CreateNode(ctx, c.ent, spec)
	}
	in := c.newInsertion(spec.OnConflict)
	defer in.recycle()
	in.single = true
	in.read(e, []*sqlgraph.CreateSpec{spec}, func(int) Row { return row })
	if err := in.run(ctx); err != nil || e.key == nil || len(in.written) == 0 {
		return err
	}
	// ent copies the spec's id to the entity. It skips nil for a type that scans itself, and an equal value for others.
	key := e.fieldIn(row.Node, e.key.Index)
	if _, scans := key.Addr().Interface().(sql.Scanner); scans {
		spec.ID.Value = nil
	} else {
		spec.ID.Value = key.Interface()
	}
	return nil
}

// BatchCreate stands in for [sqlgraph.BatchCreate].
func (r *Runtime) BatchCreate(
	ctx context.Context, client Client, spec *sqlgraph.BatchCreateSpec, row func(int) Row,
) error {
	c, e, err := r.begin(client, spec.Nodes[0].Table)
	if err != nil {
		return err
	}
	if !r.concerns(e, spec.Nodes...) {
		return sqlgraph.BatchCreate(ctx, c.ent, spec)
	}
	in := c.newInsertion(spec.OnConflict)
	defer in.recycle()
	in.read(e, spec.Nodes, row)
	if err := in.run(ctx); err != nil || e.key == nil {
		return err
	}
	for _, node := range spec.Nodes {
		node.ID.Value = nil // so that ent leaves the entities' ids as they are
	}
	return nil
}

// concerns is false for rows that have no tag, and no edge that writes to the table of one.
func (r *Runtime) concerns(e *entity, specs ...*sqlgraph.CreateSpec) bool {
	return len(e.fields) > 0 || slices.ContainsFunc(specs, func(spec *sqlgraph.CreateSpec) bool {
		return slices.ContainsFunc(spec.Edges, r.writesTaggedRows)
	})
}

// insertion is one INSERT, with the edges of its rows. All the hooks have called next.Mutate, so the rows are final.
type insertion struct {
	conn
	newRows
	statement adapter.Statement
	conflict  []entsql.ConflictOption
	// single is set for a create that is no bulk.
	single bool
	// numbers are the statement's moves of gapless counters, in order.
	numbers []*adapter.Gapless
	// inserted is how many rows the database reports, if there are numbers.
	inserted int
	// upsert is nil for a plain INSERT.
	upsert *upsert
}

var insertions = sync.Pool{New: func() any { return new(insertion) }}

func (c conn) newInsertion(conflict []entsql.ConflictOption) *insertion {
	in, _ := insertions.Get().(*insertion)
	in.conn, in.conflict = c, conflict
	return in
}

func (in *insertion) recycle() {
	*in = insertion{newRows: in.cleared()}
	insertions.Put(in)
}

func (in *insertion) run(ctx context.Context) error {
	e := in.entity
	in.statement = in.conn.statement(ctx, e.Table, &in.newRows)
	in.tenant = in.statement.Tenant
	if err := in.introduceSharers(ctx, e); err != nil {
		return err
	}
	if err := in.readConflict(ctx); err != nil {
		return err
	}
	// This moves counters past presets, draws what the hook has left, and replaces a value that turns out to be taken.
	for _, f := range e.fields {
		if f.InTransaction() {
			continue
		}
		if err := e.model.Fill(ctx, &in.statement, f, in.drawnOf(f)); err != nil {
			return err
		}
	}
	var err error
	if in.inTx() || !e.model.NeedsTransaction(&in.statement) && !in.hasEdges() && !in.upsert.readsRows(ctx) {
		err = in.write(ctx)
	} else {
		err = in.inTransaction(ctx, e, func(c conn) error {
			in.conn, in.statement = c, c.statement(ctx, e.Table, &in.newRows)
			return in.write(ctx)
		})
	}
	if err != nil {
		return err
	}
	if in.upsert != nil {
		in.upsert.correctKeys()
	}
	return in.tellBuilders()
}

// write inserts the rows, and adds their edges once the keys are certain.
func (in *insertion) write(ctx context.Context) error {
	if err := in.numberAndSend(ctx); err != nil || !in.hasEdges() {
		return err
	}
	var links []link
	for row := range in.specs {
		key, known := in.storedKey(row)
		if !known && in.specs[row].Edges != nil {
			return in.entity.named(fmt.Errorf("%w: the upsert met an existing row whose id the database does not report, "+
				"so no edges were written; upsert without edges, then query the rows and add them", core.ErrUnknownRow))
		}
		for _, edge := range in.specs[row].Edges {
			links = append(links, link{edge, []any{key}})
		}
	}
	return in.writeEdges(ctx, nil, links)
}

func (in *insertion) storedKey(row int) (key any, known bool) {
	switch {
	case in.upsert != nil:
		return in.upsert.keys[row], in.upsert.keys[row] != nil
	case in.entity.key != nil:
		return in.value(row, in.entity.key.DBName), true
	}
	return in.specs[row].ID.Value, true
}

// numberAndSend draws the gapless numbers and sends the INSERT. If that fails, it gives them back.
func (in *insertion) numberAndSend(ctx context.Context) (err error) {
	returned := false
	defer func() {
		if !returned && len(in.numbers) > 0 { // a panic, which the caller may recover from and then commit
			in.rollBack()
		}
	}()
	if err = in.prepare(ctx); err != nil {
		err = errors.Join(err, in.giveBack(ctx, nil))
	} else if err = in.dialect.Confirm(ctx, in.send(ctx)); err != nil {
		err = in.giveBack(ctx, in.entity.model.Failed(ctx, &in.statement, err, in.drawnOf))
	} else if in.upsert == nil {
		err = in.checkInserted(ctx)
	}
	returned = true
	return err
}

// prepare does what is left before the INSERT, in its transaction.
func (in *insertion) prepare(ctx context.Context) error {
	if model := in.entity.model; model.HasGapless() {
		numbers, err := model.FillGapless(ctx, &in.statement, nil)
		if err != nil {
			return err
		}
		in.numbers = append(in.numbers, numbers)
		for _, f := range in.entity.fields {
			copy(in.drawnOf(f), numbers.Drawn(f))
		}
	}
	if err := in.checkReferences(ctx); err != nil || in.upsert == nil {
		return err
	}
	return in.upsert.amend(ctx)
}

// checkReferences refuses a key that a foreign key column could not hold. It is for a database that might store the
// column's highest value instead, as MySQL does outside strict mode.
func (in *insertion) checkReferences(ctx context.Context) error {
	e := in.entity
	for i := 0; in.dialect.MayTruncate && !in.source.InMemory && i < len(e.referrers); i++ {
		keys := readOnly{in.Len(), func(row, _ int) reflect.Value { return in.Get(row, e.key.Index) }}
		st := in.conn.statement(ctx, e.References[i].Table, keys)
		if err := e.referrers[i].CheckReferences(ctx, &st); err != nil {
			return err
		}
	}
	return nil
}

// giveBack undoes the statement's moves of gapless counters. failure is its error, or nil if it wrote nothing.
// It returns the error for the caller.
func (in *insertion) giveBack(ctx context.Context, failure error) error {
	for _, numbers := range slices.Backward(in.numbers) {
		if err := numbers.Undo(ctx, failure); err != failure { //nolint:errorlint // it has more to say
			return err // the transaction is over, and the other numbers have gone with it
		}
	}
	return failure
}

// checkInserted follows a plain INSERT, whose rows a trigger or ON CONFLICT IGNORE may have skipped or changed.
func (in *insertion) checkInserted(ctx context.Context) error {
	e := in.entity
	for _, numbers := range in.numbers {
		skipped, err := numbers.Inserted(ctx, int64(in.inserted))
		if err != nil {
			return err
		}
		if skipped || in.inserted == 0 && in.single && in.specs[0].ID != nil && in.specs[0].ID.Value == nil {
			return e.named(fmt.Errorf("%w: the table has skipped the new row: %w", core.ErrUnknownRow, sql.ErrNoRows))
		}
	}
	err := e.model.CheckStored(ctx, &in.statement)
	if err != nil {
		in.rollBack()
	}
	return err
}

func (in *insertion) send(ctx context.Context) error {
	if in.upsert != nil {
		return in.upsert.send(ctx)
	}
	if !in.single && in.source.InMemory && in.entity.key != nil { // a mock expects ent's own SQL, which returns the keys
		return in.insert(ctx, in.ent, in.nodes(in.entity.key.DBName))
	}
	if in.numbers == nil {
		return in.insert(ctx, in.ent, in.nodes(""))
	}
	sent := &observed{Driver: in.ent}
	err := in.insert(ctx, sent, in.nodes(""))
	in.inserted = sent.count()
	if errors.Is(err, sql.ErrNoRows) { // the table has skipped the row, which checkInserted reports
		return nil
	}
	return err
}

// nodes returns the rows for sqlgraph. returning, unless it is "", names the column that the INSERT returns in place of
// a key that ent does not know of. sqlgraph then leaves the returned values in the nodes' ids.
func (in *insertion) nodes(returning string) []*sqlgraph.CreateSpec {
	nodes, specs := make([]*sqlgraph.CreateSpec, in.Len()), in.specs
	if in.hasEdges() || returning != "" {
		specs = slices.Clone(specs)
	}
	for row := range specs {
		nodes[row], specs[row].Edges = &specs[row], nil
		if returning != "" {
			specs[row].ID = &sqlgraph.FieldSpec{Column: returning}
		}
	}
	return nodes
}

func (in *insertion) insert(ctx context.Context, drv dialect.Driver, nodes []*sqlgraph.CreateSpec) error {
	if in.single {
		nodes[0].OnConflict = in.conflict
		return sqlgraph.CreateNode(ctx, drv, nodes[0])
	}
	return sqlgraph.BatchCreate(ctx, drv, &sqlgraph.BatchCreateSpec{Nodes: nodes, OnConflict: in.conflict})
}

// observed is a driver for one INSERT. It keeps what the database reports, which sqlgraph does not pass on.
type observed struct {
	dialect.Driver
	// result is nil if the statement returned rows.
	result   sql.Result
	returned countedRows
}

func (o *observed) Exec(ctx context.Context, query string, args, v any) error {
	err := o.Driver.Exec(ctx, query, args, &o.result)
	if wanted, ok := v.(*sql.Result); ok {
		*wanted = o.result
	}
	return err
}

func (o *observed) Query(ctx context.Context, query string, args, v any) error {
	err := o.Driver.Query(ctx, query, args, v)
	if rows, ok := v.(*entsql.Rows); ok && err == nil {
		o.returned.ColumnScanner, rows.ColumnScanner = rows.ColumnScanner, &o.returned
	}
	return err
}

// count returns how many rows were affected or returned.
func (o *observed) count() int {
	if o.result == nil {
		return o.returned.count
	}
	affected, _ := o.result.RowsAffected() // the drivers of all the databases report it
	return int(affected)
}

type countedRows struct {
	entsql.ColumnScanner
	count int
}

func (r *countedRows) Next() bool {
	more := r.ColumnScanner.Next()
	if more {
		r.count++
	}
	return more
}

func isDrawn(v tagged.Value) bool { return !v.IsZero() }
