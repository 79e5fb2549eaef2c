package leafdao

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/core/store"
	"github.com/idgen/idgen/internal/sqldialect"
)

// Counter is a row of the counter table.
type Counter struct {
	Biz string
	// Highest is the highest id that has been reserved, whatever the table's format.
	Highest int64
	Step    int64
}

// ReserveSegment implements [store.Store].
func (s *Store) ReserveSegment(ctx context.Context, req store.SegmentRequest) (store.SegmentResult, error) {
	if err := s.checkBiz(req.Biz); err != nil {
		return store.SegmentResult{}, err
	}
	var res store.SegmentResult
	err := s.write(ctx, s.counters, func(ctx context.Context, q querier) (err error) {
		res, err = s.reserve(ctx, q, req)
		if errors.As(err, new(classifiedError)) && !q.retry {
			return errStale // the row that it objects to may be from memory or from a replica
		}
		if s.is(err, sqldialect.NotOffered) {
			s.guard.invalidate()
		}
		return err
	})
	if err != nil {
		return store.SegmentResult{}, err
	}
	return res, nil
}

// reserve is one try at a reservation. For a biz that was used lately it is one statement.
func (s *Store) reserve(ctx context.Context, q querier, req store.SegmentRequest) (res store.SegmentResult, err error) {
	p, err := s.primary(ctx, q)
	if err != nil {
		return res, err
	}
	row, known := s.recent.Get(req.Biz)
	if !known || row.readOn != p || q.retry || req.IfBelow > 0 {
		if row, err = s.readCounter(ctx, q, req); err != nil {
			return res, err
		}
		if row.gapEnd, err = s.gapEnd(ctx, q, p, row, req); err != nil {
			return res, err
		}
		row.readOn = p
	}
	if req.IfBelow > 0 && row.Highest >= req.IfBelow {
		s.recent.Put(req.Biz, row) // a draw often follows
		last := min(row.Highest, highestID)
		return store.SegmentResult{First: last + 1, Last: last, Previous: row.Highest, Step: row.Step}, nil
	}
	req.Floor = max(req.Floor, row.gapEnd+1)
	if res, err = req.Apply(row.Highest, row.Step); err != nil {
		return res, classifiedError{err}
	}
	current, err := s.isCurrent(q, p)
	if err != nil {
		return res, err
	}
	switch {
	case row.exists && res.First == row.Highest+1 && q.call != nil:
		res, err = s.addToCounter(ctx, q, req, res, current)
	case row.exists:
		err = s.setCounter(ctx, q, row, res.Last, statement{"step = ?", []any{row.Step}}.and(current))
	default:
		err = s.setCounter(ctx, q, row, res.Last, current)
	}
	if err == nil {
		row.Highest, row.exists = res.Last, true
		s.recent.Put(req.Biz, row)
	}
	return res, err
}

// addToCounter takes as many ids as planned from wherever the counter is by now, so
// that processes which share a biz never have to try again.
func (s *Store) addToCounter(
	ctx context.Context, q querier, req store.SegmentRequest, planned store.SegmentResult, condition statement,
) (store.SegmentResult, error) {
	size := planned.Last - planned.First + 1
	// Between these, Apply would also give the size ids that follow the counter.
	least, most := req.Floor-1, highestID-size
	if req.IfBelow > 0 {
		most = min(most, req.IfBelow-1)
	}
	f := &s.format
	rest := statement{
		", " + f.touch + " WHERE " + f.key + " = ? AND step = ? AND max_id BETWEEN ? AND ?",
		[]any{req.Biz, planned.Step, least + f.offset, most + f.offset},
	}.and(condition)
	maxID, changed, err := q.updateAndRead(ctx, sqldialect.Update{
		Column: "max_id", Value: "max_id + ?", Rest: rest.text, Args: append([]any{size}, rest.args...),
	})
	if err = s.oneRowChanged(changed, err); err != nil {
		return store.SegmentResult{}, err
	}
	last := maxID - f.offset
	if last-size < least || last-size > most {
		return store.SegmentResult{},
			refusal("the database or a proxy reported %d as the new max_id, which it cannot be", maxID)
	}
	return store.SegmentResult{First: last - size + 1, Last: last, Previous: last - size, Step: planned.Step}, nil
}

// Raise makes sure that no id up to highest is reserved from now on, as is needed
// after a restore. It never lowers a counter, and returns the row as it was. Ids
// that generators have in reserve are not affected.
func (s *Store) Raise(ctx context.Context, biz string, highest int64) (before Counter, err error) {
	if highest < 0 || highest > highestID {
		return Counter{}, fmt.Errorf("%w: %d is outside 0 to %d", core.ErrInvalidID, highest, int64(highestID))
	}
	if err := s.checkBiz(biz); err != nil {
		return Counter{}, err
	}
	err = s.write(ctx, s.counters, func(ctx context.Context, q querier) error {
		q.retry = true // what it returns must be the primary's row
		row, err := s.readCounter(ctx, q, store.SegmentRequest{Biz: biz})
		before = row.Counter
		if err != nil || row.exists && highest <= row.Highest {
			return err
		}
		return s.setCounter(ctx, q, row, highest, statement{})
	})
	return before, err
}

// checkBiz comes before the database's own check, which outside strict mode truncates.
func (s *Store) checkBiz(biz string) error {
	switch length := utf8.RuneCountInString(biz); {
	case strings.TrimSpace(biz) == "" || !utf8.ValidString(biz) || strings.ContainsRune(biz, 0):
		return fmt.Errorf("%w: it must be non-blank UTF-8 text with no NUL", core.ErrInvalidBiz)
	case length > s.format.keyLength:
		return fmt.Errorf("%w: it has %d characters, and %s.%s holds %d",
			core.ErrInvalidBiz, length, s.counters.name, s.format.key, s.format.keyLength)
	}
	return nil
}
