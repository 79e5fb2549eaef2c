package gormplugin

import (
	"fmt"

	"gorm.io/gorm"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/gormplugin/internal/statement"
)

// FillNow gives a row its id while its BeforeSave or BeforeCreate hook runs. tx is the hook's argument.
// Without it those hooks see an empty id, as they do with auto-increment.
//
//	func (o *Order) BeforeCreate(tx *gorm.DB) error {
//		if err := gormplugin.FillNow(tx); err != nil {
//			return err
//		}
//		o.Path = fmt.Sprintf("/orders/%d", o.ID)
//		return nil
//	}
//
// It fills only the hook's own row, and does nothing in an update or a dry run. Gapless fields, and those whose tag
// names other fields, stay empty until the INSERT; if the key is one of them, that is an error. A row that an upsert
// finds to be stored still ends with the stored id.
func FillNow(tx *gorm.DB) error {
	if tx == nil || tx.Config == nil || tx.Plugins[pluginName] == nil {
		return fmt.Errorf("%w: FillNow needs the tx of a hook, on a database that uses the plugin", core.ErrInvalidConfig)
	}
	c := createIn(tx.Statement)
	if c == nil || c.db.Statement.Schema != tx.Statement.Schema {
		return nil
	}
	row := 0
	if c.Batch.Many {
		row = c.db.Statement.CurDestIndex
	}
	if row >= c.Batch.Size {
		return fmt.Errorf("%w: FillNow is for the hooks BeforeSave and BeforeCreate", core.ErrUnsupported)
	}
	return c.fillEarly(row)
}

func (c *create) fillEarly(row int) error {
	ctx := c.db.Statement.Context
	c.selection = statement.SelectionOf(c.db.Statement)
	c.locate()
	c.st.Tentative = true
	if err := c.ahead.skipPresets(ctx, c.model, &c.st); err != nil {
		return err
	}
	one := c.only([]int{row})
	for i, col := range c.Model.Tagged {
		switch {
		case col.ReadsRow() && col.Key:
			return fmt.Errorf("%s: %w: it depends on fields that hooks and parents may still set, so FillNow cannot "+
				"give it; use it in AfterCreate", col.Name, core.ErrUnsupported)
		case col.ReadsRow() || c.Model.FieldOf(col).Path == nil:
			continue
		case !c.filledEarly && c.Batch.Many && c.isSelected(c.Model.FieldOf(col)):
			// The hook must not be given a value that a later row comes with.
			if err := c.Model.Shared.SkipPresets(ctx, &c.st, col); err != nil {
				return err
			}
		}
		if err := one.dropUnselected(i); err != nil {
			return err
		}
		if !one.IsEmpty(i, 0) {
			continue
		}
		err := one.fillColumn(i)
		if c.Drawn[i][row] = one.Drawn[i][0]; err != nil {
			return err
		}
	}
	c.filledEarly = true
	return nil
}
