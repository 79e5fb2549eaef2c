package gormplugin

// A create passes through three callbacks of ours:
//
//	fill          before GORM's transaction and the model's hooks, gives ids to the rows
//	aroundInsert  in place of gorm:create, fills what is left and sends the INSERT
//	afterInsert   before the children are saved, checks that nothing will be wrong in them

import (
	"cmp"
	"fmt"
	"slices"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/gormplugin/internal/batch"
	"github.com/idgen/idgen/gormplugin/internal/statement"
	"github.com/idgen/idgen/gormplugin/internal/upsert"
	"github.com/idgen/idgen/internal/adapter"
	"github.com/idgen/idgen/internal/tagged"
)

// create is the state of one create statement, from fill to the end of its INSERT.
type create struct {
	plugin *Plugin
	model  *model
	db     *gorm.DB
	*batch.Rows
	// st is the statement as the adapter sees it.
	st adapter.Statement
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
	if m == nil || db.AddError(p.beforeTransaction(db.Statement, m)) != nil || len(m.Columns) == 0 {
		return
	}
	b, err := batch.Of(db.Statement)
	if db.AddError(err) != nil || b.Size == 0 || b.HasNilRow() {
		return
	}
	takeCreate(db.Statement) // in case a hook panicked in an earlier run of this statement
	c := p.newCreate(db, m, b)
	db.Statement.Settings.Store(createKey{db.Statement}, c)
	c.disarm = statement.EditValues(db.Statement, func(*clause.Values) { c.refuseBypass() })
	if p.cfg.FillAfterHooks {
		return
	}
	c.locate()
	c.st.Tentative = true
	selection := statement.SelectionOf(db.Statement)
	for i, col := range m.Columns {
		if !col.ReadsRow() && !selection.Omits(col.DBName) && db.AddError(col.Fill(db.Statement.Context, &c.st, c.Drawn[i])) != nil {
			return
		}
	}
}

// beforeTransaction does for a row and all its associations what would be too late once GORM has begun to save them.
func (p *Plugin) beforeTransaction(stmt *gorm.Statement, m *model) error {
	// On MySQL, a transaction that has read anything cannot use a counters' table that is created afterwards.
	if gapless := m.links().gapless; gapless != nil {
		_ = gapless.Shared.PrepareGapless(stmt.Context) // a statement that does need the table reports the failure
	}
	return p.skipAssociatedPresets(stmt, m)
}

func (p *Plugin) newCreate(db *gorm.DB, m *model, b batch.Batch) *create {
	return &create{plugin: p, model: m, db: db, Rows: batch.NewRows(&m.Model, b)}
}

// locate brings c.st up to date, since a hook may pick the table, and GORM may begin a transaction.
func (c *create) locate() {
	tenant := c.st.Tenant // of the connection that the transaction was begun on
	c.st = c.plugin.statementOn(c.db.Statement, c.model.tableOf(c.db.Statement).Quoted, c)
	c.st.Tenant = cmp.Or(c.st.Tenant, tenant)
}

// noteFailure tells the adapter of a failed INSERT, so that the next create gets past any row that it collided with.
func (c *create) noteFailure() {
	for i, col := range c.model.Columns {
		if !col.IsGapless() {
			col.Failed(&c.st, c.Drawn[i], c.db.Error)
		}
	}
}

// afterInsert is the callback that comes between the INSERT and the saving of children.
func (p *Plugin) afterInsert(db *gorm.DB) {
	if c := takeCreate(db.Statement); c != nil {
		c.refuseBypass()
		if db.Error != nil {
			c.locate()
			c.noteFailure()
			c.TakeBack()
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
	selection := statement.SelectionOf(c.db.Statement)
	idsMayChange := c.Batch.Maps != nil || upsert.Is(c.db.Statement)
	for i, col := range c.model.Columns {
		drawn := slices.ContainsFunc(c.Drawn[i], func(v tagged.Value) bool { return !v.IsZero() })
		unfinished := col.IsGapless() || col.Field.Path == nil || selection.NotSelected(col.DBName) || drawn && idsMayChange ||
			slices.ContainsFunc(c.Batch.AllRows(), func(row int) bool { return tagged.IsEmpty(c.Batch.Value(col.Field, row)) })
		if selection.Omits(col.DBName) && drawn || !selection.Omits(col.DBName) && unfinished {
			_ = c.db.AddError(fmt.Errorf("%s: %w: another plugin has replaced the callback gorm:create without calling the one that it replaced, "+
				"so the struct and the row could differ; install idgen after that plugin", col.Name, core.ErrUnsupported))
			return
		}
	}
}
