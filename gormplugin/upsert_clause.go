package gormplugin

import (
	"slices"
	"strings"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"
)

// GORM's names for the clauses of an INSERT.
const (
	insertClause    = "INSERT"
	valuesClause    = "VALUES"
	conflictClause  = "ON CONFLICT"
	returningClause = "RETURNING"
)

// conflictHandling says what an INSERT does with a row that meets a stored one.
// SQLite and MySQL allow more than one of these at once. The zero value is a plain INSERT.
type conflictHandling struct {
	hasClause bool // ON CONFLICT, or ON DUPLICATE KEY UPDATE
	ignores   bool // INSERT IGNORE, or INSERT OR IGNORE
	replaces  bool // INSERT OR REPLACE, or REPLACE
}

func conflictHandlingOf(stmt *gorm.Statement) (h conflictHandling) {
	_, h.hasClause = stmt.Clauses[conflictClause]
	if insert, customized := stmt.Clauses[insertClause]; customized {
		// The text is read, since applications write clauses of their own to get REPLACE.
		built := blankLike(stmt)
		insert.Build(built)
		words := strings.Fields(strings.ToUpper(built.SQL.String()))
		h.ignores, h.replaces = slices.Contains(words, "IGNORE"), slices.Contains(words, "REPLACE")
	}
	return h
}

// isUpsert tells whether the INSERT can succeed although a row meets a stored one.
func (h conflictHandling) isUpsert() bool { return h != conflictHandling{} }

func onConflictOf(stmt *gorm.Statement) clause.OnConflict {
	onConflict, _ := stmt.Clauses[conflictClause].Expression.(clause.OnConflict)
	return onConflict
}

// hasOpaqueConflictClause tells whether the conflict clause is of a type that we can neither read nor change.
func hasOpaqueConflictClause(stmt *gorm.Statement) bool {
	c, present := stmt.Clauses[conflictClause]
	_, readable := c.Expression.(clause.OnConflict)
	return present && !readable
}

// targetOf returns the key that onConflict names. It has no columns if the clause is for any key, or for a constraint.
func targetOf(onConflict clause.OnConflict) uniqueKey {
	if onConflict.OnConstraint != "" {
		return uniqueKey{}
	}
	target := uniqueKey{where: onConflict.TargetWhere.Exprs}
	for _, column := range onConflict.Columns {
		if column.Raw {
			column.Name = expressionPart
		}
		target.columns = append(target.columns, column.Name)
	}
	return target
}

// makePlainInsert takes from a statement all that makes it an upsert.
func makePlainInsert(stmt *gorm.Statement) {
	delete(stmt.Clauses, conflictClause)
	if conflictHandlingOf(stmt).isUpsert() {
		insert, _ := stmt.Clauses[insertClause].Expression.(clause.Insert)
		delete(stmt.Clauses, insertClause)
		stmt.AddClause(clause.Insert{Table: insert.Table})
	}
}

// savesAssociation tells whether GORM made the statement, to save the association of another row.
func savesAssociation(stmt *gorm.Statement) bool {
	_, saves := stmt.Settings.Load("gorm:saved_association_map")
	return saves
}

// keepClause returns a function that puts a clause back as it is now. A caller may
// run one statement twice, and the second run must not meet what we added to the first.
func keepClause(stmt *gorm.Statement, name string) (restore func()) {
	kept, present := stmt.Clauses[name]
	return func() {
		delete(stmt.Clauses, name)
		if present {
			stmt.Clauses[name] = kept
		}
	}
}
