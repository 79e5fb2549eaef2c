package leafdao

import (
	"context"
	"database/sql"
	"slices"
	"strings"
)

// maxListedCounters is the most counters that one query names.
const maxListedCounters = 400

// GaplessCounters returns the gapless counters in order of name. It reads in the transaction given to [WithTx],
// if there is one, and locks and creates nothing. A missing table counts as empty.
func (s *Store) GaplessCounters(ctx context.Context) ([]GaplessCounter, error) {
	rows, err := s.gaplessRowsWhere(ctx, statement{text: "1 = 1"})
	return countersIn(rows), err
}

// FindGapless implements [store.Store]. It reads as [Store.GaplessCounters] does.
func (s *Store) FindGapless(ctx context.Context, names []string) (counters []GaplessCounter, err error) {
	for chunk := range slices.Chunk(names, maxListedCounters) {
		listed := statement{text: "counter IN (?" + strings.Repeat(", ?", 3*len(chunk)-1) + ")"}
		for _, name := range chunk {
			listed.args = append(listed.args, name, firstPrefix+name, passedPrefix+name)
		}
		rows, err := s.gaplessRowsWhere(ctx, listed)
		if err != nil {
			return nil, err
		}
		counters = append(counters, countersIn(rows)...)
	}
	return counters, nil
}

// GaplessPeriods implements [store.Store]. It reads as [Store.GaplessCounters] does.
func (s *Store) GaplessPeriods(ctx context.Context, prefix string) (earliest, latest string, err error) {
	var first, last sql.NullString
	err = s.readGapless(ctx, func(ctx context.Context, q querier) error {
		// Every collation sorts digits before letters, so the index finds both ends. One that ignores commas
		// also puts the names of other bizs in between, and those with no period.
		end := "(SELECT counter FROM " + q.table + " WHERE counter > ? AND counter < ? AND SUBSTR(counter, 1, ?) = ? " +
			"AND SUBSTR(counter, ?, 1) <> ',' ORDER BY counter"
		args := []any{prefix + "0", prefix + "a", len(prefix), prefix, len(prefix) + 1}
		ends := statement{"SELECT " + end + " LIMIT 1), " + end + " DESC LIMIT 1)", slices.Repeat(args, 2)}
		return q.each(ctx, ends, into(&first, &last))
	})
	return first.String, last.String, err
}

// gaplessRowsWhere returns rows of the gapless table, reserved or not, in order of name.
func (s *Store) gaplessRowsWhere(ctx context.Context, where statement) (found []GaplessCounter, err error) {
	err = s.readGapless(ctx, func(ctx context.Context, q querier) error {
		found = nil
		query := "SELECT counter, last_number FROM " + q.table + " WHERE " + where.text + " ORDER BY counter"
		return q.each(ctx, statement{query, where.args}, func(rows *sql.Rows) error {
			var row GaplessCounter
			err := rows.Scan(&row.Name, &row.Last)
			found = append(found, row)
			return err
		})
	})
	return found, err
}

// countersIn leaves out the reserved rows, and gives each counter what those record of it.
func countersIn(rows []GaplessCounter) (counters []GaplessCounter) {
	records := map[string]int64{}
	for _, row := range rows {
		if isReserved(row.Name) {
			records[row.Name] = row.Last
		}
	}
	for _, row := range rows {
		if !isReserved(row.Name) {
			row.First, row.Passed = records[firstPrefix+row.Name], records[passedPrefix+row.Name]
			counters = append(counters, row)
		}
	}
	return counters
}

// isReserved tells whether a row of the gapless table is a record and not a counter.
func isReserved(name string) bool {
	return strings.HasPrefix(name, firstPrefix) || strings.HasPrefix(name, passedPrefix) ||
		strings.HasPrefix(name, bizPrefix)
}
