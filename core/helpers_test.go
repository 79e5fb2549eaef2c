package core_test

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/idgen/idgen/core"
)

func TestMain(m *testing.M) {
	slog.SetDefault(slog.New(slog.DiscardHandler))
	goleak.VerifyTestMain(m)
}

var (
	newYear  = time.Date(2025, 1, 1, 0, 0, 0, 0, time.UTC)
	errStore = errors.New("the store is down")
)

// bubble runs test on a fake clock that has been moved past the default epoch.
func bubble(t *testing.T, test func(t *testing.T)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(time.Until(newYear))
		test(t)
	})
}

// wallClock runs with the monotonic clock, at an offset.
type wallClock struct{ offset atomic.Int64 }

func (c *wallClock) Now() time.Time       { return time.Now().Add(time.Duration(c.offset.Load())) }
func (c *wallClock) step(d time.Duration) { c.offset.Add(int64(d)) }

func stoppedAt(t time.Time) func() time.Time { return func() time.Time { return t } }

// link is one process's way to a store. Its zero fields pass calls straight through.
type link struct {
	core.Store
	down atomic.Bool
	// around gets the call's name: a biz, "read" or "swap".
	around func(ctx context.Context, name string, call func() error) error
	scope  core.Scope
	calls  atomic.Int64
}

func (l *link) do(ctx context.Context, name string, call func() error) error {
	l.calls.Add(1)
	switch {
	case l.down.Load():
		return errStore
	case l.around != nil:
		return l.around(ctx, name, call)
	default:
		return call()
	}
}

func (l *link) Scope(context.Context) (core.Scope, error) { return l.scope, nil }

func (l *link) Ping(ctx context.Context) error { return l.do(ctx, "ping", func() error { return nil }) }

// These return the store's result even with an error, as a trap for a generator that would use it.

func (l *link) ReserveSegment(ctx context.Context, req core.SegmentRequest) (res core.SegmentResult, err error) {
	err = l.do(ctx, req.Biz, func() error { res, err = l.Store.ReserveSegment(ctx, req); return err })
	return res, err
}

func (l *link) ReadLeases(ctx context.Context, req core.LeaseRequest) (res core.LeaseResult, err error) {
	err = l.do(ctx, "read", func() error { res, err = l.Store.ReadLeases(ctx, req); return err })
	res.Now = time.Now()
	return res, err
}

func (l *link) SwapLease(ctx context.Context, req core.SwapRequest) (res core.SwapResult, err error) {
	err = l.do(ctx, "swap", func() error { res, err = l.Store.SwapLease(ctx, req); return err })
	return res, err
}

func newLink() *link { return &link{Store: core.NewMemoryStore()} }

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func slowLink(latency time.Duration) *link {
	l := newLink()
	l.around = func(ctx context.Context, _ string, call func() error) error {
		return errors.Join(call(), sleep(ctx, latency))
	}
	return l
}

func newGenerator(t *testing.T, store core.Store, cfg core.Config) *core.Generator {
	t.Helper()
	gen, err := core.New(store, cfg)
	require.NoError(t, err)
	t.Cleanup(func() { _ = gen.Close() })
	return gen
}

type sequence interface {
	Next(context.Context) (int64, error)
	Fill(context.Context, []int64) error
}

func next(t *testing.T, s sequence) int64 {
	t.Helper()
	id, err := s.Next(t.Context())
	require.NoError(t, err)
	return id
}

func fill(t *testing.T, s sequence, n int) []int64 {
	t.Helper()
	ids := make([]int64, n)
	require.NoError(t, s.Fill(t.Context(), ids))
	return ids
}

func failure(t *testing.T, s sequence) error {
	t.Helper()
	id, err := s.Next(t.Context())
	require.Error(t, err)
	require.Zero(t, id)
	return err
}

func decode(t *testing.T, l core.Layout, id int64) core.Parts {
	t.Helper()
	parts, err := l.Decode(id)
	require.NoError(t, err)
	return parts
}

func rising(t *testing.T, ids ...int64) {
	t.Helper()
	for i := 1; i < len(ids); i++ {
		if ids[i] <= ids[i-1] {
			t.Fatalf("id %d is %d, after %d", i, ids[i], ids[i-1])
		}
	}
}

// took returns how long run takes on the bubble's clock.
func took(run func()) time.Duration {
	start := time.Now()
	run()
	return time.Since(start)
}

type logBuffer struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (b *logBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *logBuffer) count(text string) int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return bytes.Count(b.text.Bytes(), []byte(text))
}

func (b *logBuffer) logger() *slog.Logger { return slog.New(slog.NewTextHandler(b, nil)) }
