package gormplugin

import (
	"errors"
	"strings"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"github.com/idgen/idgen/schema"
)

// mayConflict tells whether the INSERT can succeed without inserting every row.
func mayConflict(stmt *gorm.Statement) bool {
	_, upsert := stmt.Clauses["ON CONFLICT"]
	return upsert || insertModifier(stmt) != ""
}

// insertModifier returns the IGNORE of INSERT IGNORE, and the like.
func insertModifier(stmt *gorm.Statement) string {
	insert, _ := stmt.Clauses["INSERT"].Expression.(clause.Insert)
	return insert.Modifier
}

func onConflictOf(stmt *gorm.Statement) clause.OnConflict {
	onConflict, _ := stmt.Clauses["ON CONFLICT"].Expression.(clause.OnConflict)
	return onConflict
}

// hasTarget tells whether, outside MySQL, OnConflict.Columns are all that a row can conflict on.
func hasTarget(stmt *gorm.Statement) bool {
	onConflict := onConflictOf(stmt)
	return len(onConflict.Columns) > 0 && onConflict.OnConstraint == "" && insertModifier(stmt) == ""
}

func targetOf(onConflict clause.OnConflict) uniqueKey {
	target := uniqueKey{where: onConflict.TargetWhere.Exprs}
	for _, column := range onConflict.Columns {
		if column.Raw {
			column.Name = ""
		}
		target.columns = append(target.columns, column.Name)
	}
	return target
}

func savesAssociation(stmt *gorm.Statement) bool {
	_, saves := stmt.Settings.Load("gorm:saved_association_map")
	return saves
}

// insertPlainly runs the INSERT with no conflict clause if it can, and tells whether
// that was final. GORM saves new children as an upsert, so a row that has taken one
// of the ids just drawn would move to the new parent; this way it is a duplicate key.
func (u *upsert) insertPlainly(insert func(*gorm.DB)) (final bool) {
	if !u.meetsOnlyFreshIDs(false) {
		return false
	}
	stmt := u.db.Statement
	onConflict := stmt.Clauses["ON CONFLICT"]
	delete(stmt.Clauses, "ON CONFLICT")
	insert(u.db)
	err := u.db.Error
	duplicate := err != nil && (errors.Is(err, gorm.ErrDuplicatedKey) || strings.Contains(err.Error(), "Error 1062"))
	if !duplicate || u.plugin.source.Dialect != schema.MySQL || u.meetsOnlyFreshIDs(true) {
		return true
	}
	// The table has gained an index, and MySQL has undone only this statement.
	u.db.Error, stmt.Vars, stmt.Clauses["ON CONFLICT"] = nil, nil, onConflict
	stmt.SQL.Reset()
	return false
}

// meetsOnlyFreshIDs tells whether GORM is saving an association that can conflict only on ids that we drew.
func (u *upsert) meetsOnlyFreshIDs(refresh bool) bool {
	stmt, source := u.db.Statement, u.plugin.source
	if !savesAssociation(stmt) || source.InMemory || u.repeats || insertModifier(stmt) != "" {
		return false
	}
	var keys []uniqueKey
	if source.Dialect == schema.MySQL {
		ctx, cancel := u.bounded()
		defer cancel()
		keys, _ = u.storedKeys(ctx, refresh) // settle reports a failure
	} else if hasTarget(stmt) {
		keys = []uniqueKey{targetOf(onConflictOf(stmt))}
	}
	return len(keys) > 0 && u.allFresh(keys)
}
