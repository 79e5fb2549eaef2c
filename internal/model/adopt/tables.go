package adopt

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/internal/bounded"
	"github.com/idgen/idgen/internal/model/tagged"
	"github.com/idgen/idgen/internal/sqldialect"
)

// maxTables bounds the memory of an application whose session variables change with every request.
// A table that is forgotten is read once more.
const maxTables = 20_000

// Tables are the tables that one model's rows have gone to. There are several with shards, or a schema for each tenant.
type Tables struct {
	adopter  *Adopter
	columns  []tagged.Column
	fields   []*tagged.Field
	declared Declarations
	// fieldStates has an element for each of fields.
	fieldStates []*fieldState

	// first is the earliest table to be found. It stands for the model where there is no statement.
	first atomic.Pointer[Table]
	// latest spares a model with one table the look-up in names.
	latest atomic.Pointer[name]
	names  *bounded.Map[tableKey, *name]
	states *bounded.Map[tableKey, *tableState]
}

// Declarations are what a model says of its table's indexes.
type Declarations struct {
	// Indexes returns the unique indexes that a migration of the model creates, with its primary key.
	Indexes func() []sqldialect.Index
	// Advise says how the model would declare a unique index on columns, as an instruction to its author.
	Advise func(name string, columns []string) string
}

// name is a table's name as statements write it, together with their tenant. It remembers which table that led to.
type name struct {
	key   tableKey
	table atomic.Pointer[Table]
	// stale makes the next statement read the catalog again.
	stale atomic.Bool
	// varies is set once the name has led to a second table, as it does when something that we cannot see sets each
	// tenant's search_path. Every statement then looks it up.
	varies atomic.Bool
	// surveyed is set once a start has read the table.
	surveyed atomic.Bool
}

type tableKey struct{ table, tenant string }

// Table is one reading of the catalog, for one model. Its exported fields do not change.
type Table struct {
	sqldialect.Table
	// Tagged has an element for each of the model's tagged fields, and Stored one for each of its columns.
	Tagged []*Column
	Stored []sqldialect.Column

	tables *Tables
	// viaPool reads this table outside any transaction. It is nil if no pool is known.
	viaPool *Statement
	*tableState
}

// tableState is what a process learns of a real table, under whichever names statements reach it.
type tableState struct {
	current atomic.Pointer[Table]
	// keepsKeys is set once a row has been found under the key that it was sent with, so no trigger replaces keys.
	keepsKeys atomic.Bool
	columns   []*columnState
}

