package leafdao

import (
	"errors"
	"fmt"
	"slices"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/internal/sqldialect"
)

// errStale is a conflict that we found ourselves: what a step relied on is out of date.
var errStale = errors.New("the row changed after it was read")

// errReplica is a read-only server that we found ourselves.
var errReplica = errors.New("the server is a standby")

// errMoved reports a table that has appeared in another schema of the search path,
// as after a migration. The next call finds it there.
var errMoved = errors.New("it is now in another schema of the search path")

// classifiedError is an error that already matches a sentinel. What it wraps may come
// from a statement of the caller's, so it is not classified again.
type classifiedError struct{ error }

func (e classifiedError) Unwrap() error { return e.error }

// refusal makes a classified error that matches [core.ErrRefused].
func refusal(format string, args ...any) error {
	return classifiedError{fmt.Errorf("%w: %w", core.ErrRefused, fmt.Errorf(format, args...))}
}

// is tells whether err is a failed statement, of one of the classes.
func (s *Store) is(err error, classes ...sqldialect.Class) bool {
	switch {
	case err == nil || errors.As(err, new(classifiedError)) || errors.As(err, new(*missingRow)):
		return false
	case errors.Is(err, errStale):
		return slices.Contains(classes, sqldialect.Conflict)
	case errors.Is(err, errReplica):
		return slices.Contains(classes, sqldialect.ReadOnly)
	}
	return slices.Contains(classes, s.dialect.Classify(err))
}

// explain makes err match a sentinel, which tells the generator whether to retry.
func (s *Store) explain(err error) error {
	var classified classifiedError
	switch {
	case err == nil || errors.As(err, &classified):
		return err
	case sqldialect.IsClosedPool(err):
		return fmt.Errorf("%w: %w: %w", core.ErrUnavailable, core.ErrRefused, err)
	case s.is(err, sqldialect.Refused, sqldialect.Denied, sqldialect.MissingTable, sqldialect.TableExists,
		sqldialect.Duplicate):
		return fmt.Errorf("%w: %w", core.ErrRefused, err)
	}
	return fmt.Errorf("%w: %w", core.ErrUnavailable, err)
}
