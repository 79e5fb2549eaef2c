package gormplugin

import (
	"context"
	"database/sql"
	"maps"
	"reflect"
	"slices"
	"strings"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"
)

// returned holds the RETURNING rows of an upsert. If the upsert skipped some of a
// batch, GORM would deal them out by position and give one struct another's id; or,
// seeing that the structs have ids already, drop them and miscount RowsAffected.
type returned struct {
	gorm.ConnPool
	upsert *upsert

	columns []string
	// identity tells which of the caller's rows a returned one belongs to. It is nil if the rows were left to GORM.
	identity []field
	// GORM scans the rows into one of these.
	structs reflect.Value
	maps    []map[string]any
	// miscounted is set if the rows were left to GORM although some may have been skipped.
	miscounted bool
}

// reportedColumns are the columns in which some row must end up with the stored value.
func (u *upsert) reportedColumns() (columns []*column) {
	for _, i := range u.sent {
		if col := u.model.columns[i]; col.field.PrimaryKey || u.anyDrawn(i) {
			columns = append(columns, col)
		}
	}
	return columns
}

// reportedFields are those columns, with the fields that choose their counters.
func reportedFields(columns []*column) (fields []field) {
	for _, col := range columns {
		fields = append(append(fields, col.field), col.scope...)
	}
	return fields
}

// canReturn tells whether RETURNING can report the stored ids.
func (u *upsert) canReturn() bool {
	return slices.Contains(u.db.Statement.BuildClauses, returningClause) &&
		!slices.ContainsFunc(reportedFields(u.reportedColumns()), func(f field) bool { return !f.Readable })
}

// askForStoredIDs adds the tagged columns to what the caller or GORM asks RETURNING for.
func (u *upsert) askForStoredIDs() {
	stmt := u.db.Statement
	if !u.canReturn() || asksForAllColumns(stmt) {
		return
	}
	returning, given := stmt.Clauses[returningClause].Expression.(clause.Returning)
	columns := slices.Clone(returning.Columns)
	add := func(name string) {
		if !slices.ContainsFunc(columns, func(c clause.Column) bool { return c.Name == name }) {
			columns = append(columns, clause.Column{Name: name})
		}
	}
	for _, f := range u.model.schema.FieldsWithDefaultDBValue {
		if !given && !u.batch.byColumn && f.Readable {
			add(f.DBName)
		}
	}
	for _, f := range reportedFields(u.reportedColumns()) {
		add(f.DBName)
	}
	delete(stmt.Clauses, returningClause)
	stmt.AddClause(clause.Returning{Columns: columns})
}

func asksForAllColumns(stmt *gorm.Statement) bool {
	returning, given := stmt.Clauses[returningClause].Expression.(clause.Returning)
	return given && (len(returning.Columns) == 0 || len(returning.Columns) == 1 && returning.Columns[0].Name == "*")
}

// captureReturning runs insert, and keeps the RETURNING rows if they report the stored ids.
func (u *upsert) captureReturning(insert func(*gorm.DB)) *returned {
	stmt := u.db.Statement
	r := &returned{ConnPool: stmt.ConnPool, upsert: u}
	dest, value := stmt.Dest, stmt.ReflectValue
	stmt.ConnPool = r
	defer func() { stmt.ConnPool, stmt.Dest, stmt.ReflectValue = r.ConnPool, dest, value }()
	insert(u.db)
	return r
}

// QueryContext is called after GORM has built the SQL from the statement's value, and before it scans into that value.
func (r *returned) QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error) {
	rows, err := r.ConnPool.QueryContext(ctx, query, args...)
	if err != nil {
		return nil, err
	}
	u, stmt := r.upsert, r.upsert.db.Statement
	r.columns, _ = rows.Columns() // GORM meets the same error, and reports it
	columns := u.reportedColumns()
	if len(columns) == 0 || slices.ContainsFunc(reportedFields(columns), func(f field) bool { return !f.Readable || !slices.Contains(r.columns, f.DBName) }) {
		onConflict := onConflictOf(stmt)
		r.miscounted = u.batch.many && (onConflict.DoNothing || len(onConflict.Where.Exprs) > 0 || u.ignores)
		return rows, nil
	}
	if keys := slices.DeleteFunc(slices.Clone(columns), func(c *column) bool { return !c.field.PrimaryKey }); len(keys) > 0 {
		columns = keys
	}
	r.identity = reportedFields(columns)
	if u.batch.maps != nil {
		stmt.Dest = &r.maps
	} else {
		r.structs = reflect.New(reflect.SliceOf(u.batch.elemType())).Elem()
		stmt.ReflectValue = r.structs
	}
	return rows, nil
}

func (r *returned) captured() bool { return r.identity != nil }

// allCounted tells whether the count of affected rows is reliable, and is the batch's size.
func (r *returned) allCounted() bool {
	return !r.miscounted && r.upsert.db.RowsAffected == int64(r.upsert.batch.size)
}

// deliver copies the returned rows to those of rows that they belong to, and returns the others.
func (r *returned) deliver(rows []int) []int {
	if !r.captured() {
		return rows
	}
	to := &r.upsert.batch
	from := &batch{size: len(r.maps), maps: r.maps, many: true, pointers: to.pointers}
	if to.maps == nil {
		from.size, from.structs = r.structs.Len(), r.structs
	}
	if from.size == to.size {
		for _, row := range rows {
			r.copyRow(row, from, row)
		}
		return nil
	}
	rowWith := make(map[string]int, from.size)
	for at := range from.size {
		rowWith[r.identityOf(from, at)] = at
	}
	return slices.DeleteFunc(rows, func(row int) bool {
		at, found := rowWith[r.identityOf(to, row)]
		if found {
			r.copyRow(row, from, at)
		}
		return found
	})
}

func (r *returned) identityOf(b *batch, row int) string {
	parts := make([]string, len(r.identity))
	for i, f := range r.identity {
		parts[i] = strings.TrimRight(b.text(f, row), " ") // a CHAR column pads
	}
	return strings.Join(parts, "\x00")
}

func (r *returned) copyRow(row int, from *batch, at int) {
	to, stmt := &r.upsert.batch, r.upsert.db.Statement
	if to.maps != nil {
		others := maps.Clone(from.maps[at])
		for _, col := range r.upsert.reportedColumns() {
			to.set(col.field, row, from.scalar(col.field, at))
		}
		for _, f := range reportedFields(r.upsert.reportedColumns()) {
			delete(others, f.DBName)
		}
		maps.Copy(to.maps[row], others)
		return
	}
	for _, name := range r.columns {
		if f := stmt.Schema.FieldsByDBName[name]; f != nil && f.Readable && to.row(row).CanSet() {
			f.ReflectValueOf(stmt.Context, to.row(row)).Set(f.ReflectValueOf(stmt.Context, from.row(at)))
		}
	}
}

// keepOnlyInsertedIfAsked does as GORM does: with DoNothing, a Returning of all columns leaves just the inserted rows in the slice.
func (r *returned) keepOnlyInsertedIfAsked() {
	b, stmt := &r.upsert.batch, r.upsert.db.Statement
	if r.captured() && asksForAllColumns(stmt) && onConflictOf(stmt).DoNothing && b.structs.Kind() == reflect.Slice && b.structs.CanSet() {
		b.structs.Set(r.structs)
	}
}
