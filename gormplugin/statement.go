package gormplugin

// This file finds a statement's table and connection.

import (
	"context"
	"database/sql"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"github.com/idgen/idgen/gormplugin/internal/statement"
	"github.com/idgen/idgen/gormplugin/internal/upsert"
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
		built := statement.BlankLike(stmt)
		stmt.TableExpr.Build(built)
		name.expr = built.SQL.String()
	}
	if insert, ok := stmt.Clauses[statement.Insert].Expression.(clause.Insert); ok && insert.Table.Name != clause.CurrentTable {
		name.insert = insert.Table
	}
	return name
}

func (m *model) tableOf(stmt *gorm.Statement) *upsert.Table {
	name := tableNameOf(stmt)
	m.mu.RLock()
	t := m.tables[name]
	m.mu.RUnlock()
	if t != nil {
		return t
	}

	t = &upsert.Table{Quoted: name.expr}
	switch {
	case name.insert.Name != "":
		t.Quoted = stmt.Quote(name.insert)
	case name.expr == "":
		t.Quoted = stmt.Quote(name.name)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.tables[name] == nil {
		m.tables[name] = t
	}
	return m.tables[name]
}

// statementOn describes to the adapter an INSERT into table, on the connection of stmt.
func (p *Plugin) statementOn(stmt *gorm.Statement, table string, rows adapter.Rows) adapter.Statement {
	conn, held := statement.Conn(stmt)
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
			return tx, func() { _ = statement.RollBack(tx) }, err
		}
	}
	return st
}
