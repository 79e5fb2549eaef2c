package upsert

import (
	"fmt"
	"slices"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/gormplugin/internal/batch"
	"github.com/idgen/idgen/internal/tagged"
	"github.com/idgen/idgen/schema"
)

// splitByExistence tells which rows the table has, and gives those their stored gapless numbers.
//
// It takes no lock. A row that arrives after this read fails the plain INSERT, and
// one that is deleted after it comes back under its own number; neither leaves a gap.
func (u *upsert) splitByExistence() (existing, added []int, err error) {
	if u.replaces || hasOpaqueConflictClause(u.DB.Statement) {
		return nil, nil, u.refuseGapless("REPLACE, or a conflict clause of your own type, could drop a stored row's number; use clause.OnConflict")
	}
	ctx, cancel := u.bounded()
	defer cancel()
	if err := u.lockSQLite(ctx); err != nil {
		return nil, nil, err
	}
	keys, err := u.identifyingKeys()
	if err != nil {
		return nil, nil, err
	}
	found := matches{}
	for _, key := range keys {
		candidates := slices.DeleteFunc(u.Batch.AllRows(), func(row int) bool { return len(found[row]) > 0 || u.isFresh(key, row) || u.lacksNumber(key, row) })
		if err := u.readStored(ctx, candidates, func(row int) Key { return u.withinScope(key, row) }, false, found); err != nil {
			return nil, nil, fmt.Errorf("%s: looking for the stored rows of an upsert: %w", u.Model.Schema.Name, err)
		}
	}
	for row := range u.Batch.Size {
		if len(found[row]) == 0 {
			added = append(added, row)
			continue
		}
		existing = append(existing, row)
		for at, i := range u.sent {
			if col := u.Model.Columns[i]; col.IsGapless() {
				u.Batch.Set(col.Field, row, found[row][0][at])
			}
		}
	}
	return existing, added, nil
}

// identifyingKeys returns the keys by which a row counts as one that the table has.
//
// A gapless number does not identify a row, unless it is imported or in the primary key:
// the struct may be a copy, or have it from a try that was rolled back.
func (u *upsert) identifyingKeys() ([]Key, error) {
	keys, _, err := u.conflictKeys(false)
	if err != nil {
		return nil, err
	}
	onConflict := onConflictOf(u.DB.Statement)
	target := targetOf(onConflict)
	switch {
	case u.dialect() == schema.MySQL || u.ignores:
	case onConflict.OnConstraint != "" || target.has(expressionPart):
		return nil, u.refuseGapless("the rows that this upsert would meet cannot be looked up; name plain columns in OnConflict.Columns")
	case onConflict.UpdateAll && len(target.columns) == 0:
		keys = []Key{{columns: u.Model.Schema.PrimaryFieldDBNames}}
	}
	if core.IsImport(u.DB.Statement.Context) {
		return keys, nil
	}
	goesByNumber := func(key Key) bool {
		return slices.ContainsFunc(u.Model.Columns, func(col *batch.Column) bool { return col.IsGapless() && !col.Key && key.has(col.DBName) })
	}
	if goesByNumber(target) {
		return nil, u.refuseGapless("a new row gets the next number whatever it holds, so an upsert cannot go by that number; " +
			"go by another key, or import with core.WithImport")
	}
	return slices.DeleteFunc(slices.Clone(keys), goesByNumber), nil
}

// withinScope adds the row's scope to a key other than the primary one, on MySQL. A row
// of another scope then counts as new, and fails as a duplicate. Sent with its stored
// number, it could instead meet the row that has this number in the new scope.
func (u *upsert) withinScope(key Key, row int) Key {
	if key.primary || u.dialect() != schema.MySQL {
		return key
	}
	for _, col := range u.Model.Columns {
		for _, f := range col.Scope {
			if _, plain := u.sentValue(f.DBName, row); plain && col.IsGapless() {
				key.columns = append(slices.Clip(key.columns), f.DBName)
			}
		}
	}
	return key
}

// lacksNumber tells whether key includes a gapless field that is empty in the row.
func (u *upsert) lacksNumber(key Key, row int) bool {
	return slices.ContainsFunc(u.Model.Columns, func(col *batch.Column) bool {
		return col.IsGapless() && key.has(col.DBName) && tagged.IsEmpty(u.Batch.Value(col.Field, row))
	})
}

func (u *upsert) refuseGapless(reason string) error {
	return fmt.Errorf("%s: %w: it has a gapless number, and %s", u.Model.Schema.Name, core.ErrUnsupported, reason)
}
