package adopt

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/internal/model/tagged"
	"github.com/idgen/idgen/internal/sqldialect"
)

// Snowflakes follow the clock, and cannot be moved past a table's rows as a counter can. If the table has ids from a
// generator with an earlier epoch, new rows would sort before the old ones, and in time run into them. The first draw
// also records the layout for good. So each table is checked before that draw, and refused if its ids are in the way.

// CheckOrder fails unless new snowflakes will sort after the values that the column has, or before them if the tag says
// reverse. It sends one query for each table, and does nothing for other strategies.
func (c *Column) CheckOrder(ctx context.Context, st *Statement) error {
	if c.Tag.Strategy != core.StrategySnowflake || !c.Table.has(c.Index) {
		return nil
	}
	if !c.needsOrderCheck() {
		c.adopted.Store(true)
		return nil
	}
	a := c.adopter
	var last []storedValue
	read := func(ctx context.Context, conn sqldialect.Conn) error {
		last = nil
		return a.run(ctx, conn, c.selectLast(&last))
	}
	var err error
	switch {
	case c.StoredAs(c.Index).Unreadable || !a.dialect.Known: // a query that fails may abort the caller's transaction
		err = fmt.Errorf("%w: idgen may not read table %s, or does not know its SQL", core.ErrRefused, c.Table.Name)
	case st.InTx: // on MySQL, a read would fix that transaction's snapshot
		err = a.read(ctx, st, c.Table, read)
	default:
		err = a.tableError(c.Table, a.onOwnConn(ctx, st, c.Quoted, read))
	}
	switch {
	case a.dialect.IsMissingTable(err):
		return nil // a hook may pick another, or else the INSERT reports it
	case errors.Is(err, core.ErrRefused) && c.IsPaddedByDefault():
		return fmt.Errorf("cannot tell whether padded snowflakes suit the stored ones; give the tag the width that those "+
			"have, or width=1 for no padding: %w", err)
	case errors.Is(err, core.ErrRefused): // an account that may only insert must still be able to
	case err != nil:
		return err
	}
	return c.acceptLast(last)
}

// needsOrderCheck tells whether the column has snowflakes whose order has yet to be checked.
func (c *Column) needsOrderCheck() bool {
	if c.Tag.Strategy != core.StrategySnowflake || c.adopted.Load() {
		return false
	}
	// Without the check, padding would change a program's keys in silence, so SkipAdoption does not turn that part off.
	return c.SortsByTime() && (c.adopter.adopts() || c.IsPaddedByDefault() && !c.adopter.cfg.InMemory)
}

// acceptLast completes the check, with the values that selectLast has found.
func (c *Column) acceptLast(last []storedValue) error {
	if err := c.checkSortBefore(last); err != nil {
		return err
	}
	c.adopted.Store(true)
	return nil
}

// selectLast adds to last the values that come last in the order of time. With no index for that, it takes those of
// the rows with the highest keys, since a start must not scan a table.
func (c *Column) selectLast(last *[]storedValue) selectOf {
	var q query
	c.whereNumbered(&q)
	if condition, pattern := c.likeTextsOf(core.Row{}); condition != "" && c.Tag.Prefix+c.Tag.Pattern != "" {
		q.where(condition, pattern) // another model's ids may share the column
	}
	sortBy := c.Table.keys()
	if c.leadsAnIndex() || len(sortBy) == 0 {
		sortBy = []int{c.Index}
	}
	var order []string
	for _, column := range sortBy {
		direction := " DESC"
		if c.Columns[column].Tag.Reverse {
			direction = " ASC"
		}
		order = append(order, c.Columns[column].Quoted+direction)
	}
	q.tail = fmt.Sprintf(" ORDER BY %s LIMIT %d", strings.Join(order, ", "), manyRows)
	return c.selectStored(tagged.Scope{}, q, func(v storedValue) error {
		*last = append(*last, v)
		return nil
	})
}

