package audit

import (
	"context"
	"database/sql"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/core/store"
	"github.com/idgen/idgen/internal/sqldialect"
)

const (
	// maxWanted is the most counters that are asked for by name. With more, all are read.
	maxWanted = 10_000
	// maxStandIns is the most rows that one query makes up. SQLite joins at most 500 SELECTs.
	maxStandIns = 100
)

// wantedCounters returns a row of each counter that the named scopes can have, by the counter's name.
// It returns nil if all counters have to be read.
func (r *run) wantedCounters(ctx context.Context) (map[string]core.Row, error) {
	series, scopes := r.Table.Field.Series, r.named.rows(maxWanted)
	if scopes == nil {
		return nil, nil
	}
	rows := scopes
	if r.Table.Field.Resets() {
		// A name has its period before its scope, so no index finds a scope's counters without their periods.
		earliest, latest, err := r.Store.GaplessPeriods(ctx, series.CounterPrefix())
		if err != nil {
			return nil, err
		}
		rows = nil
		for _, scope := range scopes {
			periods, ok := series.RowsBetween(scope, earliest, latest, maxWanted/len(scopes))
			if !ok {
				return nil, nil
			}
			rows = append(rows, periods...)
		}
	}
	wanted := map[string]core.Row{}
	for _, row := range rows {
		wanted[series.Counter(row)] = row
	}
	return wanted, nil
}

func (r *run) readCounters(ctx context.Context, wanted map[string]core.Row) ([]store.GaplessCounter, error) {
	if wanted == nil {
		return r.Store.GaplessCounters(ctx)
	}
	return r.Store.FindGapless(ctx, slices.Sorted(maps.Keys(wanted)))
}

// standIn takes the place of the rows that a counter has lost. Only its scope and its time are known.
type standIn struct {
	counter *counter
	row     core.Row
}

// chooseEmptied chooses the counters that have issued numbers and have no row left, unless the condition rules out
// every row that they can have had.
func (r *run) chooseEmptied(
	ctx context.Context, catalog *sqldialect.Table, t *tally, wanted map[string]core.Row,
) error {
	series := r.Table.Field.Series
	var standIns []standIn
	for name, c := range t.counters {
		if c.chosen || c.rows > 0 || c.value < c.first {
			continue
		}
		row, known := wanted[name]
		if !known {
			row, known = series.RowOfCounter(name)
		}
		if !known || !r.named.allows(row) {
			continue
		}
		from, to := series.Span(row)
		if standIns = append(standIns, standIn{c, core.Row{Per: row.Per, At: from}}); !to.IsZero() {
			standIns = append(standIns, standIn{c, core.Row{Per: row.Per, At: to.Add(-time.Second)}})
		}
	}
	for chunk := range slices.Chunk(standIns, maxStandIns) {
		query, args := r.tryStandIns(catalog, chunk)
		var place int
		var meets sql.NullBool
		err := sqldialect.EachRow(ctx, r.conn, query, args, func(rows *sql.Rows) error {
			if err := rows.Scan(&place, &meets); err != nil {
				return err
			}
			// NULL is the answer about a column that is not known. But for a scope that is NULL itself, it is a no.
			s := chunk[place]
			mayMeet := !meets.Valid && !slices.ContainsFunc(s.row.Per, func(v core.Value) bool { return v.Null })
			s.counter.chosen = s.counter.chosen || meets.Bool || mayMeet
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// tryStandIns returns a query for each stand-in's place, and whether it meets the condition. They form a table that
// has the name of the real one, and through the first SELECT its columns and their types.
func (r *run) tryStandIns(catalog *sqldialect.Table, standIns []standIn) (query string, args []any) {
	d, f := r.Dialect, r.Table.Field
	var columns, quoted []string
	for key, column := range catalog.Columns {
		if !column.Unreadable {
			columns, quoted = append(columns, key), append(quoted, d.Quote(column.Name))
		}
	}
	selects := []string{"0 AS idgen_place, " + strings.Join(quoted, ", ") + " FROM " + r.Table.Name + " WHERE 1 = 0"}
	args = slices.Clone(r.Args)
	for place, s := range standIns {
		known := map[string]any{}
		for i, value := range f.ScopeOf(s.row, nil).Sent {
			known[strings.ToLower(f.Columns[f.ScopeColumns()[i]].DBName)] = value
		}
		if at, named := f.TimeColumn(); named && !s.row.At.IsZero() {
			known[strings.ToLower(f.Columns[at].DBName)] = f.ToSend(s.row.At)
		}
		values := []string{strconv.Itoa(place)}
		for _, column := range columns {
			mark := "NULL"
			if known[column] != nil {
				args = append(args, known[column])
				mark = d.Placeholder(len(args))
			}
			values = append(values, mark)
		}
		selects = append(selects, strings.Join(values, ", "))
	}
	where := condition{text: r.Where}.enclosed()
	return "SELECT idgen_place, NOT (NOT " + where + ") FROM (SELECT " + strings.Join(selects, " UNION ALL SELECT ") +
		") AS " + sqldialect.Qualifier(r.Table.Name), args
}
