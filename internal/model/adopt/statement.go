package adopt

import (
	"context"
	"database/sql"
	"time"

	"github.com/idgen/idgen/internal/model/tagged"
	"github.com/idgen/idgen/leafdao"
)

// Statement is a write that is about to be sent: its rows, its table and its connection.
type Statement struct {
	Rows tagged.Rows
	// Table is quoted, as the statement names it.
	Table string
	// Tenant is whatever else the ORM's side knows to decide which table that is, such as the session's search_path.
	// Only equality matters.
	Tenant string
	// Tentative is set while a hook may still pick another table. That Table does not exist is then no error.
	Tentative bool
	// Conn is what the statement will run on. InTx tells whether that is a transaction or a single connection; Conn is
	// then comparable, and the same for all its statements. A transaction also has the method Rollback() error.
	Conn leafdao.Tx
	InTx bool
	// OwnTx is set if idgen has begun that transaction, and no hook or other code of the application's has run in it.
	// That spares a gapless draw the round trips that prove it to be open.
	OwnTx bool
	// Begin starts a transaction on Conn, for a read that has to reach the primary.
	// It is not needed if InTx is set or Conn is a *sql.DB.
	Begin func(context.Context) (tx leafdao.Tx, rollback func(), err error)
	// Pool is the ORM's pool, or nil if a wrapper hides it. Slow reads run there, apart from any caller.
	Pool *sql.DB

	// Clock, which may be nil, returns the present for a column that the ORM dates by a clock of its own, and zero for
	// any other.
	Clock func(column int) time.Time

	// upcoming is nil unless it draws from several counters.
	upcoming  *upcoming
	oneNumber [1]int64
}

// Room returns a slice for count numbers. Most creates have one row, so that case costs no allocation.
func (st *Statement) Room(count int) []int64 {
	if count == 1 {
		return st.oneNumber[:]
	}
	return make([]int64, count)
}

// on returns a statement with no rows on st's connection, for another table.
func (st *Statement) on(table string) *Statement {
	return &Statement{Table: table, Tenant: st.Tenant, Conn: st.Conn, InTx: st.InTx, Begin: st.Begin, Pool: st.Pool}
}
