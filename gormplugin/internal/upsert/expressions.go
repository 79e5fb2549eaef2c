package upsert

import (
	"gorm.io/gorm/clause"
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

// list is values with commas between them, and no parentheses.
type list []any

func (l list) Build(b clause.Builder) { b.AddVar(b, l...) }

// verbatim is SQL in which a ? is no placeholder.
type verbatim string

func (v verbatim) Build(b clause.Builder) { _, _ = b.WriteString(string(v)) }
