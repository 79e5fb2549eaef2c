package adopt

import (
	"context"
	"errors"
	"slices"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/internal/model/tagged"
	"github.com/idgen/idgen/leafdao"
)

// Follow moves the counter of s past numbers, which rows have come with, where it may. It avoids the others.
func (c *Column) Follow(ctx context.Context, st *Statement, s tagged.Scope, numbers []int64) error {
	ctx = c.forCounter(ctx, st, s)
	if c.adopter.cfg.SkipAdoption {
		// A rolling deploy keeps old code far above the counter, and relies on it staying below.
		followed, _ := c.splitStrays(s.Row, numbers, 0)
		reserved, _ := slices.BinarySearch(followed, c.reserved(s.Row)+1)
		c.Avoid(numbers[reserved:])
		return c.Series.Skip(ctx, s.Row, numbers[:reserved]...)
	}
	followed, strays := c.splitStrays(s.Row, numbers, 0)
	if len(strays) > 0 && !c.IsScoped() && c.reserved(s.Row) == 0 {
		// They may be a peer's, from a counter that this process has not seen yet.
		if err := c.Series.Warm(ctx); err != nil {
			return err
		}
		followed, strays = c.splitStrays(s.Row, numbers, 0)
	}
	if c.setAside(strays); len(followed) == 0 {
		return nil
	}
	var err error
	if c.adopter.reservesInTx(st) {
		err = c.followInTx(ctx, st, s, followed)
	} else {
		err = c.Series.Skip(ctx, s.Row, followed...)
	}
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

// minImport is how far presets must reach before they count as an import. A few fixtures leave no gap.
const minImport = 100

// txImport is an import that is under way in a SQLite transaction. The generator keeps nothing from such a
// transaction, and would write the counter for each row.
type txImport struct {
	conn    leafdao.Tx
	counter string
	// The transaction first raised the counter to began, and last to raisedTo.
	began, raisedTo int64
}

// followInTx raises the counter ahead of the import by as much as that has covered so far.
// The writes are then few, and the gap is no larger than the import.
func (c *Column) followInTx(ctx context.Context, st *Statement, s tagged.Scope, ascending []int64) error {
	top := ascending[len(ascending)-1]
	state := txImport{conn: st.Conn, counter: s.Counter, began: top}
	if known := c.field.importing.Load(); known != nil && known.conn == st.Conn && known.counter == s.Counter {
		if top <= known.raisedTo {
			return nil
		}
		state.began = known.began
	}
	before := c.reserved(s.Row)
	if err := c.Series.Skip(ctx, s.Row, ascending...); err != nil || c.reserved(s.Row) == before {
		return err // the counter was past them already
	}
	state.raisedTo = top
	if ahead := 2*top - state.began; top-state.began >= minImport && c.leavesRoom(s.Row, ahead) {
		state.raisedTo = ahead
		if err := c.Series.Skip(ctx, s.Row, ahead); err != nil {
			return err
		}
	}
	c.field.importing.Store(&state)
	return nil
}
