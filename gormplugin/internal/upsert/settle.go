package upsert

// After an upsert, a row that met a stored one still has the ids that we drew.
// This file gives it the stored row's ids.

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"

	gormschema "gorm.io/gorm/schema"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/gormplugin/internal/statement"
	"github.com/idgen/idgen/schema"
)

// settle leaves each row with the stored ids, or with none if its stored row cannot be told.
func (u *upsert) settle(r *returned) error {
	defer r.keepOnlyInsertedIfAsked()
	rows := r.deliver(u.Batch.AllRows())
	if len(rows) == 0 || u.dialect() != schema.MySQL && r.allCounted() && len(onConflictOf(u.DB.Statement).DoUpdates) == 0 {
		return nil
	}
	keys, complete, err := u.keysThatWereMet(r)
	if err != nil {
		return u.giveUp(rows, err)
	}
	rows = slices.DeleteFunc(rows, func(row int) bool {
		mayBeWrong := func(key Key) bool { return u.mayHaveWrongID(key, row) }
		skipped := r.captured() && slices.ContainsFunc(u.sent, func(i int) bool { return u.fresh[i][row] })
		return !skipped && !slices.ContainsFunc(keys, mayBeWrong) && (complete || !mayBeWrong(Key{}))
	})
	if len(rows) == 0 {
		return nil
	}
	ctx, cancel := u.bounded()
	defer cancel()
	var unknown []int
	if r.captured() {
		unknown, err = u.findUnreported(ctx, slices.Clone(rows), keys, complete)
		r.deliver(slices.DeleteFunc(rows, func(row int) bool { return slices.Contains(unknown, row) }))
	} else {
		unknown, err = u.findUntold(ctx, rows, keys)
	}
	return u.giveUp(unknown, err)
}

// keysThatWereMet is conflictKeys, checked against the count of affected rows on MySQL.
func (u *upsert) keysThatWereMet(r *returned) (keys []Key, complete bool, err error) {
	keys, complete, err = u.conflictKeys(false)
	switch {
	case err != nil || u.dialect() != schema.MySQL:
		return keys, complete, err
	case u.Source.InMemory: // the database may be a mock, which expects no query
		return keys, r.allCounted(), nil
	case r.allCounted() || !u.allFresh(keys):
		return keys, true, nil
	}
	// A row met a conflict that no known key explains, so the table may have gained one.
	keys, _, err = u.conflictKeys(true)
	return keys, false, err
}

// mustMatchStored tells whether column i of a row must end up as it is stored: a key, or what we filled.
func (u *upsert) mustMatchStored(i, row int) bool {
	return u.Model.Columns[i].Field.PrimaryKey || u.fresh[i][row]
}

// mayHaveWrongID tells whether a conflict on key can leave the row with an id that is not the stored one.
func (u *upsert) mayHaveWrongID(key Key, row int) bool {
	if u.isFresh(key, row) {
		return false // such a conflict fails the statement
	}
	return slices.ContainsFunc(u.sent, func(i int) bool {
		return u.mustMatchStored(i, row) && !key.has(u.Model.Columns[i].Field.DBName)
	})
}

// findUnreported looks up rows that RETURNING shows were not inserted, and returns those that it cannot tell.
func (u *upsert) findUnreported(ctx context.Context, rows []int, keys []Key, complete bool) (unknown []int, err error) {
	if unknown, err = u.findByGivenKeys(ctx, rows, keys); err != nil {
		return unknown, err
	}
	// A named target is the only cause, even if no read can see the row that holds the value.
	onlyTarget := complete && u.dialect() != schema.MySQL
	if onlyTarget && slices.ContainsFunc(unknown, func(row int) bool { return u.isFresh(keys[0], row) }) {
		return unknown, errTaken
	}
	return unknown, u.failIfTaken(ctx, keys, unknown)
}

// findUntold looks up rows that may or may not have been inserted, and returns those that it cannot tell.
func (u *upsert) findUntold(ctx context.Context, rows []int, keys []Key) (unknown []int, err error) {
	if rows, err = u.withoutInserted(ctx, rows); err != nil {
		return rows, err
	}
	if rows, err = u.findByGivenKeys(ctx, rows, keys); err != nil {
		return rows, err
	}
	// No key that we know finds these, but they may have been inserted all the same.
	found := matches{}
	err = u.readStored(ctx, rows, u.ownKey, false, found)
	return u.applyStoredIDs(rows, found), err
}

