package adopt

import (
	"context"
	"database/sql"
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/internal/model/tagged"
	"github.com/idgen/idgen/internal/sqldialect"
)

// This file has the queries that find one counter's numbers in a table. SQL only narrows the rows down. What
// a row's number and counter are is then decided by package tagged, as it is for an import or an audit.

// storedValue is what a row holds in a tagged column.
type storedValue struct {
	text string
	// n is the number in text, or 0 if the tag cannot read it.
	n   int64
	row core.Row
	// dated is set if the row's at column was read, and has a time.
	dated bool
	// foreign is set if the row's own settings lead to another counter than the one that is asked about.
	foreign bool
}

// scanInto returns the reading that sets result to what the table holds of s.
func (c *Column) scanInto(result *scanResult, s tagged.Scope) reading {
	return func(ctx context.Context, conn sqldialect.Conn) (err error) {
		*result, err = c.scan(ctx, conn, s)
		return err
	}
}

func (c *Column) scan(ctx context.Context, conn sqldialect.Conn, s tagged.Scope) (scanResult, error) {
	if c.IsGapless() && c.StoresText() {
		return c.scanGaplessTexts(ctx, conn, s)
	}
	q := c.whereScope(s)
	if !c.StoresText() && !c.IsScoped() {
		highest, err := c.readMax(ctx, conn, math.MaxInt64)
		if err != nil || c.leavesRoom(s.Row, highest) {
			found := scanResult{highest: highest}
			if err == nil && highest > 0 && c.IsGapless() {
				lowest := "SELECT MIN(" + c.Quoted + ") FROM " + c.Table.Name + " WHERE " + c.Quoted + " > 0"
				err = sqldialect.ScanRow(ctx, conn, lowest, nil, &found.lowest)
			}
			return found, err
		}
		q.tail = fmt.Sprintf(" ORDER BY %s DESC LIMIT %d", c.Quoted, maxHighNumbers)
	}
	numbers := highNumbers{column: c, row: s.Row}
	err := c.eachNumber(ctx, conn, s, q, numbers.add)
	return numbers.result(), err
}

// scanGaplessTexts looks further than a segment's scan, which only has to pass the texts that it could repeat. A
// gapless counter has to continue its series, so it must also find texts of an older form, and those it cannot read.
func (c *Column) scanGaplessTexts(ctx context.Context, conn sqldialect.Conn, s tagged.Scope) (scanResult, error) {
	q, anyReadable := c.wherePer(s), false
	if c.hasPeriod(s) {
		// Reading all earlier periods at each new one would be slow. A sample shows whether SQL can pick out this one.
		sample, sampled, canNarrow := q, false, true
		sample.tail = " LIMIT " + strconv.Itoa(manyRows)
		err := c.eachStored(ctx, conn, s, sample, func(v storedValue) error {
			sampled, anyReadable = true, anyReadable || v.n > 0
			canNarrow = canNarrow && (v.dated || v.n > 0 && c.Encode(v.row, v.n).Text == v.text)
			return nil
		})
		if err != nil || !sampled {
			return scanResult{}, err
		}
		if canNarrow {
			c.whereLikeOrInPeriod(&q, s)
		}
	}

	numbers := highNumbers{column: c, row: s.Row}
	var hasOwn bool
	var unreadableInPeriod, unreadableUndated string
	err := c.eachStored(ctx, conn, s, q, func(v storedValue) error {
		own, err := c.isOf(s, v.row)
		switch anyReadable = anyReadable || v.n > 0; {
		case v.n > 0 && own:
			hasOwn = true
			numbers.add(v)
		case v.n == 0 && !v.dated:
			unreadableUndated = v.text
		case v.n == 0 && own:
			unreadableInPeriod = v.text
		}
		return err
	})
	result := numbers.result()
	switch {
	case hasOwn:
	case unreadableInPeriod != "":
		result.unreadable = unreadableInPeriod
	case !anyReadable: // otherwise the series has moved on from such texts, which must not stop each new period
		result.unreadable = unreadableUndated
	}
	return result, err
}

// readMax returns the highest value of an integer column up to most, or 0.
func (c *Column) readMax(ctx context.Context, conn sqldialect.Conn, most int64) (highest int64, err error) {
	err = c.adopter.run(ctx, conn, c.selectMax(&highest, most))
	return highest, err
}

// selectMax is the query of readMax. A value beyond int64 counts as the highest int64.
func (c *Column) selectMax(highest *int64, most int64) selectOf {
	query := "SELECT MAX(" + c.Quoted + ") AS " + c.Quoted + " FROM " + c.Table.Name
	if most < math.MaxInt64 {
		query += " WHERE " + c.Quoted + " <= " + strconv.FormatInt(most, 10)
	}
	var text sql.NullString
	return selectOf{text: query, first: c.Quoted, dest: []any{&text}, visit: func() error {
		n, err := strconv.ParseInt(text.String, 10, 64)
		if text.Valid && n == 0 && err != nil {
			return fmt.Errorf("%w: the highest value of column %s, %q, is not an integer; set SkipAdoption and use start",
				core.ErrInvalidRow, c.DBName, text.String)
		}
		*highest = max(n, 0)
		return nil
	}}
}

// whereNumbered leaves out the rows that have no value.
func (c *Column) whereNumbered(q *query) {
	if c.StoresText() {
		q.where(c.Quoted + " IS NOT NULL")
	} else {
		q.where(c.Quoted + " > 0")
	}
}

