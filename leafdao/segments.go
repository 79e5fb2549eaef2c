package leafdao

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/idgen/idgen/core"
)

// Counter is a row of the counter table.
type Counter struct {
	Biz string
	// Highest is the highest id that has been reserved, whatever the table's format.
	Highest int64
	Step    int64
}

// ReserveSegment implements [core.SegmentStore].
func (s *Store) ReserveSegment(ctx context.Context, req core.SegmentRequest) (core.SegmentResult, error) {
	var res core.SegmentResult
	err := s.moveCounter(ctx, req, func(c Counter) (highest int64, err error) {
		res, err = req.Apply(c.Highest, c.Step)
		return res.Last, err
	})
	if err != nil {
		return core.SegmentResult{}, err
	}
	return res, nil
}

// Raise makes sure that no id up to highest is reserved from now on, as is needed
// after a restore. It never lowers a counter, and returns the row as it was. Ids
// that generators have in hand are not affected.
func (s *Store) Raise(ctx context.Context, biz string, highest int64) (before Counter, err error) {
	if highest < 0 || highest == math.MaxInt64 {
		return Counter{}, fmt.Errorf("%w: %d is outside 0 to %d", core.ErrInvalidID, highest, int64(math.MaxInt64-1))
	}
	err = s.moveCounter(ctx, core.SegmentRequest{Biz: biz}, func(c Counter) (int64, error) {
		before = c
		return highest, nil
	})
	return before, err
}

// moveCounter locks the row of req.Biz and raises it to what decide returns.
func (s *Store) moveCounter(ctx context.Context, req core.SegmentRequest, decide func(Counter) (int64, error)) error {
	if err := s.checkBiz(req.Biz); err != nil {
		return err
	}
	f := &s.format
	return s.write(ctx, s.counters, func(ctx context.Context, q session) error {
		rows, err := s.readCounters(ctx, q, statement{" WHERE " + f.key + " = ?" + s.dialect.forUpdate, []any{req.Biz}})
		switch {
		case err != nil:
			return err
		case len(rows) == 0:
			return s.missingCounter(q, req)
		case len(rows) > 1:
			return classifiedError{fmt.Errorf("%w: the biz has %d rows; %s needs a unique index", core.ErrInvalidRow, len(rows), f.key)}
		}
		highest, err := decide(rows[0])
		if err != nil {
			return classifiedError{err}
		}
		if highest <= rows[0].Highest {
			return nil
		}
		// Comparing max_id keeps this safe even where the lock does not hold, as on MyISAM.
		changed, err := q.exec(ctx, statement{
			"UPDATE " + q.table + " SET max_id = ?, " + f.touch + " WHERE " + f.key + " = ? AND max_id = ?",
			[]any{highest + f.offset, req.Biz, rows[0].Highest + f.offset},
		})
		if err == nil && changed != 1 {
			return errOvertaken
		}
		return err
	})
}

func (s *Store) missingCounter(q session, req core.SegmentRequest) error {
	if s.cfg.SkipCreate {
		return classifiedError{fmt.Errorf("%w: the biz has no row, and SkipCreate is set", core.ErrRefused)}
	}
	f := &s.format
	return &missingRow{statement{
		"INSERT INTO " + q.table + " (" + f.key + ", max_id, step, " + f.columns + ") VALUES (?, ?, ?, " + f.values + ")" +
			s.dialect.onDuplicate(f.key),
		[]any{req.Biz, f.offset, req.NewRowStep()},
	}}
}

func (s *Store) readCounters(ctx context.Context, q session, tail statement) ([]Counter, error) {
	var counters []Counter
	tail.text = "SELECT " + s.format.key + ", max_id, step FROM " + q.table + tail.text
	err := q.each(ctx, tail, func(rows *sql.Rows) error {
		var c Counter
		var maxID sql.NullString // as text, since MySQL's column is unsigned
		var step sql.NullInt64
		if err := rows.Scan(&c.Biz, &maxID, &step); err != nil {
			return classifiedError{fmt.Errorf("%w: %w", core.ErrInvalidRow, err)}
		}
		n, err := strconv.ParseInt(maxID.String, 10, 64) // saturates
		if err != nil && !errors.Is(err, strconv.ErrRange) || n == math.MinInt64 {
			return classifiedError{fmt.Errorf("%w: max_id is %q", core.ErrInvalidRow, maxID.String)}
		}
		c.Highest, c.Step = n-s.format.offset, step.Int64
		counters = append(counters, c)
		return nil
	})
	return counters, err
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
