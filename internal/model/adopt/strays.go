package adopt

import (
	"cmp"
	"math"
	"slices"

	"github.com/idgen/idgen/core"
)

// A counter can never be lowered, so it must not follow every number that it is shown. A sentinel row with the column's
// largest value, or an id from a request body, would use it up for good. Such a number is a stray: the counter stays
// below it, and leaves it out if it ever gets there.

const (
	// maxSafeInteger is the highest integer that JavaScript holds exactly.
	maxSafeInteger = 1<<53 - 1
	// A number counts as near another if it is within 1/nearFraction of it.
	nearFraction = 1024
	// manyRows is the count from which odd values are no longer exceptions, but what the table normally holds.
	manyRows = 16
)

// leavesRoom tells whether a counter at n has at least half of its numbers left, in the field, in the column and
// below 2^53. Such a number is never a stray. A gapless counter can be lowered, and cannot leave a number out, so for
// it any number will do that is not at the very end.
func (c *Column) leavesRoom(row core.Row, n int64) bool {
	if c.Tag.Strategy == core.StrategyGapless {
		return n < core.MaxGapless/2 && !c.isNearTheEnd(row, n)
	}
	return n <= maxSafeInteger/2 && c.Fits(c.Encode(row, 2*n))
}

// isNearTheEnd tells whether hardly any numbers above n fit the field and the column.
func (c *Column) isNearTheEnd(row core.Row, n int64) bool {
	margin := n/nearFraction + 1
	return n > math.MaxInt64-margin || !c.Fits(c.Encode(row, n+margin))
}

// splitStrays sorts numbers, and divides them into those that the counter of row may rise to, and strays. A number that
// leaves no room is a stray unless it is near a lower one that is not, near the counter, or near anchor. So a table
// that has really grown that far is still followed. anchor is a number that is known to be no stray, or 0.
func (c *Column) splitStrays(row core.Row, numbers []int64, anchor int64) (followed, strays []int64) {
	slices.Sort(numbers)
	if len(numbers) == 0 || c.leavesRoom(row, numbers[len(numbers)-1]) {
		return numbers, nil
	}
	anchor = max(anchor, c.Tag.Start)
	if reserved := c.reserved(row); c.Fits(c.Encode(row, reserved)) { // a narrow field's segment may reach past its end
		anchor = max(anchor, reserved)
	}
	for i, n := range numbers {
		if n-anchor > anchor/nearFraction+1 && !c.leavesRoom(row, n) {
			return numbers[:i], numbers[i:]
		}
		anchor = max(anchor, n)
	}
	return numbers, nil
}

// setAside keeps strays from being issued, without moving the counter.
func (c *Column) setAside(strays []int64) {
	if len(strays) == 0 {
		return
	}
	c.Avoid(strays)
	if !c.field.warnedOfStray.Swap(true) {
		c.warn("idgen: a row has a value far above its counter, which stays where it is; "+
			"if the numbers are meant to go on from there, set start", "value", strays[len(strays)-1])
	}
}

// maxHighNumbers is how many of a table's highest numbers a scan keeps, to find out which of them are strays.
const maxHighNumbers = 4096

// scanResult is what a table holds of one counter's numbers.
type scanResult struct {
	// highest is the highest that is no stray, or 0.
	highest int64
	strays  []int64
	// lowest is where a gapless series began, or 0.
	lowest int64
	// unreadable is set for a gapless counter that has no readable number, but a text that may be one of its own.
	unreadable string
}

// highNumbers turns a table's numbers, in any order and in bounded memory, into a scanResult.
type highNumbers struct {
	column *Column
	row    core.Row
	// sure is the highest number that leaves room, and high has the highest of those that leave none.
	sure int64
	high []int64
	// lowest is 0 until one of the counter's own numbers is added.
	lowest int64
}

func (t *highNumbers) add(v storedValue) {
	n := v.n
	if !v.foreign {
		t.lowest = min(cmp.Or(t.lowest, n), n)
	}
	switch {
	case n <= t.sure:
	case t.column.leavesRoom(t.row, n):
		t.sure = n
	default:
		if t.high = append(t.high, n); len(t.high) == 2*maxHighNumbers {
			slices.Sort(t.high)
			t.high = slices.Delete(t.high, 0, maxHighNumbers)
		}
	}
}

func (t *highNumbers) result() scanResult {
	slices.Sort(t.high)
	anchor := t.sure
	if len(t.high) >= maxHighNumbers {
		anchor = t.high[0] // the table is nearly used up
	}
	// A number with manyRows at or above it is no stray, unless they all crowd at the very end, as sentinels do.
	for i := len(t.high) - manyRows; i >= 0; i-- {
		if !t.column.isNearTheEnd(t.row, t.high[i]) {
			anchor = t.high[i]
			break
		}
	}
	followed, strays := t.column.splitStrays(t.row, t.high, anchor)
	return scanResult{highest: slices.Max(append([]int64{t.sure}, followed...)), strays: strays, lowest: t.lowest}
}
