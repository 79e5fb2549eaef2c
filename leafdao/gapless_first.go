package leafdao

import (
	"context"
	"fmt"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/core/store"
)

// This file keeps the records that tell an audit which numbers of a gapless series no row should have: where the series
// began, which is at 1 if there is no record, and how many numbers it has passed since.

// firstPrefix and a counter's name make the name of its record. No counter has such a name: a plain one has no comma,
// and a scoped one has no "#" before its first comma.
const firstPrefix = "#first,"

// passedPrefix does the same for [store.GaplessCounter].Passed.
const passedPrefix = "#passed,"

// SetGaplessFirst records that the series of a gapless counter began at first, so that an audit does not miss the
// numbers below. The store does so by itself for a new series. It refuses a counter that does not exist, or has
// not come so far.
func (s *Store) SetGaplessFirst(ctx context.Context, counter string, first int64) error {
	last, exists, err := s.ReadGapless(ctx, counter)
	switch {
	case err != nil:
		return err
	case !exists || isReserved(counter):
		return fmt.Errorf("%w: there is no such gapless counter", core.ErrInvalidBiz)
	case first < 1 || first > last+1:
		return fmt.Errorf("%w: its next number is %d, so its series cannot have begun at %d",
			core.ErrInvalidID, last+1, first)
	}
	return s.write(ctx, s.gapless, func(ctx context.Context, q querier) error {
		return s.putGapless(ctx, q, firstPrefix+counter, first)
	})
}

// addToExisting returns 0 if the counter has no row. If the request is the first to move it, it records the beginning.
// A counter that is in use takes one statement, as it does for a request with no First.
func (s *Store) addToExisting(ctx context.Context, q querier, req store.GaplessRequest) (last int64, err error) {
	if req.First > 1 {
		if last, err = s.addToGapless(ctx, q, req, 1); last != 0 || err != nil {
			return last, err
		}
	}
	if last, err = s.addToGapless(ctx, q, req, 0); last != 0 && last == req.Floor+req.Count {
		err = s.insertFirst(ctx, q, req.Counter, req.First)
	}
	return last, err
}

// insertCounter inserts the record first, so that no crash leaves the counter without it.
func (s *Store) insertCounter(ctx context.Context, q querier, name string, initial GaplessCounter) error {
	if err := s.insertFirst(ctx, q, name, initial.First); err != nil {
		return err
	}
	return s.insertGapless(ctx, q, name, initial.Last)
}

// insertFirst records where a new series begins, unless that is at 1 or a rival has recorded it.
func (s *Store) insertFirst(ctx context.Context, q querier, counter string, first int64) error {
	if first <= 1 {
		return nil
	}
	return s.insertGapless(ctx, q, firstPrefix+counter, first)
}

// moveFirst is for a counter that is set by hand, from before to after. A series that has used no number yet then
// begins at the new place, and so does one that goes back below its beginning. Any other jump is a gap.
func (s *Store) moveFirst(ctx context.Context, q querier, counter string, before, after int64) error {
	first := int64(1)
	if err := q.each(ctx, selectGapless(q, firstPrefix+counter), into(&first)); err != nil {
		return err
	}
	if next := after + 1; next != first && (before < first || next < first) {
		return s.putGapless(ctx, q, firstPrefix+counter, next)
	}
	return nil
}

// addPassed adds to the record of the numbers that a counter has left out. The counter is locked.
func (s *Store) addPassed(ctx context.Context, q querier, req store.GaplessRequest) error {
	if req.Passed == 0 {
		return nil
	}
	record := store.GaplessRequest{Counter: passedPrefix + req.Counter, Count: req.Passed}
	if err := s.insertGapless(ctx, q, record.Counter, 0); err != nil {
		return err
	}
	_, err := s.addToGapless(ctx, q, record, 0)
	return err
}

// putGapless gives a row its value, whether or not it exists. It inserts first, since on MySQL an UPDATE that finds no
// row locks the gap, and two transactions that then insert there deadlock.
func (s *Store) putGapless(ctx context.Context, q querier, name string, value int64) error {
	if err := s.insertGapless(ctx, q, name, value); err != nil {
		return err
	}
	return setGapless(ctx, q, name, value)
}
