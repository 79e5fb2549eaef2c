package core

import (
	"context"
	"slices"
	"time"
)

// lastStretch is where the last trillion ids begin. No counter gets there by
// counting, and one that was raised that far would soon run out.
const lastStretch = maxSegmentID - 1<<40

// Skip makes sure that none of ids is issued from now on. Call it for ids that
// come from elsewhere, such as an import, before their rows are inserted.
//
//   - If an id is in hand, the ids up to it are dropped.
//   - If the stored counter has passed it, nothing is lost. That takes no store
//     call once the counter is known to be that high.
//   - If it is above the counter, the range just above it is reserved and replaces
//     what is in hand. These ranges grow while an import keeps passing them, so a
//     long import makes few writes.
//
// Skip cannot reach the ids that another generator has in hand. It ignores ids
// below 1, and, unless the counter is already there, those within 2^40 of the
// end of int64. In [ScopeTransaction] it raises the counter to exactly the highest id.
func (s *Segment) Skip(ctx context.Context, ids ...int64) error {
	if s.broken != nil {
		return s.named(s.broken)
	}
	if s.gen.closed() {
		return s.named(ErrClosed)
	}
	if err := s.startAboveTables(ctx); err != nil {
		return s.named(err)
	}
	s = s.lockLive()
	s.dropInHandLocked(ids)
	switch top := s.highestToPassLocked(ids); {
	case top <= s.committed:
		s.mu.Unlock()
		return nil
	case s.gen.inline():
		defer s.mu.Unlock()
		return s.named(s.skipInlineLocked(ctx, ids, top))
	default:
		// The copy lets the caller's slice stay on its stack in the other cases.
		_, err := s.unlockAndWait(ctx, &s.skippers, &waiter{since: time.Now(), skip: slices.Clone(ids), top: top})
		return s.named(err)
	}
}

// highestToPassLocked returns the highest of ids that the counter could ever issue, or 0.
func (s *Segment) highestToPassLocked(ids []int64) (top int64) {
	reach := int64(lastStretch)
	if s.nextFloorLocked() > lastStretch {
		reach = maxSegmentID
	}
	for _, id := range ids {
		if id <= reach {
			top = max(top, id)
		}
	}
	return top
}

// dropInHandLocked drops the ids in hand up to the highest of ids that is in hand.
func (s *Segment) dropInHandLocked(ids []int64) {
	unclaimed := s.window.Load().unclaimed()
	for _, id := range ids {
		if unclaimed.contains(id) || s.spare.contains(id) {
			s.dropThroughLocked(id)
		}
	}
}

// serveSkippersLocked applies the skippers' ids to what a fetch has brought, and
// lets those go whose ids the counter has passed.
func (s *Segment) serveSkippersLocked() {
	for place, w := range waiters(&s.skippers) {
		s.dropInHandLocked(w.skip)
		if w.top <= s.committed {
			s.skippers.Remove(place)
			close(w.done)
		}
	}
}
