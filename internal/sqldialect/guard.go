package sqldialect

import (
	"fmt"
	"strings"
)

// Expr is a piece of SQL that has a ? outside quotes for each of Args.
type Expr struct {
	SQL  string
	Args []any
}

// Compose puts parts in the place of format's %s verbs, which must take them in order.
func Compose(format string, parts ...Expr) Expr {
	var e Expr
	texts := make([]any, len(parts))
	for i, part := range parts {
		texts[i], e.Args = part.SQL, append(e.Args, part.Args...)
	}
	e.SQL = fmt.Sprintf(format, texts...)
	return e
}

// AnyOf is the condition that one of conditions holds, in parentheses. With none it is false. It nests them evenly,
// since SQLite limits the depth.
func AnyOf(conditions []Expr) Expr {
	switch len(conditions) {
	case 0:
		return Expr{SQL: "(1 = 0)"}
	case 1:
		return Compose("(%s)", conditions[0])
	}
	half := len(conditions) / 2
	return Compose("(%s OR %s)", AnyOf(conditions[:half]), AnyOf(conditions[half:]))
}

// Write hands e to an ORM's builder piece by piece, so that the builder writes the placeholders.
func (e Expr) Write(text func(string), arg func(any)) {
	var quote byte
	start, args := 0, e.Args
	for i := range len(e.SQL) {
		switch c := e.SQL[i]; {
		case c == quote:
			quote = 0
		case quote != 0:
		case c == '"' || c == '\'' || c == '`':
			quote = c
		case c == '?':
			text(e.SQL[start:i])
			arg(args[0])
			start, args = i+1, args[1:]
		}
	}
	text(e.SQL[start:])
}

// Holds is the condition that column, which is stored as c, has value. Unlike =, it is never NULL, and it tells apart
// texts that the column's collation takes for equal.
func (d *Dialect) Holds(c Column, column string, value any) Expr {
	if value == nil {
		return Expr{SQL: column + " IS NULL"}
	}
	if !c.FoldsCase && c.Collation == "" {
		return Expr{d.Same(column, "?"), []any{value}}
	}
	if bytes, ok := value.([]byte); ok {
		value = string(bytes)
	}
	text := fmt.Sprint(value)
	if c.Padded {
		text = strings.TrimRight(text, " ")
	}
	return Expr{d.Same(d.ExactText(column), d.ExactText("?")), []any{text}}
}
