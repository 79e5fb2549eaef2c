package leafdao

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"encoding/binary"
	"math"
	"time"

	"github.com/idgen/idgen/core/store"
)

const (
	// A gap is at least gapSteps of the row's step.
	gapSteps = 100
	// scopeGapStep is the least step to count for a scope. Its own is small only until it is busy.
	scopeGapStep = 1000
	// gapPerUse covers three more reservations by every process, each twice the size of its last.
	gapPerUse = 8
	// narrowGap leaves an int32 column room for 63 gaps. wideGap is for counters past any 32-bit column.
	narrowGap = 1 << 25
	wideGap   = 1 << 32
	// gapsInCapacity leaves as much room in a counter with fewer ids: one that is scrambled, or has a narrow column.
	// Its segments are at most a 1,024th of those ids, so the gap still covers 16 of them.
	gapsInCapacity = 64
	// lostRowWindow is how long after a change of primary a counter that has no row
	// starts above a gap too, since its row may be among the writes that were lost.
	lostRowWindow = time.Hour
	// highestID is where a counter stops.
	highestID = store.MaxID
)

// gapEnd returns the highest id that the counter must skip because the primary has changed.
//
// The first process to ask writes that number to the counter's gap row, and all then use
// it as a floor. So the gap is skipped once, however many race or crash. In a gap row,
// ceiling_tick is the number, since_tick the sum of the counter's gaps, and version
// the time of the change that it is for.
func (s *Store) gapEnd(
	ctx context.Context, q querier, p primary, row counterRow, req store.SegmentRequest,
) (end int64, err error) {
	if p.changedAt == 0 {
		return 0, nil
	}
	id := gapRowID(s.counters.bare, row.Biz)
	var overtaken bool
	err = s.writeOn(ctx, q, s.workers, func(ctx context.Context, q querier) error {
		overtaken = false
		var now int64
		var stored, skipped, change sql.NullInt64
		err := q.eachFromAnyServer(ctx, statement{
			"SELECT " + s.dialect.Store.NowMillis + ", ceiling_tick, since_tick, version" + fromOptionalRow(q, "?"),
			[]any{id},
		}, into(&now, &stored, &skipped, &change))
		if end = stored.Int64; err != nil || change.Int64 >= p.changedAt {
			return err
		}
		gap := store.Lease{WorkerID: id, Holder: row.Biz, Since: skipped.Int64, Ceiling: end, Version: p.changedAt}
		if row.exists || now-p.changedAt < lostRowWindow.Milliseconds() {
			from := min(max(row.Highest, req.Floor-1, end, 0), highestID)
			step := row.Step
			if isScope(row.Biz) {
				step = max(step, scopeGapStep)
			}
			size := min(s.gapSize(from, from-skipped.Int64, step, req.Capacity), highestID-from)
			gap.Since, gap.Ceiling = gap.Since+size, from+size
		}
		swapped, err := s.swapWorkerRow(ctx, q, gap, !change.Valid, change.Int64, p.isServer(q))
		end, overtaken = gap.Ceiling, !swapped
		return err
	})
	switch {
	case err != nil:
		return 0, s.turnGuardOff(err)
	case overtaken: // by another process, or by another change of primary
		return 0, errStale
	}
	return min(end, highestID), nil
}

// gapSize is for a counter at highest, which has reserved used ids besides its earlier gaps.
func (s *Store) gapSize(highest, used, step, capacity int64) int64 {
	if s.cfg.FailoverGap > 0 {
		return s.cfg.FailoverGap
	}
	limit := int64(narrowGap)
	if highest >= wideGap {
		limit = wideGap
	}
	size := max(gapSteps*min(step, store.MaxStep), gapPerUse*min(used, limit/gapPerUse))
	if highest < capacity { // a counter that is past its capacity serves a wider column by now
		size = min(size, capacity/gapsInCapacity)
	}
	return size
}

// gapRowID is the worker_id of a counter's gap row. It is part of the storage format.
func gapRowID(table, biz string) int64 {
	sum := sha256.Sum256([]byte(table + "\x00" + biz))
	return math.MinInt64/2 - int64(binary.BigEndian.Uint64(sum[:])>>2)
}
