package upsert

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"
	"gorm.io/gorm/schema"
)

// expressionPart stands among a key's columns for an expression, whose value we cannot know.
const expressionPart = ""

// Key is a set of columns on which a row can conflict.
type Key struct {
	columns []string
	primary bool
	// where confines a partial index.
	where []clause.Expression
}

func (k Key) has(name string) bool {
	return slices.ContainsFunc(k.columns, func(column string) bool { return strings.EqualFold(column, name) })
}

// DeclaredKeys returns the model's unique keys, the primary key first.
func DeclaredKeys(s *schema.Schema, namer schema.Namer) []Key {
	var keys []Key
	if len(s.PrimaryFieldDBNames) > 0 {
		keys = append(keys, Key{columns: s.PrimaryFieldDBNames, primary: true})
	}
	for _, f := range s.Fields {
		if f.Unique && f.DBName != "" {
			keys = append(keys, Key{columns: []string{f.DBName}})
		}
	}
	// ParseIndexes writes to the schema, which other goroutines share, so it gets its own.
	private, err := schema.Parse(reflect.New(s.ModelType).Interface(), &sync.Map{}, namer)
	if err != nil {
		return keys
	}
	for _, index := range private.ParseIndexes() {
		if !strings.EqualFold(index.Class, "UNIQUE") {
			continue
		}
		var key Key
		for _, part := range index.Fields {
			name := part.DBName
			if part.Expression != "" {
				name = expressionPart
			}
			key.columns = append(key.columns, name)
		}
		if index.Where != "" {
			key.where = []clause.Expression{clause.Expr{SQL: index.Where}}
		}
		keys = append(keys, key)
	}
	return keys
}

// storedKeys are a MySQL table's unique keys. MySQL's upsert acts on all of them,
// declared in the model or not, and its count of affected rows cannot rule a
// conflict out: a changed row counts 2, and an unchanged one 0 or 1.
type storedKeys struct {
	keys []Key
	read time.Time
}

// storedKeysLifetime is how long an index that a migration adds may go unnoticed,
// if no row count betrays it.
const storedKeysLifetime = time.Minute

func (t *Table) mysqlKeys(ctx context.Context, conn gorm.ConnPool, refresh bool) ([]Key, error) {
	if known := t.keys.Load(); known != nil && !refresh && time.Since(known.read) < storedKeysLifetime {
		return known.keys, nil
	}
	keys, err := readKeys(ctx, conn, "SHOW INDEX FROM "+t.Quoted)
	if err == nil {
		t.keys.Store(&storedKeys{keys, time.Now()})
	}
	return keys, err
}

// sqliteIndexes lists a table's indexes in the form of MySQL's SHOW INDEX. An integer primary key is not among them.
const sqliteIndexes = `SELECT NOT list."unique" AS non_unique, list.name AS key_name, info.name AS column_name
FROM pragma_index_list(?) AS list, pragma_index_info(list.name) AS info ORDER BY list.seq, info.seqno`

func readKeys(ctx context.Context, conn gorm.ConnPool, query string, args ...any) ([]Key, error) {
	rows, err := conn.QueryContext(ctx, query, args...)
	if err != nil {
		return nil, err
	}
	keys, err := scanIndexes(rows)
	return keys, errors.Join(err, rows.Err(), rows.Close())
}

// scanIndexes reads SHOW INDEX, which lists the primary key first, and each index's columns together.
func scanIndexes(rows *sql.Rows) ([]Key, error) {
	names, err := rows.Columns()
	if err != nil {
		return nil, err
	}
	var nonUnique, name, column, ignored sql.NullString
	wanted := map[string]*sql.NullString{"non_unique": &nonUnique, "key_name": &name, "column_name": &column}
	dest := make([]any, len(names))
	for i := range names {
		dest[i] = cmp.Or(wanted[strings.ToLower(names[i])], &ignored)
	}
	var keys []Key
	for previous := ""; rows.Next(); previous = name.String {
		if err := rows.Scan(dest...); err != nil {
			return nil, err
		}
		if nonUnique.String != "0" {
			continue
		}
		if name.String != previous {
			keys = append(keys, Key{primary: name.String == "PRIMARY"})
		}
		keys[len(keys)-1].columns = append(keys[len(keys)-1].columns, column.String)
	}
	return keys, nil
}
