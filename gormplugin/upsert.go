package gormplugin

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"gorm.io/gorm/clause"
	gormschema "gorm.io/gorm/schema"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/schema"
)

var errTaken = errors.New("a row that the table already had holds a newly drawn id, so some other writer sets keys in the counter's range; " +
	"raise the counter above the table's highest key")

// upsert gives each row of an INSERT that may have met a conflict the ids of the row that is stored.
type upsert struct {
	*create
	// sent are the tagged columns that the INSERT includes.
	sent []int
	// fresh tells, by column and row, whether the value sent was one that we drew.
	fresh [][]bool
}

// newUpsert must come before the INSERT, whose RETURNING may change the rows.
func (c *create) newUpsert(selection selection) *upsert {
	u := &upsert{create: c, fresh: make([][]bool, len(c.drawn))}
	for i, col := range c.model.columns {
		if selection.omits(col) {
			continue
		}
		u.sent, u.fresh[i] = append(u.sent, i), make([]bool, c.batch.size)
		for row := range c.batch.size {
			u.fresh[i][row] = c.generated(i, row)
		}
	}
	return u
}

// answersFor tells whether column i of a row must end up as stored: a key, or what we filled.
func (u *upsert) answersFor(i, row int) bool {
	return u.model.columns[i].field.PrimaryKey || u.fresh[i][row]
}

// mayHaveWrongID tells whether a conflict on key can leave the row with a wrong id.
func (u *upsert) mayHaveWrongID(key uniqueKey, row int) bool {
	danger := false
	for _, i := range u.sent {
		inKey := key.has(u.model.columns[i].field.DBName)
		if inKey && u.fresh[i][row] {
			return false // no row has a new id
		}
		danger = danger || !inKey && u.answersFor(i, row)
	}
	return danger
}

func (u *upsert) settle(r *returned) error {
	keys, complete, err := u.conflictKeys(r)
	if err != nil {
		return u.readFailed(err)
	}
	var doubtful []int
	for row := range u.batch.size {
		mayHaveWrongID := func(key uniqueKey) bool { return u.mayHaveWrongID(key, row) }
		if slices.ContainsFunc(keys, mayHaveWrongID) || !complete && mayHaveWrongID(uniqueKey{}) {
			doubtful = append(doubtful, row)
		}
	}
	if doubtful == nil {
		return nil
	}
	ctx, cancel := u.bounded()
	defer cancel()
	unknown, err := u.resolve(ctx, doubtful, keys, r)
	if err != nil {
		return u.readFailed(err)
	}
	return u.giveUp(unknown)
}

func (u *upsert) bounded() (context.Context, context.CancelFunc) {
	return context.WithTimeout(u.db.Statement.Context, u.plugin.source.Generator.Config().WaitTimeout)
}

func (u *upsert) readFailed(err error) error {
	return fmt.Errorf("%s: %w after an upsert: %w", u.model.schema.Name, core.ErrUnknownRow, err)
}

// conflictKeys returns the keys on which the INSERT may have met a conflict.
// Unless they are complete, the table may have others.
func (u *upsert) conflictKeys(r *returned) (keys []uniqueKey, complete bool, err error) {
	stmt, source := u.db.Statement, u.plugin.source
	onConflict := onConflictOf(stmt)
	allCounted := r.allCounted()
	switch {
	case source.Dialect == schema.MySQL && source.InMemory:
		return u.model.keys(), allCounted, nil
	case source.Dialect == schema.MySQL:
		return u.mysqlKeys(allCounted)
	case allCounted && (len(onConflict.DoUpdates) == 0 || u.allReturned(r)):
		return nil, true, nil
	case !hasTarget(stmt):
		return u.model.keys(), false, nil
	}
	return []uniqueKey{targetOf(onConflict)}, true, nil
}

// allReturned tells whether RETURNING has written every sent column to the structs.
func (u *upsert) allReturned(r *returned) bool {
	return !slices.ContainsFunc(u.sent, func(i int) bool { return !slices.Contains(r.columns, u.model.columns[i].field.DBName) }) && r.by == nil
}

func (u *upsert) mysqlKeys(allCounted bool) (keys []uniqueKey, complete bool, err error) {
	ctx, cancel := u.bounded()
	defer cancel()
	if keys, err = u.storedKeys(ctx, false); err != nil || allCounted || !u.allFresh(keys) {
		return keys, true, err
	}
	// A row met a conflict that no known key explains, so the table has gained one.
	keys, err = u.storedKeys(ctx, true)
	return keys, false, err
}

func (u *upsert) storedKeys(ctx context.Context, refresh bool) ([]uniqueKey, error) {
	conn, _ := connOf(u.db.Statement)
	return u.model.tableOf(u.db.Statement).storedKeys(ctx, conn, refresh)
}

// allFresh tells whether every key is fresh in every row.
func (u *upsert) allFresh(keys []uniqueKey) bool {
	for row := range u.batch.size {
		if slices.ContainsFunc(keys, func(key uniqueKey) bool { return !u.isFresh(key, row) }) {
			return false
		}
	}
	return true
}

// isFresh tells whether key includes an id that we drew for the row.
func (u *upsert) isFresh(key uniqueKey, row int) bool {
	return slices.ContainsFunc(u.sent, func(i int) bool { return u.fresh[i][row] && key.has(u.model.columns[i].field.DBName) })
}

