package core

import (
	"context"
	"log/slog"
	"time"
)

// need is what callers want of a reservation.
type need struct {
	draw bool  // whether ids are wanted in hand
	ids  int64 // how many of them callers are waiting for
	skip int64 // the id that the counter must pass, or 0
}

// reservation is one call of ReserveSegment, with what was known when it was planned.
type reservation struct {
	need
	req       SegmentRequest
	committed int64     // Segment.committed
	size      int64     // what the stepSizer asked for
	at        time.Time // when it did
}

// planLocked returns the reservation that meets n. One inside the caller's
// transaction takes exactly what is needed, since nothing of it can be kept.
func (s *Segment) planLocked(n need, inTx bool) reservation {
	r := reservation{need: n, committed: s.committed, at: time.Now()}
	r.req = SegmentRequest{
		Biz: s.counter, Size: n.ids, Exact: inTx, Floor: s.nextFloorLocked(), Step: s.newRowStep.Load(), Capacity: s.biz.capacity.Load(),
	}
	if !n.draw {
		r.req.IfBelow = n.skip
	}
	switch {
	case inTx && n.skip > 0:
		r.req.Size, r.req.Floor = 1, n.skip
	case n.skip > 0:
		r.req.Size = max(n.ids, s.imports.next(r.at, n.skip))
		r.req.Floor = max(r.req.Floor, min(n.skip+1, maxSegmentID))
	}
	if n.draw && !inTx {
		r.size = s.sizer.next(r.at, s.biz.maxStep(s.gen.cfg.MaxStep))
		r.req.Size = max(r.req.Size, r.size)
	}
	return r
}

// nextFloorLocked is the lowest id that a range to come may have.
func (s *Segment) nextFloorLocked() int64 { return max(s.floor.Load(), s.passed+1) }

// reserve calls the store, and checks its answer.
func (g *Generator) reserve(ctx context.Context, req SegmentRequest) (SegmentResult, error) {
	res, err := g.store.ReserveSegment(ctx, req)
	if err != nil {
		return SegmentResult{}, err
	}
	if err := req.check(res); err != nil {
		return SegmentResult{}, err
	}
	return res, nil
}

// warning is a log record that has to wait until the lock is released. The zero value is none.
type warning struct {
	message string
	attrs   []slog.Attr
}

func (s *Segment) warn(w warning) {
	if w.message == "" {
		return
	}
	attrs := []slog.Attr{slog.String("biz", s.biz.name)}
	if s.scoped {
		attrs = append(attrs, slog.String("counter", s.counter))
	}
	s.gen.cfg.log().LogAttrs(context.Background(), slog.LevelWarn, w.message, append(attrs, w.attrs...)...)
}

// recordLocked counts the outcome of a reservation, and returns what there is to log.
func (s *Segment) recordLocked(r reservation, res SegmentResult, err error) warning {
	if s.gen.closed() {
		return warning{}
	}
	s.attempts.record(err)
	firstFailure := s.biz.record(err)
	switch {
	case firstFailure && !s.gen.inline(): // an inline call's error reaches its caller
		return warning{"idgen: cannot reserve a segment", []slog.Attr{slog.Any("error", err)}}
	case err == nil && res.Previous < r.committed:
		s.biz.rewinds.Add(1)
		return warning{
			"idgen: the counter went backwards and was raised; other processes may have reissued ids",
			[]slog.Attr{slog.Int64("found", res.Previous), slog.Int64("expected", r.committed)},
		}
	default:
		return warning{}
	}
}

// acceptLocked takes in a reservation that succeeded, and returns the part that
// may be issued: the floor may have risen while the store was called. Unless the
// reservation was made in a transaction, that part is now in hand.
func (s *Segment) acceptLocked(r reservation, res SegmentResult) span {
	if s.gen.closed() {
		return span{}
	}
	granted := span{res.First, res.Last - res.First + 1}
	usable := granted.from(s.nextFloorLocked())
	if granted.size > 0 {
		s.highestReserved = max(s.highestReserved, res.Last)
		s.biz.raiseHighest(res.Last)
		s.passed = max(s.passed, res.Last)
	}
	s.passed = max(s.passed, r.skip)
	if granted.size > 0 && res.Previous < r.skip {
		// Ids go on from the skipped one, as they would with auto-increment.
		s.dropThroughLocked(r.skip)
		s.imports.raised(r.at, r.skip)
	}
	if r.req.Exact {
		return usable
	}

	s.committed, s.passed = max(s.committed, res.Last), max(s.passed, res.Last)
	if r.draw {
		s.sizer.reserved(r.size, r.at, res.Step)
	} else if granted.size > 0 {
		s.sizer.interrupted(r.at, res.Step)
	}
	s.sizer.dropped += granted.size - usable.size
	// The spare is taken only if a store ignored IfBelow. The new range is then lost.
	if s.spare.size == 0 {
		s.spare = usable
	}
	return usable
}
