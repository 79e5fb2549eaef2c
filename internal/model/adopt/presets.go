package adopt

import (
	"context"
	"errors"
	"slices"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/internal/model/tagged"
)

// Follow moves the counter of s past numbers, which rows have come with, where it may. It avoids the others.
func (c *Column) Follow(ctx context.Context, st *Statement, s tagged.Scope, numbers []int64) error {
	ctx, call := c.InTx(ctx, st), c.Call(st, s)
	if c.adopter.cfg.SkipAdoption {
		// A rolling deploy keeps old code far above the counter, and relies on it staying below.
		followed, _ := c.splitStrays(s.Row, numbers, 0)
		reserved, _ := slices.BinarySearch(followed, c.reserved(s.Row)+1)
		c.Avoid(numbers[reserved:])
		return c.Series.Skip(ctx, call, numbers[:reserved]...)
	}
	followed, strays := c.splitStrays(s.Row, numbers, 0)
	if len(strays) > 0 && !c.IsScoped() && c.reserved(s.Row) == 0 {
		// They may be a peer's, from a counter that this process has not seen yet.
		if err := c.Series.Warm(ctx, call); err != nil {
			return err
		}
		followed, strays = c.splitStrays(s.Row, numbers, 0)
	}
	if c.setAside(strays); len(followed) == 0 {
		return nil
	}
	err := c.Series.Skip(ctx, call, followed...)
	if !errors.Is(err, core.ErrRefused) {
		return err
	}
	// A program that only writes rows which have their ids needs no rights on idgen's tables.
	c.Avoid(followed)
	if !c.field.warnedOfRefusal.Swap(true) {
		c.warn("idgen: cannot raise a counter above the ids that rows came with, "+
			"so a create in another process may fail once", "error", err)
	}
	return nil
}
