package gormplugin

import (
	"fmt"
	"reflect"

	"gorm.io/gorm"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/internal/adapter"
)

// create is the state of one create statement, from fill to the end of its INSERT.
type create struct {
	plugin *Plugin
	model  *model
	db     *gorm.DB
	batch  batch
	// drawn has for each column nil, or the id drawn for each row, 0 for none.
	drawn [][]int64
	// repeats is set if the batch lists a struct or map more than once.
	repeats bool
}

// createKey names a statement's create in its Settings, which GORM copies to the statements of associations.
type createKey struct{ stmt *gorm.Statement }

// fill is the callback that gives ids to the empty tagged fields.
func (p *Plugin) fill(db *gorm.DB) {
	m := p.tagged(db)
	if m == nil || db.DryRun {
		return
	}
	b, err := batchOf(db.Statement)
	if db.AddError(err) != nil || b.size == 0 || b.hasNilRow() {
		return
	}
	c := &create{plugin: p, model: m, db: db, batch: b, drawn: make([][]int64, len(m.columns))}
	db.Statement.Settings.Store(createKey{db.Statement}, c)
	selection := selectionOf(db.Statement)
	for i, col := range m.columns {
		if !selection.omits(col) && db.AddError(c.fillColumn(i)) != nil {
			return
		}
	}
}

// fillColumn gives ids to the rows in which column i is empty.
func (c *create) fillColumn(i int) error {
	col, b, stmt := c.model.columns[i], &c.batch, c.db.Statement
	empty := 0
	for row := range b.size {
		if adapter.IsEmpty(b.value(col.field, row)) {
			empty++
		}
	}
	if empty == 0 {
		return nil
	}
	if err := c.model.adopt(stmt, i); err != nil {
		return err
	}
	ctx := stmt.Context
	if conn, held := connOf(stmt); held {
		ctx = c.plugin.source.Within(ctx, conn)
	}
	// The ids are drawn into the end of the slice, and move down to their rows.
	drawn := make([]int64, b.size)
	next := b.size - empty
	if err := col.Fill(ctx, drawn[next:]); err != nil {
		return err
	}
	earlier := c.drawn[i]
	c.drawn[i] = drawn
	for row := range b.size {
		if !adapter.IsEmpty(b.value(col.field, row)) {
			if row >= next { // only a repeated row leaves ids over
				next = row + 1
			}
			drawn[row] = 0
			if earlier != nil {
				drawn[row] = earlier[row]
			}
			continue
		}
		drawn[row] = drawn[next]
		next++
		empty--
		if !b.set(col.field, row, col.Plain(drawn[row])) {
			return fmt.Errorf("%s: %w: the id cannot be written to a struct passed by value or a nil map; pass a pointer", col.Name, core.ErrUnsupported)
		}
	}
	c.repeats = c.repeats || empty > 0
	return nil
}

// generated tells whether column i of a row holds the id that we drew for it; a hook may have replaced it.
func (c *create) generated(i, row int) bool {
	col := c.model.columns[i]
	return c.drawn[i] != nil && c.drawn[i][row] != 0 && col.Holds(c.batch.value(col.field, row), c.drawn[i][row])
}

// takeBack empties what we filled in column i, since no row has it.
func (c *create) takeBack(i int) {
	for row := range c.batch.size {
		if c.generated(i, row) {
			c.batch.set(c.model.columns[i].field, row, reflect.Value{})
		}
	}
	c.drawn[i] = nil
}
