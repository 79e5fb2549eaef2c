package core

import "time"

// A segment should last long enough to ride out an outage, and no longer, since
// a restart drops it. Up to calmStep the rule is Leaf's. Above it a segment only
// has to outlast its successor's fetch, so it aims at seconds.
const (
	calmStep     = 1_000_000
	calmLifetime = 15 * time.Minute
	rushLifetime = time.Second
)

// stepSizer adapts a biz's segment size to its rate.
type stepSizer struct {
	size  int64     // of the last reservation; 0 before the first
	at    time.Time // when the last reservation was asked for
	count int       // reservations, up to 2
	// asked is what next last returned, and when; reserved makes it count.
	asked   int64
	askedAt time.Time
}

// next returns the size to ask for; 0 means the row's step.
func (p *stepSizer) next(now time.Time, limit int64) int64 {
	size, lasted := p.size, now.Sub(p.at)
	switch {
	case p.count < 2: // the second fetch comes a tenth into the first segment, which tells nothing
		size = 0
	case lasted < rushLifetime:
		size *= 2
	case size > calmStep && lasted >= 4*rushLifetime:
		size = max(size/2, calmStep)
	case size < calmStep && lasted < calmLifetime:
		size = min(2*size, calmStep)
	case lasted >= 2*calmLifetime:
		size /= 2
	}
	p.asked, p.askedAt = min(size, limit), now
	return p.asked
}

// reserved notes that the size from next was granted by a row with this step.
func (p *stepSizer) reserved(rowStep int64) {
	p.size, p.at, p.count = max(p.asked, rowStep), p.askedAt, min(p.count+1, 2)
}