// checkSortBefore fails if one of the stored values is in the way of new snowflakes. A few that were plainly chosen by
// hand, such as the largest integer or "system", only cause a warning.
func (c *Column) checkSortBefore(stored []storedValue) error {
	layout, format := c.adopter.cfg.Generator.Config().Layout, c.Series.Format()
	newest, err := c.newestPossible(layout)
	if err != nil {
		return nil // the clock is outside the layout, which the draw reports
	}
	var inTheWay []storedValue
	for _, v := range stored {
		fresh := c.Encode(v.row, newest)
		sortsAsNewer := c.StoresText() && c.isNewer(strings.Compare(v.text, fresh.Text))
		switch {
		case v.n == 0:
			if sortsAsNewer {
				inTheWay = append(inTheWay, v)
			}
		case len(v.text) < len(fresh.Text) && c.StoresText():
			if sortsAsNewer || format.Digits(newest) < format.Width() { // new ids would start with zeros that it lacks
				return c.refuseTexts(v, fresh)
			}
		case !c.adopter.adopts() || !c.isNewerNumber(v.n, newest):
		case c.isHandPicked(v.n):
			inTheWay = append(inTheWay, v)
		default:
			return c.refuseLayout(v)
		}
	}
	switch {
	case len(inTheWay) == 0:
	case len(inTheWay) < manyRows:
		c.warn("idgen: a row will sort as if it were newer than all new snowflakes", "value", inTheWay[0].text)
	case inTheWay[0].n == 0:
		return c.refuseTexts(inTheWay[0], c.Encode(inTheWay[0].row, newest))
	default:
		return c.refuseLayout(inTheWay[0])
	}
	return nil
}

// newestPossible returns the id of the latest time that another process may have reached in layout. That process's
// clock may be ahead of the database's, and ours behind it by as much.
func (c *Column) newestPossible(layout core.Layout) (int64, error) {
	cfg, now := c.adopter.cfg.Generator.Config(), time.Now()
	if cfg.Now != nil {
		now = cfg.Now()
	}
	latest := now.Add(cfg.MaxClockAhead).Add(cfg.MaxClockAhead).Add(cfg.MaxLead).Add(layout.Tick)
	if c.Tag.Reverse {
		low, _, err := layout.Bounds(now, latest, core.Reverse())
		return low, err
	}
	_, high, err := layout.Bounds(now, latest)
	return high, err
}

// isNewer takes the result of comparing one id with another, and tells whether the first sorts as the newer.
func (c *Column) isNewer(comparison int) bool {
	return comparison != 0 && comparison < 0 == c.Tag.Reverse
}

func (c *Column) isNewerNumber(n, than int64) bool { return c.isNewer(cmp.Compare(n, than)) }

// isHandPicked tells whether n is too remarkable to be a generator's: at an end of the range, or a round number such as
// 999999999999999999. About two in a million snowflakes look that round.
func (c *Column) isHandPicked(n int64) bool {
	const round, near = 1_000_000_000, 1000
	isNear := func(end int64) bool { return n <= end && end-n <= end/nearFraction }
	if c.Tag.Reverse {
		return n <= c.LastSnowflake()/nearFraction
	}
	return isNear(math.MaxInt64) || isNear(c.LastSnowflake()) || (n+near)%round <= 2*near
}

func (c *Column) refuseTexts(v storedValue, fresh tagged.Value) error {
	return fmt.Errorf("%w: table %s has the value %q, so new snowflakes such as %q, which are padded to one length, "+
		"would sort out of order; add width=1 to the tag to go on with no padding, or pad the stored values",
		core.ErrRefused, c.Table.Name, v.text, fresh.Text)
}

func (c *Column) refuseLayout(v storedValue) error {
	cure := "the layout of the generator that made it"
	for _, preset := range []struct {
		name   string
		layout core.Layout
	}{{"core.TwitterLayout()", core.TwitterLayout()}, {"core.DefaultLayout()", core.DefaultLayout()}} {
		if newest, err := c.newestPossible(preset.layout); err == nil && !c.isNewerNumber(v.n, newest) {
			cure = preset.name + ", whose ids sort in order with it"
		}
	}
	return fmt.Errorf("%w: table %s has the value %s, which new snowflakes would sort out of order with, and may run "+
		"into; set Core.Layout to %s. If the layout is right, check this machine's clock and the tag's reverse. "+
		"To go on regardless, set SkipAdoption", core.ErrRefused, c.Table.Name, v.text, cure)
}
