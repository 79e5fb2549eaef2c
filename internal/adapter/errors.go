package adapter

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"net"
	"regexp"
	"slices"
	"strings"

	"github.com/idgen/idgen/core"
)

// ErrTaken is wrapped by an adapter that has stopped an upsert from taking another row for its own.
var ErrTaken = errors.New("another row already has a newly drawn value, and was left as it is; " +
	"the next create will be past such rows, so try again")

// sqlState returns the SQLSTATE of an error from pgx or lib/pq, or "".
func sqlState(err error) string {
	var coded interface{ SQLState() string }
	if errors.As(err, &coded) {
		return coded.SQLState()
	}
	return ""
}

// mentions is for the drivers whose errors have no methods to ask.
func mentions(err error, texts ...string) bool {
	return err != nil && slices.ContainsFunc(texts, func(text string) bool { return strings.Contains(err.Error(), text) })
}

func isMissingTable(err error) bool {
	return sqlState(err) == "42P01" || mentions(err, "Error 1146", "no such table")
}

// isDuplicate tells whether an INSERT failed on a unique index. The last text is GORM's, with TranslateError.
func isDuplicate(err error) bool {
	return sqlState(err) == "23505" || mentions(err, "Error 1062", "UNIQUE constraint failed", "duplicated key not allowed")
}

var (
	mysqlIndex    = regexp.MustCompile(`(?s)Error 1062.* for key '(?:[^']*\.)?([^'.]+)'`)
	mysqlEntry    = regexp.MustCompile(`(?s)Duplicate entry '(.*)' for key`)
	postgresIndex = regexp.MustCompile(`unique constraint "([^"]+)"`)
	sqliteColumns = regexp.MustCompile(`UNIQUE constraint failed: (\S+\.[^\s,]+(?:, \S+\.[^\s,]+)*)`)
)

// duplicateEntry returns the value that err quotes as the duplicate, if it does.
func duplicateEntry(err error) (entry string, quoted bool) {
	if match := mysqlEntry.FindStringSubmatch(err.Error()); match != nil {
		return match[1], true
	}
	return "", false
}

// violatedColumns returns the lower-case columns of the index that a duplicate was met on, or nil if err does not tell.
func violatedColumns(err error, indexes []uniqueIndex) []string {
	if match := sqliteColumns.FindStringSubmatch(err.Error()); match != nil {
		columns := strings.Split(strings.ToLower(match[1]), ", ")
		for i, column := range columns {
			columns[i] = column[strings.LastIndexByte(column, '.')+1:]
		}
		return columns
	}
	for _, pattern := range []*regexp.Regexp{mysqlIndex, postgresIndex} {
		match := pattern.FindStringSubmatch(err.Error())
		for _, index := range indexes {
			if match != nil && index.name == match[1] {
				return index.columns
			}
		}
	}
	return nil
}

// readError says what a failed read was for, and whether it is worth trying again.
func readError(doing string, err error) error {
	switch {
	case err == nil:
		return nil
	case mayPass(err):
		return fmt.Errorf("%w: %s: %w", core.ErrUnavailable, doing, err)
	}
	return fmt.Errorf("%w: %s: %w", core.ErrRefused, doing, err)
}

// mayPass tells a lost connection, a timeout or a conflict from a refusal.
func mayPass(err error) bool {
	var network net.Error
	passing := []error{context.Canceled, context.DeadlineExceeded, driver.ErrBadConn, sql.ErrConnDone, sql.ErrTxDone, io.EOF, io.ErrUnexpectedEOF, core.ErrTimeout}
	if errors.As(err, &network) || slices.ContainsFunc(passing, func(target error) bool { return errors.Is(err, target) }) {
		return true
	}
	if state := sqlState(err); state != "" {
		// Connection, aborted transaction, rollback, resources, lock, operator.
		return slices.Contains([]string{"08", "25", "40", "53", "55", "57"}, state[:min(len(state), 2)])
	}
	return mentions(err, "invalid connection", "conn closed", "database is closed", "is locked", "interrupted",
		// MySQL: too many connections, shutdown, lock timeout, deadlock, killed, time limit.
		"Error 1040", "Error 1053", "Error 1205", "Error 1213", "Error 1317", "Error 3024")
}
