package gormplugin

// This file makes what an INSERT sends agree with the numbers in it.

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"gorm.io/gorm"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/gormplugin/internal/batch"
	"github.com/idgen/idgen/internal/model/tagged"
)

// isSelected tells whether GORM would send the caller's value of f.
func (c *create) isSelected(f batch.Field) bool {
	return f.Path != nil && f.Creatable && c.selection.Includes(f.DBName)
}

// dropUnselected empties tagged column i if Select or Omit leaves it out. As with an auto-increment key,
// the caller's value is then not stored, and the row gets a new one.
func (c *create) dropUnselected(i int) error {
	col := c.Model.Tagged[i]
	selected := c.isSelected(c.Model.FieldOf(col))
	if selected && !col.Tag.Deferred {
		return nil
	}
	for row := range c.Batch.Size {
		// A draft's pointer to "" or 0 has to become NULL too.
		drop := !selected && !c.HoldsDrawn(i, row) || c.IsEmpty(i, row)
		if drop && !c.Batch.Lacks(c.Model.FieldOf(col), row) {
			if err := c.Clear(i, row); err != nil {
				return err
			}
		}
	}
	return nil
}

// settleInputs gives the fields that col reads the values with which they will be stored, in the rows that are
// about to be numbered. A number then agrees with its row.
func (c *create) settleInputs(col *tagged.Field) error {
	if !col.ReadsRow() {
		return nil
	}
	importing := core.IsImport(c.db.Statement.Context)
	var numbered, drawing []int
	for row := range c.Batch.Size {
		empty := tagged.IsEmpty(c.Batch.Value(c.Model.FieldOf(col), row))
		if !empty || !col.Tag.Deferred {
			numbered = append(numbered, row)
		}
		if !col.Tag.Deferred && (empty || col.InTransaction() && !importing) {
			drawing = append(drawing, row)
		}
	}
	for _, input := range col.Inputs() {
		f := c.Model.Fields[input]
		var err error
		switch {
		case f.Field == c.Model.TimeOf(col).Field:
			err = c.settleTime(col, drawing)
		case len(numbered) > 0 && c.model.columnFor(f.Field) == nil:
			err = c.settleDefault(col, f, numbered)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// settleDefault gives f its default, as GORM is about to.
func (c *create) settleDefault(col *tagged.Field, f batch.Field, rows []int) error {
	if !c.isSelected(f) {
		return refuseInput(col, f, "which this create leaves out; select it")
	}
	for _, row := range rows {
		switch {
		case !c.Batch.Lacks(f, row):
		case f.DefaultValueInterface != nil:
			if err := c.Batch.SetAsGORM(c.db.Statement.Context, f, row, f.DefaultValueInterface); err != nil {
				return err
			}
		case f.HasDefaultValue && !strings.EqualFold(f.DefaultValue, "NULL"):
			return refuseInput(col, f, "which is left to the database; set it")
		}
	}
	return nil
}

// settleTime makes sure that the time which dates the number is stored. It empties one that would not be, since the
// rows that have none are about to get the present.
func (c *create) settleTime(col *tagged.Field, rows []int) error {
	if len(rows) == 0 {
		return nil
	}
	f := c.Model.TimeOf(col)
	if !f.Creatable {
		return refuseInput(col, f, "which GORM may not create; let it, or take at out of the tag")
	}
	selected := c.isSelected(f)
	if f.AutoCreateTime > 0 || f.AutoUpdateTime > 0 {
		// GORM has its own clock for these, and sends a struct's even if Select does not name them.
		c.st.Clock = c.model.clock(c.db)
		selected = selected || f.Path != nil && c.Batch.Maps == nil && !c.selection.Omits(f.DBName)
	}
	if !selected && len(rows) < c.Batch.Size {
		return refuseInput(col, f, "which this create leaves out; select it")
	}
	if !selected && !slices.ContainsFunc(c.Extra, func(extra batch.Field) bool { return extra.Field == f.Field }) {
		for _, row := range rows {
			c.Batch.SetTime(f, row, time.Time{})
		}
	}
	c.Extra = append(slices.Clip(c.Extra), f)
	return nil
}

// clock returns db's present for the fields that GORM dates by itself, and zero for the others.
func (m *model) clock(db *gorm.DB) func(column int) time.Time {
	return func(column int) time.Time {
		if f := m.Fields[column]; f.AutoCreateTime > 0 || f.AutoUpdateTime > 0 {
			return db.NowFunc()
		}
		return time.Time{}
	}
}

func refuseInput(col *tagged.Field, f batch.Field, why string) error {
	return fmt.Errorf("%s: %w: its number depends on %s, %s", col.Name, core.ErrUnsupported, f.Name, why)
}

// lastInsertKey is where GORM reports the auto-increment key in a map that has no model.
const lastInsertKey = "@id"

// insertMaps gives GORM copies of the caller's maps. It overwrites their keys with arithmetic on MySQL's
// last insert id, and appends what RETURNING gives to the slice, for which it needs a pointer.
func (c *create) insertMaps(db *gorm.DB) {
	b := &c.Batch
	private := make([]map[string]any, b.Size)
	for i, row := range b.Maps {
		private[i] = maps.Clone(row)
	}
	db.Statement.Dest = &private
	if !b.Many {
		db.Statement.Dest = &private[0]
	}
	c.gormInsert(db)

	results := private[:b.Size]
	if len(private) == 2*b.Size {
		results = private[b.Size:]
	}
	for i, result := range results {
		for _, col := range c.Model.Tagged {
			delete(result, col.DBName)
			key := b.Scalar(c.Model.FieldOf(col), i)
			if col.Key && result[lastInsertKey] != nil && (key.CanInt() || key.CanUint()) {
				result[lastInsertKey] = key.Convert(reflect.TypeFor[int64]()).Int()
			}
		}
		if b.Maps[i] != nil {
			maps.Copy(b.Maps[i], result)
		}
	}
}
