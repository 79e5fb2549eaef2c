package gormplugin

// A create passes through three callbacks of ours:
//
//	fill          before GORM's transaction and the model's hooks, gives ids to the rows
//	aroundInsert  in place of gorm:create, fills what is left and sends the INSERT
//	afterInsert   before the children are saved, checks that nothing will be wrong in them

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/internal/adapter"
	"github.com/idgen/idgen/internal/tagged"
)

// create is the state of one create statement, from fill to the end of its INSERT.
type create struct {
	plugin *Plugin
	model  *model
	db     *gorm.DB
	batch  batch
	// st is the statement as the adapter sees it.
	st adapter.Statement
	// drawn has for each column the value that we wrote to each row, or the zero Value.
	drawn [][]tagged.Value
	// disarm ends the watch for an INSERT that goes around aroundInsert.
	disarm func()
}

// createKey names a statement's create in its Settings, which GORM copies to the statements of associations.
type createKey struct{ stmt *gorm.Statement }

// takeCreate returns the statement's create to the first callback that asks, and otherwise nil.
func takeCreate(stmt *gorm.Statement) *create {
	found, _ := stmt.Settings.LoadAndDelete(createKey{stmt})
	c, _ := found.(*create)
	if c != nil {
		c.disarm()
	}
	return c
}

// healthyModel returns the model of a statement that will be sent, or nil. Bad tags fail the statement.
func (p *Plugin) healthyModel(db *gorm.DB) *model {
	if db.Error != nil {
		return nil
	}
	m := p.modelFor(db.Statement)
	if m == nil || db.AddError(m.err) != nil || db.DryRun {
		return nil
	}
	return m
}

// fill is the callback that gives ids to the empty tagged fields.
func (p *Plugin) fill(db *gorm.DB) {
	m := p.healthyModel(db)
	if m == nil || db.AddError(p.beforeTransaction(db.Statement, m)) != nil || len(m.columns) == 0 {
		return
	}
	b, err := batchOf(db.Statement)
	if db.AddError(err) != nil || b.size == 0 || b.hasNilRow() {
		return
	}
	takeCreate(db.Statement) // in case a hook panicked in an earlier run of this statement
	c := p.newCreate(db, m, b)
	db.Statement.Settings.Store(createKey{db.Statement}, c)
	c.disarm = editValues(db.Statement, func(*clause.Values) { c.refuseBypass() })
	if p.cfg.FillAfterHooks {
		return
	}
	c.locate()
	c.st.Tentative = true
	selection := selectionOf(db.Statement)
	for i, col := range m.columns {
		if !col.ReadsRow() && !selection.omits(col) && db.AddError(col.Fill(db.Statement.Context, &c.st, c.drawn[i])) != nil {
			return
		}
	}
}

// beforeTransaction does for a row and all its associations what would be too late once GORM has begun to save them.
func (p *Plugin) beforeTransaction(stmt *gorm.Statement, m *model) error {
	// On MySQL, a transaction that has read anything cannot use a counters' table that is created afterwards.
	if gapless := m.links().gapless; gapless != nil {
		_ = gapless.shared.PrepareGapless(stmt.Context) // a statement that does need the table reports the failure
	}
	return p.skipAssociatedPresets(stmt, m)
}

func (p *Plugin) newCreate(db *gorm.DB, m *model, b batch) *create {
	c := &create{plugin: p, model: m, db: db, batch: b, drawn: make([][]tagged.Value, len(m.columns))}
	for i := range c.drawn {
		c.drawn[i] = make([]tagged.Value, b.size)
	}
	return c
}

// locate brings c.st up to date, since a hook may pick the table, and GORM may begin a transaction.
func (c *create) locate() {
	tenant := c.st.Tenant // of the connection that the transaction was begun on
	c.st = c.plugin.statementOn(c.db.Statement, c.model.tableOf(c.db.Statement).quoted, c)
	c.st.Tenant = cmp.Or(c.st.Tenant, tenant)
}

// Len implements [adapter.Rows].
func (c *create) Len() int { return c.batch.size }

// Get implements [adapter.Rows].
func (c *create) Get(row, column int) reflect.Value {
	return c.batch.value(c.model.fields[column], row)
}

// Set implements [adapter.Rows].
func (c *create) Set(row, column int, v tagged.Value) error {
	f := c.model.fields[column]
	if !c.batch.store(f, row, v) {
		return fmt.Errorf("%s: %w: the id cannot be written to a struct passed by value or a nil map; pass a pointer",
			nameOf(c.model.schema, f.Field), core.ErrUnsupported)
	}
	return nil
}

// generated tells whether column i of a row holds the value that we drew for it; a hook may have replaced it.
func (c *create) generated(i, row int) bool {
	return c.drawn[i][row].IsIn(c.batch.value(c.model.columns[i].field, row))
}

// noteFailure tells the adapter of a failed INSERT, so that the next create gets past any row that it collided with.
func (c *create) noteFailure() {
	for i, col := range c.model.columns {
		if !col.IsGapless() {
			col.Failed(&c.st, c.drawn[i], c.db.Error)
		}
	}
}

// takeBack empties what we filled. As with an auto-increment key, a row that was not inserted has no id.
func (c *create) takeBack() {
	for i, col := range c.model.columns {
		col.TakeBack(c, c.drawn[i])
	}
}

// afterInsert is the callback that comes between the INSERT and the saving of children.
func (p *Plugin) afterInsert(db *gorm.DB) {
	if c := takeCreate(db.Statement); c != nil {
		c.refuseBypass()
		if db.Error != nil {
			c.locate()
			c.noteFailure()
			c.takeBack()
		}
	}
	if m := p.healthyModel(db); m != nil {
		_ = db.AddError(m.links().checkKeys(db.Statement))
	}
}

// refuseBypass fails a create whose INSERT goes around aroundInsert, unless that had nothing left to do.
func (c *create) refuseBypass() {
	if c.db.Error != nil {
		return
	}
	selection := selectionOf(c.db.Statement)
	idsMayChange := c.batch.maps != nil || conflictHandlingOf(c.db.Statement).isUpsert()
	for i, col := range c.model.columns {
		drawn := slices.ContainsFunc(c.drawn[i], func(v tagged.Value) bool { return !v.IsZero() })
		unfinished := col.IsGapless() || col.field.index == nil || selection.notSelected(col) || drawn && idsMayChange ||
			slices.ContainsFunc(c.batch.allRows(), func(row int) bool { return tagged.IsEmpty(c.batch.value(col.field, row)) })
		if selection.omits(col) && drawn || !selection.omits(col) && unfinished {
			_ = c.db.AddError(fmt.Errorf("%s: %w: another plugin has replaced the callback gorm:create without calling the one that it replaced, "+
				"so the struct and the row could differ; install idgen after that plugin", col.Name, core.ErrUnsupported))
			return
		}
	}
}
