package upsert

// This file reads the stored rows of an upsert, on the statement's own connection.
// It goes around GORM's query callbacks, which would hide soft-deleted rows or ask a replica.

import (
	"context"
	"database/sql"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"github.com/idgen/idgen/gormplugin/internal/batch"
	"github.com/idgen/idgen/gormplugin/internal/statement"
	"github.com/idgen/idgen/internal/model/tagged"
	"github.com/idgen/idgen/internal/sqldialect"
)

// Rows in one query, within SQLite's limits on compound SELECTs and on parameters.
const (
	unionRows = 100
	inRows    = 5000
)

// storedRow has a value for each of the model's fields. It is invalid for NULL, and for one that was not read.
type storedRow []reflect.Value

func (r storedRow) get(column int) reflect.Value { return r[column] }

func (r storedRow) differs(other storedRow) bool {
	return !slices.EqualFunc(r, other, func(a, b reflect.Value) bool { return batch.TextOf(a) == batch.TextOf(b) })
}

// matches has the stored rows that were found for each row of a batch.
type matches map[int][]storedRow

// lockMode says which version of a row is read.
type lockMode int

const (
	// noLock reads the transaction's snapshot.
	noLock lockMode = iota
	// latest reads the version that an upsert would meet.
	latest
	// afterRace is latest for a row that an INSERT has met, and that the snapshot of idgen's own first look lacks.
	afterRace
	// forUpdate also keeps the row from changing.
	forUpdate
)

// lookup is a way to read stored rows.
type lookup struct {
	// columns are the places of the fields to read.
	columns []int
	lock    lockMode
	// where returns the condition that finds a row's stored one, or nil to pass the row over.
	where func(row int) clause.Expression
}

// taggedColumns returns the places of the tagged fields.
func (u *upsert) taggedColumns() (columns []int) {
	for _, col := range u.Model.Tagged {
		columns = append(columns, col.Index)
	}
	return columns
}

// findStored returns for each row the stored one that it is going to meet by the first of keys that matches, or nil.
// With onlySeen, it looks under the lock only for the rows that the transaction's snapshot has.
func (u *upsert) findStored(keys []Key, lock lockMode, onlySeen bool) ([]storedRow, error) {
	ctx, cancel := u.bounded()
	defer cancel()
	var columns []int
	for column := range u.Model.Fields {
		if u.Model.Shared.Guards(column) || slices.Contains(u.Model.Keys, column) {
			columns = append(columns, column)
		}
	}
	stored := make([]storedRow, u.Batch.Size)
	for _, key := range keys {
		rows := slices.DeleteFunc(u.Batch.AllRows(), func(row int) bool { return stored[row] != nil || !u.gives(key, row) })
		if len(rows) == 0 {
			continue
		}
		found := matches{}
		read := lookup{columns: columns, where: func(row int) clause.Expression { return u.certainlyMeets(key, row) }}
		err := u.lockForWrite(ctx)
		if err == nil && onlySeen {
			err = u.readStored(ctx, rows, read, found)
			rows, found = slices.Sorted(maps.Keys(found)), matches{}
		}
		if read.lock = lock; err == nil {
			err = u.readStored(ctx, rows, read, found)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: looking for the stored rows of an upsert: %w", u.Model.Schema.Name, err)
		}
		for row, all := range found {
			stored[row] = all[0]
		}
	}
	return stored, nil
}

// gives tells whether the caller gave the row's value in each tagged column of key.
func (u *upsert) gives(key Key, row int) bool {
	for i, col := range u.Model.Tagged {
		if key.Has(col.DBName) && !u.isGiven(i, row) {
			return false
		}
	}
	return true
}

func (u *upsert) lockForWrite(ctx context.Context) error {
	if !u.Statement.InTx {
		return nil
	}
	return u.dialect.LockForWrite(ctx, u.Statement.Conn, u.Table.Quoted, u.Model.Tagged[0].Quoted)
}

// equalOn returns the condition under which a stored row equals row on key. It
// returns nil unless the INSERT sends a plain value for each of the key's columns.
func (u *upsert) equalOn(key Key, row int) clause.Expression {
	var conditions []clause.Expression
	for _, name := range key.Columns {
		value, plain := u.sentPlain(name, row)
		if !plain {
			return nil
		}
		conditions = append(conditions, equals{clause.Column{Name: name}, value})
	}
	if conditions == nil {
		return nil
	}
	if predicate := key.predicate(); predicate != nil {
		conditions = append(conditions, predicate)
	}
	return joined{" AND ", conditions}
}

var word = regexp.MustCompile(`[\pL\pN_$]+`)

