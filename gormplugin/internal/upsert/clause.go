package upsert

import (
	"slices"
	"strings"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"github.com/idgen/idgen/gormplugin/internal/statement"
)

// conflictHandling says what an INSERT does with a row that meets a stored one.
// SQLite and MySQL allow more than one of these at once. The zero value is a plain INSERT.
type conflictHandling struct {
	hasClause bool // ON CONFLICT, or ON DUPLICATE KEY UPDATE
	ignores   bool // INSERT IGNORE, or INSERT OR IGNORE
	replaces  bool // INSERT OR REPLACE, or REPLACE
}

func conflictHandlingOf(stmt *gorm.Statement) (h conflictHandling) {
	_, h.hasClause = stmt.Clauses[statement.OnConflict]
	if insert, customized := stmt.Clauses[statement.Insert]; customized {
		// The text is read, since applications write clauses of their own to get REPLACE.
		built := statement.BlankLike(stmt)
		insert.Build(built)
		words := strings.Fields(strings.ToUpper(built.SQL.String()))
		h.ignores, h.replaces = slices.Contains(words, "IGNORE"), slices.Contains(words, "REPLACE")
	}
	return h
}

// isUpsert tells whether the INSERT can succeed although a row meets a stored one.
func (h conflictHandling) isUpsert() bool { return h != conflictHandling{} }

// Is tells whether the statement is an upsert.
func Is(stmt *gorm.Statement) bool { return conflictHandlingOf(stmt).isUpsert() }

// Replaces tells whether the statement deletes the rows that it meets.
func Replaces(stmt *gorm.Statement) bool { return conflictHandlingOf(stmt).replaces }

func onConflictOf(stmt *gorm.Statement) clause.OnConflict {
	onConflict, _ := stmt.Clauses[statement.OnConflict].Expression.(clause.OnConflict)
	return onConflict
}

// hasOpaqueConflictClause tells whether the conflict clause is of a type that we can neither read nor change.
func hasOpaqueConflictClause(stmt *gorm.Statement) bool {
	c, present := stmt.Clauses[statement.OnConflict]
	_, readable := c.Expression.(clause.OnConflict)
	return present && !readable
}

// targetOf returns the key that onConflict names. It has no columns if the clause is for any key, or for a constraint.
func targetOf(onConflict clause.OnConflict) Key {
	if onConflict.OnConstraint != "" {
		return Key{}
	}
	target := Key{targetWhere: onConflict.TargetWhere.Exprs}
	for _, column := range onConflict.Columns {
		if column.Raw {
			column.Name = expressionPart
		}
		target.Columns = append(target.Columns, column.Name)
	}
	return target
}

// MakePlain takes from a statement all that makes it an upsert, and what it has sent so far.
func MakePlain(db *gorm.DB) {
	stmt := db.Statement
	statement.ResetSQL(db)
	delete(stmt.Clauses, statement.OnConflict)
	if conflictHandlingOf(stmt).isUpsert() {
		insert, _ := stmt.Clauses[statement.Insert].Expression.(clause.Insert)
		delete(stmt.Clauses, statement.Insert)
		stmt.AddClause(clause.Insert{Table: insert.Table})
	}
}
