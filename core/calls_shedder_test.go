package core_test

import (
	"context"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/core"
)

// manyScopes draws from eight scopes in turn.
type manyScopes struct {
	gen   *core.Generator
	count atomic.Int64
}

func (m *manyScopes) scope() sequence {
	return m.gen.ScopedSegment("order", strconv.FormatInt(m.count.Add(1)%8, 10))
}

func (m *manyScopes) Next(ctx context.Context) (int64, error)     { return m.scope().Next(ctx) }
func (m *manyScopes) Fill(ctx context.Context, ids []int64) error { return m.scope().Fill(ctx, ids) }

func eachKind(t *testing.T, test func(t *testing.T, of func(*core.Generator) sequence)) {
	t.Helper()
	for name, of := range map[string]func(*core.Generator) sequence{
		"segment":   func(g *core.Generator) sequence { return g.Segment("order") },
		"scopes":    func(g *core.Generator) sequence { return &manyScopes{gen: g} },
		"snowflake": func(g *core.Generator) sequence { return g.Snowflake() },
	} {
		t.Run(name, func(t *testing.T) { bubble(t, func(t *testing.T) { test(t, of) }) })
	}
}

// A pooler has 10 connections and one queue. 100 clients each hold a connection while they draw an id.
func TestCallersWhoFillAPoolerLetTheStoreThrough(t *testing.T) {
	for _, queueTimeout := range []time.Duration{time.Hour, 5 * time.Second} {
		t.Run(queueTimeout.String(), func(t *testing.T) { testPooler(t, queueTimeout) })
	}
}

func testPooler(t *testing.T, queueTimeout time.Duration) {
	eachKind(t, func(t *testing.T, of func(*core.Generator) sequence) {
		pooler, store := make(chan struct{}, 10), newLink()
		store.around = func(ctx context.Context, _ string, call func() error) error {
			time.Sleep(time.Millisecond) // the clients are first in the queue
			select {
			case pooler <- struct{}{}:
				defer func() { <-pooler }()
				return call()
			case <-time.After(queueTimeout):
				return errStore
			case <-ctx.Done():
				return ctx.Err()
			}
		}
		ids := of(newGenerator(t, store, core.Config{}))

		var served atomic.Int64
		var clients sync.WaitGroup
		end := time.Now().Add(2 * time.Minute)
		for range 100 {
			clients.Go(func() {
				for done := false; !done && time.Now().Before(end); {
					pooler <- struct{}{}
					if _, err := ids.Next(t.Context()); err == nil {
						done = true
						served.Add(1)
					}
					<-pooler
				}
			})
		}
		clients.Wait()
		assert.EqualValues(t, 100, served.Load())
	})
}

func TestWaitsShortenOnlyWhileTheStoreStaysSilent(t *testing.T) {
	eachKind(t, func(t *testing.T, of func(*core.Generator) sequence) {
		store := newLink()
		store.around = func(ctx context.Context, _ string, _ func() error) error { return sleep(ctx, time.Hour) }
		ids := of(newGenerator(t, store, core.Config{}))
		wait := func() time.Duration {
			return took(func() { require.ErrorIs(t, failure(t, ids), core.ErrTimeout) })
		}
		assert.Equal(t, 10*time.Second, wait())
		assert.Equal(t, 10*time.Second, wait())
		for end := time.Now().Add(time.Minute); time.Now().Before(end); {
			wait()
		}
		assert.Equal(t, 10*time.Second/64, wait())
		assert.ErrorContains(t, failure(t, ids), "timed out after 156.25ms")

		time.Sleep(11 * time.Second)
		assert.Equal(t, 10*time.Second, wait(), "after a pause")

		store.down.Store(true)
		for range 10 {
			assert.Equal(t, 10*time.Second, wait(), "a store that fails does answer")
		}
	})
}
