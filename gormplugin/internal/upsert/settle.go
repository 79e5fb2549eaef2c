package upsert

// After an upsert, a row that met a stored one still has the ids that were drawn for it.
// This file gives it the stored row's ids.

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"gorm.io/gorm/clause"
	"gorm.io/gorm/schema"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/gormplugin/internal/batch"
	"github.com/idgen/idgen/gormplugin/internal/statement"
)

// settle gives each row the ids of its stored row, or empties them if idgen cannot find out which row that is.
func (u *upsert) settle(r *returned) error {
	defer r.keepOnlyInsertedIfAsked()
	rows := r.deliver(u.Batch.AllRows())
	allInserted := !u.dialect.UpsertMeetsAnyKey && r.allCounted() && len(onConflictOf(u.DB.Statement).DoUpdates) == 0
	if len(rows) == 0 || allInserted {
		return nil
	}
	keys, complete, err := u.keysThatWereMet(r)
	if err != nil {
		return u.giveUp(rows, err)
	}
	rows = slices.DeleteFunc(rows, func(row int) bool { return u.idsAreCertain(row, r, keys, complete) })
	if len(rows) == 0 {
		return nil
	}
	unknown, err := u.findRows(r, rows, keys, complete)
	if err == nil && len(unknown) > 0 && u.readsCatalog() {
		u.forgetKeys() // the table may have gained the key that they have met
		if keys, complete, err = u.conflictKeys(); err == nil {
			unknown, err = u.findRows(r, unknown, keys, complete)
		}
	}
	return u.giveUp(unknown, err)
}

// idsAreCertain tells whether a row that RETURNING has not reported has the stored ids all the same. keys are those on
// which it may have met a stored row; unless they are complete, there may be others.
func (u *upsert) idsAreCertain(row int, r *returned, keys []Key, complete bool) bool {
	if r.captured() && slices.ContainsFunc(u.fresh, func(drawn []bool) bool { return drawn[row] }) {
		return false // it was skipped, so the value that was drawn for it is not its stored row's
	}
	if !complete {
		keys = append(slices.Clip(keys), Key{}) // an unknown key, which has none of the tagged columns
	}
	return !slices.ContainsFunc(keys, func(key Key) bool { return u.mayHaveWrongID(key, row) })
}

// keysThatWereMet is conflictKeys after the statement. MySQL's upsert acts on any key, even one that was added since
// the catalog was read, so there the list is complete only if it can explain the count of affected rows.
func (u *upsert) keysThatWereMet(r *returned) (keys []Key, complete bool, err error) {
	keys, complete, err = u.conflictKeys()
	switch {
	case err != nil || !u.dialect.UpsertMeetsAnyKey:
		return keys, complete, err
	case !u.readsCatalog(): // the database may be a mock, which expects no query
		return keys, r.allCounted(), nil
	}
	// A row may have met a conflict that no known key explains.
	return keys, r.allCounted() || !u.allFresh(keys), nil
}

// mustMatchStored tells whether tagged column i of a row must end up as it is stored: a key, or a drawn value.
func (u *upsert) mustMatchStored(i, row int) bool { return u.Model.Tagged[i].Key || u.fresh[i][row] }

// mayHaveWrongID tells whether a conflict on key can leave the row with an id that is not the stored one.
func (u *upsert) mayHaveWrongID(key Key, row int) bool {
	if u.isFresh(key, row) {
		return false // such a conflict fails the statement
	}
	for i, col := range u.Model.Tagged {
		if u.mustMatchStored(i, row) && !key.Has(col.DBName) {
			return true
		}
	}
	return false
}

// findRows gives rows their stored ids, and returns the rows that it has not found.
func (u *upsert) findRows(r *returned, rows []int, keys []Key, complete bool) (unknown []int, err error) {
	ctx, cancel := u.bounded()
	defer cancel()
	if !r.captured() {
		return u.findRowsWithoutReturning(ctx, rows, keys)
	}
	unknown, err = u.findSkippedRows(ctx, slices.Clone(rows), keys, complete)
	r.deliver(slices.DeleteFunc(rows, func(row int) bool { return slices.Contains(unknown, row) }))
	return unknown, err
}

// findSkippedRows is findRows for rows that RETURNING shows were not inserted.
func (u *upsert) findSkippedRows(ctx context.Context, rows []int, keys []Key, complete bool) ([]int, error) {
	unknown, err := u.findByGivenKeys(ctx, rows, keys)
	if err != nil {
		return unknown, err
	}
	// A named target is the only cause, even if no read can see the row that holds the value.
	onlyTarget := complete && !u.dialect.UpsertMeetsAnyKey
	if onlyTarget && slices.ContainsFunc(unknown, func(row int) bool { return u.isFresh(keys[0], row) }) {
		return unknown, ErrTaken
	}
	return unknown, u.failIfTaken(ctx, keys, unknown)
}

// findRowsWithoutReturning is findRows for rows that may or may not have been inserted.
func (u *upsert) findRowsWithoutReturning(ctx context.Context, rows []int, keys []Key) ([]int, error) {
	rows, err := u.withoutInserted(ctx, rows)
	if err != nil {
		return rows, err
	}
	if rows, err = u.findByGivenKeys(ctx, rows, keys); err != nil {
		return rows, err
	}
	// No known key finds these, but they may have been inserted all the same.
	found := matches{}
	asSent := func(row int) clause.Expression { return u.equalOn(u.ownKey(row), row) }
	err = u.readStored(ctx, rows, lookup{u.taggedColumns(), noLock, asSent}, found)
	return u.applyStoredIDs(rows, found), err
}

