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
	// table fills in t, whose Name is set.
	table func(ctx context.Context, conn Conn, t *Table) error
	// indexes calls add for each part of each key in order, with an Index that has that one column.
	indexes func(ctx context.Context, conn Conn, table string, add func(Index)) error
	server  func(ctx context.Context, conn Conn) (string, error)
	// lastInSequence takes the column's name as the catalog spells it.
	lastInSequence func(ctx context.Context, conn Conn, table, column string) (int64, error)
	// schemasWithTable is a query that takes a bare name.
	schemasWithTable string
}

// ReadTable reads the table that a statement on conn would reach by the given name, which may be quoted and
// have an alias. A missing table is no error, and does not abort a transaction. In a SingleWriter's
// transaction this counts as a read, unless the table is missing; see [Dialect.LockForWrite].
func (d *Dialect) ReadTable(ctx context.Context, conn Conn, name string) (*Table, error) {
	if !d.Known {
		return &Table{Name: name}, nil
	}
	t := &Table{Name: withoutAlias(name), Columns: map[string]Column{}}
	if err := d.catalog.table(ctx, d.OnPrimary(conn), t); err != nil && !d.IsMissingTable(err) {
		return nil, err
	}
	t.Missing = len(t.Columns) == 0
	for name, c := range t.Columns {
		c.Time = d.TimeColumnOf(c.Declared)
		t.Columns[name] = c
	}
	return t, nil
}

// ReadIndexes returns the indexes of the table of the given name, the primary key first. A missing table has none.
func (d *Dialect) ReadIndexes(ctx context.Context, conn Conn, name string) (indexes []Index, err error) {
	if !d.Known {
		return nil, nil
	}
	err = d.catalog.indexes(ctx, d.OnPrimary(conn), withoutAlias(name), func(part Index) {
		if last := len(indexes) - 1; last >= 0 && indexes[last].Name == part.Name {
			part.Columns = append(indexes[last].Columns, part.Columns...)
			part.FoldsCase = append(indexes[last].FoldsCase, part.FoldsCase...)
			indexes = indexes[:last]
		}
		indexes = append(indexes, part)
	})
	if d.IsMissingTable(err) {
		return nil, nil
	}
	return indexes, err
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
