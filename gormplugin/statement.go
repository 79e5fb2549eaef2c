package gormplugin

// This file finds a statement's table and connection.

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"sync/atomic"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/internal/adapter"
	"github.com/idgen/idgen/leafdao"
)

// tableName is all that decides which table a statement inserts into.
type tableName struct {
	name, expr string
	insert     clause.Table
}

func tableNameOf(stmt *gorm.Statement) tableName {
	name := tableName{name: stmt.Table}
	if stmt.TableExpr != nil {
		name.expr = stmt.TableExpr.SQL
	}
	if stmt.TableExpr != nil && len(stmt.TableExpr.Vars) > 0 {
		built := blankLike(stmt)
		stmt.TableExpr.Build(built)
		name.expr = built.SQL.String()
	}
	if insert, ok := stmt.Clauses[insertClause].Expression.(clause.Insert); ok && insert.Table.Name != clause.CurrentTable {
		name.insert = insert.Table
	}
	return name
}

// table is one of the tables that a model's rows go to.
type table struct {
	quoted string
	keys   atomic.Pointer[storedKeys]
}

func (m *model) tableOf(stmt *gorm.Statement) *table {
	name := tableNameOf(stmt)
	m.mu.RLock()
	t := m.tables[name]
	m.mu.RUnlock()
	if t != nil {
		return t
	}

	t = &table{quoted: name.expr}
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

// statementOn describes to the adapter an INSERT into table, on the connection of stmt.
func (p *Plugin) statementOn(stmt *gorm.Statement, table string, rows adapter.Rows) adapter.Statement {
	conn, held := connOf(stmt)
	st := adapter.Statement{Rows: rows, Table: table, Conn: conn, InTx: held, Pool: p.pool}
	if held {
		st.Tenant = p.tenants.of(conn)
		return st
	}
	switch pool := conn.(type) {
	case *sql.DB:
		st.Pool = pool
	case gorm.ConnPoolBeginner:
		st.Begin = func(ctx context.Context) (leafdao.Tx, func(), error) {
			tx, err := pool.BeginTx(ctx, nil)
			return tx, func() { _ = rollBack(tx) }, err
		}
	}
	return st
}

func rollBack(conn gorm.ConnPool) error {
	if tx, ok := conn.(gorm.TxCommitter); ok {
		return tx.Rollback()
	}
	return nil
}

// inTransaction runs work in the statement's transaction, or in a new one if it has none, as
// with SkipDefaultTransaction. work leaves its error in db. Both tell whether rows were stored.
func inTransaction(db *gorm.DB, work func() (stored bool)) (stored bool) {
	conn, _ := connOf(db.Statement)
	if _, open := conn.(gorm.TxCommitter); open {
		return work()
	}
	tx := db.Begin()
	if errors.Is(tx.Error, gorm.ErrInvalidTransaction) {
		tx.Error = fmt.Errorf("%w: this create needs a transaction, but a %T cannot begin one", core.ErrUnsupported, conn)
	}
	if db.AddError(tx.Error) != nil {
		return false
	}
	pool := db.Statement.ConnPool
	db.Statement.ConnPool = tx.Statement.ConnPool
	defer func() {
		db.Statement.ConnPool = pool
		if !stored { // also after a panic
			tx.Rollback()
		}
	}()
	return work() && db.Error == nil && db.AddError(tx.Commit().Error) == nil
}

// editValues has edit called when GORM is about to write the statement's VALUES, until the function that it returns is called.
func editValues(stmt *gorm.Statement, edit func(*clause.Values)) (stop func()) {
	hooked := stmt.Clauses[valuesClause]
	original := hooked.Builder
	hooked.Builder = func(c clause.Clause, b clause.Builder) {
		// A hook that copies the statement copies this builder too.
		if values, ok := c.Expression.(clause.Values); ok && b == clause.Builder(stmt) {
			edit(&values)
			c.Expression = values
		}
		c.Builder = original
		c.Build(b)
	}
	stmt.Clauses[valuesClause] = hooked
	return func() {
		c := stmt.Clauses[valuesClause]
		c.Builder = original
		stmt.Clauses[valuesClause] = c
	}
}