// wherePer matches the numbered rows that have the per values of s.
func (c *Column) wherePer(s tagged.Scope) (q query) {
	c.whereNumbered(&q)
	for i, sent := range s.Sent {
		q.whereEqual(c.Columns[c.ScopeColumns()[i]].Quoted, sent)
	}
	return q
}

// whereScope matches at least the rows whose values a draw for s could repeat. The zero Scope stands for all scopes.
func (c *Column) whereScope(s tagged.Scope) query {
	q := c.wherePer(s)
	if c.standsForAll(s) {
		return q
	}
	if condition, pattern := c.likeTextsOf(s.Row); condition != "" {
		q.where(condition, pattern)
	}
	if at, named := c.TimeColumn(); named && slices.Contains(c.counterColumns(), at) && c.hasPeriod(s) {
		condition, bounds := c.aroundPeriodOf(s.Row)
		q.where(condition, bounds...)
	}
	return q
}

// whereLikeOrInPeriod keeps the rows that their text or their time puts in the period of s.
func (c *Column) whereLikeOrInPeriod(q *query, s tagged.Scope) {
	like, pattern := c.likeTextsOf(s.Row)
	if _, named := c.TimeColumn(); !named {
		if like != "" {
			q.where(like, pattern)
		}
		return
	}
	inPeriod, bounds := c.aroundPeriodOf(s.Row)
	if !c.Series.ShowsPeriod() {
		q.where(inPeriod, bounds...)
	} else if like != "" {
		q.where("("+like+" OR "+inPeriod+")", append([]any{pattern}, bounds...)...)
	}
}

// likeTextsOf returns a condition and its value for the texts that row's counter writes. The condition is "" if the
// column takes no LIKE. Where the column ignores letter case, so does the condition.
func (c *Column) likeTextsOf(row core.Row) (condition, pattern string) {
	column := c.StoredAs(c.Index)
	if !c.StoresText() || column.RefusesLike {
		return "", ""
	}
	before, after := c.Series.Like(row)
	if column.Padded {
		after += "%"
	}
	return c.Quoted + " LIKE ? ESCAPE '!'", before + "%" + after
}

// aroundPeriodOf returns a condition and its values for the times of row's period. It takes in two more days at each
// end, since SQLite compares times as texts, whatever zone each was written in.
func (c *Column) aroundPeriodOf(row core.Row) (condition string, bounds []any) {
	const margin = 48 * time.Hour
	at, _ := c.TimeColumn()
	from, to := c.Series.Span(row)
	return c.Columns[at].Quoted + " BETWEEN ? AND ?", []any{from.Add(-margin).UTC(), to.Add(margin).UTC()}
}

func (c *Column) hasPeriod(s tagged.Scope) bool {
	from, _ := c.Series.Span(s.Row)
	return !from.IsZero()
}

func (c *Column) standsForAll(s tagged.Scope) bool { return c.IsScoped() && s.Counter == "" }

// isOf tells whether a row that SQL has matched with the per values of s is also of its period.
func (c *Column) isOf(s tagged.Scope, row core.Row) (bool, error) {
	if !c.IsScoped() || c.standsForAll(s) {
		return true, nil
	}
	if err := c.CompareSpellings(s.Row, row); err != nil {
		return false, err
	}
	row.Per = s.Per
	return c.Series.Counter(row) == s.Counter, nil
}

// eachNumber visits the numbers of s among the rows that q matches. It passes over what the tag cannot read.
func (c *Column) eachNumber(
	ctx context.Context, conn sqldialect.Conn, s tagged.Scope, q query, visit func(storedValue),
) error {
	return c.eachStored(ctx, conn, s, q, func(v storedValue) error {
		if v.n == 0 {
			return nil
		}
		own, err := c.isOf(s, v.row)
		if own {
			visit(v)
		}
		return err
	})
}

// eachStored runs the query of selectStored.
func (c *Column) eachStored(
	ctx context.Context, conn sqldialect.Conn, s tagged.Scope, q query, visit func(storedValue) error,
) error {
	return c.adopter.run(ctx, conn, c.selectStored(s, q, visit))
}

// selectStored visits the rows that q matches, but for those with an empty text.
//
// A row whose own settings lead to another counter than that of s is read with the periods of s. So when a tenant
// changes its reset, its new counter starts above all the rows of its period.
func (c *Column) selectStored(s tagged.Scope, q query, visit func(storedValue) error) selectOf {
	r := c.NewReceiver(&c.Table.Table)
	at, _ := c.TimeColumn()
	hasSettings := len(c.SettingColumns()) > 0
	return c.Table.selectWhere(c.Table.Name, r.Columns, q, r.Dest, func() (err error) {
		v := storedValue{text: r.Text(), dated: !tagged.IsEmpty(r.Get(at))}
		if v.text == "" {
			return nil
		}
		v.row, v.n, err = c.Read(r.Get)
		if hasSettings && (err != nil || c.Series.Counter(v.row) != s.Counter) {
			v.foreign = true
			v.row, v.n, err = c.ReadAs(r.Get, s.Settings)
		}
		if err != nil {
			return err
		}
		return visit(v)
	})
}

// has tells whether the table has one of the model's columns, as far as is known. A migration may have yet to add it.
func (t *Table) has(column int) bool {
	return !t.Missing && (!t.isDescribed() || t.Stored[column].Name != "")
}
