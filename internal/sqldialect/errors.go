package sqldialect

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"io"
	"net"
	"slices"
)

// Class is what an error means to its caller.
type Class int

// The classes.
const (
	// NotReported is an error that the database did not report, such as a lost connection or a failed Scan.
	NotReported Class = iota
	// Unavailable may pass, after a while.
	Unavailable
	// Conflict has lost against another transaction. A new try may succeed at once.
	Conflict
	// ReadOnly is a write that was sent to a replica.
	ReadOnly
	// MissingTable names a table that does not exist.
	MissingTable
	// TableExists is a CREATE of what exists.
	TableExists
	// Duplicate is a violated primary key or unique index.
	Duplicate
	// NotOffered is a function, a variable or a clause that this server lacks.
	NotOffered
	// Denied is a missing right.
	Denied
	// Refused is any other error that will not pass.
	Refused
)

// Outcome is what a failed statement has done to its transaction.
type Outcome int

// The outcomes.
const (
	// Unknown means that the statement may have taken effect, and the transaction may or may not live.
	Unknown Outcome = iota
	// StatementFailed means that the statement changed nothing, and the transaction lives.
	StatementFailed
	// TxAborted means that the transaction cannot commit, unless it is rolled back to an earlier savepoint.
	TxAborted
	// TxEnded means that the database has, or may have, rolled the transaction back. Later statements
	// of that session would commit one by one.
	TxEnded
)

// errorRules are how one database's errors are read.
type errorRules struct {
	read     func(error) (driverError, bool)
	classify func(driverError) Class
	outcome  func(driverError) Outcome
	isGuard  func(driverError) bool
}

// Classify returns the class of the first driver's error that err wraps.
func (d *Dialect) Classify(err error) Class {
	if reported, ok := findDriverError(err, d.errors.read); ok {
		return d.errors.classify(reported)
	}
	return NotReported
}

// IsDuplicate tells whether a write failed on a primary key or a unique index.
func (d *Dialect) IsDuplicate(err error) bool { return d.Classify(err) == Duplicate }

// IsMissingTable tells whether a statement named a table that does not exist.
func (d *Dialect) IsMissingTable(err error) bool { return d.Classify(err) == MissingTable }

// ViolatedIndex returns the name of the index that a duplicate was met on. It is "" unless the driver gives
// that as a field, as PostgreSQL's do.
func (d *Dialect) ViolatedIndex(err error) string {
	reported, _ := findDriverError(err, d.errors.read)
	return reported.index
}

// GuardFired tells whether err is the failure of [Dialect.FailIf].
func (d *Dialect) GuardFired(err error) bool {
	reported, ok := findDriverError(err, d.errors.read)
	return ok && d.errors.isGuard(reported)
}

// Outcome judges the error of a statement that was run in a transaction. Only the database's own report
// proves that a statement failed, so any other error leaves the outcome Unknown.
func (d *Dialect) Outcome(err error) Outcome {
	if reported, ok := findDriverError(err, d.errors.read); ok {
		return d.errors.outcome(reported)
	}
	return Unknown
}

// Confirm returns the error of an application's write, which was sent with ctx and for which the driver gave err.
// glebarez/go-sqlite skips a statement whose context ends just as it starts, and reports success. So on a
// SingleWriter, the outcome of a write that ctx has not outlived is Unknown.
func (d *Dialect) Confirm(ctx context.Context, err error) error {
	if err == nil && d.SingleWriter {
		return ctx.Err()
	}
	return err
}

// MayPass tells a lost connection, a timeout or a conflict from a refusal.
func (d *Dialect) MayPass(err error) bool {
	switch d.Classify(err) {
	case Unavailable, Conflict, ReadOnly:
		return true
	case NotReported:
		var network net.Error
		return errors.As(err, &network) || IsClosedPool(err) || hasCause(err, lostConnectionTexts...) ||
			slices.ContainsFunc(interruptions, func(target error) bool { return errors.Is(err, target) })
	}
	return false
}

var (
	interruptions = []error{
		context.Canceled, context.DeadlineExceeded, driver.ErrBadConn, sql.ErrConnDone, sql.ErrTxDone,
		io.EOF, io.ErrUnexpectedEOF,
	}
	// lostConnectionTexts are the sentinels of go-sql-driver/mysql and of pgx, which cannot be imported.
	lostConnectionTexts = []string{"invalid connection", "conn closed"}
)

// IsClosedPool tells whether the *sql.DB was closed. database/sql does not export that error.
func IsClosedPool(err error) bool { return hasCause(err, "sql: database is closed") }

// hasCause tells whether the whole text of an error that err wraps is one of texts.
func hasCause(err error, texts ...string) bool {
	_, found := findDriverError(err, func(cause error) (driverError, bool) {
		return driverError{}, slices.Contains(texts, cause.Error())
	})
	return found
}

// classifyState reads the standard part of a SQLSTATE.
func classifyState(state string) Class {
	switch class := state[:min(len(state), 2)]; {
	case state == "25006":
		return ReadOnly
	case class == "40":
		return Conflict
	case slices.Contains([]string{"0A", "21", "22", "23", "28", "3D", "3F", "42"}, class):
		return Refused
	}
	return Unavailable
}
