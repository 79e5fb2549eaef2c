package sqldialect

import (
	"context"
	"database/sql"
	"fmt"
	"math/bits"
	"regexp"
	"strconv"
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
// client has gone, so each statement carries a time limit: any statement on MariaDB, but only a SELECT on MySQL.
type mysqlRowLocks struct {
	tx  Conn
	srv *Server
}

func (l mysqlRowLocks) ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error) {
	query, args = l.rewrite(ctx, query, args)
	return l.tx.ExecContext(ctx, query, args...)
}

func (l mysqlRowLocks) QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error) {
	query, args = l.rewrite(ctx, query, args)
	return l.tx.QueryContext(ctx, query, args...)
}

func (l mysqlRowLocks) rewrite(ctx context.Context, query string, args []any) (string, []any) {
	if _, plain := l.tx.(*sql.Tx); plain { // a wrapper may keep each text that it sees prepared
		query, args = withLiterals(query, args)
	}
	limit := timeLimitMillis(ctx)
	if !l.srv.LocksBySelect {
		return fmt.Sprintf("SET STATEMENT max_statement_time = %.3f%s FOR %s",
			float64(limit)/1000, l.srv.moreStatementSettings, query), args
	}
	if rest, isSelect := strings.CutPrefix(query, "SELECT "); isSelect {
		return fmt.Sprintf("SELECT /*+ MAX_EXECUTION_TIME(%d) */ %s", limit, rest), args
	}
	return query, args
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

// plainText matches what means the same between quotes in every character set and sql_mode.
var plainText = regexp.MustCompile(`^[\w.,^%~#-]+$`)

// withLiterals writes integers and plain texts into a statement, which then takes one round trip in place of
// two. If it has any other value, or a ? in a name, it stays as it is.
func withLiterals(query string, args []any) (string, []any) {
	parts := strings.Split(query, "?")
	if len(parts) != len(args)+1 {
		return query, args
	}
	for i, arg := range args {
		if number, ok := arg.(int64); ok {
			parts[i] += strconv.FormatInt(number, 10)
		} else if text, ok := arg.(string); ok && plainText.MatchString(text) {
			parts[i] += "'" + text + "'"
		} else {
			return query, args
		}
	}
	return strings.Join(parts, ""), nil
}
