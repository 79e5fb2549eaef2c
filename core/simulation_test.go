package core_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/idgen/idgen/core"
	corestore "github.com/idgen/idgen/core/store"
)

var (
	simSeed = flag.Uint64("sim.seed", 1, "the simulation's first seed")
	simRuns = flag.Uint64("sim.runs", 40, "how many seeds the simulation runs")
)

const (
	simWait    = 500 * time.Millisecond
	simHorizon = 300 * time.Millisecond
	simLength  = 10 * time.Second
	simHosts   = 6 // on four worker ids
)

// simErrors are all that a caller may get.
var simErrors = []error{
	core.ErrClosed, core.ErrClockBackwards, core.ErrClockAhead, core.ErrNoWorker, core.ErrTimeout, core.ErrUnavailable,
	context.DeadlineExceeded,
}

// TestSimulation runs real generators against every fault at once. A seed fixes
// the settings and each goroutine's dice; the Go scheduler still varies.
func TestSimulation(t *testing.T) {
	total := &tally{counts: map[string]int{}}
	for seed := *simSeed; seed < *simSeed+*simRuns && !t.Failed(); seed++ {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			defer func() {
				if t.Failed() {
					t.Logf("run again with -sim.seed=%d -sim.runs=1 -count=20", seed)
				}
			}()
			bubble(t, func(t *testing.T) { simulate(t, seed, total) })
		})
	}
	t.Log(total.counts)
	if *simRuns >= 20 && !t.Failed() {
		events := []string{
			"ids",
			"crash",
			"close",
			"pause",
			"step back",
			"jump ahead",
			"failure before commit",
			"failure after commit",
			"late commit",
			"backfilled",
		}
		for _, err := range simErrors {
			events = append(events, err.Error())
		}
		for _, event := range events {
			assert.Positive(t, total.counts[event], "%s never happened", event)
		}
	}
}

type tally struct {
	mu     sync.Mutex
	counts map[string]int
}

func (t *tally) add(event string, n int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.counts[event] += n
}

type dice struct {
	mu   sync.Mutex
	rand *rand.Rand
}

func newDice(seed, stream uint64) *dice { return &dice{rand: rand.New(rand.NewPCG(seed, stream))} }

func (d *dice) below(n int) int {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.rand.IntN(n)
}

func (d *dice) upTo(limit time.Duration) time.Duration {
	return time.Duration(d.below(int(limit/time.Microsecond))) * time.Microsecond
}

func (d *dice) fork() *dice { return newDice(uint64(d.below(1<<30)), 0) }

type world struct {
	t      *testing.T
	tally  *tally
	store  *core.MemoryStore
	layout core.Layout
	scope  core.Scope
	late   sync.WaitGroup

	mu     sync.Mutex
	issued map[issue]bool
}

// issue is an id of a biz, or of the snowflakes.
type issue struct {
	kind string
	id   int64
}

func simulate(t *testing.T, seed uint64, total *tally) {
	d := newDice(seed, 0)
	w := &world{t: t, tally: total, store: core.NewMemoryStore(), issued: map[issue]bool{}}
	w.layout = core.Layout{
		Epoch: newYear.Add(-time.Hour), Tick: time.Duration(1+d.below(20)) * time.Millisecond,
		TimeBits: 40, WorkerBits: 2, SequenceBits: 1 + d.below(3),
	}
	if d.below(4) == 0 {
		w.scope = corestore.ScopeCaller
	}
	var hosts sync.WaitGroup
	for host := range uint64(simHosts) {
		hosts.Go(func() {
			d, clock := newDice(seed, 1+host), &wallClock{}
			for time.Since(newYear) < simLength {
				w.live(d, clock)
			}
		})
	}
	hosts.Go(func() { w.backfill(newDice(seed, 1+simHosts)) })
	hosts.Wait()
	w.late.Wait()
}

// backfill issues ids for times that the hosts have been issuing ids in.
func (w *world) backfill(d *dice) {
	gen := newGenerator(w.t, w.store, core.Config{Layout: w.layout})
	b, err := gen.Backfill(w.t.Context())
	for err == nil && time.Since(newYear) < simLength {
		time.Sleep(d.upTo(w.layout.Tick))
		id, err := b.At(w.t.Context(), time.Now().Add(-d.upTo(time.Second)))
		if errors.Is(err, core.ErrNoWorker) {
			continue
		}
		w.tally.add("backfilled", 1)
		w.mu.Lock()
		if err != nil || w.issued[issue{"snowflake", id}] {
			w.t.Errorf("backfilled id %d was issued before, or failed: %v", id, err)
		}
		w.issued[issue{"snowflake", id}] = true
		w.mu.Unlock()
	}
}

// life is one generator, from its start to its Close or crash.
type life struct {
	*world
	gen         *core.Generator
	pausedUntil atomic.Int64
	highest     map[string]*atomic.Int64
}

