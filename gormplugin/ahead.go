package gormplugin

// Ids are drawn before GORM begins its transaction, for the statement's rows and all their associations. Inside it, a
// wait for ids would hold a connection, and on SQLite each reservation would be made and undone with the transaction.
// The rows get those ids only after their hooks, which must see an empty one.

import (
	"context"
	"reflect"

	"gorm.io/gorm"
	"gorm.io/gorm/schema"

	"github.com/idgen/idgen/gormplugin/internal/batch"
	"github.com/idgen/idgen/gormplugin/internal/statement"
	"github.com/idgen/idgen/internal/model/adapter"
	"github.com/idgen/idgen/internal/model/tagged"
)

// drawnAhead is what a create or an update has drawn ahead. The statements that save its associations share it.
// It is only a head start: a row for which it has nothing draws for itself.
type drawnAhead struct {
	plugin *Plugin
	first  *gorm.Statement
	models []*modelAhead
	// seen has the associated rows that may be reached twice.
	seen map[reflect.Value]bool
}

// modelAhead is the share of one model.
type modelAhead struct {
	model   *model
	columns []columnAhead
	// presets is a slice of pointers to the associated rows that came with a value of a counter. It may be invalid.
	presets reflect.Value
}

type columnAhead struct {
	empty     int
	hasPreset bool
	values    []tagged.Value
}

// aheadKey names the drawnAhead in a statement's Settings.
type aheadKey struct{}

// drawAhead draws for the associations of b's rows and, if those are being created, for the rows themselves.
// It changes no row, and raises no counter, since a hook may yet refuse the statement.
func (p *Plugin) drawAhead(stmt *gorm.Statement, m *model, b batch.Batch, creating bool) (*drawnAhead, error) {
	found, _ := stmt.Settings.Load(aheadKey{})
	if shared, ok := found.(*drawnAhead); ok && shared.first != stmt && statement.SavesAssociation(stmt) {
		return shared, nil
	}
	// On MySQL, a transaction that has read anything cannot use a counters' table that is created afterwards.
	if gapless := m.links().gapless; gapless != nil {
		_ = gapless.Shared.PrepareGapless(stmt.Context) // a statement that does need the table reports the failure
	}

	a, selection := &drawnAhead{plugin: p, first: stmt}, statement.SelectionOf(stmt)
	for row := 0; creating && row < b.Size; row++ {
		a.shareOf(m).count(&b, row)
	}
	if toTagged := m.links().toTagged; len(toTagged) > 0 && b.Maps == nil {
		stmt.Settings.Store(aheadKey{}, a)
		for _, next := range toTagged {
			for row := 0; row < b.Size && selection.Includes(next.Name); row++ {
				a.follow(next, &b, row)
			}
		}
	}
	for _, share := range a.models {
		table := m.tableOf(stmt).Quoted
		if share.model != m {
			table = stmt.Quote(share.model.Schema.Table)
		}
		if err := share.draw(stmt.Context, p.statementOn(stmt, table, nil)); err != nil {
			return nil, err
		}
	}
	return a, nil
}

func (a *drawnAhead) shareOf(m *model) *modelAhead {
	if share := a.find(m.Schema); share != nil {
		return share
	}
	a.models = append(a.models, &modelAhead{model: m, columns: make([]columnAhead, len(m.Tagged))})
	return a.models[len(a.models)-1]
}

func (a *drawnAhead) find(s *schema.Schema) *modelAhead {
	for _, share := range a.models {
		if share.model.Schema == s {
			return share
		}
	}
	return nil
}

// follow counts the rows that one row of b holds in an association, and theirs in turn.
func (a *drawnAhead) follow(held *association, b *batch.Batch, row int) {
	m := a.plugin.modelOf(held.FieldSchema)
	further := m.links().toTagged
	mayRepeat := len(further) > 0 || held.Type == schema.BelongsTo || held.Type == schema.Many2Many
	held.each(b, row, func(related reflect.Value) {
		if !related.CanAddr() || a.seen[related.Addr()] {
			return
		}
		if mayRepeat {
			if a.seen == nil {
				a.seen = map[reflect.Value]bool{}
			}
			a.seen[related.Addr()] = true
		}
		one, share := batch.OfStructs(related), a.shareOf(m)
		if share.count(&one, 0) {
			if !share.presets.IsValid() {
				share.presets = reflect.Zero(reflect.SliceOf(related.Addr().Type()))
			}
			share.presets = reflect.Append(share.presets, related.Addr())
		}
		for _, next := range further {
			a.follow(next, &one, 0)
		}
	})
}

// count notes what a row needs, and tells whether it has a value that a counter must pass.
func (s *modelAhead) count(b *batch.Batch, row int) (hasPreset bool) {
	for i, col := range s.model.Tagged {
		if tagged.IsEmpty(b.Value(s.model.FieldOf(col), row)) {
			s.columns[i].empty++
		} else if col.IsSegment() {
			s.columns[i].hasPreset, hasPreset = true, true
		}
	}
	return hasPreset
}

// draw leaves out a column with presets: its new values are to follow those, if the hooks let them stand.
func (s *modelAhead) draw(ctx context.Context, st adapter.Statement) error {
	for i, col := range s.model.Tagged {
		need := &s.columns[i]
		if need.empty == 0 || need.hasPreset || col.ReadsRow() {
			continue
		}
		need.values = make([]tagged.Value, need.empty)
		st.Rows, st.Tentative = batch.Blank(need.empty), true
		if err := s.model.Shared.Fill(ctx, &st, col, need.values); err != nil {
			return err
		}
	}
	return nil
}

// skipPresets keeps the values that associated rows of m came with from being drawn, before the first row of m is
// filled. Their own statement may be too late: a new category could get the id of its child, and be overwritten by it.
func (a *drawnAhead) skipPresets(ctx context.Context, m *model, of *adapter.Statement) error {
	share := a.find(m.Schema)
	if share == nil || !share.presets.IsValid() {
		return nil
	}
	st := *of
	st.Rows, st.Tentative = batch.ReadOnly(batch.OfStructs(share.presets), share.model.Fields), true
	share.presets = reflect.Value{}
	for _, col := range share.model.Tagged {
		if !col.IsSegment() {
			continue
		}
		if err := share.model.Shared.SkipPresets(ctx, &st, col); err != nil {
			return err
		}
	}
	return nil
}

// deal gives the values that were drawn for tagged column i to the rows in which it is empty.
func (a *drawnAhead) deal(rows *batch.Rows, i int) (err error) {
	if share := a.find(rows.Model.Schema); share != nil && &share.model.Model == rows.Model {
		share.columns[i].values, err = rows.Deal(i, share.columns[i].values)
	}
	return err
}
