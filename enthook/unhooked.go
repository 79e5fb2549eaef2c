package enthook

import (
	"context"
	"database/sql"
	"fmt"
	"slices"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/enthook/internal/sqltext"
	"github.com/idgen/idgen/internal/tagged"
)

// This file is about INSERTs whose rows the hook has not seen: an edge schema's, and raw ones.

// looksLikeEdges recognises the rows that AddX writes to an edge schema's table. A
// single create looks the same, but the hook has filled its fields.
func (in *insertion) looksLikeEdges() bool {
	if in.tx == nil || in.result != nil || in.rows != nil {
		return false
	}
	return slices.ContainsFunc(in.entity.fields, func(f *taggedField) bool {
		if c := in.creation; c != nil && !f.Key && !c.mutation.Saved() && tagged.IsEmpty(f.valueIn(c.mutation)) {
			return false // a later hook has emptied it
		}
		return (f.Key || in.places[f.Index] != sqltext.Unbound) && tagged.IsEmpty(in.Get(in.Len()-1, f.Index))
	})
}

// prepareEdges lets an edge be added again. ent ignores an edge that exists, unless the
// edge schema has a field with a default; but idgen's fields have one only to be filled.
func (in *insertion) prepareEdges() error {
	e := in.entity
	if e.key != nil && in.places[e.key.Index] == sqltext.Unbound {
		return fmt.Errorf("%s: %w: ent inserts this edge with no key; use a mixin of enthook, or give the field a default of zero", e.key.Name, core.ErrUnsupported)
	}
	ends := slices.DeleteFunc(slices.Clone(in.sql.Columns()), func(column string) bool {
		return slices.ContainsFunc(e.fields, func(f *taggedField) bool { return f.DBName == column })
	})
	switch {
	case len(ends) != 2 || in.sql.IsUpsert() || e.model.HasGapless(): // an ignored row would use up a number
	case in.driver.mysql:
		end := in.driver.quote(ends[0])
		in.sql.AddConflict("ON DUPLICATE KEY UPDATE " + end + " = " + end)
	default:
		in.sql.AddConflict("ON CONFLICT DO NOTHING")
	}
	return nil
}

// sendUnhooked sends raw SQL, or the INSERT of a create that has lost the hook's context, as it is.
func (in *insertion) sendUnhooked(ctx context.Context) error {
	e := in.entity
	for _, f := range e.fields {
		for row := range in.Len() {
			cell, claimed := f.pending.find(scalarOf(in.Get(row, f.Index)))
			if cell != nil && !claimed && (cell.standIn || in.sql.IsUpsert()) {
				return errNoContext(e)
			}
		}
		if !f.IsGapless() {
			if err := f.SkipPresets(ctx, &in.statement); err != nil {
				return err
			}
		}
	}
	if in.rows != nil {
		return in.conn.Query(ctx, in.sql.Text, in.sql.Args, in.rows)
	}
	err := in.exec(ctx)
	if err == nil && in.result != nil && in.driver.mysql && e.key != nil && !e.key.IsText() && in.Get(0, e.key.Index).IsValid() {
		*in.result = unhookedResult{*in.result, e}
	}
	return err
}

// unhookedResult is that of an INSERT which gave its own keys without the hook's
// context. Raw SQL has no use for its LastInsertId, and ent would link edges to it.
type unhookedResult struct {
	sql.Result
	entity *entity
}

func (u unhookedResult) LastInsertId() (int64, error) { return 0, errNoContext(u.entity) }

func errNoContext(e *entity) error {
	return fmt.Errorf("%s: %w: the INSERT lacks the hook's context; add client.Use(drv.Hook()), and have every hook pass on the context that it was given",
		e.name, core.ErrNotInstalled)
}
