package sqldialect

import "fmt"

// The operands here are SQL text, and names among them are quoted. Unless a method says otherwise, each operand
// appears once in the result, and in the order given. So an operand may be, or hold, an ORM's ? placeholder.

// Incoming names a column of the row that an upsert proposes, inside its conflict clause.
func (d *Dialect) Incoming(column string) string { return fmt.Sprintf(d.incoming, column) }

// Same is the condition that a and b are equal, or both NULL.
func (d *Dialect) Same(a, b string) string { return fmt.Sprintf(d.same, a, b) }

// ExactText is a value as a text that equals only the very same characters. Any two such texts have one type.
func (d *Dialect) ExactText(value string) string { return fmt.Sprintf(d.exactText, value) }

// FailIf is the guard of an UPDATE or an upsert: an expression that fails the statement where condition holds, and
// else has the value of otherwise, a condition. [Dialect.GuardFired] recognises the failure. column is any column of
// the row, as the statement can name it there; it may be left out of the result, so it must hold no placeholder.
//
// In an upsert with [Dialect.UpsertMeetsAnyKey], make "c = FailIf(condition, c, c)" the first assignment. In any
// other, make it the clause's WHERE, with the caller's own condition or TRUE as otherwise.
func (d *Dialect) FailIf(condition, otherwise, column string) string {
	return fmt.Sprintf(d.failIf, condition, otherwise, column)
}

// AsInsertID is a value to assign to an integer column in an upsert, with [Dialect.ReportsInsertID]. It keeps
// the column as it is, and has the statement report it as LastInsertId. column appears three times.
func (d *Dialect) AsInsertID(column string) string {
	// LAST_INSERT_ID is unsigned, so assigning its result would damage a negative key.
	return fmt.Sprintf("IF(LAST_INSERT_ID(%[1]s), %[1]s, %[1]s)", column)
}

// ResetVariable returns the statement that clears a session variable before its transaction ends, by a commit
// or a rollback. It is "" if none is needed.
func (d *Dialect) ResetVariable(name string, commit bool) string {
	if d.resetVariable == "" || !commit && d.reads.rollbackResetsVariables {
		return ""
	}
	return fmt.Sprintf(d.resetVariable, name)
}
