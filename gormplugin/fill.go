package gormplugin

import (
	"fmt"

	"gorm.io/gorm"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/gormplugin/internal/statement"
)

// Fill gives rows the ids and numbers that a create would give them, and inserts nothing. It is for raw SQL, for COPY,
// and for an id that is needed before its row exists, as in a file's name. rows is a pointer to a struct, or a slice.
//
//	err := ids.Fill(tx, &customers)
//
// It fills every tagged field, or only the given fields and the tagged ones that their tags read. It runs no hooks, and
// does not follow associations. As in a create, a value that a row has is kept and not issued afterwards, and an empty
// at field is set to the present.
//
// A gapless field needs db to be the transaction that inserts the rows. If that INSERT fails, roll back.
func (p *Plugin) Fill(db *gorm.DB, rows any, fields ...string) error {
	call, err := p.onRows("Fill", db, rows)
	if err != nil {
		return err
	}
	m, b := call.model, &call.rows.Batch
	columns, err := m.Shared.FieldsNamed(fields)
	switch {
	case err != nil:
		return err
	case len(columns) == 0:
		return fmt.Errorf("%s: %w: it has no idgen tag, so Fill has nothing to give it", m.Schema.Name, core.ErrInvalidTag)
	case b.Size == 0:
		return nil
	case len(b.DistinctRows()) < b.Size:
		return fmt.Errorf("%s: %w: the slice lists one row twice; list it once", m.Schema.Name, core.ErrUnsupported)
	}
	c := &create{Rows: call.rows, plugin: p, model: m, db: call.db, selection: statement.SelectionOf(call.db.Statement)}
	c.locate()
	for _, col := range columns {
		if err := c.settleInputs(col); err != nil {
			return err
		}
	}
	return m.Shared.FillOnly(call.ctx, &c.st, columns)
}
