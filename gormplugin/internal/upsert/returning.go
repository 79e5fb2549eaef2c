package upsert

import (
	"context"
	"database/sql"
	"maps"
	"reflect"
	"slices"
	"strings"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"github.com/idgen/idgen/gormplugin/internal/batch"
	"github.com/idgen/idgen/gormplugin/internal/statement"
	"github.com/idgen/idgen/internal/model/tagged"
)

// returned holds the RETURNING rows of an upsert. If the upsert skipped some of a
// batch, GORM would deal them out by position and give one struct another's id; or,
// seeing that the structs have ids already, drop them and miscount RowsAffected.
type returned struct {
	gorm.ConnPool
	upsert *upsert

	columns []string
	// identity tells which of the caller's rows a returned one belongs to. It is nil if the rows were left to GORM.
	identity []batch.Field
	// GORM scans the rows into one of these.
	structs reflect.Value
	maps    []map[string]any
	// miscounted is set if the rows were left to GORM although some may have been skipped.
	miscounted bool
}

// reportedColumns are the columns in which some row must end up with the stored value.
func (u *upsert) reportedColumns() (columns []*tagged.Field) {
	for i, col := range u.Model.Tagged {
		if col.Key || u.anyDrawn(i) {
			columns = append(columns, col)
		}
	}
	return columns
}

// reportedFields are those columns, with the fields that choose their counters.
func (u *upsert) reportedFields(columns []*tagged.Field) (fields []batch.Field) {
	for _, col := range columns {
		fields = append(append(fields, u.Model.FieldOf(col)), u.Model.ScopeOf(col)...)
	}
	return fields
}

// canReturn tells whether RETURNING can report the stored ids.
func (u *upsert) canReturn() bool {
	return slices.Contains(u.DB.Statement.BuildClauses, statement.Returning) &&
		!slices.ContainsFunc(u.reportedFields(u.reportedColumns()), func(f batch.Field) bool { return !f.Readable })
}

// askForStoredIDs adds the tagged columns to what the caller or GORM asks RETURNING for.
func (u *upsert) askForStoredIDs() {
	stmt := u.DB.Statement
	if !u.canReturn() || asksForAllColumns(stmt) {
		return
	}
	returning, given := stmt.Clauses[statement.Returning].Expression.(clause.Returning)
	columns := slices.Clone(returning.Columns)
	add := func(name string) {
		if !slices.ContainsFunc(columns, func(c clause.Column) bool { return c.Name == name }) {
			columns = append(columns, clause.Column{Name: name})
		}
	}
	for _, f := range u.Model.Schema.FieldsWithDefaultDBValue {
		if !given && !u.Batch.ByColumn && f.Readable {
			add(f.DBName)
		}
	}
	for _, f := range u.reportedFields(u.reportedColumns()) {
		add(f.DBName)
	}
	delete(stmt.Clauses, statement.Returning)
	stmt.AddClause(clause.Returning{Columns: columns})
}

func asksForAllColumns(stmt *gorm.Statement) bool {
	returning, given := stmt.Clauses[statement.Returning].Expression.(clause.Returning)
	return given && (len(returning.Columns) == 0 || len(returning.Columns) == 1 && returning.Columns[0].Name == "*")
}

// captureReturning runs insert, and keeps the RETURNING rows if they report the stored ids.
func (u *upsert) captureReturning(insert func(*gorm.DB)) *returned {
	stmt := u.DB.Statement
	r := &returned{ConnPool: stmt.ConnPool, upsert: u}
	dest, value := stmt.Dest, stmt.ReflectValue
	stmt.ConnPool = r
	defer func() { stmt.ConnPool, stmt.Dest, stmt.ReflectValue = r.ConnPool, dest, value }()
	insert(u.DB)
	return r
}

