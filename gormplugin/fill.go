package gormplugin

import (
	"reflect"

	"gorm.io/gorm"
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
	b, err := batchOf(db.Statement, m)
	if db.AddError(err) != nil || b.size == 0 {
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
	empty := b.countEmpty(col)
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
		if !b.needs(col, row) {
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
		if !b.setID(col, row, drawn[row]) {
			return col.unwritable()
		}
	}
	c.repeats = c.repeats || empty > 0
	return nil
}

// generated tells whether column i of a row holds the id that we drew for it; a hook may have replaced it.
func (c *create) generated(i, row int) bool {
	col := c.model.columns[i]
	return c.drawn[i] != nil && c.drawn[i][row] != 0 && col.Holds(c.batch.value(col, row), c.drawn[i][row])
}

// takeBack empties what we filled in column i, since no row has it.
func (c *create) takeBack(i int) {
	for row := range c.batch.size {
		if c.generated(i, row) {
			c.batch.set(c.model.columns[i], row, reflect.Value{})
		}
	}
	c.drawn[i] = nil
}

// selection is a statement's Select and Omit.
type selection struct {
	columns    map[string]bool
	restricted bool
}

func selectionOf(stmt *gorm.Statement) (s selection) {
	if len(stmt.Selects)+len(stmt.Omits) > 0 {
		s.columns, s.restricted = stmt.SelectAndOmitColumns(true, false)
	}
	return s
}

// omits tells whether the caller named c in Omit.
func (s selection) omits(c *column) bool {
	selected, named := s.columns[c.field.DBName]
	return named && !selected
}

// notSelected tells whether the caller's Select leaves c out.
func (s selection) notSelected(c *column) bool {
	_, named := s.columns[c.field.DBName]
	return s.restricted && !named
}