// findByGivenKeys looks rows up by the keys whose values the caller gave, and returns those that it cannot tell.
func (u *upsert) findByGivenKeys(ctx context.Context, rows []int, keys []Key) ([]int, error) {
	found := matches{}
	for _, key := range keys {
		candidates := slices.DeleteFunc(slices.Clone(rows), func(row int) bool { return u.isFresh(key, row) })
		if err := u.readStored(ctx, candidates, func(int) Key { return key }, true, found); err != nil {
			return rows, err
		}
		if key.primary { // a row that has the caller's own key is the one, whatever else matches
			rows = u.applyStoredIDs(rows, found)
		}
	}
	return u.applyStoredIDs(rows, found), nil
}

// failIfTaken returns errTaken if a stored row equals one of rows, none of which is stored, on a key with a drawn value.
func (u *upsert) failIfTaken(ctx context.Context, keys []Key, rows []int) error {
	found := matches{}
	for _, key := range keys {
		candidates := slices.DeleteFunc(slices.Clone(rows), func(row int) bool { return !u.isFresh(key, row) })
		if err := u.readStored(ctx, candidates, func(int) Key { return key }, true, found); err != nil {
			return err
		}
	}
	if len(found) > 0 {
		return errTaken
	}
	return nil
}

// ownKey is the columns by which the row is found if it was inserted as it was sent.
func (u *upsert) ownKey(row int) (key Key) {
	for _, i := range u.sent {
		if col := u.Model.Columns[i]; u.mustMatchStored(i, row) {
			key.columns = append(key.columns, col.Field.DBName)
			for _, f := range col.Scope {
				key.columns = append(key.columns, f.DBName)
			}
		}
	}
	return key
}

// applyStoredIDs writes the stored ids to each row whose matches agree, and returns the other rows.
func (u *upsert) applyStoredIDs(rows []int, found matches) []int {
	return slices.DeleteFunc(rows, func(row int) bool {
		stored := found[row]
		if len(stored) == 0 || slices.ContainsFunc(stored[1:], stored[0].differs) {
			return false
		}
		for at, i := range u.sent {
			if u.mustMatchStored(i, row) {
				u.Batch.Set(u.Model.Columns[i].Field, row, stored[0][at])
			}
		}
		return true
	})
}

// giveUp empties the ids of rows that cannot be told. It fails if the search did, or if another row would refer to one.
func (u *upsert) giveUp(rows []int, searchErr error) error {
	for _, row := range rows {
		for _, i := range u.sent {
			if u.fresh[i][row] || searchErr == nil && u.mustMatchStored(i, row) {
				u.Batch.Set(u.Model.Columns[i].Field, row, reflect.Value{})
			}
		}
	}
	name := u.Model.Schema.Name
	switch {
	case errors.Is(searchErr, errTaken):
		return fmt.Errorf("%s: %w", name, searchErr)
	case searchErr != nil:
		return fmt.Errorf("%s: %w after an upsert: %w", name, core.ErrUnknownRow, searchErr)
	case slices.ContainsFunc(rows, u.isReferredTo):
		return fmt.Errorf("%s: %w: a conflict kept the row from being inserted, and its associations need the stored row's id; "+
			"declare the unique index on the model, name it in OnConflict.Columns, or load the row first", name, core.ErrUnknownRow)
	}
	return nil
}

// isReferredTo tells whether GORM is about to copy the row's key into other rows.
func (u *upsert) isReferredTo(row int) bool {
	stmt := u.DB.Statement
	if statement.SavesAssociation(stmt) {
		return true
	}
	if u.Batch.Maps != nil {
		return false
	}
	relations := &u.Model.Schema.Relationships
	return slices.ContainsFunc(slices.Concat(relations.HasOne, relations.HasMany, relations.Many2Many), func(r *gormschema.Relationship) bool {
		if !u.Selection.Includes(r.Name) {
			return false
		}
		value, zero := r.Field.ValueOf(stmt.Context, u.Batch.Row(row))
		children := reflect.Indirect(reflect.ValueOf(value))
		return !zero && (children.Kind() != reflect.Slice || children.Len() > 0)
	})
}
