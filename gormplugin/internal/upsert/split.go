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

// Parts are the rows of an upsert by what is to happen to them. A row in neither list is stored, and to be skipped.
type Parts struct {
	ToUpdate, ToInsert []int
	// MayRace is set if a row to insert has a key of the caller's, which another transaction may be inserting too.
	MayRace bool
}

// Split looks the rows up, and gives the stored ones their stored keys and numbers. The statement must be in a
// transaction. again is set after an INSERT has met a row that an earlier call did not find.
//
// A wrong guess cannot copy a number. A row that is taken for new fails its plain INSERT. One that is taken for stored
// is locked, and is sent with its primary key, so that it meets that very row.
func (in Insert) Split(again bool) (parts Parts, err error) {
	u := newUpsert(in)
	keys, err := u.identifyingKeys()
	if err != nil {
		return parts, err
	}
	lock, updates := latest, len(u.assignments()) > 0
	if updates {
		lock = forUpdate
	} else if again {
		lock = afterRace
	}
	// Where a lock on a missing row keeps others from inserting, two upserts of new rows would deadlock.
	stored, err := u.findStored(keys, lock, u.dialect.LocksGaps && !again)
	if err != nil {
		return parts, err
	}
	if updates {
		u.keepOneRowForEach(stored)
	}
	u.replaceOwnValues(stored)
	u.takeOverTimes(stored)
	for row, found := range stored {
		switch {
		case found == nil:
			parts.ToInsert = append(parts.ToInsert, row)
			parts.MayRace = parts.MayRace || slices.ContainsFunc(keys, func(key Key) bool {
				return u.gives(key, row) && u.equalOn(key, row) != nil
			})
		case updates:
			if err := u.checkChange(row, found); err != nil {
				return parts, err
			}
			parts.ToUpdate = append(parts.ToUpdate, row)
		}
	}
	for row, found := range stored {
		if found != nil {
			u.identifyWith(row, found)
		}
	}
	return parts, nil
}

// replaceOwnValues gives a row what is stored in place of a gapless number, and its time, that were rolled back.
func (u *upsert) replaceOwnValues(stored []storedRow) {
	if core.IsImport(u.DB.Statement.Context) {
		return
	}
	for _, col := range u.Model.Tagged {
		for row, found := range stored {
			if found == nil || !col.IsFixed() ||
				col.SameValue(col.AsGiven(found[col.Index]), col.AsGiven(u.Get(row, col.Index))) {
				continue
			}
			ownNumber, ownTime := u.Gave(col, row)
			if ownNumber {
				u.setFromStored(row, col.Index, found)
			}
			if at, _ := col.TimeColumn(); ownTime {
				u.setFromStored(row, at, found)
			}
		}
	}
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
		return slices.ContainsFunc(u.Model.Tagged, func(col *tagged.Field) bool {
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
	for i, col := range u.Model.Tagged {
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
