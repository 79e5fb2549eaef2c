package gormplugin

import (
	"context"
	"database/sql"
	"sync/atomic"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"github.com/idgen/idgen/internal/adapter"
)

// tableName is all that decides which table a statement inserts into.
type tableName struct {
	name, expr string
	insert     clause.Table
}

// table is one of the tables that a model's rows go to.
type table struct {
	quoted  string
	adopted []atomic.Bool // for each of the model's columns
	keys    atomic.Pointer[storedKeys]
}

func (m *model) tableOf(stmt *gorm.Statement) *table {
	name := tableName{name: stmt.Table}
	if stmt.TableExpr != nil {
		if name.expr = stmt.TableExpr.SQL; len(stmt.TableExpr.Vars) > 0 {
			built := blankLike(stmt)
			stmt.TableExpr.Build(built)
			name.expr = built.SQL.String()
		}
	}
	if insert, ok := stmt.Clauses["INSERT"].Expression.(clause.Insert); ok && insert.Table.Name != clause.CurrentTable {
		name.insert = insert.Table
	}
	m.mu.RLock()
	t := m.tables[name]
	m.mu.RUnlock()
	if t != nil {
		return t
	}

	t = &table{quoted: name.expr, adopted: make([]atomic.Bool, len(m.columns))}
	switch {
	case name.insert.Name != "":
		t.quoted = stmt.Quote(name.insert)
	case name.expr == "":
		t.quoted = stmt.Quote(name.name)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.tables[name] == nil {
		m.tables[name] = t
	}
	return m.tables[name]
}

// adopt starts column i above the table's highest key, if that is still to do.
// Concurrent first callers each read it: they may hold the connections that the other needs.
func (m *model) adopt(stmt *gorm.Statement, i int) error {
	c := m.columns[i]
	if !c.field.PrimaryKey || !c.Adopts() {
		return nil
	}
	t := m.tableOf(stmt)
	if t.adopted[i].Load() {
		return nil
	}
	settled, err := c.adoptFrom(stmt.Context, stmt, t)
	if settled {
		t.adopted[i].Store(true)
	}
	return err
}

func (c *column) adoptFrom(ctx context.Context, stmt *gorm.Statement, t *table) (settled bool, err error) {
	conn, held := connOf(stmt)
	return c.AdoptFrom(ctx, conn, held, adapter.KeyColumn{Table: t.quoted, Column: stmt.Quote(c.field.DBName)})
}

// blankLike returns a statement on the same model and table, to build SQL of our own in.
func blankLike(stmt *gorm.Statement) *gorm.Statement {
	return &gorm.Statement{DB: stmt.DB, Table: stmt.Table, Schema: stmt.Schema, Context: stmt.Context}
}

// connOf returns what the statement will run on, which dbresolver has by now made
// the primary. held tells whether that is a transaction or a single connection.
// Our SQL stays out of GORM's cache of prepared statements.
func connOf(stmt *gorm.Statement) (conn gorm.ConnPool, held bool) {
	for conn = stmt.ConnPool; ; {
		switch c := conn.(type) {
		case *gorm.PreparedStmtDB:
			conn = c.ConnPool
		case *gorm.PreparedStmtTX:
			conn = c.Tx
		case gorm.TxCommitter, *sql.Conn:
			return conn, true
		default:
			return conn, false
		}
	}
}