func (w *world) live(d *dice, clock *wallClock) {
	l := &life{world: w, highest: map[string]*atomic.Int64{"snowflake": {}, "a": {}, "b": {}}}
	store := &link{Store: &lateStore{w.store, w, d.fork()}, scope: w.scope, around: l.faults(d.fork())}
	cfg := core.Config{
		Layout: w.layout, WaitTimeout: simWait, Horizon: simHorizon, MaxStep: 8,
		MaxLead: d.upTo(100*time.Millisecond) * time.Duration(d.below(2)), MaxRollback: 400 * time.Millisecond,
		MaxClockAhead: time.Second,
	}
	if d.below(5) > 0 {
		cfg.Now = clock.Now
	}
	if d.below(4) == 0 {
		cfg.Workers = core.PinWorker(0, int64(d.below(4)))
	}
	var err error
	if l.gen, err = core.New(store, cfg); err != nil {
		panic(err)
	}
	var callers sync.WaitGroup
	for range 3 {
		d := d.fork()
		callers.Go(func() {
			for l.call(d) {
				time.Sleep(d.upTo(2*w.layout.Tick) + l.pause())
			}
		})
	}
	for range 1 + d.below(8) {
		time.Sleep(d.upTo(simHorizon))
		l.disturb(d, clock)
	}
	event := []string{"close", "crash"}[d.below(2)]
	w.tally.add(event, 1)
	store.down.Store(event == "crash")
	assert.LessOrEqual(w.t, took(func() { _ = l.gen.Close() }), simWait)
	callers.Wait()
}

func (l *life) disturb(d *dice, clock *wallClock) {
	switch d.below(8) {
	case 0:
		l.tally.add("step back", 1)
		clock.step(-d.upTo(600 * time.Millisecond))
	case 1:
		l.tally.add("jump ahead", 1)
		clock.step(d.upTo(1500 * time.Millisecond))
	case 2:
		l.tally.add("pause", 1)
		l.pausedUntil.Store(int64(time.Since(newYear) + simHorizon + d.upTo(simHorizon)))
	case 3: // the clock is set right
		clock.offset.Store(0)
	default: // drift
		clock.step(d.upTo(20*time.Millisecond) - 10*time.Millisecond)
	}
}

// pause is what is left of a pause of the whole process.
func (l *life) pause() time.Duration {
	return max(time.Duration(l.pausedUntil.Load())-time.Since(newYear), 0)
}

func (l *life) faults(d *dice) func(context.Context, string, func() error) error {
	return func(ctx context.Context, _ string, call func() error) error {
		if err := sleep(ctx, d.upTo(10*time.Millisecond)+l.pause()); err != nil {
			return err
		}
		switch d.below(25) {
		case 0:
			l.tally.add("failure before commit", 1)
			return errStore
		case 1:
			l.tally.add("failure after commit", 1)
			return errors.Join(call(), errStore)
		case 2:
			return errors.Join(call(), sleep(ctx, time.Hour))
		}
		return errors.Join(call(), sleep(ctx, d.upTo(10*time.Millisecond)+l.pause()))
	}
}

// lateStore now and then reports a failure, and commits the write long after.
type lateStore struct {
	core.Store
	world *world
	dice  *dice
}

func (s *lateStore) SwapLease(ctx context.Context, req core.SwapRequest) (core.SwapResult, error) {
	if s.dice.below(25) > 0 {
		return s.Store.SwapLease(ctx, req)
	}
	s.world.late.Go(func() {
		time.Sleep(s.dice.upTo(2 * simHorizon))
		if res, _ := s.Store.SwapLease(context.Background(), req); res.Swapped {
			s.world.tally.add("late commit", 1)
		}
	})
	return core.SwapResult{}, errStore
}

// call draws once, and tells whether the generator is still open.
func (l *life) call(d *dice) bool {
	kind := []string{"snowflake", "snowflake", "a", "b"}[d.below(4)]
	var s sequence = l.gen.Snowflake()
	if kind != "snowflake" {
		s = l.gen.Segment(kind, core.Step(3))
	}
	ctx := l.t.Context()
	if d.below(5) == 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, d.upTo(20*time.Millisecond))
		defer cancel()
	}

	ids, highest := make([]int64, 1+d.below(2)*d.below(10)), l.highest[kind]
	floor := highest.Load()
	var err error
	waited := took(func() {
		switch {
		case len(ids) > 1:
			err = s.Fill(ctx, ids)
		case kind == "snowflake" && d.below(3) == 0:
			ids[0], err = l.gen.Snowflake().NextInShard(ctx, 2, int64(d.below(2)))
		default:
			ids[0], err = s.Next(ctx)
		}
	})
	if waited > time.Duration(len(ids))*(simWait+5*time.Millisecond) {
		l.t.Errorf("%d ids of %s took %s", len(ids), kind, waited)
	}
	if err != nil {
		l.expected(err)
		return !errors.Is(err, core.ErrClosed)
	}

	l.tally.add("ids", len(ids))
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, id := range ids {
		if id <= floor || l.issued[issue{kind, id}] {
			l.t.Errorf("%s %d came after %d; issued before: %t", kind, id, floor, l.issued[issue{kind, id}])
		}
		floor, l.issued[issue{kind, id}] = id, true
	}
	highest.Store(max(highest.Load(), floor))
	return true
}

func (l *life) expected(err error) {
	known := false
	for _, sentinel := range simErrors {
		if errors.Is(err, sentinel) {
			l.tally.add(sentinel.Error(), 1)
			known = true
		}
	}
	if !known {
		l.t.Errorf("unexpected error: %v", err)
	}
}
