package adapter

import (
	"context"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/internal/tagged"
)

// ErrTaken is [core.ErrIDTaken].
var ErrTaken = core.ErrIDTaken

// IsGapless is [FieldFiller.InTransaction].
func (f *FieldFiller) IsGapless() bool { return f.InTransaction() }

// Failed is [Model.Failed] for one field.
func (f *FieldFiller) Failed(st *Statement, drawn []tagged.Value, err error) {
	_ = f.model.Failed(context.Background(), st, err, func(other *FieldFiller) []tagged.Value {
		if other == f {
			return drawn
		}
		return nil
	})
}
