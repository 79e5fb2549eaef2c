package upsert

import (
	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"github.com/idgen/idgen/internal/sqldialect"
)

// joined is conditions with an operator between them, in parentheses.
type joined struct {
	operator   string
	conditions []clause.Expression
}

func (j joined) Build(b clause.Builder) {
	_ = b.WriteByte('(')
	for at, condition := range j.conditions {
		if at > 0 {
			_, _ = b.WriteString(j.operator)
		}
		condition.Build(b)
	}
	_ = b.WriteByte(')')
}

type parenthesized struct{ clause.Expression }

func (p parenthesized) Build(b clause.Builder) {
	joined{conditions: []clause.Expression{p.Expression}}.Build(b)
}

// equals is clause.Eq without its IS NULL and IN, which are not how a unique key compares.
type equals struct{ column, value any }

func (e equals) Build(b clause.Builder) {
	b.AddVar(b, e.column)
	_, _ = b.WriteString(" = ")
	b.AddVar(b, e.value)
}

// same is equals for values that may be NULL.
type same struct {
	dialect       *sqldialect.Dialect
	column, value any
}

func (s same) Build(b clause.Builder) {
	gorm.Expr(s.dialect.Same("?", "?"), s.column, bound{s.value}).Build(b)
}

// bound is a value as an INSERT would send it. gorm.Expr would expand a slice, or take a nil pointer's value.
type bound struct{ value any }

func (v bound) Build(b clause.Builder) { b.AddVar(b, v.value) }

// verbatim is SQL in which a ? is no placeholder.
type verbatim string

func (v verbatim) Build(b clause.Builder) { _, _ = b.WriteString(string(v)) }
