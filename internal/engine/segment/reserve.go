package segment

import (
	"context"
	"log/slog"
	"time"

	"github.com/idgen/idgen/core/store"
	"github.com/idgen/idgen/internal/engine/idrange"
)

// need is what callers want of a reservation.
type need struct {
	draw bool  // whether ids are wanted in reserve
	ids  int64 // how many of them callers are waiting for
	skip int64 // the id that the counter must pass, or 0
}

// reservation is one call of ReserveSegment, with what was known when it was planned.
type reservation struct {
	need
	req       store.SegmentRequest
	committed int64     // Counter.committed
	size      int64     // what the stepSizer asked for
	at        time.Time // when it did
}

// planLocked returns the reservation that gives the callers what they need. One inside the caller's
// transaction takes exactly what is needed, since nothing of it can be kept.
func (c *Counter) planLocked(n need, inTx bool) reservation {
	r := reservation{need: n, committed: c.committed, at: time.Now()}
	r.req = store.SegmentRequest{
		Biz: c.name, Size: n.ids, Exact: inTx, Floor: c.nextFloorLocked(),
		Step: c.newRowStep.Load(), Capacity: c.capacity.Load(),
	}
	if !n.draw {
		r.req.IfBelow = n.skip
	}
	switch {
	case inTx && n.skip > 0:
		r.req.Size, r.req.Floor = 1, n.skip
	case n.skip > 0:
		r.req.Size = max(n.ids, c.imports.next(r.at, n.skip))
		r.req.Floor = max(r.req.Floor, min(n.skip+1, store.MaxID))
	}
	if n.draw && !inTx {
		r.size = c.sizer.next(r.at, c.maxStepLocked())
		r.req.Size = max(r.req.Size, r.size)
	}
	return r
}

// nextFloorLocked is the lowest id that a range to come may have.
func (c *Counter) nextFloorLocked() int64 { return max(c.floor.Load(), c.passed+1) }

// warning is a log record that has to wait until the lock is released. The zero value is none.
type warning struct {
	message string
	attrs   []slog.Attr
}

func (c *Counter) warn(w warning) {
	if w.message == "" {
		return
	}
	attrs := []slog.Attr{slog.String("biz", c.biz.name)}
	if c.scoped {
		attrs = append(attrs, slog.String("counter", c.name))
	}
	c.engine.Calls.Log().LogAttrs(context.Background(), slog.LevelWarn, w.message, append(attrs, w.attrs...)...)
}

// recordLocked counts the outcome of a reservation, and returns what there is to log.
func (c *Counter) recordLocked(r reservation, res store.SegmentResult, err error) warning {
	if c.engine.Calls.Closed() {
		return warning{}
	}
	c.attempts.Record(err)
	firstFailure := c.biz.record(err)
	switch {
	case firstFailure && !c.engine.Calls.Inline(): // an inline call's error reaches its caller
		return warning{"idgen: cannot reserve a segment", []slog.Attr{slog.Any("error", err)}}
	case err == nil && res.Previous < r.committed:
		c.biz.rewinds.Add(1)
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
// reservation was made in a transaction, that part is now in reserve.
func (c *Counter) acceptLocked(r reservation, res store.SegmentResult) idrange.Range {
	if c.engine.Calls.Closed() {
		return idrange.Range{}
	}
	granted := idrange.Range{First: res.First, Size: res.Last - res.First + 1}
	usable := granted.From(c.nextFloorLocked())
	if granted.Size > 0 {
		c.highestReserved = max(c.highestReserved, res.Last)
		c.biz.raiseHighest(res.Last)
		c.passed = max(c.passed, res.Last)
	}
	c.passed = max(c.passed, r.skip)
	if granted.Size > 0 && res.Previous < r.skip {
		// Ids go on from the skipped one, as they would with auto-increment.
		c.dropThroughLocked(r.skip)
		c.imports.raised(r.at, r.skip)
	}
	if r.req.Exact {
		return usable
	}

	c.committed, c.passed = max(c.committed, res.Last), max(c.passed, res.Last)
	if r.draw {
		c.sizer.reserved(r.size, r.at, res.Step)
	} else if granted.Size > 0 {
		c.sizer.interrupted(r.at, res.Step)
	}
	c.sizer.dropped += granted.Size - usable.Size
	// There is a spare already only if the store has ignored IfBelow. The new range is then dropped.
	if c.spare.Size == 0 {
		c.spare = usable
	}
	return usable
}
