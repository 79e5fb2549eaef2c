package core

import (
	"fmt"
	"time"

	"github.com/idgen/idgen/internal/engine/snowflake"
)

// Layout says how a snowflake's bits are spent. From the top: a zero sign bit,
// any unused bits, the time, the worker id and the sequence.
type Layout struct {
	// Epoch is the start of tick 0, in whole milliseconds.
	Epoch time.Time
	// Tick is the unit of the time bits, in whole milliseconds.
	Tick time.Duration
	// TimeBits, WorkerBits and SequenceBits add up to at most 63.
	TimeBits, WorkerBits, SequenceBits int
	// DataCenterBits is how many of the WorkerBits, from the top, name a data centre.
	DataCenterBits int
}

// Parts is a decoded snowflake.
type Parts struct {
	// Time is the start of the id's tick, in UTC.
	Time time.Time
	// WorkerID is all the worker bits; DataCenter and Worker are its two halves.
	WorkerID, DataCenter, Worker int64
	// Sequence tells apart the ids of one tick and worker id.
	Sequence int64
}

// DefaultLayout is 41/10/12 in milliseconds from 2020. It lasts until September 2089.
func DefaultLayout() Layout {
	return Layout{
		Epoch: time.UnixMilli(1577836800000).UTC(), Tick: time.Millisecond,
		TimeBits: 41, WorkerBits: 10, DataCenterBits: 5, SequenceBits: 12,
	}
}

// TwitterLayout is the default layout with Twitter's epoch, which
// bwmarrin/snowflake, Leaf and MyBatis-Plus also use. It lasts until July 2080.
func TwitterLayout() Layout {
	l := DefaultLayout()
	l.Epoch = time.UnixMilli(1288834974657).UTC()
	return l
}

// BaiduLayout is UidGenerator's 28/22/13 in seconds. It ran out in November
// 2024, so it decodes old ids; with a later Epoch it issues new ones.
func BaiduLayout() Layout {
	return Layout{
		Epoch: time.Unix(1463673600, 0).UTC(), Tick: time.Second,
		TimeBits: 28, WorkerBits: 22, SequenceBits: 13,
	}
}

// JavaScriptLayout is 38/7/8 in ticks of 10 ms from 2020. Its 53 bits fit a
// JavaScript number exactly. It has 128 worker ids, each good for 25,600 ids a
// second, and lasts until February 2107.
func JavaScriptLayout() Layout {
	return Layout{
		Epoch: DefaultLayout().Epoch, Tick: 10 * time.Millisecond,
		TimeBits: 38, WorkerBits: 7, SequenceBits: 8,
	}
}

// maxSpanMillis keeps all millisecond arithmetic within an int64.
const maxSpanMillis = 1 << 62

// Validate returns [ErrInvalidLayout] if the layout cannot work.
func (l Layout) Validate() error {
	var problem string
	switch {
	case l.TimeBits < 1 || l.SequenceBits < 1 || l.WorkerBits < 0:
		problem = "it needs at least 1 time bit and 1 sequence bit, and no negative width"
	case max(l.TimeBits, l.WorkerBits, l.SequenceBits) > 63 || l.bits() > 63:
		problem = "its widths add up to more than 63 bits"
	case l.DataCenterBits < 0 || l.DataCenterBits > l.WorkerBits:
		problem = "DataCenterBits must be between 0 and WorkerBits"
	case l.Tick <= 0 || l.Tick%time.Millisecond != 0:
		problem = "Tick must be a positive whole number of milliseconds"
	case l.Epoch.UTC().Year() < 1970 || l.Epoch.UTC().Year() > 9999:
		problem = "Epoch must be set, to a time in the years 1970 to 9999"
	case l.Epoch.Nanosecond()%int(time.Millisecond) != 0:
		problem = "Epoch must be a whole millisecond"
	case l.Tick.Milliseconds() > maxSpanMillis>>l.TimeBits:
		problem = "it spans more than 2^62 milliseconds"
	default:
		return nil
	}
	return fmt.Errorf("%w %q: %s", ErrInvalidLayout, l, problem)
}

// Expiry is the first instant for which a valid layout has no id.
func (l Layout) Expiry() time.Time {
	if l.Validate() != nil {
		return time.Time{}
	}
	return l.engine().Expiry()
}

