package adapter

import (
	"strings"

	"github.com/idgen/idgen/internal/sqldialect"
)

// keyedSQL builds a statement that finds rows by their keys.
type keyedSQL struct {
	strings.Builder
	dialect *sqldialect.Dialect
	// keys are the quoted columns of the primary key.
	keys []string
	args []any
}

func (q *keyedSQL) write(texts ...string) {
	for _, text := range texts {
		q.WriteString(text)
	}
}

func (q *keyedSQL) bind(value any) {
	q.args = append(q.args, value)
	q.write(q.dialect.Placeholder(len(q.args)))
}

// match writes the condition for one row.
func (q *keyedSQL) match(row *storedRow) {
	for i, key := range q.keys {
		if i > 0 {
			q.write(" AND ")
		}
		q.write(key, " = ")
		q.bind(row.key[i])
	}
}

// matchAny writes the condition for any of rows.
func (q *keyedSQL) matchAny(rows storedRows) {
	listed, separator := len(q.keys) == 1, " OR "
	if listed {
		q.write(q.keys[0], " IN ")
		separator = ", "
	}
	q.write("(")
	for i, row := range rows {
		if i > 0 {
			q.write(separator)
		}
		if listed {
			q.bind(row.key[0])
		} else {
			q.match(row)
		}
	}
	q.write(")")
}

// choose writes an expression that is values[i] for rows[i], and column for any other row.
func (q *keyedSQL) choose(rows storedRows, values []any, column string) {
	q.write("CASE")
	for i, row := range rows {
		q.write(" WHEN ")
		q.match(row)
		q.write(" THEN ")
		q.bind(values[i])
	}
	q.write(" ELSE ", column, " END")
}
