package gormplugin

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"github.com/idgen/idgen/core"
)

// aroundInsert wraps GORM's own INSERT. Only here is the statement final: since fill,
// hooks and other plugins may have changed the rows, or added a Select or an OnConflict.
func (p *Plugin) aroundInsert(insert func(*gorm.DB)) func(*gorm.DB) {
	return func(db *gorm.DB) {
		p.checkReferences(db)
		c := takeCreate(db.Statement)
		switch {
		case c == nil:
			insert(db)
		case db.Error != nil || !c.insert(insert):
			c.takeBack()
		}
	}
}

// insert sends the rows with gormInsert, tells whether they were stored, and leaves them with the stored ids.
func (c *create) insert(gormInsert func(*gorm.DB)) (stored bool) {
	stmt := c.db.Statement
	selects := stmt.Selects
	defer func() { stmt.Selects = selects }()

	s := sender{gormInsert, conflictHandlingOf(stmt), selectionOf(stmt)}
	if c.db.AddError(c.fillRest(s.selection)) != nil {
		return false
	}
	if s.isUpsert() && c.db.AddError(c.joinEarlierBatches()) != nil {
		return false
	}
	switch {
	case c.hasGapless(s.selection):
		return inTransaction(c.db, func() bool { return c.sendGapless(s) })
	case s.replaces:
		return inTransaction(c.db, func() bool { return c.withoutRepeats().send(s) }) // for the sake of lookFirst
	case s.isUpsert():
		return c.withoutRepeats().send(s)
	default:
		return c.send(s)
	}
}

// sender is how a statement's rows are to be sent.
type sender struct {
	gormInsert func(*gorm.DB)
	conflictHandling
	// selection is the caller's own, before the tagged columns were added to it.
	selection selection
}

// fillRest fills the fields that read their row, and those that hooks have emptied. Gapless ones come later.
func (c *create) fillRest(selection selection) error {
	stmt := c.db.Statement
	c.locate()
	// A field that reads its row may read another tagged field, which therefore goes first.
	for _, readsRow := range []bool{false, true} {
		for i, col := range c.model.columns {
			if col.ReadsRow() != readsRow {
				continue
			}
			if selection.omits(col) {
				col.TakeBack(c, c.drawn[i])
				continue
			}
			if selection.notSelected(col) {
				stmt.Selects = append(slices.Clip(stmt.Selects), col.field.DBName)
			}
			err := c.settleInputs(col, selection)
			if err == nil && !col.IsGapless() {
				err = col.Fill(stmt.Context, &c.st, c.drawn[i])
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// settleInputs gives the fields that col reads the values that GORM is about to give
// them: a default, or the time of creation. A number then agrees with its stored row.
func (c *create) settleInputs(col *column, selection selection) error {
	for _, f := range col.inputs {
		isTime := col.Tag.At != "" && f.Field == col.inputs[len(col.scope)].Field
		isTagged := slices.ContainsFunc(c.model.columns, func(other *column) bool { return other.field.Field == f.Field && !selection.omits(other) })
		if !isTime && !isTagged && !selection.includes(f.DBName) {
			return fmt.Errorf("%s: %w: its number depends on %s, which this create leaves out; select it", col.Name, core.ErrUnsupported, f.Name)
		}
		fallback := f.DefaultValueInterface
		if f.AutoCreateTime > 0 && isTime && c.batch.maps == nil {
			fallback = c.db.NowFunc()
		}
		byDatabase := f.HasDefaultValue && !isTime && !strings.EqualFold(f.DefaultValue, "NULL")
		for row := 0; row < c.batch.size && (fallback != nil || byDatabase); row++ {
			switch {
			case !c.batch.lacks(f, row):
			case fallback == nil:
				return fmt.Errorf("%s: %w: its number depends on %s, which is left to the database; set it", col.Name, core.ErrUnsupported, f.Name)
			default:
				if err := c.batch.setAsGORM(c.db.Statement.Context, f, row, fallback); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// send runs one INSERT for c's rows, and tells whether it took effect.
func (c *create) send(s sender) (stored bool) {
	stmt := c.db.Statement
	dest, value := stmt.Dest, stmt.ReflectValue
	defer func() { stmt.Dest, stmt.ReflectValue = dest, value }()
	c.batch.lendTo(stmt)

	insert := s.gormInsert
	if c.batch.maps != nil {
		insert = c.copyMaps(insert, s.selection)
	} else if c.batch.absent != nil {
		defer editValues(stmt, func(values *clause.Values) { c.addAbsentColumns(values, s.selection) })()
	}
	if s.isUpsert() {
		stored = c.newUpsert(s).run(insert)
	} else {
		insert(c.db)
		stored = c.db.Error == nil
	}
	if c.db.Error != nil {
		c.noteFailure()
	}
	return stored
}

// addAbsentColumns adds the tagged columns of the table for which the structs have no field.
func (c *create) addAbsentColumns(values *clause.Values, selection selection) {
	for _, col := range c.model.columns {
		if col.field.index != nil || selection.omits(col) {
			continue
		}
		values.Columns = append(values.Columns, clause.Column{Name: col.field.DBName})
		for row := range values.Values {
			var value any
			if v := c.batch.scalar(col.field, row); v.IsValid() {
				value = v.Interface()
			}
			values.Values[row] = append(values.Values[row], value)
		}
	}
}

// lastInsertKey is where GORM reports the auto-increment key in a map that has no model.
const lastInsertKey = "@id"

// copyMaps gives GORM copies of the caller's maps. It overwrites their keys with
// arithmetic on MySQL's last insert id, and appends what RETURNING gives to the
// slice, for which it needs a pointer.
func (c *create) copyMaps(insert func(*gorm.DB), selection selection) func(*gorm.DB) {
	return func(db *gorm.DB) {
		b := &c.batch
		private := make([]map[string]any, b.size)
		for i, row := range b.maps {
			private[i] = maps.Clone(row)
		}
		db.Statement.Dest = &private
		if !b.many {
			db.Statement.Dest = &private[0]
		}
		insert(db)

		results := private[:b.size]
		if len(private) == 2*b.size {
			results = private[b.size:]
		}
		for i, result := range results {
			for _, col := range c.model.columns {
				if selection.omits(col) {
					continue
				}
				delete(result, col.field.DBName)
				if key := b.scalar(col.field, i); col.field.PrimaryKey && result[lastInsertKey] != nil && (key.CanInt() || key.CanUint()) {
					result[lastInsertKey] = key.Convert(reflect.TypeFor[int64]()).Int()
				}
			}
			if b.maps[i] != nil {
				maps.Copy(b.maps[i], result)
			}
		}
	}
}

// withoutRepeats returns a create that lists each row once. GORM repeats a new struct
// that several parents share, and the second would meet the first as a stored row.
func (c *create) withoutRepeats() *create { return c.only(c.batch.distinctRows()) }

// only returns a create of some of c's rows. It shares the structs and maps.
func (c *create) only(rows []int) *create {
	if len(rows) == c.batch.size {
		return c
	}
	part := c.plugin.newCreate(c.db, c.model, c.batch.only(rows))
	part.st = c.st
	part.st.Rows = part
	for i := range c.drawn {
		for at, row := range rows {
			part.drawn[i][at] = c.drawn[i][row]
		}
	}
	return part
}
