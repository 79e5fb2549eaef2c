package upsert

// A row that idgen never saw may hold a value that it has just drawn. An upsert
// would take that row for its own. This file makes the statement fail instead.

import (
	"context"
	"fmt"
	"regexp"
	"slices"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/gormplugin/internal/statement"
	"github.com/idgen/idgen/schema"
)

// guard is how a dialect fails an upsert from inside its conflict clause.
type guard struct {
	// incoming names a column of the row that is being inserted.
	incoming func(column string) any
	// failIf returns onConflict, changed to fail where taken holds. column is any drawn column.
	failIf func(onConflict clause.OnConflict, taken clause.Expression, column string) clause.OnConflict
	// symptom matches the error's text.
	symptom *regexp.Regexp
}

var guards = map[schema.Dialect]guard{
	schema.MySQL: {
		incoming: func(column string) any { return gorm.Expr("VALUES(?)", clause.Column{Name: column}) },
		// Adding 1 to ~0 overflows. Unlike most errors, neither IGNORE nor a lax sql_mode makes that one a warning.
		failIf: func(onConflict clause.OnConflict, taken clause.Expression, name string) clause.OnConflict {
			column := clause.Column{Name: name}
			first := clause.Assignment{Column: column, Value: gorm.Expr("IF(~0 + (? IS TRUE), ?, NULL)", taken, column)}
			onConflict.DoUpdates, onConflict.DoNothing = append(clause.Set{first}, onConflict.DoUpdates...), false
			return onConflict
		},
		symptom: regexp.MustCompile(`BIGINT UNSIGNED value is out of range in '\(?~`),
	},
	schema.Postgres: {
		incoming: excluded,
		// The column keeps the planner from trying the cast ahead of time.
		failIf: func(onConflict clause.OnConflict, taken clause.Expression, column string) clause.OnConflict {
			return failInWhere(onConflict, taken, gorm.Expr("CAST('idgen: taken: ' || ? AS boolean)", excluded(column)))
		},
		symptom: regexp.MustCompile(`idgen: taken: `),
	},
	schema.SQLite: {
		incoming: excluded,
		failIf: func(onConflict clause.OnConflict, taken clause.Expression, _ string) clause.OnConflict {
			return failInWhere(onConflict, taken, gorm.Expr("abs(-9223372036854775807 - 1)"))
		},
		symptom: regexp.MustCompile(`integer overflow`),
	},
}

func excluded(column string) any { return clause.Column{Table: "excluded", Name: column} }

// failInWhere uses CASE, which unlike AND is evaluated in order: the caller's own condition cannot hide a taken row.
func failInWhere(onConflict clause.OnConflict, taken, failure clause.Expression) clause.OnConflict {
	var otherwise clause.Expression = gorm.Expr("TRUE")
	if len(onConflict.Where.Exprs) > 0 {
		otherwise = parenthesized{clause.Where{Exprs: slices.Clone(onConflict.Where.Exprs)}}
	}
	onConflict.Where = clause.Where{Exprs: []clause.Expression{gorm.Expr("CASE WHEN ? THEN ? ELSE ? END", taken, failure, otherwise)}}
	return onConflict
}

// refuseUnguardable fails a statement with drawn values in which nothing can protect a stored row.
func (u *upsert) refuseUnguardable() error {
	if !hasOpaqueConflictClause(u.DB.Statement) && (!u.replaces || u.dialect() != schema.MySQL) {
		return nil
	}
	return fmt.Errorf("%s: %w: REPLACE, or a conflict clause of your own type, could overwrite a row that holds a new id; "+
		"use clause.OnConflict, or set the ids yourself", u.Model.Schema.Name, core.ErrUnsupported)
}

// addGuard makes the conflict clause fail on a row that holds a drawn value. It
// leaves a clause that only skips rows, if RETURNING will tell which.
func (u *upsert) addGuard() {
	stmt := u.DB.Statement
	g, known := guards[u.dialect()]
	onConflict := onConflictOf(stmt)
	updates := u.hasClause && !onConflict.DoNothing
	if u.dialect() == schema.MySQL {
		updates = u.hasClause || !u.canReturn()
	}
	if !known || !updates {
		return
	}
	// With a target of plain columns, the database has compared them already, and raises its own error for any other key.
	target := targetOf(onConflict)
	compared := u.dialect() != schema.MySQL && len(target.columns) > 0 && !target.has(expressionPart)
	var name string
	var conditions []clause.Expression
	for _, i := range u.sent {
		if col := u.Model.Columns[i]; u.anyDrawn(i) && (!compared || target.has(col.Field.DBName)) {
			name, conditions = col.Field.DBName, append(conditions, u.holdsDrawnValue(g, i, compared))
		}
	}
	if conditions != nil {
		stmt.AddClause(g.failIf(onConflict, joined{" OR ", conditions}, name))
		u.guardSymptom = g.symptom
	}
}

