package adopt

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/internal/flight"
	"github.com/idgen/idgen/internal/model/tagged"
	"github.com/idgen/idgen/internal/sqldialect"
)

// maxScanTime ends a read in the background whose connection has gone silent, and the use of its result.
const maxScanTime = 10 * time.Minute

// lateFindings is the result of a read that has outlasted the caller who began it.
type lateFindings struct {
	findings
	read time.Time
}

// sharedHighest returns the highest number of s that is no stray. Where it can, it reads in the background, once for
// all the callers who wait, and keeps the result for the next if they have given up.
func (c *Column) sharedHighest(ctx context.Context, st *Statement, s tagged.Scope) (int64, error) {
	a := c.adopter
	found, err := findings{}, errElsewhere
	if late, ok := c.unclaimed.Get(s.Counter); ok && time.Since(late.read) < maxScanTime {
		found, err = late.findings, nil
	} else if pool := a.poolThatSees(ctx, st, c.Table); pool != nil {
		found, err = c.awaitScan(ctx, pool, s)
	}
	if errors.Is(err, errElsewhere) {
		err = a.tableError(c.Table, a.onOwnConn(ctx, st, c.Quoted, c.findingsInto(&found, s)))
	}
	if err != nil {
		return 0, err
	}
	c.unclaimed.Delete(s.Counter)
	return c.note(found, s.Row), nil
}

func (c *Column) awaitScan(ctx context.Context, pool *sql.DB, s tagged.Scope) (findings, error) {
	a := c.adopter
	waiting, cancel := context.WithTimeout(ctx, a.timeout)
	defer cancel()
	gaveUp := waiting.Done()
	found, err := c.scans.Do(waiting, s.Counter, a.spawn, func() (found findings, err error) {
		ctx, cancel := context.WithTimeout(a.life, maxScanTime)
		defer cancel()
		if err = a.onPool(ctx, pool, c.Table, c.findingsInto(&found, s)); err != nil {
			return found, err
		}
		select {
		case <-gaveUp:
			c.unclaimed.Put(s.Counter, lateFindings{found, time.Now()})
		default:
		}
		return found, nil
	})
	switch {
	case err == nil || errors.Is(err, errElsewhere):
		return found, err
	case errors.Is(err, flight.ErrNotStarted):
		return found, core.ErrClosed
	case waiting.Err() == nil:
		return found, a.tableError(c.Table, err)
	}
	return found, fmt.Errorf(
		"%w: %w: the numbers in %s are still being read, and creates will succeed once that is done; "+
			"an index on %s makes it quicker",
		cmp.Or(ctx.Err(), fmt.Errorf("%w after %s", core.ErrTimeout, a.timeout)),
		core.ErrUnavailable,
		c.Table.Name,
		c.helpfulIndex(),
	)
}

// helpfulIndex lists the columns by which the rows of a scope are found.
func (c *Column) helpfulIndex() string {
	var names []string
	for _, column := range slices.Concat(c.counterColumns(), []int{c.Index}) {
		names = append(names, c.Columns[column].DBName)
	}
	return "(" + strings.Join(names, ", ") + ")"
}

// counterColumns returns the columns besides the number that a stored row's counter is found from.
func (c *Column) counterColumns() []int { return c.Watched()[1:] }

// readFindings reads the table now, and for this caller alone.
func (c *Column) readFindings(ctx context.Context, st *Statement, s tagged.Scope) (found findings, err error) {
	err = c.adopter.readLatest(ctx, st, c.Table, c.findingsInto(&found, s))
	return found, err
}

// note comes before the counter of row follows what was found, and returns the number to follow.
func (c *Column) note(found findings, row core.Row) int64 {
	c.setAside(found.strays)
	if found.highest > maxSafeInteger && max(c.reserved(row), c.Tag.Start) <= maxSafeInteger {
		c.warn("idgen: a table's numbers are above 2^53, where JavaScript rounds them, and new ones go on from there",
			"highest", found.highest)
	}
	return found.highest
}

// findingsInto reads the numbers of s. Texts are all read and compared here, since SQL would sort them as texts.
func (c *Column) findingsInto(found *findings, s tagged.Scope) reading {
	return func(ctx context.Context, conn sqldialect.Conn) error {
		q := c.whereScope(s)
		if !c.IsText() && !c.IsScoped() {
			highest, err := c.readMax(ctx, conn, math.MaxInt64)
			if *found = (findings{highest: highest}); err != nil || c.leavesRoom(s.Row, highest) {
				return err
			}
			q.tail = fmt.Sprintf(" ORDER BY %s DESC LIMIT %d", c.Quoted, maxHighNumbers)
		}
		numbers := tally{column: c, row: s.Row}
		err := c.eachNumber(ctx, conn, s, q, numbers.add)
		*found = numbers.findings()
		return err
	}
}

