package sqldialect

import (
	"context"
	"database/sql"
	"fmt"
	"math/bits"
	"strings"
	"time"
)

// inMySQLTransaction sets a savepoint and looks whether it is still there. MySQL has no variable to ask.
func inMySQLTransaction(ctx context.Context, tx Conn, _ string) (bool, error) {
	_, err := tx.ExecContext(ctx, "SAVEPOINT idgen_check")
	if err == nil {
		_, err = tx.ExecContext(ctx, "RELEASE SAVEPOINT idgen_check")
	}
	if reported, _ := findDriverError(err, readMySQLError); reported.number == 1305 { // no such savepoint
		return false, nil
	}
	return err == nil, err
}

// mysqlRowLocks is [Dialect.ForRowLocks]. A session that waits for a row lock stays on the server after its
// client has gone, so a statement carries a time limit where it can. On MariaDB any statement can. On MySQL, and
// behind ProxySQL, only a SELECT can, which must end in FOR UPDATE.
type mysqlRowLocks struct {
	tx  Conn
	srv *Server
}

func (l mysqlRowLocks) ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error) {
	return l.tx.ExecContext(ctx, l.withTimeLimit(ctx, query), args...)
}

func (l mysqlRowLocks) QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error) {
	return l.tx.QueryContext(ctx, l.withTimeLimit(ctx, query), args...)
}

func (l mysqlRowLocks) withTimeLimit(ctx context.Context, query string) string {
	limit := timeLimitMillis(ctx)
	rest, isSelect := strings.CutPrefix(query, "SELECT ")
	switch {
	case !l.srv.LocksBySelect:
		return fmt.Sprintf("SET STATEMENT max_statement_time = %.3f%s FOR %s",
			float64(limit)/1000, l.srv.moreStatementSettings, query)
	case !isSelect || limit == 0:
		return query
	case l.srv.waitClause:
		return fmt.Sprintf("%s WAIT %d", query, (limit+999)/1000)
	}
	return fmt.Sprintf("SELECT /*+ MAX_EXECUTION_TIME(%d) */ %s", limit, rest)
}

// timeLimitMillis ends a little after ctx, so that the caller gets its own error. It is rounded, so that few
// texts of statements result. 0 is no limit.
func timeLimitMillis(ctx context.Context) int64 {
	deadline, ok := ctx.Deadline()
	if !ok {
		return 0
	}
	left := min(max(time.Until(deadline), 0), 24*time.Hour).Milliseconds()
	step := int64(1) << max(bits.Len64(uint64(left))-5, 5)
	return (left/step + 2) * step
}
