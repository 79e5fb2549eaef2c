package gormplugin

import (
	"context"
	"database/sql"
	"reflect"
	"slices"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"github.com/idgen/idgen/internal/adapter"
)

// returned holds the RETURNING rows of an upsert that may skip some of a batch.
// GORM would deal them out by position, giving one struct another's id; or, seeing
// that the structs have ids already, drop them and miscount RowsAffected.
type returned struct {
	gorm.ConnPool
	create *create

	columns []string
	// by is set if the rows were diverted, and tells which struct a row belongs to.
	by   *column
	rows reflect.Value
	// miscounted is set if rows may have been skipped, but had no id to be told by.
	miscounted bool
}

// divertReturning runs insert.
func (c *create) divertReturning(insert func(*gorm.DB)) *returned {
	stmt := c.db.Statement
	r := &returned{ConnPool: stmt.ConnPool, create: c}
	if c.batch.maps == nil {
		stmt.ConnPool = r
		defer func() { stmt.ConnPool = r.ConnPool }()
	}
	insert(c.db)
	return r
}

// QueryContext is called after GORM has built the SQL from the statement's value,
// and before it scans into that value.
func (r *returned) QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error) {
	rows, err := r.ConnPool.QueryContext(ctx, query, args...)
	c, stmt := r.create, r.create.db.Statement
	if err != nil {
		return nil, err
	}
	r.columns, _ = rows.Columns() // GORM meets the same error, and reports it
	onConflict := onConflictOf(stmt)
	if maySkip := onConflict.DoNothing || len(onConflict.Where.Exprs) > 0 || insertModifier(stmt) != ""; !maySkip || !c.batch.many {
		return rows, nil
	}
	selection := selectionOf(stmt)
	for _, col := range c.model.columns {
		if slices.Contains(r.columns, col.field.DBName) && !selection.omits(col) && (r.by == nil || col.field.PrimaryKey) {
			r.by = col
		}
	}
	if r.miscounted = r.by == nil; !r.miscounted {
		r.rows = reflect.New(reflect.SliceOf(c.batch.structs.Type().Elem())).Elem()
		stmt.ReflectValue = r.rows
	}
	return rows, nil
}

// allCounted tells whether the count of affected rows is reliable, and is the batch's size.
func (r *returned) allCounted() bool {
	return !r.miscounted && r.create.db.RowsAffected == int64(r.create.batch.size)
}

// gaveEveryKey tells whether GORM has scanned the stored row's primary key into each struct.
func (r *returned) gaveEveryKey() bool {
	c := r.create
	onConflict, key := onConflictOf(c.db.Statement), c.model.schema.PrimaryFieldDBNames
	return r.by == nil && r.allCounted() && !onConflict.DoNothing && len(onConflict.DoUpdates) > 0 &&
		len(key) > 0 && !slices.ContainsFunc(key, func(name string) bool { return !slices.Contains(r.columns, name) })
}

// deliver copies each diverted row to the structs that have its id.
func (r *returned) deliver() {
	if r.by == nil {
		return
	}
	b, stmt := &r.create.batch, r.create.db.Statement
	from := batch{size: r.rows.Len(), structs: r.rows, many: true, pointers: b.pointers}
	rowWith := make(map[any]int, from.size)
	for i := range from.size {
		if id := adapter.Leaf(from.value(r.by, i)); id.IsValid() {
			rowWith[id.Interface()] = i
		}
	}
	for i := range b.size {
		id := adapter.Leaf(b.value(r.by, i))
		if !id.IsValid() || !b.row(i).CanSet() {
			continue
		}
		if at, ok := rowWith[id.Interface()]; ok {
			for _, name := range r.columns {
				if f := stmt.Schema.FieldsByDBName[name]; f != nil && f.Readable {
					f.ReflectValueOf(stmt.Context, b.row(i)).Set(f.ReflectValueOf(stmt.Context, from.row(at)))
				}
			}
		}
	}
	// With DoNothing, a Returning of all columns asks GORM for just the inserted rows.
	asked, _ := stmt.Clauses["RETURNING"].Expression.(clause.Returning)
	all := len(asked.Columns) == 0 || len(asked.Columns) == 1 && asked.Columns[0].Name == "*"
	if all && onConflictOf(stmt).DoNothing && b.structs.Kind() == reflect.Slice && b.structs.CanSet() {
		b.structs.Set(r.rows)
	}
}