// Tables returns the tables of a model with these columns and fields. It calls no database.
func (a *Adopter) Tables(columns []tagged.Column, fields []*tagged.Field, declared Declarations) *Tables {
	ts := &Tables{
		adopter: a, columns: columns, fields: fields, declared: declared,
		names: bounded.NewMap[tableKey, *name](maxTables), states: bounded.NewMap[tableKey, *tableState](maxTables),
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, f := range fields {
		ts.fieldStates = append(ts.fieldStates, newFieldState())
		if f.Biz != "" {
			a.addLocked(ts, f)
		}
	}
	return ts
}

func (ts *Tables) nameIn(st *Statement) *name {
	key := tableKey{st.Table, st.Tenant}
	if n := ts.latest.Load(); n != nil && n.key == key {
		return n
	}
	n := ts.names.GetOrPut(key, func() *name { return &name{key: key} })
	ts.latest.Store(n)
	return n
}

// Known returns the statement's table if that takes no call of the database, and otherwise nil.
func (ts *Tables) Known(st *Statement) *Table {
	n := ts.nameIn(st)
	if t := n.table.Load(); t != nil && !n.stale.Load() && !n.varies.Load() && (!t.Missing || st.Tentative) {
		return t
	}
	return nil
}

// WasSurveyed tells whether a start has read the statement's table, and its name has not led to another since.
func (ts *Tables) WasSurveyed(st *Statement) bool {
	n := ts.nameIn(st)
	return n.surveyed.Load() && !n.varies.Load()
}

// Forget makes the next statement read the catalog again.
func (ts *Tables) Forget(st *Statement) { ts.nameIn(st).stale.Store(true) }

// Of returns the statement's table. It calls the database only the first time.
func (ts *Tables) Of(ctx context.Context, st *Statement) (*Table, error) {
	if t := ts.Known(st); t != nil {
		return t, nil
	}
	t, err := ts.Read(ctx, st)
	if err != nil {
		return nil, err
	}
	n := ts.nameIn(st)
	if old := n.table.Swap(t); old != nil && old.Server != "" && t.Server != "" && old.Name != t.Name {
		n.varies.Store(true)
	}
	n.stale.Store(false)
	return t, nil
}

// Read asks the catalog about the statement's table.
func (ts *Tables) Read(ctx context.Context, st *Statement) (*Table, error) {
	tables, err := ts.adopter.readTables(ctx, st, []Target{{ts, st.Table}})
	if err != nil {
		return nil, err
	}
	return tables[0], nil
}

// Target is one of a model's tables. Name is quoted, as a statement has it.
type Target struct {
	Tables *Tables
	Name   string
}

// readTables asks the catalog on the statement's own connection, since only that knows which table a name leads to.
func (a *Adopter) readTables(ctx context.Context, st *Statement, targets []Target) ([]*Table, error) {
	described := map[string]*sqldialect.Table{}
	together := sqldialect.MaxListed
	if st.InTx { // the caller's session may have temporary tables, and on MySQL a query for many would fix its snapshot
		together = 1
	}
	for some := range slices.Chunk(targets, together) {
		if err := a.describe(ctx, st, some, described); err != nil {
			return nil, err
		}
	}
	tables := make([]*Table, len(targets))
	for i, target := range targets {
		var err error
		catalog := cmp.Or(described[target.Name], &sqldialect.Table{Name: target.Name})
		if tables[i], err = target.Tables.newTable(ctx, st.on(target.Name), catalog); err != nil {
			return nil, err
		}
	}
	return tables, nil
}

// describe adds to described what the catalog says of each target's name. It leaves out a table about which the catalog
// refuses to tell, as it does behind a sharding layer. Such a table has no limits.
func (a *Adopter) describe(
	ctx context.Context, st *Statement, targets []Target, described map[string]*sqldialect.Table,
) error {
	if a.cfg.InMemory {
		return nil
	}
	var names []string
	var tables []*sqldialect.Table
	hasTags, first := false, targets[0]
	for _, target := range targets {
		names, hasTags = append(names, target.Name), hasTags || len(target.Tables.fields) > 0
	}
	names = slices.Compact(slices.Sorted(slices.Values(names)))
	read := func(ctx context.Context, conn sqldialect.Conn) (err error) {
		if tables, err = a.dialect.ReadTables(ctx, conn, names); err == nil && hasTags {
			err = a.dialect.ReadIndexes(ctx, conn, tables...)
		}
		return err
	}
	err := a.onOwnConn(ctx, st.on(first.Name), first.Tables.anyColumn(), read)
	switch err = a.readError("reading the columns of "+first.Name, err); {
	case err == nil:
		for i, name := range names {
			described[name] = tables[i]
		}
	case !errors.Is(err, core.ErrRefused):
		return err
	case len(targets) > 1: // the refusal may concern only one of them, or only the query for many
		for _, target := range targets {
			if err := a.describe(ctx, st, []Target{target}, described); err != nil {
				return err
			}
		}
	}
	return nil
}

// newTable places the model in the table that the catalog has described.
func (ts *Tables) newTable(ctx context.Context, st *Statement, catalog *sqldialect.Table) (*Table, error) {
	a, t := ts.adopter, &Table{Table: *catalog, tables: ts, viaPool: viaPoolOf(st)}
	for _, c := range ts.columns {
		stored := t.Column(c.DBName)
		if stored.Name == "" { // a migration has yet to create it, or the catalog could not be read
			stored.Time = a.dialect.TimeColumnOf(c.SQLType)
		}
		stored.FoldsCase = stored.FoldsCase || slices.ContainsFunc(t.Indexes, func(index sqldialect.Index) bool {
			return slices.ContainsFunc(index.FoldsCase, func(name string) bool { return strings.EqualFold(name, c.DBName) })
		})
		t.Stored = append(t.Stored, stored)
	}
	if err := t.readTimeRules(ctx, st); err != nil {
		return nil, err
	}
	key := tableKey{table: t.Server + " " + t.Name}
	if t.Server == "" || t.RowSecurity { // nothing else tells one tenant's rows from another's
		key.tenant = st.Tenant
	}
	t.tableState = ts.states.GetOrPut(key, ts.newTableState)
	for i := range ts.fields {
		c := t.newColumn(i)
		if err := c.findFault(ctx, st); err != nil {
			return nil, err
		}
		t.Tagged = append(t.Tagged, c)
	}
	t.current.Store(t)
	if first := ts.first.Load(); first == nil || first.Missing {
		ts.first.CompareAndSwap(first, t)
	}
	return t, nil
}

// isDescribed tells whether the catalog has shown the table.
func (t *Table) isDescribed() bool { return len(t.Columns) > 0 }

// readTimeRules learns what the driver and the server do to the times that date numbers.
func (t *Table) readTimeRules(ctx context.Context, st *Statement) error {
	a := t.tables.adopter
	for _, f := range t.tables.fields {
		at, named := f.TimeColumn()
		if !named || t.Stored[at].Name == "" {
			continue
		}
		trial := a.dialect.TimeTrial(t.Name, f.Columns[at].Quoted)
		known, found := a.timeRules.Load(trial)
		rules, _ := known.(sqldialect.TimeRules)
		if !found {
			err := a.onOwnConn(ctx, st, f.Quoted, func(ctx context.Context, conn sqldialect.Conn) (err error) {
				rules, err = a.dialect.ReadTimeRules(ctx, conn, trial)
				return err
			})
			if err != nil {
				return a.readError("finding out how times are stored in "+t.Name, err)
			}
			a.timeRules.Store(trial, rules)
		}
		t.Stored[at].Time.TimeRules = rules
	}
	return nil
}

func (ts *Tables) anyColumn() string { return ts.columns[0].Quoted }

func (ts *Tables) newTableState() *tableState {
	state := &tableState{}
	for range ts.fields {
		state.columns = append(state.columns, newColumnState())
	}
	return state
}

func viaPoolOf(st *Statement) *Statement {
	switch {
	case !st.InTx:
		return st.on(st.Table)
	case st.Pool != nil:
		return &Statement{Table: st.Table, Conn: st.Pool, Pool: st.Pool}
	}
	return nil
}