// readMax returns the highest value of an integer column up to most, or 0.
// One beyond int64 counts as the highest int64.
func (c *Column) readMax(ctx context.Context, conn sqldialect.Conn, most int64) (int64, error) {
	query := "SELECT MAX(" + c.Quoted + ") FROM " + c.Table.Name
	if most < math.MaxInt64 {
		query += " WHERE " + c.Quoted + " <= " + strconv.FormatInt(most, 10)
	}
	var text sql.NullString
	if err := sqldialect.ScanRow(ctx, conn, query, nil, &text); err != nil || !text.Valid {
		return 0, err
	}
	n, err := strconv.ParseInt(text.String, 10, 64)
	if n == 0 && err != nil {
		return 0, fmt.Errorf("%w: the highest value of column %s, %q, is not an integer; set SkipAdoption and use start",
			core.ErrInvalidRow, c.DBName, text.String)
	}
	return max(n, 0), nil
}

// whereScope matches at least the rows of s. A text can have another form, and a time column can be in any zone.
// The zero Scope stands for all.
func (c *Column) whereScope(s tagged.Scope) (q query) {
	if !c.IsText() {
		q.where(c.Quoted + " > 0")
	} else if !c.standsForAll(s) {
		before, after := c.Series.Like(s.Row)
		q.where(c.Quoted+" LIKE ? ESCAPE '!'", before+"%"+after)
	}
	for i, sent := range s.Sent {
		q.whereEqual(c.Columns[c.ScopeColumns()[i]].Quoted, sent)
	}
	if at, named := c.TimeColumn(); named && slices.Contains(c.counterColumns(), at) && !c.standsForAll(s) {
		const anyZone = 48 * time.Hour
		from, to := c.Series.Span(s.Row)
		q.where(c.Columns[at].Quoted+" BETWEEN ? AND ?", from.Add(-anyZone).UTC(), to.Add(anyZone).UTC())
	}
	return q
}

func (c *Column) standsForAll(s tagged.Scope) bool { return c.IsScoped() && s.Counter == "" }

// eachNumber visits the numbers of s among the rows that q matches. It passes over what the tag could not have written.
func (c *Column) eachNumber(
	ctx context.Context,
	conn sqldialect.Conn,
	s tagged.Scope,
	q query,
	visit func(n int64),
) error {
	return c.eachStored(ctx, conn, q, func(n int64, row core.Row, _ tagged.Getter) error {
		if c.IsScoped() && !c.standsForAll(s) {
			if err := c.CompareSpellings(s.Row, row); err != nil {
				return err
			}
			if row.Per = s.Per; c.Series.Counter(row) != s.Counter {
				return nil
			}
		}
		visit(n)
		return nil
	})
}

// eachStored visits the rows that q matches and that hold one of the tag's numbers.
func (c *Column) eachStored(
	ctx context.Context, conn sqldialect.Conn, q query, visit func(int64, core.Row, tagged.Getter) error,
) error {
	var text sql.NullString
	columns := c.Watched()
	dest, get := c.Table.receiver(columns)
	dest[0] = &text // the column may hold more than the field can
	return c.Table.each(ctx, conn, c.Table.Name, columns, q, dest, func() error {
		row, err := c.ReadRow(get, time.Time{})
		if err != nil {
			return err
		}
		if n := c.DecodeStored(text.String, &row); n > 0 {
			return visit(n, row, get)
		}
		return nil
	})
}

// readNewest returns the numbers of the rows with the highest keys, by counter.
func (c *Column) readNewest(ctx context.Context, conn sqldialect.Conn) (groups []tagged.Group, err error) {
	var order []string
	for _, key := range c.Table.keys() {
		order = append(order, c.Columns[key].Quoted+" DESC")
	}
	if order == nil {
		return nil, nil
	}
	q := query{tail: fmt.Sprintf(" ORDER BY %s LIMIT %d", strings.Join(order, ", "), newestRows)}
	err = c.eachStored(ctx, conn, q, func(n int64, row core.Row, get tagged.Getter) error {
		s := c.ScopeOf(row, get)
		at := slices.IndexFunc(groups, func(g tagged.Group) bool { return g.Counter == s.Counter })
		if at < 0 {
			at, groups = len(groups), append(groups, tagged.Group{Scope: s})
		}
		groups[at].Members = append(groups[at].Members, tagged.Member{Row: row, Number: n})
		return nil
	})
	return groups, err
}
