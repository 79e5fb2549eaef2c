package storetest

import (
	"context"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/idgen/idgen/core"
)

func TestMemoryStore(t *testing.T) { Run(t, core.NewMemoryStore()) }

// flawedStore has the one flaw that fails the check of that name.
type flawedStore struct {
	core.MemoryStore
	flaw string
}

func (s *flawedStore) ReserveSegment(ctx context.Context, req request) (result, error) {
	switch {
	case s.flaw == "concurrent first use" && req.Biz == "race":
		return req.Apply(0, req.NewRowStep())
	case s.flaw == "ranges":
		req.Exact = false
	case s.flaw == "conditional ranges":
		req.IfBelow = 0
	case s.flaw == "limit":
		req.Floor = min(req.Floor, 1<<53)
	case s.flaw == "biz is text":
		req.Biz = strings.ToLower(req.Biz)
	case s.flaw == "ended context":
		ctx = context.WithoutCancel(ctx)
	}
	return s.MemoryStore.ReserveSegment(ctx, req)
}

func (s *flawedStore) ReadCounters(ctx context.Context, bizzes []string) ([]int64, error) {
	highest, err := s.MemoryStore.ReadCounters(ctx, bizzes)
	if s.flaw == "reading a counter" {
		highest[0]++
	}
	return highest, err
}

func (s *flawedStore) ReadLeases(ctx context.Context, req core.LeaseRequest) (core.LeaseResult, error) {
	res, err := s.MemoryStore.ReadLeases(ctx, req)
	if s.flaw == "one layout" {
		res.Layout = req.Layout
	}
	return res, err
}

func (s *flawedStore) SwapLease(ctx context.Context, req core.SwapRequest) (core.SwapResult, error) {
	res, err := s.MemoryStore.SwapLease(ctx, req)
	res.Swapped = res.Swapped || s.flaw == "one winner of a swap" && req.Create
	return res, err
}

type failureCounter struct {
	*testing.T
	failures atomic.Int64
}

func (c *failureCounter) Errorf(string, ...any) { c.failures.Add(1) }

func TestEachCheckFindsItsFlaw(t *testing.T) {
	for _, c := range checks {
		counter := &failureCounter{T: t}
		c.run(counter, &flawedStore{flaw: c.name})
		assert.Positive(t, counter.failures.Load(), c.name)
	}
}
