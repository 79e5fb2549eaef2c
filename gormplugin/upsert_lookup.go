package gormplugin

import (
	"context"
	"database/sql"
	"errors"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"github.com/idgen/idgen/internal/adapter"
	"github.com/idgen/idgen/schema"
)

// Rows in one query, within SQLite's limits on compound SELECTs and on parameters.
const (
	unionRows = 100
	inRows    = 5000
)

// storedRow has a leaf value for each of an upsert's sent columns. NULL is invalid.
type storedRow []reflect.Value

func (r storedRow) differs(other storedRow) bool {
	return !slices.EqualFunc(r, other, reflect.Value.Equal)
}

// lookup reads the stored rows of an upsert on the statement's own connection. It
// goes around GORM's query callbacks, which would hide soft-deleted rows or ask a replica.
type lookup struct {
	*upsert
	table  string
	values clause.Values
}

func (u *upsert) newLookup() lookup {
	return lookup{u, u.model.tableOf(u.db.Statement).quoted, u.sentValues()}
}

// dropInserted returns the rows that are not stored under a key that we drew.
func (l lookup) dropInserted(ctx context.Context, rows []int) ([]int, error) {
	at := slices.IndexFunc(l.sent, func(i int) bool { return l.model.columns[i].field.PrimaryKey && l.drawn[i] != nil })
	if at < 0 {
		return rows, nil
	}
	i := l.sent[at]
	col := l.model.columns[i]
	rowWith := map[any]int{}
	var ids []any
	for _, row := range rows {
		if l.fresh[i][row] {
			id := col.Plain(l.drawn[i][row]).Interface()
			ids, rowWith[id] = append(ids, id), row
		}
	}
	inserted := make([]bool, l.batch.size)
	for chunk := range slices.Chunk(ids, inRows) {
		q := blankLike(l.db.Statement)
		l.writeSelect(q, 0)
		clause.IN{Column: clause.Column{Name: col.field.DBName}, Values: chunk}.Build(q)
		err := l.each(ctx, q, func(_ int, stored storedRow) {
			if row, ok := rowWith[stored[at].Interface()]; ok {
				inserted[row] = true
			}
		})
		if err != nil {
			return nil, err
		}
	}
	return slices.DeleteFunc(rows, func(row int) bool { return inserted[row] }), nil
}

// byKey adds to matches the stored rows that equal each row on key. Each row has a
// SELECT of its own, so that the database does the matching, with its collations.
// latest is for rows that may be newer than the transaction's snapshot.
func (l lookup) byKey(ctx context.Context, key uniqueKey, rows []int, latest bool, matches map[int][]storedRow) error {
	before, after := "", ""
	if latest && l.plugin.source.Dialect == schema.MySQL {
		before, after = "(", " LOCK IN SHARE MODE)"
	}
	for chunk := range slices.Chunk(rows, unionRows) {
		q := blankLike(l.db.Statement)
		for _, row := range chunk {
			conditions := l.conditions(key, row)
			if conditions == nil {
				continue
			}
			if q.SQL.Len() > 0 {
				q.SQL.WriteString(" UNION ALL ")
			}
			q.SQL.WriteString(before)
			l.writeSelect(q, row)
			clause.Where{Exprs: conditions}.Build(q)
			q.SQL.WriteString(after)
		}
		if q.SQL.Len() == 0 {
			continue
		}
		if err := l.each(ctx, q, func(row int, stored storedRow) { matches[row] = append(matches[row], stored) }); err != nil {
			return err
		}
	}
	return nil
}

// conditions returns nil if the INSERT did not send a plain value for each of key's columns.
func (l lookup) conditions(key uniqueKey, row int) []clause.Expression {
	var conditions []clause.Expression
	for _, name := range key.columns {
		at := slices.IndexFunc(l.values.Columns, func(c clause.Column) bool { return strings.EqualFold(c.Name, name) })
		if at < 0 {
			return nil
		}
		value := l.values.Values[row][at]
		if _, computed := value.(clause.Expression); computed || !adapter.Leaf(reflect.ValueOf(value)).IsValid() {
			return nil
		}
		conditions = append(conditions, equals{l.values.Columns[at], value})
	}
	if len(key.where) > 0 {
		conditions = append(conditions, parenthesized{clause.Where{Exprs: slices.Clone(key.where)}})
	}
	return conditions
}

// equals is clause.Eq without its IS NULL and IN, which are not how a unique key compares.
type equals struct {
	column clause.Column
	value  any
}

func (e equals) Build(b clause.Builder) {
	b.WriteQuoted(e.column)
	_, _ = b.WriteString(" = ")
	b.AddVar(b, e.value)
}

type parenthesized struct{ clause.Expression }

func (p parenthesized) Build(b clause.Builder) {
	_ = b.WriteByte('(')
	p.Expression.Build(b)
	_ = b.WriteByte(')')
}

func (l lookup) writeSelect(q *gorm.Statement, row int) {
	q.SQL.WriteString("SELECT " + strconv.Itoa(row))
	for _, i := range l.sent {
		q.SQL.WriteString(", ")
		q.WriteQuoted(l.model.columns[i].field.DBName)
	}
	q.SQL.WriteString(" FROM " + l.table + " WHERE ")
}

func (l lookup) each(ctx context.Context, q *gorm.Statement, visit func(row int, stored storedRow)) error {
	conn, _ := connOf(l.db.Statement)
	rows, err := conn.QueryContext(ctx, q.SQL.String(), q.Vars...)
	if err != nil {
		return err
	}
	for err == nil && rows.Next() {
		err = l.scan(rows, visit)
	}
	return errors.Join(err, rows.Err(), rows.Close())
}

func (l lookup) scan(rows *sql.Rows, visit func(row int, stored storedRow)) error {
	var row int
	dest, stored := []any{&row}, make(storedRow, len(l.sent))
	for at, i := range l.sent {
		stored[at] = reflect.New(reflect.PointerTo(l.model.columns[i].LeafType()))
		dest = append(dest, stored[at].Interface())
	}
	if err := rows.Scan(dest...); err != nil {
		return err
	}
	for at := range stored {
		stored[at] = stored[at].Elem().Elem()
	}
	visit(row, stored)
	return nil
}
