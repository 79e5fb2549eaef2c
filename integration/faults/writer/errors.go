package writer

import (
	"database/sql"
	"errors"
	"strings"

	"github.com/go-sql-driver/mysql"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/idgen/idgen/core"
)

// outage tells whether err is what idgen returns while it cannot reach the database.
func outage(err error) bool {
	return (errors.Is(err, core.ErrUnavailable) || errors.Is(err, core.ErrTimeout)) && !errors.Is(err, core.ErrRefused)
}

// tolerable tells whether the tests' faults can explain err. They cannot explain
// any other error of idgen's, nor a broken constraint such as a duplicate key.
func tolerable(err error) bool {
	const integrityViolation = "23"
	var mysqlErr *mysql.MySQLError
	var postgresErr *pgconn.PgError
	switch {
	case err == nil:
		return true
	case errors.Is(err, sql.ErrTxDone): // idgen rolls back a transaction in which an outcome is unknown
		return true
	case errors.As(err, &mysqlErr) && string(mysqlErr.SQLState[:2]) == integrityViolation,
		errors.As(err, &postgresErr) && strings.HasPrefix(postgresErr.Code, integrityViolation):
		return false
	}
	for _, sentinel := range []error{
		core.ErrRefused, core.ErrInvalidRow, core.ErrExhausted, core.ErrClockBackwards, core.ErrClockAhead,
		core.ErrLayoutMismatch, core.ErrNoWorker, core.ErrPoolFull, core.ErrClosed, core.ErrUnknownRow,
		core.ErrIDTaken, core.ErrNumberChange,
	} {
		if errors.Is(err, sentinel) {
			return false
		}
	}
	return true
}

// deadlock goes by the text, which MySQL, MariaDB and PostgreSQL share, so that no wrapping can hide it.
func deadlock(err error) bool {
	return err != nil && strings.Contains(strings.ToLower(err.Error()), "deadlock")
}
