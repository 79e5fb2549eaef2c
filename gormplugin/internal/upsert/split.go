package upsert

import (
	"fmt"
	"slices"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/gormplugin/internal/batch"
	"github.com/idgen/idgen/internal/model/tagged"
)

// A gapless number must be drawn exactly for the rows that get inserted, and an upsert does not tell that beforehand.
// So the rows that the table has are found first. The others go in by a plain INSERT, which stores all or none.

// Split returns the rows that are to update a stored row, and those that are to be inserted. Any other is stored,
// and to be skipped. The stored ones get their stored keys and numbers. The statement must be in a transaction.
//
// A wrong guess cannot copy a number. A row that is taken for new fails its plain INSERT. One that is taken for stored
// is locked, and is sent with its primary key, so that it meets that very row.
func (in Insert) Split() (toUpdate, toInsert []int, err error) {
	u := newUpsert(in)
	keys, err := u.identifyingKeys()
	if err != nil {
		return nil, nil, err
	}
	lock, updates := latest, len(u.assignments()) > 0
	if updates {
		lock = forUpdate
	}
	stored, err := u.findStored(keys, lock)
	if err != nil {
		return nil, nil, err
	}
	if updates {
		u.keepOneRowForEach(stored)
		u.takeOverTimes(stored)
	}
	for row, found := range stored {
		switch {
		case found == nil:
			toInsert = append(toInsert, row)
		case updates:
			if err := u.checkChange(row, found); err != nil {
				return nil, nil, err
			}
			toUpdate = append(toUpdate, row)
		}
	}
	for row, found := range stored {
		if found != nil {
			u.identifyWith(row, found)
		}
	}
	return toUpdate, toInsert, nil
}

// identifyingKeys returns the keys by which a row counts as one that the table has.
//
// A gapless number does not identify a row, unless it is imported: the struct may be a copy,
// or have it from a try that was rolled back.
func (u *upsert) identifyingKeys() ([]Key, error) {
	switch {
	case u.replaces || hasOpaqueConflictClause(u.DB.Statement):
		return nil, u.refuseGapless("REPLACE, or a conflict clause of your own type, could drop a stored row's number; " +
			"use clause.OnConflict")
	case len(u.Model.Keys) == 0:
		return nil, u.refuseGapless("an upsert needs a primary key to tell which row it meets; give the model one")
	}
	u.spellOutUpdateAll() // which may name the target
	keys, _, err := u.conflictKeys()
	if err != nil {
		return nil, err
	}
	onConflict := onConflictOf(u.DB.Statement)
	target := targetOf(onConflict)
	if onConflict.OnConstraint != "" && !u.dialect.UpsertMeetsAnyKey {
		if target = keyOn(expressionPart); len(keys) == 1 {
			target = keys[0]
		}
	}
	if target.Has(expressionPart) && !u.dialect.UpsertMeetsAnyKey {
		return nil, u.refuseGapless("the rows that this upsert would meet cannot be looked up; " +
			"name plain columns in OnConflict.Columns")
	}
	if core.IsImport(u.DB.Statement.Context) {
		return keys, nil
	}
	goesByNumber := func(key Key) bool {
		return slices.ContainsFunc(u.Model.Columns, func(col *tagged.Field) bool {
			return col.InTransaction() && key.Has(col.DBName)
		})
	}
	if goesByNumber(target) {
		return nil, u.refuseGapless("a new row gets the next number whatever it holds, so an upsert cannot go by that " +
			"number; go by another key, or import with core.WithImport")
	}
	return slices.DeleteFunc(slices.Clone(keys), goesByNumber), nil
}

// keepOneRowForEach leaves each stored row to one of the batch: the one that has its primary key, or else the first.
// That one may change the key by which another was matched. So the other counts as new, and fails if it is not.
func (u *upsert) keepOneRowForEach(stored []storedRow) {
	names, owners := make([]string, len(stored)), map[string]int{}
	for row, found := range stored {
		if found == nil {
			continue
		}
		hasKey := true
		for _, column := range u.Model.Keys {
			text := batch.TextOf(found[column])
			names[row], hasKey = names[row]+"\x00"+text, hasKey && text == u.Batch.Text(u.Model.Fields[column], row)
		}
		if _, taken := owners[names[row]]; !taken || hasKey {
			owners[names[row]] = row
		}
	}
	for row := range stored {
		if owners[names[row]] != row {
			stored[row] = nil
		}
	}
}

// identifyWith gives a row the key of its stored row, and those of its numbers that it is not going to write.
func (u *upsert) identifyWith(row int, stored storedRow) {
	written := u.watchedValues(row)
	for i, col := range u.Model.Columns {
		_, writes := written[col.Index]
		if !u.isGiven(i, row) || col.InTransaction() && !writes {
			u.Batch.Set(u.Model.FieldOf(col), row, stored[col.Index])
		}
	}
	for _, column := range u.Model.Keys {
		u.Batch.Set(u.Model.Fields[column], row, stored[column])
	}
}

func (u *upsert) refuseGapless(reason string) error {
	return fmt.Errorf("%s: %w: it has a gapless or deferred number, and %s",
		u.Model.Schema.Name, core.ErrUnsupported, reason)
}
