package upsert

// This file reads the stored rows of an upsert, on the statement's own connection.
// It goes around GORM's query callbacks, which would hide soft-deleted rows or ask a replica.

import (
	"context"
	"database/sql"
	"errors"
	"reflect"
	"slices"
	"strconv"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"github.com/idgen/idgen/gormplugin/internal/statement"
	"github.com/idgen/idgen/schema"
)

// Rows in one query, within SQLite's limits on compound SELECTs and on parameters.
const (
	unionRows = 100
	inRows    = 5000
)

// storedRow has an integer or a string for each of an upsert's sent columns. NULL is invalid.
type storedRow []reflect.Value

func (r storedRow) differs(other storedRow) bool {
	return !slices.EqualFunc(r, other, reflect.Value.Equal)
}

// matches has the stored rows that were found for each row of a batch.
type matches map[int][]storedRow

// withoutInserted drops the rows that are stored under a primary key that we drew.
// On MySQL these are the inserted ones: it tries the primary key first, so the guard
// has failed the statement if another row held that key.
func (u *upsert) withoutInserted(ctx context.Context, rows []int) ([]int, error) {
	at := slices.IndexFunc(u.sent, func(i int) bool { return u.Model.Columns[i].Field.PrimaryKey && u.anyDrawn(i) })
	if at < 0 || u.dialect() != schema.MySQL || len(u.Model.Schema.PrimaryFields) > 1 {
		return rows, nil
	}
	key := u.Model.Columns[u.sent[at]].Field
	rowWith := map[any]int{}
	var ids []any
	for _, row := range rows {
		if u.fresh[u.sent[at]][row] {
			id := u.Batch.Scalar(key, row).Interface()
			ids, rowWith[id] = append(ids, id), row
		}
	}
	inserted := make([]bool, u.Batch.Size)
	for chunk := range slices.Chunk(ids, inRows) {
		q := statement.BlankLike(u.DB.Statement)
		u.writeSelect(q, 0, clause.IN{Column: clause.Column{Name: key.DBName}, Values: chunk})
		err := u.eachStored(ctx, q, func(_ int, stored storedRow) {
			if row, ok := rowWith[stored[at].Interface()]; ok {
				inserted[row] = true
			}
		})
		if err != nil {
			return rows, err
		}
	}
	return slices.DeleteFunc(rows, func(row int) bool { return inserted[row] }), nil
}

// readStored adds to found the stored rows that equal each row on its key. Each row
// has a SELECT of its own, so that the database does the matching, with its collations.
// latest is for rows that may be newer than the transaction's snapshot.
func (u *upsert) readStored(ctx context.Context, rows []int, keyOf func(row int) Key, latest bool, found matches) error {
	before, after := "", ""
	if latest && u.dialect() == schema.MySQL {
		before, after = "(", " LOCK IN SHARE MODE)"
	}
	for chunk := range slices.Chunk(rows, unionRows) {
		q := statement.BlankLike(u.DB.Statement)
		for _, row := range chunk {
			conditions := u.equalOn(keyOf(row), row)
			if conditions == nil {
				continue
			}
			if q.SQL.Len() > 0 {
				q.SQL.WriteString(" UNION ALL ")
			}
			q.SQL.WriteString(before)
			u.writeSelect(q, row, clause.Where{Exprs: conditions})
			q.SQL.WriteString(after)
		}
		if q.SQL.Len() == 0 {
			continue
		}
		if err := u.eachStored(ctx, q, func(row int, stored storedRow) { found[row] = append(found[row], stored) }); err != nil {
			return err
		}
	}
	return nil
}

// equalOn returns the conditions under which a stored row equals row on key. It
// returns nil unless the INSERT sends a plain value for each of the key's columns.
func (u *upsert) equalOn(key Key, row int) (conditions []clause.Expression) {
	for _, name := range key.columns {
		value, plain := u.sentValue(name, row)
		if !plain {
			return nil
		}
		conditions = append(conditions, equals{clause.Column{Name: name}, value})
	}
	if len(key.where) > 0 {
		conditions = append(conditions, parenthesized{clause.Where{Exprs: slices.Clone(key.where)}})
	}
	return conditions
}

// writeSelect writes a query for the sent columns, after the number of the batch's row that it is for.
func (u *upsert) writeSelect(q *gorm.Statement, row int, where clause.Expression) {
	q.SQL.WriteString("SELECT " + strconv.Itoa(row))
	for _, i := range u.sent {
		q.SQL.WriteString(", ")
		q.WriteQuoted(u.Model.Columns[i].Field.DBName)
	}
	q.SQL.WriteString(" FROM " + u.Table.Quoted + " WHERE ")
	where.Build(q)
}

func (u *upsert) eachStored(ctx context.Context, q *gorm.Statement, visit func(row int, stored storedRow)) error {
	conn, _ := statement.Conn(u.DB.Statement)
	rows, err := conn.QueryContext(ctx, q.SQL.String(), q.Vars...)
	if err != nil {
		return err
	}
	for err == nil && rows.Next() {
		err = u.scanStored(rows, visit)
	}
	return errors.Join(err, rows.Err(), rows.Close())
}

func (u *upsert) scanStored(rows *sql.Rows, visit func(row int, stored storedRow)) error {
	var row int
	dest, stored := []any{&row}, make(storedRow, len(u.sent))
	for at, i := range u.sent {
		stored[at] = reflect.New(reflect.PointerTo(u.Model.Columns[i].ScalarType()))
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
