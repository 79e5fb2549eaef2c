package adopt

import (
	"context"
	"errors"
	"slices"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/internal/model/tagged"
)

// Follow keeps numbers that callers have given their rows from being issued for s. It raises the counter past them.
// Where that would do harm or is not allowed, it only has this process leave them out; see [Column.Avoid].
func (c *Column) Follow(ctx context.Context, st *Statement, s tagged.Scope, numbers []int64) error {
	ctx, call := c.InTx(ctx, st), c.Call(st, s)
	if c.adopter.cfg.SkipAdoption {
		// In a rolling deploy, old code writes ids far above the counter, which must not jump up among them. So only the
		// numbers inside the range that this process has reserved are skipped.
		followed, _ := c.splitStrays(s.Row, numbers, 0)
		reserved, _ := slices.BinarySearch(followed, c.reserved(s.Row)+1)
		c.Avoid(numbers[reserved:])
		return c.Series.Skip(ctx, call, numbers[:reserved]...)
	}
	followed, strays := c.splitStrays(s.Row, numbers, 0)
	if len(strays) > 0 && !c.IsScoped() && c.reserved(s.Row) == 0 {
		// Another process may have drawn them from a counter that really is that high. Reserving a range shows that.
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
