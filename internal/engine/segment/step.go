package segment

import (
	"math"
	"time"

	"github.com/idgen/idgen/core/store"
)

// A segment should last long enough to ride out an outage, and no longer, since a restart drops it. So up to the size
// calmStep, the next segment doubles if the last was used up within calmLifetime, as in Meituan's Leaf. A counter that
// needs more would drop too many ids, so its segments only have to last rushLifetime, while the next is fetched.
const (
	calmStep     = 1_000_000
	calmLifetime = 15 * time.Minute
	rushLifetime = time.Second
)

// stepSizer adapts a counter's segment size to the rate at which its ids are drawn.
type stepSizer struct {
	size int64     // of the last reservation; 0 before the first
	at   time.Time // when the last reservation was asked for
	// dropped counts the reserved ids that were discarded since the last reservation.
	dropped int64
	// steady counts the reservations, up to 2, since the start or since many ids were
	// dropped. Before 2, the time between reservations says nothing about the rate:
	// the first comes early because of the drop, and the second only a tenth later.
	steady int
}

// next returns the size to ask for; 0 means the row's step.
func (z *stepSizer) next(now time.Time, limit int64) int64 {
	if z.dropped > z.size/4 {
		z.steady = 0
	}
	size, lasted := z.size, now.Sub(z.at)
	switch {
	case lasted < rushLifetime:
		size *= 2
	case size > calmStep && lasted >= 4*rushLifetime:
		size = max(size/2, calmStep)
	case size < calmStep && lasted < calmLifetime:
		size = min(2*size, calmStep)
	case lasted >= 2*calmLifetime:
		size /= 2
	}
	if z.steady < 2 {
		size = min(size, z.size)
	}
	return min(size, limit)
}

// reserved notes that a row with this step granted the size that next returned at askedAt.
func (z *stepSizer) reserved(size int64, askedAt time.Time, rowStep int64) {
	*z = stepSizer{size: max(size, min(rowStep, store.MaxStep)), at: askedAt, steady: min(z.steady+1, 2)}
}

// interrupted notes that Skip reserved a range, which says nothing about the rate.
func (z *stepSizer) interrupted(at time.Time, rowStep int64) {
	z.reserved(z.size, at, rowStep)
	z.steady = 1
}

// importSizer sizes the ranges that Skip reserves above an import, so that an
// ascending import finds most of its ids reserved and seldom has to write.
type importSizer struct {
	lastID int64     // the id that last raised the counter
	at     time.Time // when it did
	stride int64     // how far that id was from the one that did so before
}

// next returns the size to reserve above id; 0 means the row's step.
//
// It is twice the shorter of the import's last two strides. So it grows
// geometrically while the import goes on, a single jump does not enlarge it, and
// it never exceeds the distance that the import has covered.
func (z *importSizer) next(now time.Time, id int64) int64 {
	return 2 * min(z.stride, z.strideTo(now, id), roomAbove(id)/8)
}

// raised notes that id was above the counter.
func (z *importSizer) raised(now time.Time, id int64) {
	*z = importSizer{lastID: id, at: now, stride: z.strideTo(now, id)}
}

func (z *importSizer) strideTo(now time.Time, id int64) int64 {
	if z.lastID == 0 || now.Sub(z.at) > calmLifetime {
		return 0
	}
	return max(id-z.lastID, 0)
}

// roomAbove is how many ids lie between id and the next limit of a common column
// type or of JavaScript's numbers. A guess must not use that room up.
func roomAbove(id int64) int64 {
	for _, limit := range [...]int64{math.MaxInt32, math.MaxUint32, 1<<53 - 1} {
		if id <= limit {
			return limit - id
		}
	}
	return math.MaxInt64 - id
}
