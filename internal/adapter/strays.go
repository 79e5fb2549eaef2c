package adapter

import (
	"math"
	"slices"

	"github.com/idgen/idgen/core"
)

// A counter can never be lowered, so it must not follow every number that it is
// shown. A sentinel row with the column's largest value, or an id from a request
// body, would use it up for good. Such a number is a stray: the counter stays
// below it, and leaves it out if it ever gets there.

const (
	// maxSafeInteger is the highest integer that JavaScript holds exactly.
	maxSafeInteger = 1<<53 - 1
	// nearness is the fraction of a counter's value within which a number counts as its neighbour.
	nearness = 1024
	// crowd is how many high numbers show that a table's rows really are up there.
	crowd = 16
)

// leavesRoom tells whether a counter at n has at least half of its numbers left, in
// the field, in the column and below 2^53. Such a number is never a stray.
func (d *FieldFiller) leavesRoom(t *table, row core.Row, n int64) bool {
	return n <= maxSafeInteger/2 && d.fits(t, d.encode(row, 2*n))
}

// isNearTheEnd tells whether hardly any numbers above n fit the field and the column.
func (d *FieldFiller) isNearTheEnd(t *table, row core.Row, n int64) bool {
	margin := n/nearness + 1
	return n > math.MaxInt64-margin || !d.fits(t, d.encode(row, n+margin))
}

// splitStrays sorts numbers, and returns those that the counter of row may follow.
// A number that leaves no room is followed only as the neighbour of one that is,
// of the counter, or of anchor.
func (d *FieldFiller) splitStrays(t *table, row core.Row, numbers []int64, anchor int64) (followed, strays []int64) {
	slices.Sort(numbers)
	if len(numbers) == 0 || d.leavesRoom(t, row, numbers[len(numbers)-1]) {
		return numbers, nil
	}
	anchor = max(anchor, d.Tag.Start)
	if held := d.series.Highest(row); d.fits(t, d.encode(row, held)) { // a narrow field's first segment may reach past its end
		anchor = max(anchor, held)
	}
	for i, n := range numbers {
		if n-anchor > anchor/nearness+1 && !d.leavesRoom(t, row, n) {
			return numbers[:i], numbers[i:]
		}
		anchor = max(anchor, n)
	}
	return numbers, nil
}

// setAside keeps strays from being issued, without moving the counter.
func (d *FieldFiller) setAside(t *table, strays []int64) {
	if len(strays) == 0 {
		return
	}
	d.avoided.add(strays)
	if !d.warnedOfStray.Swap(true) {
		d.model.source.log().Warn("idgen: a row has a value far above its counter, which stays where it is; "+
			"if the numbers are meant to go on from there, set start", "field", d.Name, "table", t.name, "biz", d.biz, "value", strays[len(strays)-1])
	}
}
