package adapter

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync/atomic"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/internal/model/adopt"
	"github.com/idgen/idgen/internal/model/tagged"
	"github.com/idgen/idgen/internal/sqldialect"
)

// Statement is a write that is about to be sent.
type Statement = adopt.Statement

// Rows is the access to a statement's rows.
type Rows = tagged.Rows

// Declarations are what a model says of its table's indexes. A model with no tag needs none.
type Declarations = adopt.Declarations

// Model is the rules of one GORM model or ent entity.
type Model struct {
	// Fields are its tagged columns, in the columns' order, but with each text after all numbers.
	Fields []*tagged.Field

	source  *Source
	columns []tagged.Column
	tables  *adopt.Tables
	// inLockOrder is Fields by biz, and gapless those of them that are filled in a transaction.
	inLockOrder, gapless []*tagged.Field
	watched              []int
	// lastSnowflake has, for each of Fields, the latest snowflake that was drawn.
	lastSnowflake []atomic.Int64
}

// NewModel makes a field of each tagged column. table is the model's own, and the default biz.
// It reports all the bad rules at once, and calls no database.
func (s *Source) NewModel(table string, columns []tagged.Column, declared Declarations) (*Model, error) {
	m := &Model{source: s, columns: slices.Clone(columns)}
	fields, err := tagged.NewFields(m.columns, s.config.Layout)
	for _, f := range fields {
		err = errors.Join(err, f.Bind(s.Generator, table))
	}
	if err != nil {
		return nil, err
	}
	m.Fields, m.lastSnowflake = fields, make([]atomic.Int64, len(fields))
	for _, f := range fields {
		m.watched = append(m.watched, f.Watched()...)
	}
	m.watched = slices.Compact(slices.Sorted(slices.Values(m.watched)))
	m.inLockOrder = slices.SortedStableFunc(slices.Values(m.Fields), func(a, b *tagged.Field) int {
		return cmp.Compare(a.Biz, b.Biz)
	})
	m.gapless = slices.DeleteFunc(slices.Clone(m.inLockOrder), func(f *tagged.Field) bool { return !f.InTransaction() })
	m.tables = s.adopter.Tables(m.columns, fields, declared)
	return m, nil
}

// tableOf returns the statement's table. It calls the database only the first time.
func (m *Model) tableOf(ctx context.Context, st *Statement) (*adopt.Table, error) {
	if t := m.tables.Known(st); t != nil {
		return t, nil
	}
	err := m.PrepareGapless(ctx)
	var t *adopt.Table
	if err == nil {
		t, err = m.tables.Of(ctx, st)
	}
	if err != nil && m.source.closed.Load() {
		return nil, core.ErrClosed // and so, most likely, is the database
	}
	return t, err
}

// Indexes returns those of the statement's table. It calls the database only the first time, and after [Model.Forget].
func (m *Model) Indexes(ctx context.Context, st *Statement) ([]sqldialect.Index, error) {
	t, err := m.tableOf(ctx, st)
	if err != nil {
		return nil, err
	}
	return t.Indexes, nil
}

// Introduce has new counters read st's table. It calls the database only the first time, and not after [Source.Check].
func (m *Model) Introduce(ctx context.Context, st *Statement) (err error) {
	if !m.tables.WasSurveyed(st) {
		_, err = m.tableOf(ctx, st)
	}
	return err
}

// Forget makes the next statement on st's table read the catalog again.
func (m *Model) Forget(st *Statement) { m.tables.Forget(st) }

// PrepareGapless creates the counters' table, if a transaction could not use one that is newer than its first read.
// Call it before a transaction begins, where that is possible.
func (m *Model) PrepareGapless(ctx context.Context) error {
	if !m.source.dialect.HidesNewTables {
		return nil
	}
	return m.createGaplessTable(ctx)
}

// createGaplessTable calls the store only for the source's first model that has a gapless number.
func (m *Model) createGaplessTable(ctx context.Context) error {
	for _, f := range m.gapless {
		if f.IsGapless() && !m.source.gaplessPrepared.Load() {
			if err := f.Warm(ctx); err != nil {
				return err
			}
			m.source.gaplessPrepared.Store(true)
		}
	}
	return nil
}

// HasGapless tells whether the model has fields for [Model.FillGapless].
func (m *Model) HasGapless() bool { return len(m.gapless) > 0 }

// NeedsTransaction tells whether st's INSERT must be sent in one: for its gapless numbers, or because
// [Model.CheckStored] may still refuse it. Call it after the other fields are filled.
func (m *Model) NeedsTransaction(st *Statement) bool {
	t := m.tables.Known(st)
	return m.HasGapless() || t != nil && t.MayReplaceKeys()
}

// CheckStored follows a plain INSERT that has succeeded, and fails if a trigger has replaced the key.
// Once a table has passed, it costs nothing.
func (m *Model) CheckStored(ctx context.Context, st *Statement) error {
	if t := m.tables.Known(st); t != nil && t.MayReplaceKeys() && st.Rows.Len() > 0 {
		return t.CheckStored(ctx, st)
	}
	return nil
}

// Failed returns the error for the caller of an INSERT that failed with err, which wraps the driver's own. It matches
// [core.ErrIDTaken] if another row has one of the drawn values, and a retry then gets a higher one. drawnOf returns the
// value that was drawn for each row. Call it while the rows still hold those.
func (m *Model) Failed(
	ctx context.Context, st *Statement, err error, drawnOf func(*tagged.Field) []tagged.Value,
) error {
	return m.tables.Failed(ctx, st, err, func(position int) []tagged.Value { return drawnOf(m.Fields[position]) })
}
