package gormplugin

// This file finds a statement's table and connection, and its outcome.

import (
	"context"
	"database/sql"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"github.com/idgen/idgen/gormplugin/internal/statement"
	"github.com/idgen/idgen/gormplugin/internal/upsert"
	"github.com/idgen/idgen/internal/model/adapter"
	"github.com/idgen/idgen/internal/sqldialect"
	"github.com/idgen/idgen/leafdao"
)

// tableName is all that decides which table a statement writes to.
type tableName struct {
	name, expr string
	inClause   clause.Table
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
	if insert, ok := stmt.Clauses[statement.Insert].Expression.(clause.Insert); ok {
		name.inClause = insert.Table
	} else if update, ok := stmt.Clauses[statement.Update].Expression.(clause.Update); ok {
		name.inClause = update.Table
	}
	if name.inClause.Name == clause.CurrentTable {
		name.inClause = clause.Table{}
	}
	return name
}

// maxTables bounds the memory of a model whose rows go to ever new tables.
const maxTables = 4096

func (m *model) tableOf(stmt *gorm.Statement) *upsert.Destination {
	name := tableNameOf(stmt)
	return m.tables.GetOrPut(name, func() *upsert.Destination {
		switch {
		case name.inClause.Name != "":
			return &upsert.Destination{Quoted: stmt.Quote(name.inClause)}
		case name.expr != "":
			return &upsert.Destination{Quoted: name.expr}
		}
		return &upsert.Destination{Quoted: stmt.Quote(name.name)}
	})
}

// statementOn describes to the adapter a write to table, on the connection of stmt.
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

// confirmed returns write, which is one of GORM's steps, with its success judged by [sqldialect.Dialect.Confirm].
func (p *Plugin) confirmed(write func(*gorm.DB)) func(*gorm.DB) {
	return func(db *gorm.DB) {
		write(db)
		db.Error = sqldialect.For(p.source.Dialect).Confirm(db.Statement.Context, db.Error)
	}
}
