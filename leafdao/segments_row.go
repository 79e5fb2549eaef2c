package leafdao

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/core/store"
	"github.com/idgen/idgen/internal/sqldialect"
)

// counterRow is what a reservation needs to know of its counter.
type counterRow struct {
	Counter
	// exists is false if Counter is the row that would be created.
	exists bool
	// gapEnd is the highest id to skip since readOn became the primary.
	gapEnd int64
	readOn primary
}

func (s *Store) readCounter(ctx context.Context, q querier, req store.SegmentRequest) (counterRow, error) {
	var rows []Counter
	err := q.eachFromAnyServer(ctx, s.selectCounter(q, req.Biz), s.scanCounters(&rows))
	switch {
	case err != nil:
		return counterRow{}, err
	case len(rows) > 1:
		return counterRow{}, s.notUnique(int64(len(rows)))
	case len(rows) == 1:
		return counterRow{Counter: rows[0], exists: true}, nil
	case s.cfg.SkipCreate && !isScope(req.Biz):
		return counterRow{}, refusal("the biz has no row, and SkipCreate is set")
	}
	return counterRow{Counter: Counter{Biz: req.Biz, Step: req.NewRowStep()}}, nil
}

// isScope tells the counter of one tenant or period, whose row nobody can insert in advance.
// Only such a name has a comma.
func isScope(counter string) bool { return strings.Contains(counter, ",") }

func (s *Store) selectCounters(q querier) string {
	return "SELECT " + s.format.key + ", max_id, step FROM " + q.table
}

func (s *Store) selectCounter(q querier, biz string) statement {
	return statement{s.selectCounters(q) + " WHERE " + s.format.key + " = ?", []any{biz}}
}

func (s *Store) scanCounters(counters *[]Counter) func(*sql.Rows) error {
	return func(rows *sql.Rows) error {
		var c Counter
		var maxID sql.NullString // as text, since MySQL's column is unsigned
		var step sql.NullInt64
		if err := rows.Scan(&c.Biz, &maxID, &step); err != nil {
			return classifiedError{fmt.Errorf("%w: %w", core.ErrInvalidRow, err)}
		}
		highest, err := s.highestOf(maxID)
		c.Highest, c.Step = highest, step.Int64
		*counters = append(*counters, c)
		return err
	}
}

// highestOf returns the highest id that has been reserved of a counter with this max_id.
func (s *Store) highestOf(maxID sql.NullString) (int64, error) {
	n, err := strconv.ParseInt(maxID.String, 10, 64) // saturates
	if err != nil && !errors.Is(err, strconv.ErrRange) || n == math.MinInt64 {
		return 0, classifiedError{fmt.Errorf("%w: max_id is %q", core.ErrInvalidRow, maxID.String)}
	}
	return n - s.format.offset, nil
}

// setCounter raises the counter to highest, if it is still as in row and condition holds.
func (s *Store) setCounter(ctx context.Context, q querier, row counterRow, highest int64, condition statement) error {
	f := &s.format
	if row.exists {
		return s.oneRowChanged(q.exec(ctx, statement{
			"UPDATE " + q.table + " SET max_id = ?, " + f.touch + " WHERE " + f.key + " = ? AND max_id = ?",
			[]any{highest + f.offset, row.Biz, row.Highest + f.offset},
		}.and(condition)))
	}
	columns, values := "max_id, step, "+f.columns, "?, ?, ?, "+f.values
	insert := func(highest int64, condition statement) statement {
		return q.insert(f.key, columns, statement{values, []any{row.Biz, highest + f.offset, row.Step}}, condition)
	}
	switch unique, err := s.hasUniqueBiz(ctx, q); {
	case err != nil:
		return err
	case !unique: // two inserts could both succeed, so neither may grant ids
		return &missingRow{insert(0, statement{})}
	}
	changed, err := q.exec(ctx, insert(highest, condition))
	if s.is(err, sqldialect.Duplicate) {
		if s.dialect.Store.SkipDuplicate != "" && f.serial != "" {
			// A duplicate biz would have been skipped, so the duplicate is the serial id: its sequence is behind the
			// rows, as after a move by logical replication. The account may lack the right to set the sequence, so
			// this row takes a negative id, which the sequence will never give.
			columns, values = columns+", "+f.serial, values+", "+strconv.Itoa(-1-rand.N(math.MaxInt32))
		}
		return &missingRow{insert(0, statement{})} // a rival's row, or else an error that withRepair reports
	}
	return s.oneRowChanged(changed, err)
}

// hasUniqueBiz tells whether an INSERT can be trusted not to make a second row for a biz.
func (s *Store) hasUniqueBiz(ctx context.Context, q querier) (bool, error) {
	if s.dialect.Store.SkipDuplicate != "" || s.uniqueBiz.Load() {
		return true, nil
	}
	table := sqldialect.Table{Name: q.table}
	err := s.dialect.ReadIndexes(ctx, q.tx, &table)
	unique := slices.ContainsFunc(table.Indexes, func(index sqldialect.Index) bool {
		return index.Unique && len(index.Columns) == 1 && index.Has(s.format.key)
	})
	s.uniqueBiz.Store(unique)
	return unique, err
}

// oneRowChanged judges the outcome of a write to a counter.
func (s *Store) oneRowChanged(changed int64, err error) error {
	switch {
	case err != nil:
		return err
	case changed == 0:
		return errStale
	case changed > 1:
		return s.notUnique(changed)
	}
	return nil
}

func (s *Store) notUnique(rows int64) error {
	return classifiedError{fmt.Errorf("%w: the biz has %d rows; %s needs a unique index",
		core.ErrInvalidRow, rows, s.format.key)}
}