// certainlyMeets is equalOn for a row that is yet to be sent. A partial index stops it only if it is in that index
// too, so the database is asked to try the predicate on the row's own values.
func (u *upsert) certainlyMeets(key Key, row int) clause.Expression {
	equal, predicate := u.equalOn(key, row), key.predicate()
	if equal == nil || predicate == nil {
		return equal
	}
	built := statement.BlankLike(u.DB.Statement)
	predicate.Build(built)
	words := word.FindAllString(strings.ToLower(built.SQL.String()), -1)
	columns, values := []any{verbatim("1")}, []any{verbatim("1")}
	for _, f := range u.Model.Fields {
		if !slices.Contains(words, strings.ToLower(f.DBName)) {
			continue
		}
		value, sent := u.sent(f.DBName, row)
		if statement.IsComputed(value) || !sent && f.HasDefaultValue && !strings.EqualFold(f.DefaultValue, "NULL") {
			return nil
		}
		columns, values = append(columns, clause.Column{Name: f.DBName}), append(values, value)
	}
	// The SELECT of no rows gives the values their columns' names and types.
	return gorm.Expr("? AND EXISTS (SELECT 1 FROM (SELECT ? FROM ? WHERE 1 = 0 UNION ALL SELECT ?) AS ? WHERE ?)",
		equal, list(columns), verbatim(u.Table.Quoted), list(values), clause.Column{Name: u.DB.Statement.Table}, predicate)
}

// readStored adds to found the stored rows of each of rows. Each has a SELECT of its own,
// so that the database does the matching, with its collations.
func (u *upsert) readStored(ctx context.Context, rows []int, read lookup, found matches) error {
	for chunk := range slices.Chunk(rows, unionRows) {
		run := func(prefix string, locked func(query string) string) error {
			q := statement.BlankLike(u.DB.Statement)
			before := prefix
			for _, row := range chunk {
				where := read.where(row)
				if where == nil {
					continue
				}
				q.SQL.WriteString(before)
				before = " UNION ALL "
				gorm.Expr(locked("?"), selection{u, row, read.columns, where}).Build(q)
			}
			if q.SQL.Len() == 0 {
				return nil
			}
			return u.eachStored(ctx, q, read.columns, func(row int, stored storedRow) {
				found[row] = append(found[row], stored)
			})
		}
		if err := u.withLock(read.lock, run); err != nil {
			return err
		}
	}
	return nil
}

func (u *upsert) withLock(lock lockMode, run func(prefix string, locked func(query string) string) error) error {
	readLatest := func(prefix string) error {
		return u.dialect.ReadLatest(func(locked func(query string) string) error { return run(prefix, locked) })
	}
	switch {
	case lock == latest:
		return readLatest("")
	case lock == afterRace:
		return u.dialect.AllowNewerRows(readLatest)
	case lock == forUpdate && u.dialect.ForNoKeyUpdate != "":
		// A part of a UNION cannot itself have a lock everywhere.
		return run("", func(query string) string {
			return "SELECT * FROM (" + query + u.dialect.ForNoKeyUpdate + ") AS found"
		})
	}
	return run("", func(query string) string { return query })
}

// selection is a query for columns, after the number of the batch's row that it is for.
type selection struct {
	upsert  *upsert
	row     int
	columns []int
	where   clause.Expression
}

func (s selection) Build(b clause.Builder) {
	_, _ = b.WriteString("SELECT " + strconv.Itoa(s.row) + " AS idgen_row")
	for _, column := range s.columns {
		_, _ = b.WriteString(", ")
		b.WriteQuoted(s.upsert.Model.Fields[column].DBName)
	}
	_, _ = b.WriteString(" FROM " + s.upsert.Table.Quoted + " WHERE ")
	s.where.Build(b)
}

func (u *upsert) eachStored(ctx context.Context, q *gorm.Statement, columns []int, visit func(int, storedRow)) error {
	ctx = u.dialect.StatementContext(ctx)
	return sqldialect.EachRow(ctx, u.Statement.Conn, q.SQL.String(), q.Vars, func(rows *sql.Rows) error {
		var row int
		dest, stored := []any{&row}, make(storedRow, len(u.Model.Fields))
		for _, column := range columns {
			stored[column] = reflect.New(reflect.PointerTo(tagged.ScalarType(u.Model.Fields[column].FieldType)))
			dest = append(dest, stored[column].Interface())
		}
		if err := rows.Scan(dest...); err != nil {
			return err
		}
		for _, column := range columns {
			stored[column] = stored[column].Elem().Elem()
		}
		visit(row, stored)
		return nil
	})
}
