package adapter

import (
	"context"
	"database/sql"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/internal/tagged"
	"github.com/idgen/idgen/leafdao"
)

// findings is what a table holds of one counter's numbers.
type findings struct {
	// highest is the highest that is no stray, or 0.
	highest int64
	strays  []int64
}

// readHighest finds the highest number of a scope. Strays and values of another form do not count.
func (d *FieldFiller) readHighest(ctx context.Context, conn leafdao.Tx, t *table, s scope) (findings, error) {
	if !d.IsText() && !d.isScoped() {
		highest, err := d.readMax(ctx, conn, t, math.MaxInt64)
		if err != nil || d.leavesRoom(t, s.Row, highest) {
			return findings{highest: highest}, err
		}
	}
	// From the top down, until there is a number that the counter can surely go on from.
	var numbers []int64
	var anchor int64
	err := d.eachFromTop(ctx, conn, t, s, func(n int64) (more bool) {
		numbers = append(numbers, n)
		if d.leavesRoom(t, s.Row, n) || len(numbers) >= crowd && !d.isNearTheEnd(t, s.Row, n) {
			anchor = n
		}
		return anchor == 0
	})
	followed, strays := d.splitStrays(t, s.Row, numbers, anchor)
	found := findings{strays: strays}
	if len(followed) > 0 {
		found.highest = followed[len(followed)-1]
	}
	return found, err
}

// readMax returns the highest value of an integer column up to most, or 0. One beyond int64 counts as the highest int64.
func (d *FieldFiller) readMax(ctx context.Context, conn leafdao.Tx, t *table, most int64) (int64, error) {
	query := "SELECT MAX(" + d.Quoted + ") FROM " + t.name
	if most < math.MaxInt64 {
		query += " WHERE " + d.Quoted + " <= " + strconv.FormatInt(most, 10)
	}
	var text sql.NullString
	if err := scanRow(ctx, conn, query, nil, &text); err != nil || !text.Valid {
		return 0, err
	}
	n, err := strconv.ParseInt(text.String, 10, 64)
	if n == 0 && err != nil {
		return 0, fmt.Errorf("%w: the table's highest key, %q, is not an integer; set SkipAdoption and use start", core.ErrInvalidRow, text.String)
	}
	return max(n, 0), nil
}

// eachFromTop visits the numbers of a scope's rows, highest first, until visit has had enough.
//
// The query may match more than the scope: a collation can take two tenants for one,
// and a time column can be in any zone. So each row's counter is worked out again here.
func (d *FieldFiller) eachFromTop(ctx context.Context, conn leafdao.Tx, t *table, s scope, visit func(n int64) (more bool)) error {
	w := d.whereScope(s)
	selected, order := []int{d.Index}, d.Quoted+" DESC"
	selected = append(selected, d.inputs.per...)
	if d.IsText() {
		before, after := d.series.Like(s.Row)
		w.add(d.Quoted + " LIKE " + w.bind(before+"%"+after) + " ESCAPE '!'")
		digitsAt := utf8.RuneCountInString(likeUnescaper.Replace(before)) + 1
		order = fmt.Sprintf("LENGTH(%s) DESC, %s DESC", d.Quoted, w.dialect.bytewise(fmt.Sprintf("SUBSTR(%s, %d)", d.Quoted, digitsAt)))
	} else {
		w.add(d.Quoted + " > 0")
	}
	if d.Tag.Reset != "" && !d.textTellsPeriod(s.Row) {
		if d.inputs.at == noColumn {
			return nil // nothing in a row says which period it is of
		}
		const anyZone = 48 * time.Hour
		from, to := d.series.Span(s.Row)
		at := d.model.columns[d.inputs.at].Quoted
		w.add(at + " BETWEEN " + w.bind(from.Add(-anyZone).UTC()) + " AND " + w.bind(to.Add(anyZone).UTC()))
		selected = append(selected, d.inputs.at)
	}

	names := make([]string, len(selected))
	for i, column := range selected {
		names[i] = d.model.columns[column].Quoted
	}
	query := "SELECT " + strings.Join(names, ", ") + " FROM " + t.name + w.String() + " ORDER BY " + order
	for offset, size, more := 0, 2*crowd, true; more; offset, size = offset+size, 8*size {
		count := 0
		err := eachRow(ctx, conn, fmt.Sprintf("%s LIMIT %d OFFSET %d", query, size, offset), w.args, func(rows *sql.Rows) error {
			count++
			n, err := d.scanNumber(rows, selected, t, s)
			if more && n > 0 {
				more = visit(n)
			}
			return err
		})
		if err != nil || count < size {
			return err
		}
	}
	return nil
}

var likeUnescaper = strings.NewReplacer("!!", "!", "!", "")

// textTellsPeriod tells whether the dates in a text differ from one period to the next.
func (d *FieldFiller) textTellsPeriod(row core.Row) bool {
	if !d.IsText() {
		return false
	}
	before, after := d.series.Like(row)
	_, row.At = d.series.Span(row)
	nextBefore, nextAfter := d.series.Like(row)
	return before != nextBefore || after != nextAfter
}

// scanNumber returns the number of a stored row, or 0 if the row is not of scope s. selected starts with the drawer's column.
func (d *FieldFiller) scanNumber(rows *sql.Rows, selected []int, t *table, s scope) (int64, error) {
	var text string
	dest := []any{&text}
	for _, column := range selected[1:] {
		dest = append(dest, reflect.New(reflect.PointerTo(tagged.ScalarType(d.model.columns[column].Type))).Interface())
	}
	if err := rows.Scan(dest...); err != nil {
		return 0, err
	}
	row, err := d.readRow(func(column int) reflect.Value {
		if at := slices.Index(selected[1:], column); at >= 0 {
			return reflect.ValueOf(dest[at+1])
		}
		return reflect.Value{}
	}, s.At)
	if err != nil {
		return 0, err
	}
	if slices.Contains(selected, d.inputs.at) {
		row.At = d.model.source.dialect.timeAsGiven(t.column(&d.model.columns[d.inputs.at]), row.At, s.At)
	}
	n := d.decodeText(text, &row)
	if d.isScoped() && d.series.Counter(row) != d.series.Counter(s.Row) {
		return 0, nil
	}
	return n, nil
}

// where is a WHERE clause with its values.
type where struct {
	dialect    *dialect
	conditions []string
	args       []any
}

// whereScope matches the rows that have the per values of s, as the database compares them.
func (d *FieldFiller) whereScope(s scope) *where {
	w := &where{dialect: &d.model.source.dialect}
	for i, column := range d.inputs.per {
		if name := d.model.columns[column].Quoted; s.per[i] == nil {
			w.add(name + " IS NULL")
		} else {
			w.add(name + " = " + w.bind(s.per[i]))
		}
	}
	return w
}

func (w *where) add(condition string) { w.conditions = append(w.conditions, condition) }

// bind returns the placeholder for value.
func (w *where) bind(value any) string {
	w.args = append(w.args, value)
	return w.dialect.placeholder(len(w.args))
}

func (w *where) String() string { return " WHERE " + strings.Join(w.conditions, " AND ") }
