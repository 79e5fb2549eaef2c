package series

import (
	"context"
	"strings"

	"github.com/idgen/idgen/core/store"
	"github.com/idgen/idgen/internal/engine/errs"
	"github.com/idgen/idgen/internal/engine/segment"
	"github.com/idgen/idgen/internal/engine/storecall"
)

// This file is for a program's start, which must cost no store call for each series, and use up no numbers.

// Find reads the counters and the scramble keys of all at once. It returns, for each series whose one segment counter
// exists, the highest number that any process has reserved. For a scrambled series, that is the count.
//
// A refusal is no error here. It may concern one series alone, whose own next call then reports it.
func (e *Engine) Find(ctx context.Context, all []*Series) (map[*Series]int64, error) {
	var unscoped []*segmentStrategy
	var counters []*segment.Counter
	var scrambled []string
	for _, s := range all {
		st, _ := s.strategy.(*segmentStrategy)
		if scramble, ok := s.strategy.(*scrambleStrategy); ok {
			st, scrambled = scramble.counts, append(scrambled, s.spec.Biz)
		}
		if st != nil && !s.scoped {
			unscoped, counters = append(unscoped, st), append(counters, st.biz)
		}
	}
	if err := e.findKeys(ctx, scrambled); err != nil && !errs.Permanent(err) {
		return nil, err
	}
	counts, err := e.Segments.Find(ctx, counters)
	if err != nil && !errs.Permanent(err) {
		return nil, err
	}
	stored := map[*Series]int64{}
	for i, count := range counts {
		if count > 0 {
			stored[unscoped[i].series] = unscoped[i].highestNumber(count)
		}
	}
	return stored, nil
}

// findKeys gives the loaders of bizzes the keys that are stored.
func (e *Engine) findKeys(ctx context.Context, bizzes []string) error {
	if len(bizzes) == 0 {
		return nil
	}
	read := func(ctx context.Context, inTx bool) ([]store.ScrambleKey, error) {
		keys, err := e.Store.ReadKeys(ctx, bizzes)
		for i := 0; err == nil && i < min(len(keys), len(bizzes)); i++ {
			key, _ := parseKey(keys[i]) // the loader reports a damaged one, when it reads that again
			e.keyLoader(bizzes[i]).keep(ctx, key, inTx)
		}
		return keys, err
	}
	_, err := storecall.Ask(ctx, e.Calls, &e.keyReads, strings.Join(bizzes, "\x00"), read)
	return err
}

// Prepare is [Series.Warm] after [Engine.Find]. It reserves numbers only to create a series' one segment counter. A
// range from a counter that exists would be lost at each start of a program that has no use for it.
func (s *Series) Prepare(ctx context.Context, capacity Capacity) error {
	return s.strategy.warm(ctx, Call{Caller: s.ownTable, Capacity: capacity, onlyIfNew: true})
}
