package gormplugin

// This file is the way of a create, in order. GORM's own steps are in brackets.
//
//	beforeCreate   draws ids ahead, and keeps them out of the rows (ahead.go)
//	               [begins its transaction, runs BeforeSave and BeforeCreate, saves the parents]
//	aroundInsert   fills the rows, draws the gapless numbers, and has GORM send the INSERT
//	afterInsert    checks that the keys fit the children's fields (references.go)
//	               [saves the children, runs AfterCreate and AfterSave, commits]

import (
	"cmp"
	"fmt"

	"gorm.io/gorm"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/gormplugin/internal/batch"
	"github.com/idgen/idgen/gormplugin/internal/statement"
	"github.com/idgen/idgen/gormplugin/internal/upsert"
	"github.com/idgen/idgen/internal/model/adapter"
	"github.com/idgen/idgen/internal/model/tagged"
)

// create is the state of one create statement, from beforeCreate to the end of its INSERT.
type create struct {
	*batch.Rows
	plugin *Plugin
	model  *model
	db     *gorm.DB
	ahead  *drawnAhead
	// st is the statement as the adapter sees it.
	st        adapter.Statement
	selection statement.Selection
	// gormInsert is GORM's own step, which sends the INSERT.
	gormInsert func(*gorm.DB)
	// inCallersTransaction is set if the transaction outlives a failure of the INSERT.
	inCallersTransaction bool
	// filledEarly is set once a hook has called FillNow.
	filledEarly bool
	// stopWatching ends the watch for an INSERT that goes around aroundInsert.
	stopWatching func()
}

// createKey names the create in a statement's Settings. GORM copies those to the statements of associations.
type createKey struct{}

func createIn(stmt *gorm.Statement) *create {
	found, _ := stmt.Settings.Load(createKey{})
	c, _ := found.(*create)
	return c
}

// takeCreate returns the statement's own create to the first callback that asks, and otherwise nil.
func takeCreate(stmt *gorm.Statement) *create {
	c := createIn(stmt)
	if c == nil || c.db.Statement != stmt {
		return nil
	}
	stmt.Settings.Delete(createKey{})
	c.stopWatching()
	return c
}

// createdModel returns the model of a create that will be sent, or nil. Bad tags fail the statement.
func (p *Plugin) createdModel(db *gorm.DB) *model {
	if db.Error != nil {
		return nil
	}
	m := p.modelFor(db.Statement)
	if m == nil || db.AddError(m.err) != nil || db.DryRun {
		return nil
	}
	return m
}

// beforeCreate runs before GORM's transaction, so that it holds no connection while it waits for ids.
func (p *Plugin) beforeCreate(db *gorm.DB) {
	takeCreate(db.Statement) // in case a hook panicked in an earlier run of this statement
	if m := p.createdModel(db); m != nil {
		p.beginCreate(db, m)
	}
}

// beginCreate draws ahead, and leaves the create in the statement if it has rows with tagged fields.
func (p *Plugin) beginCreate(db *gorm.DB, m *model) {
	stmt := db.Statement
	b, err := batch.Of(stmt)
	if len(m.Tagged) > 0 && db.AddError(err) != nil || b.Size == 0 || b.HasNilRow() {
		return
	}
	ahead, err := p.drawAhead(stmt, m, b, true)
	if db.AddError(err) != nil || len(m.Tagged) == 0 {
		return
	}
	c := &create{Rows: batch.NewRows(&m.Model, b), plugin: p, model: m, db: db, ahead: ahead}
	c.locate()
	c.stopWatching = statement.BeforeBuilding(stmt, statement.Values, c.refuseBypass)
	stmt.Settings.Store(createKey{}, c)
}

// locate brings c.st up to date, since a hook may pick the table, and GORM may begin a transaction.
func (c *create) locate() {
	tenant := c.st.Tenant // of the connection that the transaction was begun on
	c.st = c.plugin.statementOn(c.db.Statement, c.model.tableOf(c.db.Statement).Quoted, c.Rows)
	c.st.Tenant = cmp.Or(c.st.Tenant, tenant)
}

