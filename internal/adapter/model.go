package adapter

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"sync/atomic"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/internal/tagged"
	"github.com/idgen/idgen/leafdao"
)

// Rows is an ORM's access to the rows of one INSERT. Columns are counted as [Source.NewModel] was given them.
type Rows interface {
	Len() int
	// Get returns a row's field. It is invalid if the row has none, which counts as NULL.
	Get(row, column int) reflect.Value
	// Set writes a row's field, or empties it for the zero Value; see [Value.Store].
	Set(row, column int, v tagged.Value) error
}

// Statement is an INSERT that is about to be sent: its rows, its table and its connection.
type Statement struct {
	Rows Rows

	// Table is quoted, as the statement names it.
	Table string
	// Tenant is whatever else the adapter knows to decide which table that is, such
	// as the session's search_path. Only equality matters.
	Tenant string
	// Tentative is set while a hook may still pick another table. That Table does not exist is then no error.
	Tentative bool

	// Conn is what the statement will run on. InTx tells whether that is a transaction
	// or a single connection; Conn is then comparable, and the same for all its statements.
	Conn leafdao.Tx
	InTx bool
	// Begin starts a transaction on Conn, for a read that has to reach the primary.
	// It is not needed if InTx is set or Conn is a *sql.DB.
	Begin func(context.Context) (tx leafdao.Tx, rollback func(), err error)
	// Pool is the ORM's pool, or nil if a wrapper hides it. Slow reads run there, apart from any caller.
	Pool *sql.DB

	oneNumber [1]int64
}

// room returns space for count numbers. ent fills a bulk row by row, so a single one must cost no allocation.
func (st *Statement) room(count int) []int64 {
	if count == 1 {
		return st.oneNumber[:]
	}
	return make([]int64, count)
}

// Model is the rules of one GORM model or ent entity.
type Model struct {
	// Fillers has one for each tagged column, in the columns' order.
	Fillers []*FieldFiller

	source  *Source
	columns []tagged.Column
	// gapless are the gapless drawers, in the order in which their counters are locked.
	gapless         []*FieldFiller
	gaplessPrepared atomic.Bool
	tables          tables
}

// CheckRules reports every rule that does not suit its column or its model. It needs no generator.
func CheckRules(columns []tagged.Column, layout core.Layout) error {
	_, err := newDrawers(slices.Clone(columns), layout)
	return err
}

// NewModel makes a drawer for each tagged column. table is the model's own, and the
// default biz. It reports all the bad rules at once, and calls no database.
func (s *Source) NewModel(table string, columns []tagged.Column) (*Model, error) {
	m := &Model{source: s, columns: slices.Clone(columns)}
	drawers, err := newDrawers(m.columns, s.Generator.Config().Layout)
	errs := []error{err}
	for i, d := range drawers {
		d.model, d.position = m, i
		tag := d.Tag
		if tag.Strategy != core.StrategySnowflake {
			tag.Biz = cmp.Or(tag.Biz, table)
		}
		d.biz = tag.Biz
		if d.series, err = s.Generator.Series(tag); err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", d.Name, err))
		}
		if d.IsGapless() {
			m.gapless = append(m.gapless, d)
		}
	}
	m.Fillers = drawers
	slices.SortFunc(m.gapless, func(a, b *FieldFiller) int { return cmp.Compare(a.biz, b.biz) })
	if err := errors.Join(errs...); err != nil {
		return nil, err
	}
	return m, nil
}

func newDrawers(columns []tagged.Column, layout core.Layout) ([]*FieldFiller, error) {
	var drawers []*FieldFiller
	var errs []error
	for i := range columns {
		if columns[i].Tag.Strategy == core.StrategyNone {
			continue
		}
		d, err := newDrawer(columns, i, layout)
		if err != nil {
			errs = append(errs, err)
			continue
		}
		drawers = append(drawers, d)
	}
	return drawers, errors.Join(errs...)
}

func newDrawer(columns []tagged.Column, index int, layout core.Layout) (d *FieldFiller, err error) {
	d = &FieldFiller{Column: &columns[index], Index: index, readsRow: readsRow(columns[index].Tag)}
	if d.codec, err = newCodec(d.Column, layout); err != nil {
		return nil, err
	}
	if d.inputs, err = findInputs(columns, index); err != nil {
		return nil, err
	}
	onlyKey := d.Key
	for i, other := range columns {
		if i == index {
			continue
		}
		onlyKey = onlyKey && !other.Key
		if i < index && d.IsGapless() && other.Tag.Strategy == core.StrategyGapless && other.Tag.Biz == d.Tag.Biz {
			return nil, d.Invalid("it shares a counter with %s, so both would have gaps; give each its own biz", other.Name)
		}
	}
	if onlyKey && d.isScoped() {
		return nil, d.Invalid("per and reset repeat numbers, which the table's only key column cannot do; use another field, or a composite key")
	}
	return d, nil
}

// HasGapless tells whether the model's rows must be inserted in a transaction, with [Model.FillGapless].
func (m *Model) HasGapless() bool { return len(m.gapless) > 0 }

// Warm gets numbers into hand, so that the first create need not wait.
func (m *Model) Warm(ctx context.Context, st *Statement) error {
	for _, d := range m.Fillers {
		if d.adoptsAtStart() {
			// This only saves fetching numbers that the first create would drop. That create
			// reads the table again, since a migration or an import may come in between.
			if t, err := m.readTable(ctx, st); err == nil && !t.missing {
				_, _ = m.survey(ctx, st, t, d.adoption(t, scope{}))
			}
		}
		if err := d.series.Warm(ctx); err != nil {
			return fmt.Errorf("%s: %w", d.Name, err)
		}
	}
	return nil
}
