package batch

import (
	"reflect"
	"strings"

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

// IsNull tells whether an assignment's value is NULL, and not merely "" or 0.
func IsNull(value any) bool { return !tagged.Scalar(AssignedValue(value)).IsValid() }

func isNullSQL(value any) bool {
	expr, isSQL := value.(clause.Expr)
	return isSQL && strings.EqualFold(strings.TrimSpace(expr.SQL), "NULL")
}

// AssignsItself tells whether an assignment leaves its column as it is.
func AssignsItself(a clause.Assignment) bool {
	column, isColumn := a.Value.(clause.Column)
	return isColumn && column.Name == a.Column.Name && (column.Table == "" || column.Table == clause.CurrentTable)
}
