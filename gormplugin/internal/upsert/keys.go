package upsert

import (
	"reflect"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"gorm.io/gorm/clause"
	"gorm.io/gorm/schema"

	"github.com/idgen/idgen/internal/sqldialect"
)

// expressionPart stands among a key's columns for an expression, whose value is not known.
const expressionPart = ""

// Key is a set of columns on which a row can conflict.
type Key struct {
	sqldialect.Index
	// targetWhere is a partial index's predicate as the conflict clause gives it.
	targetWhere []clause.Expression
}

func keyOn(columns ...string) Key { return Key{Index: sqldialect.Index{Columns: columns}} }

// predicate returns what confines a partial index, or nil.
func (k Key) predicate() clause.Expression {
	switch {
	case k.Where != "":
		return parenthesized{verbatim(k.Where)}
	case len(k.targetWhere) > 0:
		return parenthesized{clause.Where{Exprs: slices.Clone(k.targetWhere)}}
	}
	return nil
}

// DeclaredKeys returns the model's unique keys, the primary key first.
func DeclaredKeys(s *schema.Schema, namer schema.Namer) []Key {
	var keys []Key
	if len(s.PrimaryFieldDBNames) > 0 {
		keys = append(keys, Key{Index: sqldialect.Index{Columns: s.PrimaryFieldDBNames, Primary: true}})
	}
	for _, f := range s.Fields {
		if f.Unique && f.DBName != "" {
			keys = append(keys, keyOn(f.DBName))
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
		key := Key{Index: sqldialect.Index{Where: index.Where}}
		for _, part := range index.Fields {
			name := part.DBName
			if part.Expression != "" {
				name = expressionPart
			}
			key.Columns = append(key.Columns, name)
		}
		keys = append(keys, key)
	}
	return keys
}

// Destination is one of the tables that a model's rows go to.
type Destination struct {
	Quoted string
	// keysRead is when its keys were last known to be current.
	keysRead atomic.Pointer[time.Time]
}

// keysLifetime is how long an index that a migration adds may go unnoticed, where an upsert acts on every key.
// Its count of affected rows cannot rule such a conflict out: a changed row counts 2, and an unchanged one 0 or 1.
const keysLifetime = time.Minute

// readsCatalog is false in users' unit tests, whose database may be a mock.
func (u *upsert) readsCatalog() bool { return u.dialect.Known && !u.Source.InMemory }

// tableKeys returns the table's unique keys, the primary key first.
func (u *upsert) tableKeys() (keys []Key, err error) {
	if !u.readsCatalog() {
		return u.DeclaredKeys(), nil
	}
	now := time.Now()
	if !u.Table.keysRead.CompareAndSwap(nil, &now) && u.dialect.UpsertMeetsAnyKey &&
		now.Sub(*u.Table.keysRead.Load()) > keysLifetime {
		u.forgetKeys()
	}
	indexes, err := u.Model.Shared.Indexes(u.DB.Statement.Context, u.Statement)
	for _, index := range indexes {
		if index.Unique {
			keys = append(keys, Key{Index: index})
		}
	}
	return keys, err
}

func (u *upsert) forgetKeys() {
	now := time.Now()
	u.Table.keysRead.Store(&now)
	u.Model.Shared.Forget(u.Statement)
}

// target returns the key that the conflict clause names by its columns, if the database keeps to that key.
func (u *upsert) target() (key Key, named bool) {
	key = targetOf(onConflictOf(u.DB.Statement))
	return key, len(key.Columns) > 0 && !u.dialect.UpsertMeetsAnyKey && !u.ignores && !u.replaces
}

// conflictKeys returns the keys on which the INSERT may meet a stored row and still
// succeed. Unless they are complete, there may be others.
func (u *upsert) conflictKeys() (keys []Key, complete bool, err error) {
	if target, named := u.target(); named {
		return []Key{target}, true, nil
	}
	keys, err = u.tableKeys()
	if name := onConflictOf(u.DB.Statement).OnConstraint; name != "" && !u.dialect.UpsertMeetsAnyKey {
		if at := slices.IndexFunc(keys, func(key Key) bool { return key.Name == strings.Trim(name, `"`) }); at >= 0 {
			return keys[at : at+1], true, err
		}
	}
	return keys, u.dialect.UpsertMeetsAnyKey && u.readsCatalog(), err
}
