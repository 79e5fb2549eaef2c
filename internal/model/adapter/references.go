package adapter

import (
	"context"
	"fmt"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/internal/model/adopt"
	"github.com/idgen/idgen/internal/model/tagged"
)

// CheckReferences returns an error if a row's foreign key does not fit its column.
// It reads the catalog once for each table, and only if the model has a Parent.
func (m *Model) CheckReferences(ctx context.Context, st *Statement) (err error) {
	var t *adopt.Table
	for i := range m.columns {
		c := &m.columns[i]
		for row := 0; c.Parent != nil && row < st.Rows.Len(); row++ {
			v, _ := tagged.ValueOf(st.Rows.Get(row, i))
			if v.IsZero() {
				continue
			}
			if t == nil {
				if t, err = m.tableOf(ctx, st); err != nil {
					return fmt.Errorf("%s: %w", c.Name, err)
				}
			}
			if err := c.CheckStorable(t.Name, t.Stored[i], v, core.ErrInvalidID); err != nil {
				m.tables.Forget(st) // the cure is to alter the column, so it has to be read again
				return err
			}
		}
	}
	return nil
}