// withoutInserted drops the rows that are stored under a drawn primary key. Where an upsert acts on any key, these are
// the inserted ones: it tries the primary key first, so the guard has failed the statement if another row held that.
func (u *upsert) withoutInserted(ctx context.Context, rows []int) ([]int, error) {
	if !u.dialect.UpsertMeetsAnyKey || len(u.Model.Keys) != 1 || u.Model.TaggedAt(u.Model.Keys[0]) < 0 {
		return rows, nil
	}
	i, key := u.Model.TaggedAt(u.Model.Keys[0]), u.Model.Fields[u.Model.Keys[0]]
	var ids []any
	for _, row := range rows {
		if u.fresh[i][row] {
			ids = append(ids, u.Batch.Scalar(key, row).Interface())
		}
	}
	inserted := map[string]bool{}
	for chunk := range slices.Chunk(ids, inRows) {
		q := statement.BlankLike(u.DB.Statement)
		selection{u, 0, u.Model.Keys, clause.IN{Column: clause.Column{Name: key.DBName}, Values: chunk}}.Build(q)
		note := func(_ int, stored storedRow) { inserted[batch.TextOf(stored[u.Model.Keys[0]])] = true }
		if err := u.eachStored(ctx, q, u.Model.Keys, note); err != nil {
			return rows, err
		}
	}
	return slices.DeleteFunc(rows, func(row int) bool { return inserted[u.Batch.Text(key, row)] }), nil
}

// readByKey adds to found the stored rows that equal those of rows on key in which it is fresh, or is not.
func (u *upsert) readByKey(ctx context.Context, rows []int, key Key, fresh bool, found matches) error {
	rows = slices.DeleteFunc(slices.Clone(rows), func(row int) bool { return u.isFresh(key, row) != fresh })
	equal := func(row int) clause.Expression { return u.equalOn(key, row) }
	return u.readStored(ctx, rows, lookup{u.taggedColumns(), latest, equal}, found)
}

// findByGivenKeys looks rows up by the keys whose values the caller gave, and returns the rows that it has not found.
func (u *upsert) findByGivenKeys(ctx context.Context, rows []int, keys []Key) ([]int, error) {
	found := matches{}
	for _, key := range keys {
		if err := u.readByKey(ctx, rows, key, false, found); err != nil {
			return rows, err
		}
		if key.Primary { // a row that has the caller's own key is the one, whatever else matches
			rows = u.applyStoredIDs(rows, found)
		}
	}
	return u.applyStoredIDs(rows, found), nil
}

// failIfTaken returns ErrTaken if a stored row equals one of rows, none of which is stored, on a fresh key.
func (u *upsert) failIfTaken(ctx context.Context, keys []Key, rows []int) error {
	found := matches{}
	for _, key := range keys {
		if err := u.readByKey(ctx, rows, key, true, found); err != nil {
			return err
		}
	}
	if len(found) > 0 {
		return ErrTaken
	}
	return nil
}

// ownKey returns the row's keys and drawn numbers with their scopes. They find it if it was inserted as it was sent.
func (u *upsert) ownKey(row int) (key Key) {
	for i, col := range u.Model.Tagged {
		if u.mustMatchStored(i, row) {
			key.Columns = append(key.Columns, col.DBName)
			for _, f := range u.Model.ScopeOf(col) {
				key.Columns = append(key.Columns, f.DBName)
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
		for i, col := range u.Model.Tagged {
			if u.mustMatchStored(i, row) {
				u.Batch.Set(u.Model.FieldOf(col), row, stored[0][col.Index])
			}
		}
		return true
	})
}

// giveUp empties the ids of rows whose stored row was not found. It fails if the search did, or if GORM is about to
// copy such an id into an associated row.
func (u *upsert) giveUp(rows []int, searchErr error) error {
	for _, row := range rows {
		for i, col := range u.Model.Tagged {
			if u.fresh[i][row] || searchErr == nil && u.mustMatchStored(i, row) {
				u.Batch.Set(u.Model.FieldOf(col), row, reflect.Value{})
			}
		}
	}
	name := u.Model.Schema.Name
	switch {
	case errors.Is(searchErr, ErrTaken):
		return searchErr
	case searchErr != nil:
		return fmt.Errorf("%s: %w after an upsert: %w", name, core.ErrUnknownRow, searchErr)
	case slices.ContainsFunc(rows, u.isReferredTo):
		return fmt.Errorf("%s: %w: a conflict kept the row from being inserted, and its associations need the stored "+
			"row's id; name plain columns in OnConflict.Columns, or load the row first", name, core.ErrUnknownRow)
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
	r := &u.Model.Schema.Relationships
	return slices.ContainsFunc(slices.Concat(r.HasOne, r.HasMany, r.Many2Many), func(r *schema.Relationship) bool {
		if !u.Selection.Includes(r.Name) {
			return false
		}
		value, zero := r.Field.ValueOf(stmt.Context, u.Batch.Row(row))
		children := reflect.Indirect(reflect.ValueOf(value))
		return !zero && (children.Kind() != reflect.Slice || children.Len() > 0)
	})
}
