package statement

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"
	"gorm.io/gorm/schema"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/internal/sqldialect"
)

// Start returns a statement of our own, which has what db.Model would take over from db: the conditions of a chain,
// but nothing of the statement whose hook has been given db. Calling Session on db itself would copy that one too.
func Start(db *gorm.DB) *gorm.DB { return db.Clauses().Session(&gorm.Session{}) }

// AsUpdateOf returns a copy of db whose statement is set up as an update of model s would be: with its scopes applied,
// its conditions complete, and on the pool that a plugin such as dbresolver picks for writes. It gets all that from
// a dry run of an update that assigns nothing.
func AsUpdateOf(db *gorm.DB, s *schema.Schema) (*gorm.DB, error) {
	dry := Start(db).Session(&gorm.Session{DryRun: true, SkipDefaultTransaction: true, AllowGlobalUpdate: true})
	if stmt := dry.Statement; stmt.Schema != nil && stmt.TableExpr == nil && stmt.Table != s.Table {
		return nil, fmt.Errorf("%s: %w: this gorm.DB has run a statement on %s, and is still bound to that table; pass "+
			"db.Session(&gorm.Session{NewDB: true})", s.Name, core.ErrInvalidConfig, stmt.Table)
	}
	dry = dry.Model(reflect.New(s.ModelType).Interface()).UpdateColumns(map[string]any{})
	dry.DryRun = false // the session has its own Config
	return dry, dry.Error
}

// UpdatedRows is [Conditions] for an update, followed by its order and limit if the database takes those.
func UpdatedRows(stmt *gorm.Statement) (sql string, args []any) {
	where, args := Conditions(stmt)
	tail := BlankLike(stmt)
	tail.Clauses, tail.Vars = stmt.Clauses, args
	tail.Build(slices.DeleteFunc([]string{"ORDER BY", "LIMIT"}, func(name string) bool {
		return !slices.Contains(stmt.BuildClauses, name)
	})...)
	if where == "" {
		where = "1 = 1"
	}
	return where + " " + tail.SQL.String(), tail.Vars
}

// QualifierOf returns what has to go before the name of a column that is in the same table as an assigned one.
func QualifierOf(stmt *gorm.Statement, assigned clause.Column) string {
	table := assigned.Table
	if dot := strings.LastIndexByte(assigned.Name, '.'); dot >= 0 {
		table = assigned.Name[:dot]
	}
	if _, joins := stmt.Clauses[From]; table == clause.CurrentTable || table == "" && joins {
		table = stmt.Table
	}
	if table == "" {
		return ""
	}
	return stmt.Quote(table) + "."
}

// Expr is the adapter's SQL as a value that GORM can write. Unlike gorm.Expr, it never takes bytes for a list.
type Expr sqldialect.Expr

// Build implements [clause.Expression].
func (e Expr) Build(b clause.Builder) {
	sqldialect.Expr(e).Write(func(text string) { _, _ = b.WriteString(text) }, func(arg any) { b.AddVar(b, arg) })
}