// WorkerID joins a data centre and a worker within it.
func (l Layout) WorkerID(dataCenter, worker int64) (int64, error) {
	if err := l.Validate(); err != nil {
		return 0, err
	}
	low := l.WorkerBits - l.DataCenterBits
	if dataCenter < 0 || dataCenter > mask(l.DataCenterBits) {
		return 0, fmt.Errorf("%w: data centre %d is outside 0 to %d", ErrInvalidWorker, dataCenter, mask(l.DataCenterBits))
	}
	if worker < 0 || worker > mask(low) {
		return 0, fmt.Errorf("%w: worker %d is outside 0 to %d", ErrInvalidWorker, worker, mask(low))
	}
	return dataCenter<<low | worker, nil
}

// Compose builds the forward id of the tick that contains t.
func (l Layout) Compose(t time.Time, workerID, sequence int64) (int64, error) {
	if err := l.Validate(); err != nil {
		return 0, err
	}
	if err := l.checkWorkerID(workerID); err != nil {
		return 0, err
	}
	switch {
	case sequence < 0 || sequence > mask(l.SequenceBits):
		return 0, fmt.Errorf("%w: sequence %d is outside 0 to %d", ErrInvalidID, sequence, mask(l.SequenceBits))
	case t.Before(l.Epoch):
		return 0, fmt.Errorf("%w: %s is before the epoch, %s", ErrInvalidID, stamp(t), stamp(l.Epoch))
	case !t.Before(l.Expiry()):
		return 0, l.engine().Expired()
	}
	return l.engine().Pack(l.engine().TickOf(t.UnixMilli()), workerID) | sequence, nil
}

// Decode splits a forward id. Pass a reverse id through [Layout.Reverse] first.
func (l Layout) Decode(id int64) (Parts, error) {
	if err := l.Validate(); err != nil {
		return Parts{}, err
	}
	if id < 0 || id > mask(l.bits()) {
		return Parts{}, fmt.Errorf("%w: %d is outside this layout's 0 to %d", ErrInvalidID, id, mask(l.bits()))
	}
	workerID := id >> l.SequenceBits & mask(l.WorkerBits)
	low := l.WorkerBits - l.DataCenterBits
	return Parts{
		Time:       l.engine().TimeOf(id >> (l.WorkerBits + l.SequenceBits)),
		WorkerID:   workerID,
		DataCenter: workerID >> low,
		Worker:     workerID & mask(low),
		Sequence:   id & mask(l.SequenceBits),
	}, nil
}

// Reverse turns a forward id into its reverse form, and back. An invalid layout changes nothing.
func (l Layout) Reverse(id int64) int64 {
	if l.Validate() != nil {
		return id
	}
	return id ^ (l.engine().Pack(l.engine().MaxTick(), 0) | mask(l.SequenceBits))
}

// Bounds returns the lowest and highest id of the ticks that contain from
// through to, for a BETWEEN clause. It takes the option [Reverse]. A range that
// reaches past the layout's life is cut to it.
func (l Layout) Bounds(from, to time.Time, opts ...SnowflakeOption) (low, high int64, err error) {
	if err := l.Validate(); err != nil {
		return 0, 0, err
	}
	switch {
	case to.Before(from):
		return 0, 0, fmt.Errorf("%w: the range ends at %s, before it starts at %s", ErrInvalidID, stamp(to), stamp(from))
	case to.Before(l.Epoch):
		return 0, 0, fmt.Errorf("%w: the range ends before the epoch, %s", ErrInvalidID, stamp(l.Epoch))
	case !from.Before(l.Expiry()):
		return 0, 0, l.engine().Expired()
	}
	first, last := int64(0), l.engine().MaxTick()
	if from.After(l.Epoch) {
		first = l.engine().TickOf(from.UnixMilli())
	}
	if to.Before(l.Expiry()) {
		last = l.engine().TickOf(to.UnixMilli())
	}
	if reversed(opts) {
		first, last = l.engine().MaxTick()-last, l.engine().MaxTick()-first
	}
	return l.engine().Pack(first, 0), l.engine().Pack(last, mask(l.WorkerBits)) | mask(l.SequenceBits), nil
}

func (l Layout) checkWorkerID(id int64) error {
	if id < 0 || id > mask(l.WorkerBits) {
		return fmt.Errorf("%w: worker id %d is outside 0 to %d", ErrInvalidWorker, id, mask(l.WorkerBits))
	}
	return nil
}

func (l Layout) bits() int { return l.TimeBits + l.WorkerBits + l.SequenceBits }

// engine returns l with the arithmetic of a valid layout.
func (l Layout) engine() snowflake.Layout { return snowflake.Layout(l) }

func mask(bits int) int64 { return 1<<bits - 1 }

func stamp(t time.Time) string { return snowflake.Stamp(t) }
