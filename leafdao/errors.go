package leafdao

import (
	"errors"
	"fmt"
	"strings"

	"github.com/idgen/idgen/core"
)

// fault is what a driver's error means to us.
type fault int

const (
	unavailable  fault = iota // may pass; the generator tries again later
	conflict                  // lost against another transaction; try again at once
	missingTable              // create it
	duplicate                 // another process created the same table or row first
	readOnly                  // the connection leads to a replica
	notOffered                // this server lacks a function or variable, at least for now
	refused                   // will not pass
)

// errStale is a conflict that we found ourselves: what a step relied on is out of date.
var errStale = errors.New("the row changed after it was read")

// errReplica is a readOnly fault that we found ourselves.
var errReplica = errors.New("the server is a standby")

// errMoved reports a table that has appeared in another schema of the search path,
// as after a migration. The next call finds it there.
var errMoved = errors.New("it is now in another schema of the search path")

// classifiedError is an error that already matches a sentinel. It may quote a user's
// text, so it is never classified by its message.
type classifiedError struct{ error }

func (e classifiedError) Unwrap() error { return e.error }

// refusal makes a classified error that matches [core.ErrRefused].
func refusal(format string, args ...any) error {
	return classifiedError{fmt.Errorf("%w: %w", core.ErrRefused, fmt.Errorf(format, args...))}
}

// is tells whether err is the database's, and of kind f.
func (s *Store) is(err error, f fault) bool {
	var classified classifiedError
	var missing *missingRow
	switch {
	case err == nil || errors.As(err, &classified) || errors.As(err, &missing):
		return false
	case errors.Is(err, errStale):
		return f == conflict
	case errors.Is(err, errReplica):
		return f == readOnly
	}
	return s.dialect.classify(err) == f
}

// explain makes err match a sentinel, which tells the generator whether to retry.
func (s *Store) explain(err error) error {
	var classified classifiedError
	switch {
	case err == nil || errors.As(err, &classified):
		return err
	case strings.Contains(err.Error(), "sql: database is closed"):
		return fmt.Errorf("%w: %w: %w", core.ErrUnavailable, core.ErrRefused, err)
	case s.is(err, refused) || s.is(err, missingTable) || s.is(err, duplicate):
		return fmt.Errorf("%w: %w", core.ErrRefused, err)
	}
	return fmt.Errorf("%w: %w", core.ErrUnavailable, err)
}

// classifyState reads the standard part of a SQLSTATE.
func classifyState(state string) fault {
	switch class := state[:min(len(state), 2)]; {
	case state == "25006":
		return readOnly
	case class == "40":
		return conflict
	case class == "0A", class == "22", class == "23", class == "28", class == "3D", class == "3F", class == "42":
		return refused
	}
	return unavailable
}
