package sqldialect

import (
	"context"
	"database/sql"
	"slices"
	"strings"
)

// Table is one reading of a table in the catalog.
type Table struct {
	// Name is quoted, and has its schema if the catalog told that. It is the same however a statement spells it.
	Name string
	// Schema is not quoted. It is "" if the database has none.
	Schema string
	// Server tells one database server from another. It is "" if there is no server.
	Server string
	// Missing is set if the catalog has no such table.
	Missing bool
	// RowSecurity is set if policies decide which rows this session's role sees. HasHeldRows is then set
	// unless the table is certainly empty, for every role.
	RowSecurity, HasHeldRows bool
	// MayHaveTriggers is set unless it is certain that no trigger changes a row before it is inserted.
	MayHaveTriggers bool
	// Columns is keyed by lower-case name.
	Columns map[string]Column
	// Indexes are nil until [Dialect.ReadIndexes] has set them. The primary key is first.
	Indexes []Index
}

// Column returns the named column. One that the catalog does not have can hold anything.
func (t *Table) Column(name string) Column { return t.Columns[strings.ToLower(name)] }

// Index is a primary key or another index.
type Index struct {
	Name            string
	Unique, Primary bool
	// Columns are its key, in order, without those that it only includes. An expression is "".
	Columns []string
	// FoldsCase lists the columns that the index itself chooses to compare without regard to case.
	FoldsCase []string
	// Where is the predicate of a partial index, as SQL on the table's columns. It may hold a ? in quotes.
	Where string
}

// Has tells whether the key has the column, in any letter case. Has("") tells whether it has an expression.
func (i Index) Has(column string) bool {
	return slices.ContainsFunc(i.Columns, func(name string) bool { return strings.EqualFold(name, column) })
}

// catalogReader is how one database's catalog is read. Tables are named as in a statement, with no alias.
type catalogReader struct {
	// tables fills in those of tables that exist, whose Name is set.
	tables func(ctx context.Context, conn Conn, tables []*Table) error
	// indexes calls [Table.addIndexPart] for each part of each key, in order.
	indexes func(ctx context.Context, conn Conn, tables []*Table) error
	server  func(ctx context.Context, conn Conn) (string, error)
	// lastInSequence takes the column's name as the catalog spells it.
	lastInSequence func(ctx context.Context, conn Conn, table, column string) (int64, error)
	// schemasWithTable is a query that takes a bare name.
	schemasWithTable string
}

// ReadTables reads the tables that a statement on conn would reach by the given names, which may be quoted and have an
// alias. It takes at most [MaxListed]. On a server, more tables that exist take no more queries.
//
// A missing table is no error, and does not abort a transaction. In a SingleWriter's transaction this counts as a
// read, unless the tables are missing; see [Dialect.LockForWrite]. On MySQL, a temporary table that hides a permanent
// one is found only if it is asked for alone.
func (d *Dialect) ReadTables(ctx context.Context, conn Conn, names []string) ([]*Table, error) {
	tables := make([]*Table, len(names))
	for i, name := range names {
		if tables[i] = (&Table{Name: name}); d.Known {
			tables[i].Name, tables[i].Columns = withoutAlias(name), map[string]Column{}
		}
	}
	if !d.Known {
		return tables, nil
	}
	if err := d.catalog.tables(ctx, d.OnPrimary(conn), tables); err != nil {
		return nil, err
	}
	for _, t := range tables {
		t.Missing = len(t.Columns) == 0
		for name, c := range t.Columns {
			c.Time = d.TimeColumnOf(c.Declared)
			t.Columns[name] = c
		}
	}
	return tables, nil
}

// ReadTable is [Dialect.ReadTables] for one name.
func (d *Dialect) ReadTable(ctx context.Context, conn Conn, name string) (*Table, error) {
	tables, err := d.ReadTables(ctx, conn, []string{name})
	if err != nil {
		return nil, err
	}
	return tables[0], nil
}

// ReadIndexes fills in the Indexes of at most [MaxListed] tables, which need only a Name with no alias.
func (d *Dialect) ReadIndexes(ctx context.Context, conn Conn, tables ...*Table) error {
	existing := slices.DeleteFunc(slices.Clone(tables), func(t *Table) bool { return t.Missing || !d.Known })
	if len(existing) == 0 {
		return nil
	}
	return d.catalog.indexes(ctx, d.OnPrimary(conn), existing)
}

// addIndexPart takes an Index with one column, which either continues the last index or begins a new one.
func (t *Table) addIndexPart(part Index) {
	if last := len(t.Indexes) - 1; last >= 0 && t.Indexes[last].Name == part.Name {
		part.Columns = append(t.Indexes[last].Columns, part.Columns...)
		part.FoldsCase = append(t.Indexes[last].FoldsCase, part.FoldsCase...)
		t.Indexes = t.Indexes[:last]
	}
	t.Indexes = append(t.Indexes, part)
}

// Reaches tells whether conn leads to the server on which t was read, and can read t there. It is quick,
// unless someone has locked the whole table.
func (d *Dialect) Reaches(ctx context.Context, conn Conn, t *Table) bool {
	if t.Server == "" {
		return false
	}
	conn = d.OnPrimary(conn)
	server, err := d.catalog.server(ctx, conn)
	return err == nil && server == t.Server && ScanRow(ctx, conn, "SELECT 1 FROM "+t.Name+" LIMIT 1", nil, new(int)) == nil
}

// SchemasWithTable lists, in order, the schemas that have a table of the given name, which is not quoted.
func (d *Dialect) SchemasWithTable(ctx context.Context, conn Conn, bare string) (schemas []string, err error) {
	if d.catalog.schemasWithTable == "" {
		return nil, nil
	}
	err = EachRow(ctx, d.OnPrimary(conn), d.catalog.schemasWithTable, []any{bare}, func(rows *sql.Rows) error {
		schemas = append(schemas, "")
		return rows.Scan(&schemas[len(schemas)-1])
	})
	return schemas, err
}
