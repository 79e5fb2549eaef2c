package adapter

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/internal/model/tagged"
)

// This file gives ids to rows that the application goes on to write by itself, as with raw SQL or COPY.

// FieldsNamed returns the tagged fields that names mean, as Go or their columns spell them. With no names it returns
// all. A field brings with it the tagged fields that its tag reads, since its value depends on theirs.
// A number and its texts come together.
func (m *Model) FieldsNamed(names []string) ([]*tagged.Field, error) {
	if len(names) == 0 {
		return m.Fields, nil
	}
	var fields []*tagged.Field
	for _, name := range names {
		f, err := m.fieldNamed(name)
		if err != nil {
			return nil, err
		}
		f = cmp.Or(f.Of, f)
		for _, other := range m.Fields {
			if (other == f || other.Of == f || slices.Contains(f.Inputs(), other.Index)) && !slices.Contains(fields, other) {
				fields = append(fields, other)
			}
		}
	}
	return fields, nil
}

// FillOnly gives st's rows the values of fields that a create would give them, and inserts nothing. A gapless field
// needs st to be in the transaction that will insert the rows. After an error the rows hold nothing that was drawn.
func (m *Model) FillOnly(ctx context.Context, st *Statement, fields []*tagged.Field) (err error) {
	for _, f := range fields {
		if f.IsGapless() && !f.Tag.Deferred && !st.InTx {
			return fmt.Errorf("%s: %w: a gapless number must be drawn in the transaction that inserts its row; "+
				"pass that transaction, or name only the other fields", f.Name, core.ErrUnsupported)
		}
	}
	drawn := map[*tagged.Field][]tagged.Value{}
	// A field that reads its row may read another tagged field, which therefore goes first.
	for _, readsRow := range []bool{false, true} {
		for _, f := range fields {
			if err == nil && f.ReadsRow() == readsRow && !f.InTransaction() {
				drawn[f] = make([]tagged.Value, st.Rows.Len())
				err = m.Fill(ctx, st, f, drawn[f])
			}
		}
	}
	if err == nil {
		_, err = m.FillGapless(ctx, st, func(f *tagged.Field) bool { return !slices.Contains(fields, f) })
	}
	if err != nil {
		for f, values := range drawn {
			f.TakeBack(st.Rows, values)
		}
	}
	return err
}