// aroundInsert takes the place of GORM's INSERT. Only here is the statement final: hooks and
// other plugins may have changed the rows, or added a Select or an OnConflict.
func (p *Plugin) aroundInsert(db *gorm.DB, gormInsert func(*gorm.DB)) {
	m := p.createdModel(db)
	if m != nil {
		_ = db.AddError(p.checkReferences(db.Statement, m))
	}
	c := takeCreate(db.Statement)
	if c == nil && m != nil && len(m.Tagged) > 0 && db.Error == nil { // the application has removed our first callback
		p.beginCreate(db, m)
		c = takeCreate(db.Statement)
	}
	if c == nil {
		gormInsert(db)
		return
	}
	c.gormInsert, c.inCallersTransaction = p.confirmed(gormInsert), statement.InCallersTransaction(db)
	if db.Error != nil || db.AddError(c.fill()) != nil || !c.insert() {
		c.TakeBack()
	}
}

// fill gives a value to each empty tagged field, but for the gapless ones.
func (c *create) fill() error {
	stmt := c.db.Statement
	c.selection = statement.SelectionOf(stmt)
	if err := c.Reread(stmt); err != nil {
		return err
	}
	c.locate()
	for i := range c.Model.Tagged {
		if err := c.dropUnselected(i); err != nil {
			return err
		}
	}
	if err := c.ahead.skipPresets(stmt.Context, c.model, &c.st); err != nil {
		return err
	}
	// A field that reads its row may read another tagged field, which therefore goes first.
	for _, readsRow := range []bool{false, true} {
		for i, col := range c.Model.Tagged {
			if col.ReadsRow() != readsRow || col.InTransaction() {
				continue
			}
			if err := c.fillColumn(i); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c *create) fillColumn(i int) error {
	col := c.Model.Tagged[i]
	if err := c.settleInputs(col); err != nil {
		return err
	}
	var seenByHooks []tagged.Value
	if c.filledEarly {
		seenByHooks = c.HeldValues(i)
	}
	if err := c.ahead.deal(c.Rows, i); err != nil {
		return err
	}
	// This draws what is still missing, and draws again for a value that has turned out to be taken.
	if err := c.Model.Shared.Fill(c.db.Statement.Context, &c.st, col, c.Drawn[i]); err != nil {
		return err
	}
	for row, v := range seenByHooks {
		if !v.IsZero() && v != c.Drawn[i][row] {
			return fmt.Errorf("%s: a hook got %s from FillNow, but %w", col.Name, v, upsert.ErrTaken)
		}
	}
	return nil
}

// insert sends the rows, tells whether they were stored, and leaves them with the stored ids.
func (c *create) insert() (stored bool) {
	stmt, shared := c.db.Statement, c.Model.Shared
	send, needsTransaction := c.insertNew, shared.NeedsTransaction(&c.st)
	if upsert.Is(stmt) {
		if c.db.AddError(c.joinEarlierBatches()) != nil {
			return false
		}
		send, needsTransaction = c.upsert, needsTransaction || upsert.Replaces(stmt)
	}
	if !needsTransaction {
		return send()
	}
	wasInTx := c.st.InTx
	return statement.InTransaction(c.db, func() bool {
		c.locate()
		c.st.OwnTx = c.st.InTx && !wasInTx
		return send()
	})
}

// insertNew sends a plain INSERT, which stores all the rows or none. That is what lets it draw gapless numbers.
func (c *create) insertNew() (stored bool) {
	db, ctx := c.db, c.db.Statement.Context
	var numbers *adapter.Gapless
	if c.Model.Shared.HasGapless() {
		var err error
		c.dropOwnValues()
		defer func() {
			if !stored {
				c.TakeBackTimes()
			}
		}()
		if numbers, err = c.drawGapless(); db.AddError(err) != nil {
			return false
		}
		// If a panic is recovered inside the transaction, that must not commit numbers which no row has.
		defer func() {
			if !stored && db.Error == nil {
				_ = statement.RollBack(db.Statement.ConnPool)
			}
		}()
	}
	c.send(func(send func(*gorm.DB)) { send(db) })
	if db.Error != nil {
		c.fail(numbers)
		return false
	}
	if numbers != nil {
		skipped, err := numbers.Inserted(ctx, db.RowsAffected)
		if skipped || err != nil {
			c.TakeBack()
			return db.AddError(err) == nil
		}
		c.noteOwnValues(numbers)
	}
	return db.AddError(c.Model.Shared.CheckStored(ctx, &c.st)) == nil
}

func (c *create) drawGapless() (*adapter.Gapless, error) {
	if len(c.Batch.DistinctRows()) < c.Batch.Size {
		return nil, fmt.Errorf("%s: %w: the batch lists one row twice, which cannot hold two gapless numbers; "+
			"list it once", c.Model.Schema.Name, core.ErrUnsupported)
	}
	for _, col := range c.Model.Tagged {
		if !col.InTransaction() {
			continue
		}
		if err := c.settleInputs(col); err != nil {
			return nil, err
		}
	}
	return c.Model.Shared.FillGapless(c.db.Statement.Context, &c.st, nil)
}

// upsert sends rows that may meet stored ones.
func (c *create) upsert() (stored bool) {
	stmt := c.db.Statement
	defer statement.KeepClause(stmt, statement.OnConflict)()
	defer statement.KeepClause(stmt, statement.Insert)()
	// GORM repeats a new struct that several parents share, and the second would meet the first as a stored row.
	c = c.only(c.Batch.DistinctRows())
	if c.Model.Shared.HasGapless() {
		return c.upsertInTwoParts()
	}
	return c.db.AddError(c.asUpsert().CheckChanges()) == nil && c.sendUpsert(upsert.Insert.Send)
}

func (c *create) sendUpsert(by func(upsert.Insert, func(*gorm.DB)) bool) (stored bool) {
	c.send(func(send func(*gorm.DB)) { stored = by(c.asUpsert(), send) })
	if c.db.Error != nil {
		c.fail(nil)
	}
	return stored
}

func (c *create) asUpsert() upsert.Insert {
	return upsert.Insert{
		Rows: c.Rows, DB: c.db, Source: c.plugin.source, Statement: &c.st, Selection: c.selection,
		Table: c.model.tableOf(c.db.Statement), DeclaredKeys: c.model.declaredKeys, Gave: c.given().gave,
	}
}

// only returns a create of some of c's rows. It shares their structs or maps.
func (c *create) only(rows []int) *create {
	part := *c
	part.Rows = c.Only(rows)
	part.st.Rows = part.Rows
	return &part
}

// send sets the statement up for c's rows, and gives run the function that sends them.
// An error is left as the driver gave it, for fail to judge.
func (c *create) send(run func(send func(*gorm.DB))) {
	stmt := c.db.Statement
	defer c.Batch.LendTo(stmt)()
	if c.MayLackColumns(stmt) {
		defer statement.EditValues(stmt, c.AddMissingColumns)()
	}
	defer statement.KeepDriverErrors(c.db)()
	if c.Batch.Maps != nil {
		run(c.insertMaps)
	} else {
		run(c.gormInsert)
	}
}

// fail follows an INSERT that has failed. The adapter finds out whether another row has a drawn value,
// and gives back the gapless numbers, if any, or else rolls the transaction back.
func (c *create) fail(numbers *adapter.Gapless) {
	ctx, cause := c.db.Statement.Context, c.db.Error
	err := c.Model.Shared.Failed(ctx, &c.st, cause, func(f *tagged.Field) []tagged.Value {
		if numbers != nil && f.InTransaction() {
			return numbers.Drawn(f)
		}
		return c.Drawn[f.Position]
	})
	if numbers != nil {
		err = numbers.Undo(ctx, err)
	}
	statement.ReplaceError(c.db, err)
}

// afterInsert comes between the INSERT and the saving of children.
func (p *Plugin) afterInsert(db *gorm.DB) {
	if c := takeCreate(db.Statement); c != nil {
		c.refuseBypass()
		c.TakeBack()
	}
	if m := p.createdModel(db); m != nil {
		_ = db.AddError(m.checkKeys(db.Statement))
	}
}

// refuseBypass fails a create whose INSERT goes around aroundInsert, and so has no ids.
func (c *create) refuseBypass() {
	if c.db.Error == nil {
		_ = c.db.AddError(errBypassed(c.model, "gorm:create"))
	}
}
