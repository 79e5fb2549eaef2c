package core

import (
	"cmp"
	"fmt"
	"log/slog"
	"time"

	"github.com/idgen/idgen/core/store"
	"github.com/idgen/idgen/internal/engine/snowflake"
)

// NoTolerance as [Config.MaxRollback] makes every step back of the clock an error.
const NoTolerance time.Duration = -1

const (
	defaultWaitTimeout   = 10 * time.Second
	defaultMaxRollback   = 2 * time.Second
	defaultHorizon       = time.Minute
	defaultMaxClockAhead = 10 * time.Minute
	defaultMaxStep       = 100_000_000
	// maxDuration keeps sums of settings from overflowing.
	maxDuration = 50 * 365 * 24 * time.Hour
)

// Config tunes a [Generator]. The zero value of each field is its default.
type Config struct {
	// WaitTimeout bounds every wait, every store call and Close. Default 10 s.
	// Waits get shorter once the store has been silent for twice as long.
	WaitTimeout time.Duration
	// Logger gets warnings: rewound counters, failed refills, ids running out.
	// Default [slog.Default].
	Logger *slog.Logger

	// MaxStep caps the growth of a segment under load. Default 100,000,000. A
	// segment is never smaller than its row's step or than what callers wait for.
	MaxStep int64

	// Layout is the snowflakes' layout. Default [DefaultLayout].
	Layout Layout
	// Workers confines the worker ids to lease. Default: all.
	Workers Workers
	// Now is the wall clock. It is read at least once in each tick that issues
	// an id, from any goroutine. Default [time.Now].
	Now func() time.Time
	// MaxLead is how much future time a burst may borrow instead of waiting for
	// the next tick. Default 0.
	MaxLead time.Duration
	// MaxRollback is the largest step back of the clock that causes no error.
	// Default 2 s; see [NoTolerance].
	MaxRollback time.Duration
	// Horizon is how far ahead a lease reaches. Snowflakes in use outlast an outage
	// of half of what exceeds MaxLead, and a crashed process's worker id is free after
	// all of it. It must exceed MaxLead plus a tick. Default: MaxLead plus 1 min, or, for
	// a pinned worker id, about half of WaitTimeout, which it must stay below.
	Horizon time.Duration
	// MaxClockAhead is how far the clock may be ahead of the store's. Default 10 min.
	MaxClockAhead time.Duration
}

// settings is a valid Config with its defaults filled in, but for Now and Logger.
type settings struct {
	Config
	firstWorker, lastWorker int64
}

func (c Config) resolve(leased bool) (settings, error) {
	if err := c.checkRanges(); err != nil {
		return settings{}, err
	}
	c.WaitTimeout = cmp.Or(c.WaitTimeout, defaultWaitTimeout)
	c.MaxStep = cmp.Or(c.MaxStep, defaultMaxStep)
	c.MaxRollback = cmp.Or(c.MaxRollback, defaultMaxRollback)
	c.MaxClockAhead = cmp.Or(c.MaxClockAhead, defaultMaxClockAhead)
	c.Layout = cmp.Or(c.Layout, DefaultLayout())
	if err := c.Layout.Validate(); err != nil {
		return settings{}, err
	}
	first, last, err := c.Workers.resolve(c.Layout)
	if err != nil {
		return settings{}, err
	}
	pinned := first == last
	if leased {
		c.Horizon, err = c.horizon(pinned)
	} else if !pinned {
		err = fmt.Errorf("%w: a generator with no store needs Workers: core.PinWorker(dataCenter, worker)", ErrInvalidConfig)
	}
	return settings{c, first, last}, err
}

func (c Config) checkRanges() error {
	if c.MaxRollback == NoTolerance {
		c.MaxRollback = 0
	}
	for _, setting := range []struct {
		name  string
		value time.Duration
	}{
		{"WaitTimeout", c.WaitTimeout}, {"MaxLead", c.MaxLead}, {"MaxRollback", c.MaxRollback},
		{"Horizon", c.Horizon}, {"MaxClockAhead", c.MaxClockAhead}, {"Layout.Tick", max(c.Layout.Tick, 0)},
	} {
		if setting.value < 0 || setting.value > maxDuration {
			return fmt.Errorf("%w: %s is %s, outside 0 to 50 years", ErrInvalidConfig, setting.name, setting.value)
		}
	}
	if c.MaxStep < 0 || c.MaxStep > store.MaxStep {
		return fmt.Errorf("%w: MaxStep is %d, outside 0 to %d", ErrInvalidConfig, c.MaxStep, store.MaxStep)
	}
	return nil
}

func (c Config) horizon(pinned bool) (time.Duration, error) {
	least := c.MaxLead + c.Layout.Tick
	horizon := c.Horizon
	if horizon == 0 {
		horizon = c.MaxLead + max(defaultHorizon, 2*c.Layout.Tick)
		if pinned {
			horizon = min(horizon, (least+c.WaitTimeout)/2)
		}
	}
	switch {
	case pinned && max(horizon, least) >= c.WaitTimeout:
		return 0, fmt.Errorf("%w: a pinned worker id must be able to wait out a crashed holder, "+
			"so Horizon, and MaxLead plus a tick (%s), must be below WaitTimeout (%s)", ErrInvalidConfig, least, c.WaitTimeout)
	case horizon <= least:
		return 0, fmt.Errorf("%w: Horizon (%s) must exceed MaxLead plus a tick (%s)", ErrInvalidConfig, horizon, least)
	}
	return horizon, nil
}

func (s settings) forSnowflakes(leases Store) snowflake.Config {
	return snowflake.Config{
		Store:  leases,
		Layout: s.Layout.engine(), LayoutText: s.Layout.String(), FirstWorker: s.firstWorker, LastWorker: s.lastWorker,
		Now: s.Now, MaxLead: s.MaxLead, MaxRollback: s.MaxRollback, Horizon: s.Horizon, MaxClockAhead: s.MaxClockAhead,
	}
}
