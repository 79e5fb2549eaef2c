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
	"github.com/idgen/idgen/gormplugin/internal/batch"
	"github.com/idgen/idgen/gormplugin/internal/statement"
	"github.com/idgen/idgen/gormplugin/internal/upsert"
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
			c.TakeBack()
		}
	}
}

// insert sends the rows with gormInsert, tells whether they were stored, and leaves them with the stored ids.
func (c *create) insert(gormInsert func(*gorm.DB)) (stored bool) {
	stmt := c.db.Statement
	selects := stmt.Selects
	defer func() { stmt.Selects = selects }()

	s := sender{gormInsert, statement.SelectionOf(stmt)}
	if c.db.AddError(c.fillRest(s.selection)) != nil {
		return false
	}
	if upsert.Is(stmt) && c.db.AddError(c.joinEarlierBatches()) != nil {
		return false
	}
	switch {
	case c.hasGapless(s.selection):
		return statement.InTransaction(c.db, func() bool { return c.sendGapless(s) })
	case upsert.Replaces(stmt):
		return statement.InTransaction(c.db, func() bool { return c.withoutRepeats().send(s) }) // for the sake of lookFirst
	case upsert.Is(stmt):
		return c.withoutRepeats().send(s)
	default:
		return c.send(s)
	}
}

// sender is how a statement's rows are to be sent.
type sender struct {
	gormInsert func(*gorm.DB)
	// selection is the caller's own, before the tagged columns were added to it.
	selection statement.Selection
}

// fillRest fills the fields that read their row, and those that hooks have emptied. Gapless ones come later.
func (c *create) fillRest(selection statement.Selection) error {
	stmt := c.db.Statement
	c.locate()
	// A field that reads its row may read another tagged field, which therefore goes first.
	for _, readsRow := range []bool{false, true} {
		for i, col := range c.model.Columns {
			if col.ReadsRow() != readsRow {
				continue
			}
			if selection.Omits(col.DBName) {
				col.TakeBack(c, c.Drawn[i])
				continue
			}
			if selection.NotSelected(col.DBName) {
				stmt.Selects = append(slices.Clip(stmt.Selects), col.Field.DBName)
			}
			err := c.settleInputs(col, selection)
			if err == nil && !col.IsGapless() {
				err = col.Fill(stmt.Context, &c.st, c.Drawn[i])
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
func (c *create) settleInputs(col *batch.Column, selection statement.Selection) error {
	for _, f := range col.Reads {
		isTime := col.Tag.At != "" && f.Field == col.Reads[len(col.Scope)].Field
		isTagged := slices.ContainsFunc(c.model.Columns, func(other *batch.Column) bool { return other.Field.Field == f.Field && !selection.Omits(other.DBName) })
		if !isTime && !isTagged && !selection.Includes(f.DBName) {
			return fmt.Errorf("%s: %w: its number depends on %s, which this create leaves out; select it", col.Name, core.ErrUnsupported, f.Name)
		}
		fallback := f.DefaultValueInterface
		if f.AutoCreateTime > 0 && isTime && c.Batch.Maps == nil {
			fallback = c.db.NowFunc()
		}
		byDatabase := f.HasDefaultValue && !isTime && !strings.EqualFold(f.DefaultValue, "NULL")
		for row := 0; row < c.Batch.Size && (fallback != nil || byDatabase); row++ {
			switch {
			case !c.Batch.Lacks(f, row):
			case fallback == nil:
				return fmt.Errorf("%s: %w: its number depends on %s, which is left to the database; set it", col.Name, core.ErrUnsupported, f.Name)
			default:
				if err := c.Batch.SetAsGORM(c.db.Statement.Context, f, row, fallback); err != nil {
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
	c.Batch.LendTo(stmt)

	insert := s.gormInsert
	if c.Batch.Maps != nil {
		insert = c.copyMaps(insert, s.selection)
	} else if c.Batch.Absent != nil {
		defer statement.EditValues(stmt, func(values *clause.Values) { c.addAbsentColumns(values, s.selection) })()
	}
	if upsert.Is(stmt) {
		stored = c.upsert(s).Send(insert)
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
func (c *create) addAbsentColumns(values *clause.Values, selection statement.Selection) {
	for _, col := range c.model.Columns {
		if col.Field.Path != nil || selection.Omits(col.DBName) {
			continue
		}
		values.Columns = append(values.Columns, clause.Column{Name: col.Field.DBName})
		for row := range values.Values {
			var value any
			if v := c.Batch.Scalar(col.Field, row); v.IsValid() {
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
func (c *create) copyMaps(insert func(*gorm.DB), selection statement.Selection) func(*gorm.DB) {
	return func(db *gorm.DB) {
		b := &c.Batch
		private := make([]map[string]any, b.Size)
		for i, row := range b.Maps {
			private[i] = maps.Clone(row)
		}
		db.Statement.Dest = &private
		if !b.Many {
			db.Statement.Dest = &private[0]
		}
		insert(db)

		results := private[:b.Size]
		if len(private) == 2*b.Size {
			results = private[b.Size:]
		}
		for i, result := range results {
			for _, col := range c.model.Columns {
				if selection.Omits(col.DBName) {
					continue
				}
				delete(result, col.Field.DBName)
				if key := b.Scalar(col.Field, i); col.Field.PrimaryKey && result[lastInsertKey] != nil && (key.CanInt() || key.CanUint()) {
					result[lastInsertKey] = key.Convert(reflect.TypeFor[int64]()).Int()
				}
			}
			if b.Maps[i] != nil {
				maps.Copy(b.Maps[i], result)
			}
		}
	}
}

// withoutRepeats returns a create that lists each row once. GORM repeats a new struct
// that several parents share, and the second would meet the first as a stored row.
func (c *create) withoutRepeats() *create { return c.only(c.Batch.DistinctRows()) }

// only returns a create of some of c's rows. It shares the structs and maps.
func (c *create) only(rows []int) *create {
	if len(rows) == c.Batch.Size {
		return c
	}
	part := *c
	part.Rows = c.Only(rows)
	part.st.Rows = part.Rows
	return &part
}

func (c *create) upsert(s sender) upsert.Insert {
	return upsert.Insert{
		Rows: c.Rows, DB: c.db, Source: c.plugin.source, Selection: s.selection,
		Table: c.model.tableOf(c.db.Statement), DeclaredKeys: c.model.keys,
	}
}
