package batch

import (
	"reflect"
	"strings"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"github.com/idgen/idgen/gormplugin/internal/statement"
	"github.com/idgen/idgen/internal/model/adapter"
	"github.com/idgen/idgen/internal/model/tagged"
)

// AssignedValue returns the value of an assignment as the adapter takes it.
func AssignedValue(value any) reflect.Value {
	switch {
	case isNullSQL(value):
		return reflect.Value{}
	case statement.IsComputed(value):
		return reflect.ValueOf(adapter.Computed{})
	}
	return reflect.ValueOf(value)
}

// IsEmptyAssignment tells whether an assignment's value would erase a number.
func IsEmptyAssignment(value any) bool { return adapter.IsEmptyConstant(AssignedValue(value)) }

func isNullSQL(value any) bool {
	expr, isSQL := value.(clause.Expr)
	return isSQL && strings.EqualFold(strings.TrimSpace(expr.SQL), "NULL")
}

// AssignsItself tells whether an assignment leaves its column as it is.
func AssignsItself(a clause.Assignment) bool {
	column, isColumn := a.Value.(clause.Column)
	return isColumn && column.Name == a.Column.Name && (column.Table == "" || column.Table == clause.CurrentTable)
}

// KeepTime returns the value to assign in place of a's, if that would empty the time which dates a number: only a row
// that has no number loses its time. stored names a column of that row.
func (m *Model) KeepTime(a clause.Assignment, stored func(name string) clause.Column) (value any, replaced bool) {
	value = a.Value
	for _, col := range m.Columns {
		if at, named := col.TimeColumn(); named && at == m.IndexOf(a.Column.Name) && IsEmptyAssignment(a.Value) {
			value, replaced = TimeIfNumbered(col, stored, value), true
		}
	}
	return value, replaced
}

// TimeIfNumbered is the time that dates c if the stored row has that number. If not, it is otherwise.
func TimeIfNumbered(c *tagged.Field, stored func(name string) clause.Column, otherwise any) clause.Expression {
	at, _ := c.TimeColumn()
	return gorm.Expr("CASE WHEN ? THEN ? ELSE ? END", IsSetIn(c, stored(c.DBName)), stored(c.Columns[at].DBName), otherwise)
}

// IsSetIn is the condition that column, which holds c, is not empty.
func IsSetIn(c *tagged.Field, column clause.Column) clause.Expression {
	return gorm.Expr("? <> ?", column, reflect.Zero(c.ScalarType()).Interface())
}