// holdsDrawnValue is the condition that the stored row has the value that we drew for column i of the incoming one.
func (u *upsert) holdsDrawnValue(g guard, i int, compared bool) clause.Expression {
	col := u.Model.Columns[i]
	incoming := g.incoming(col.Field.DBName)
	var conditions []clause.Expression
	if !compared {
		conditions = append(conditions, gorm.Expr("? = ?", u.storedColumn(col.Field.DBName), incoming))
	}
	var drawn []any
	for row := range u.Batch.Size {
		if u.fresh[i][row] {
			drawn = append(drawn, u.Batch.Scalar(col.Field, row).Interface())
		}
	}
	if len(drawn) < u.Batch.Size {
		conditions = append(conditions, gorm.Expr("? IN ?", incoming, drawn))
		conditions = append(conditions, u.notAGivenRow(g, i, drawn)...)
	}
	if conditions == nil {
		return gorm.Expr("? IS NOT NULL", incoming)
	}
	return joined{" AND ", conditions}
}

// notAGivenRow exempts the rows whose own number equals one that was drawn in another scope:
// one tenant's stored ticket 5 may be saved in a batch with another tenant's new ticket 5.
func (u *upsert) notAGivenRow(g guard, i int, drawn []any) (conditions []clause.Expression) {
	col := u.Model.Columns[i]
	if !col.IsScoped() {
		return nil
	}
	isDrawn := make(map[string]bool, len(drawn))
	for _, value := range drawn {
		isDrawn[fmt.Sprint(value)] = true
	}
	names := slices.Clone(u.Model.Schema.PrimaryFieldDBNames)
	for _, f := range col.Scope {
		names = append(names, f.DBName)
	}
	for row := range u.Batch.Size {
		if u.fresh[i][row] || !isDrawn[u.Batch.Text(col.Field, row)] {
			continue
		}
		var same []clause.Expression
		for _, name := range names {
			if value, plain := u.sentValue(name, row); plain && name != col.Field.DBName {
				same = append(same, equals{g.incoming(name), value})
			}
		}
		if same != nil {
			same = append(same, equals{g.incoming(col.Field.DBName), u.Batch.Scalar(col.Field, row).Interface()})
			conditions = append(conditions, gorm.Expr("(? IS NOT TRUE)", joined{" AND ", same}))
		}
	}
	return conditions
}

// storedColumn names a column of the row that the conflict has met.
func (u *upsert) storedColumn(name string) clause.Column {
	if u.dialect() != schema.Postgres {
		return clause.Column{Name: name}
	}
	insert, _ := u.DB.Statement.Clauses[statement.Insert].Expression.(clause.Insert)
	switch table := insert.Table; {
	case table.Alias != "":
		return clause.Column{Table: table.Alias, Name: name}
	case table.Name != "":
		return clause.Column{Table: table.Name, Name: name}
	default:
		return clause.Column{Table: clause.CurrentTable, Name: name}
	}
}

// guardFired tells whether the statement's error is the one that its guard raises.
func (u *upsert) guardFired() bool {
	return u.guardSymptom != nil && u.guardSymptom.MatchString(u.DB.Error.Error())
}

// needsLookFirst tells whether neither a guard nor RETURNING covers the statement.
func (u *upsert) needsLookFirst() bool {
	_, guarded := guards[u.dialect()]
	skips := u.ignores || onConflictOf(u.DB.Statement).DoNothing
	return !guarded || u.replaces || u.dialect() != schema.MySQL && skips && !u.canReturn()
}

// lookFirst fails if a stored row holds a drawn value. On SQLite it takes the write
// lock, so that no such row can arrive between this and the INSERT of its transaction.
func (u *upsert) lookFirst() error {
	ctx, cancel := u.bounded()
	defer cancel()
	keys := u.DeclaredKeys()
	if u.dialect() == schema.SQLite {
		if err := u.lockSQLite(ctx); err != nil {
			return err
		}
		conn, _ := statement.Conn(u.DB.Statement)
		indexes, err := readKeys(ctx, conn, sqliteIndexes, u.DB.Statement.Table)
		if err != nil {
			return err
		}
		keys = append(indexes, keys...)
	}
	return u.failIfTaken(ctx, keys, u.Batch.AllRows())
}

// lockSQLite takes SQLite's write lock. If a transaction there reads before it writes,
// the write fails with no busy wait whenever another connection is writing.
func (u *upsert) lockSQLite(ctx context.Context) (err error) {
	if u.dialect() == schema.SQLite {
		conn, _ := statement.Conn(u.DB.Statement)
		column := u.Model.Columns[0].Quoted
		_, err = conn.ExecContext(ctx, "UPDATE "+u.Table.Quoted+" SET "+column+" = "+column+" WHERE 0")
	}
	return err
}
