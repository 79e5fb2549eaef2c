package statement

import (
	"gorm.io/gorm"
	"gorm.io/gorm/clause"
)

// GORM's names for the clauses of an INSERT.
const (
	Insert     = "INSERT"
	Values     = "VALUES"
	OnConflict = "ON CONFLICT"
	Returning  = "RETURNING"
)

// BlankLike returns a statement on the same model and table, to build SQL of our own in.
func BlankLike(stmt *gorm.Statement) *gorm.Statement {
	return &gorm.Statement{DB: stmt.DB, Table: stmt.Table, Schema: stmt.Schema, Context: stmt.Context}
}

// SavesAssociation tells whether GORM made the statement, to save the association of another row.
func SavesAssociation(stmt *gorm.Statement) bool {
	_, saves := stmt.Settings.Load("gorm:saved_association_map")
	return saves
}

// KeepClause returns a function that puts a clause back as it is now. A caller may
// run one statement twice, and the second run must not meet what we added to the first.
func KeepClause(stmt *gorm.Statement, name string) (restore func()) {
	kept, present := stmt.Clauses[name]
	return func() {
		delete(stmt.Clauses, name)
		if present {
			stmt.Clauses[name] = kept
		}
	}
}

// EditValues has edit called when GORM is about to write the statement's VALUES, until the function that it returns is called.
func EditValues(stmt *gorm.Statement, edit func(*clause.Values)) (stop func()) {
	hooked := stmt.Clauses[Values]
	original := hooked.Builder
	hooked.Builder = func(c clause.Clause, b clause.Builder) {
		// A hook that copies the statement copies this builder too.
		if values, ok := c.Expression.(clause.Values); ok && b == clause.Builder(stmt) {
			edit(&values)
			c.Expression = values
		}
		c.Builder = original
		c.Build(b)
	}
	stmt.Clauses[Values] = hooked
	return func() {
		c := stmt.Clauses[Values]
		c.Builder = original
		stmt.Clauses[Values] = c
	}
}