// resolve looks up the stored rows, and returns those of the batch that it could not tell.
func (u *upsert) resolve(ctx context.Context, rows []int, keys []uniqueKey, r *returned) (unknown []int, err error) {
	l, matches := u.newLookup(), map[int][]storedRow{}
	if r.gaveEveryKey() {
		if rows, err = u.resolveByReturnedKey(ctx, l, rows); err != nil || len(rows) == 0 {
			return nil, err
		}
	}
	// If every row of an association is there under its new id, then each must have been counted as inserted.
	allNew := len(rows) == u.batch.size && savesAssociation(u.db.Statement)
	if rows, err = l.dropInserted(ctx, rows); err != nil {
		return nil, err
	}
	if allNew && len(rows) == 0 && u.db.RowsAffected != int64(u.batch.size) && !r.miscounted && !u.repeats {
		return nil, errTaken
	}
	for _, key := range keys {
		candidates := slices.DeleteFunc(slices.Clone(rows), func(row int) bool { return u.isFresh(key, row) })
		if err := l.byKey(ctx, key, candidates, true, matches); err != nil {
			return nil, err
		}
		if key.primary { // a row that has the caller's own key is the one, whatever else matches
			rows = u.applyStoredIDs(rows, matches)
		}
	}
	// No key that we know finds these, but they may have been inserted all the same.
	for _, row := range u.applyStoredIDs(rows, matches) {
		if len(matches[row]) == 0 {
			if err := l.byKey(ctx, u.ownKey(row), []int{row}, false, matches); err != nil {
				return nil, err
			}
		}
		unknown = append(unknown, u.applyStoredIDs([]int{row}, matches)...)
	}
	return unknown, nil
}

// resolveByReturnedKey reads the other columns of the rows whose keys RETURNING
// has written to the structs, and returns those that it did not find.
func (u *upsert) resolveByReturnedKey(ctx context.Context, l lookup, rows []int) ([]int, error) {
	key := uniqueKey{columns: u.model.schema.PrimaryFieldDBNames, primary: true}
	l.values = clause.Values{Values: make([][]any, u.batch.size)}
	for _, f := range u.model.schema.PrimaryFields {
		l.values.Columns = append(l.values.Columns, clause.Column{Name: f.DBName})
		for _, row := range rows {
			value, _ := f.ValueOf(ctx, u.batch.row(row))
			l.values.Values[row] = append(l.values.Values[row], value)
		}
	}
	matches := map[int][]storedRow{}
	err := l.byKey(ctx, key, rows, true, matches)
	return u.applyStoredIDs(rows, matches), err
}

func (u *upsert) ownKey(row int) (key uniqueKey) {
	for _, i := range u.sent {
		if u.answersFor(i, row) {
			key.columns = append(key.columns, u.model.columns[i].field.DBName)
		}
	}
	return key
}

// applyStoredIDs writes the stored ids to each row whose matches agree, and returns the other rows.
func (u *upsert) applyStoredIDs(rows []int, matches map[int][]storedRow) []int {
	return slices.DeleteFunc(rows, func(row int) bool {
		found := matches[row]
		if len(found) == 0 || slices.ContainsFunc(found[1:], found[0].differs) {
			return false
		}
		for at, i := range u.sent {
			if u.answersFor(i, row) {
				u.batch.set(u.model.columns[i], row, found[0][at])
			}
		}
		return true
	})
}

// giveUp empties the ids of rows that cannot be told, and fails if another row would refer to one.
func (u *upsert) giveUp(rows []int) error {
	needed := false
	for _, row := range rows {
		for _, i := range u.sent {
			if u.answersFor(i, row) {
				u.batch.set(u.model.columns[i], row, reflect.Value{})
			}
		}
		needed = needed || u.isReferredTo(row)
	}
	if !needed {
		return nil
	}
	return fmt.Errorf("%s: %w: a conflict kept the row from being inserted, and its associations need the stored row's id; "+
		"declare the unique index on the model, name it in OnConflict.Columns, or load the row first", u.model.schema.Name, core.ErrUnknownRow)
}

func (u *upsert) isReferredTo(row int) bool {
	stmt := u.db.Statement
	if savesAssociation(stmt) {
		return true
	}
	if u.batch.maps != nil {
		return false
	}
	selection, relations := selectionOf(stmt), &stmt.Schema.Relationships
	return slices.ContainsFunc(slices.Concat(relations.HasOne, relations.HasMany, relations.Many2Many), func(r *gormschema.Relationship) bool {
		if selected, named := selection.columns[r.Name]; !selected && (named || selection.restricted) {
			return false
		}
		value, zero := r.Field.ValueOf(stmt.Context, u.batch.row(row))
		children := reflect.Indirect(reflect.ValueOf(value))
		return !zero && (children.Kind() != reflect.Slice || children.Len() > 0)
	})
}

// sentValues returns what the INSERT sent, if that lines up with the batch.
func (u *upsert) sentValues() clause.Values {
	values, _ := u.db.Statement.Clauses["VALUES"].Expression.(clause.Values)
	if len(values.Values) != u.batch.size {
		return clause.Values{}
	}
	return values
}
