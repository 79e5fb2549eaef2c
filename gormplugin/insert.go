package gormplugin

import (
	"maps"
	"reflect"
	"slices"

	"gorm.io/gorm"
)

// aroundInsert wraps GORM's own INSERT. Only here is the statement final: hooks
// and other plugins may have added a Select or an OnConflict since fill.
func (p *Plugin) aroundInsert(insert func(*gorm.DB)) func(*gorm.DB) {
	return func(db *gorm.DB) {
		var c *create
		if s := db.Statement.Schema; s != nil && len(p.modelOf(s).columns) > 0 {
			found, _ := db.Statement.Settings.LoadAndDelete(createKey{db.Statement})
			c, _ = found.(*create)
		}
		if c == nil {
			insert(db)
			return
		}
		if db.Error == nil && c.insert(insert) {
			return
		}
		// As with an auto-increment key, a row that was not inserted has no id.
		for i := range c.drawn {
			c.takeBack(i)
		}
	}
}

// insert runs the INSERT, tells whether it took effect, and leaves the rows with the stored ids.
func (c *create) insert(insert func(*gorm.DB)) (stored bool) {
	stmt := c.db.Statement
	selects, dest, value := stmt.Selects, stmt.Dest, stmt.ReflectValue
	defer func() { stmt.Selects, stmt.Dest, stmt.ReflectValue = selects, dest, value }()

	selection := selectionOf(stmt)
	for i, col := range c.model.columns {
		if selection.omits(col) {
			c.takeBack(i)
			continue
		}
		if c.db.AddError(c.fillColumn(i)) != nil { // a hook may have emptied it
			return false
		}
		if selection.notSelected(col) {
			stmt.Selects = append(slices.Clip(stmt.Selects), col.field.DBName)
		}
	}
	if c.batch.maps != nil {
		insert = c.copyMaps(insert, selection)
	}
	handling := conflictHandlingOf(stmt)
	if !handling.isUpsert() {
		insert(c.db)
		return c.db.Error == nil
	}
	if c.repeats && c.batch.pointers {
		c.dropRepeats()
	}
	return c.newUpsert(handling, selection).run(insert)
}

// copyMaps keeps GORM from harming the caller's maps. It overwrites their keys
// with arithmetic on MySQL's last insert id, and appends what RETURNING gives to
// the slice, for which it needs a pointer.
func (c *create) copyMaps(insert func(*gorm.DB), selection selection) func(*gorm.DB) {
	return func(db *gorm.DB) {
		b := &c.batch
		private := make([]map[string]any, b.size)
		for i, row := range b.maps {
			private[i] = maps.Clone(row)
		}
		if db.Statement.Dest = &private; !b.many {
			db.Statement.Dest = &private[0]
		}
		insert(db)

		results := private[:b.size]
		if len(private) == 2*b.size {
			results = private[b.size:]
		}
		for i, result := range results {
			for _, col := range c.model.columns {
				if !selection.omits(col) {
					delete(result, col.field.DBName)
				}
			}
			if b.maps[i] != nil {
				maps.Copy(b.maps[i], result)
			}
		}
	}
}

// dropRepeats lists each struct once. GORM repeats a new struct that several
// parents share, and PostgreSQL refuses to upsert one key twice.
func (c *create) dropRepeats() {
	b := &c.batch
	distinct := reflect.MakeSlice(reflect.SliceOf(b.structs.Type().Elem()), 0, b.size)
	seen := make(map[uintptr]bool, b.size)
	for row := range b.size {
		pointer := b.structs.Index(row)
		if seen[pointer.Pointer()] {
			continue
		}
		seen[pointer.Pointer()] = true
		for _, drawn := range c.drawn {
			if drawn != nil {
				drawn[distinct.Len()] = drawn[row]
			}
		}
		distinct = reflect.Append(distinct, pointer)
	}
	b.structs = reflect.New(distinct.Type()).Elem()
	b.structs.Set(distinct)
	b.size, c.db.Statement.ReflectValue, c.repeats = distinct.Len(), b.structs, false
}
