package statement

import (
	"slices"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"
)

// GORM's names for the clauses that the plugin reads or changes.
const (
	Update     = "UPDATE"
	Set        = "SET"
	From       = "FROM"
	Where      = "WHERE"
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

// ResetSQL lets the statement be built and sent again.
func ResetSQL(db *gorm.DB) {
	db.RowsAffected, db.Statement.Vars = 0, nil
	db.Statement.SQL.Reset()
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

// MayBeOneOfBatches tells whether CreateInBatches may have made the statement, in the transaction that it opens.
func MayBeOneOfBatches(db *gorm.DB) bool {
	_, bySave := db.Get("gorm:update_track_time")
	return InCallersTransaction(db) && !bySave
}

// standIn names a clause that takes the place of another while that is watched.
// A Builder on the other itself could be passed over by a dialect's own.
const standIn = "idgen:watched"

// BeforeBuilding has before called when GORM is about to write the named clause, until stop is called.
// A statement can have one such watch at a time.
func BeforeBuilding(stmt *gorm.Statement, name string, before func()) (stop func()) {
	names := stmt.BuildClauses
	if at := slices.Index(names, name); at >= 0 {
		stmt.BuildClauses = slices.Clone(names)
		stmt.BuildClauses[at] = standIn
	}
	stmt.Clauses[standIn] = clause.Clause{Builder: func(clause.Clause, clause.Builder) {
		before()
		stmt.Build(name)
	}}
	return func() {
		stmt.BuildClauses = names
		delete(stmt.Clauses, standIn)
	}
}

// EditValues is [BeforeBuilding] for a change to an INSERT's values.
func EditValues(stmt *gorm.Statement, edit func(*clause.Values)) (stop func()) {
	return BeforeBuilding(stmt, Values, func() {
		c := stmt.Clauses[Values]
		if values, ok := c.Expression.(clause.Values); ok {
			edit(&values)
			c.Expression = values
			stmt.Clauses[Values] = c
		}
	})
}

// Conditions returns the statement's WHERE without its keyword, or "" if it has none. Placeholders count from 1.
func Conditions(stmt *gorm.Statement) (sql string, args []any) {
	where, _ := stmt.Clauses[Where].Expression.(clause.Where)
	if len(where.Exprs) == 0 {
		return "", nil
	}
	q := BlankLike(stmt)
	// The conditions of UPDATE … FROM may name other tables.
	if from, joins := stmt.Clauses[From].Expression.(clause.From); joins && slices.Contains(stmt.BuildClauses, From) {
		q.SQL.WriteString("EXISTS (SELECT 1 FROM ")
		from.Build(q)
		q.SQL.WriteString(" WHERE ")
	} else {
		q.SQL.WriteString("(")
	}
	clause.Where{Exprs: slices.Clone(where.Exprs)}.Build(q)
	return q.SQL.String() + ")", q.Vars
}

// LacksConditions tells whether GORM is going to refuse an update for having no WHERE.
func LacksConditions(db *gorm.DB) bool {
	where, _ := db.Statement.Clauses[Where].Expression.(clause.Where)
	_, softDelete := db.Statement.Clauses["soft_delete_enabled"]
	return !db.AllowGlobalUpdate && (len(where.Exprs) == 0 || softDelete && len(where.Exprs) == 1)
}

// IsComputed tells whether the value of an assignment is SQL, whose result only the database knows.
func IsComputed(value any) bool {
	switch value.(type) {
	case clause.Expression, clause.Column, gorm.Valuer, *gorm.DB, []any:
		return true
	}
	return false
}
