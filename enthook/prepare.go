package enthook

import (
	"context"
	"errors"
	"fmt"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/enthook/internal/entcode"
	"github.com/idgen/idgen/internal/model/adapter"
)

// Prepare is an optional start-up step for a generated *ent.Client. It reports all at
// once the bad tags, the columns that cannot hold their ids, and the foreign keys
// that are narrower than their parents. If there are none, it reserves the first ids.
//
// Call it after the migration: a table that does not exist yet is not checked.
func (d *Driver) Prepare(ctx context.Context, client Client) error {
	models := entcode.ModelsOfClient(client)
	if len(models) == 0 {
		return fmt.Errorf("%w: Prepare needs a generated *ent.Client, not %T", core.ErrInvalidConfig, client)
	}
	var errs []error
	var warmUps []func() error
	for _, m := range models {
		e := d.entityOf(m.Blank)
		if e == nil {
			continue
		}
		if e.broken != nil {
			errs = append(errs, e.broken)
			continue
		}
		st := &adapter.Statement{}
		if err := d.statementFor(ctx, e, e.offsets.Of(m.Blank), st); err != nil {
			return err
		}
		errs = append(errs, e.model.Check(ctx, st))
		for _, r := range e.referrers {
			referring := r.beside(e, *st)
			errs = append(errs, r.model.Check(ctx, &referring))
		}
		warmUps = append(warmUps, func() error { return e.model.Warm(ctx, st) })
	}
	err := errors.Join(errs...)
	for i := 0; err == nil && i < len(warmUps); i++ {
		err = warmUps[i]()
	}
	return err
}