// QueryContext is called after GORM has built the SQL from the statement's value, and before it scans into that value.
func (r *returned) QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error) {
	rows, err := r.ConnPool.QueryContext(ctx, query, args...)
	if err != nil {
		return nil, err
	}
	u, stmt := r.upsert, r.upsert.DB.Statement
	r.columns, _ = rows.Columns() // GORM meets the same error, and reports it
	columns := u.reportedColumns()
	unreported := func(f batch.Field) bool { return !f.Readable || !slices.Contains(r.columns, f.DBName) }
	if len(columns) == 0 || slices.ContainsFunc(u.reportedFields(columns), unreported) {
		onConflict := onConflictOf(stmt)
		r.miscounted = u.Batch.Many && (onConflict.DoNothing || len(onConflict.Where.Exprs) > 0 || u.ignores)
		return rows, nil
	}
	keys := slices.DeleteFunc(slices.Clone(columns), func(c *tagged.Field) bool { return !c.Key })
	if len(keys) > 0 {
		columns = keys
	}
	r.identity = u.reportedFields(columns)
	if u.Batch.Maps != nil {
		stmt.Dest = &r.maps
	} else {
		r.structs = reflect.New(reflect.SliceOf(u.Batch.ElemType())).Elem()
		stmt.ReflectValue = r.structs
	}
	return rows, nil
}

func (r *returned) captured() bool { return r.identity != nil }

// allCounted tells whether the count of affected rows is reliable, and is the batch's size.
func (r *returned) allCounted() bool {
	return !r.miscounted && r.upsert.DB.RowsAffected == int64(r.upsert.Batch.Size)
}

// deliver copies the returned rows to those of rows that they belong to, and returns the others.
func (r *returned) deliver(rows []int) []int {
	if !r.captured() {
		return rows
	}
	to := &r.upsert.Batch
	from := &batch.Batch{Size: len(r.maps), Maps: r.maps, Many: true, Pointers: to.Pointers}
	if to.Maps == nil {
		from.Size, from.Structs = r.structs.Len(), r.structs
	}
	if from.Size == to.Size {
		for _, row := range rows {
			r.copyRow(row, from, row)
		}
		return nil
	}
	rowWith := make(map[string]int, from.Size)
	for at := range from.Size {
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

func (r *returned) identityOf(b *batch.Batch, row int) string {
	parts := make([]string, len(r.identity))
	for i, f := range r.identity {
		parts[i] = strings.TrimRight(b.Text(f, row), " ") // a CHAR column pads
	}
	return strings.Join(parts, "\x00")
}

func (r *returned) copyRow(row int, from *batch.Batch, at int) {
	to, stmt := &r.upsert.Batch, r.upsert.DB.Statement
	if to.Maps != nil {
		others := maps.Clone(from.Maps[at])
		for _, col := range r.upsert.reportedColumns() {
			f := r.upsert.Model.FieldOf(col)
			to.Set(f, row, from.Scalar(f, at))
		}
		for _, f := range r.upsert.reportedFields(r.upsert.reportedColumns()) {
			delete(others, f.DBName)
		}
		maps.Copy(to.Maps[row], others)
		return
	}
	for _, name := range r.columns {
		if f := stmt.Schema.FieldsByDBName[name]; f != nil && f.Readable && to.Row(row).CanSet() {
			f.ReflectValueOf(stmt.Context, to.Row(row)).Set(f.ReflectValueOf(stmt.Context, from.Row(at)))
		}
	}
}

// keepOnlyInsertedIfAsked does as GORM does: with DoNothing,
// a Returning of all columns leaves just the inserted rows in the slice.
func (r *returned) keepOnlyInsertedIfAsked() {
	b, stmt := &r.upsert.Batch, r.upsert.DB.Statement
	asked := asksForAllColumns(stmt) && onConflictOf(stmt).DoNothing
	if asked && r.captured() && b.Structs.Kind() == reflect.Slice && b.Structs.CanSet() {
		b.Structs.Set(r.structs)
	}
}
