package series

import (
	"context"
	"crypto/sha256"
	"fmt"
	"sync/atomic"

	"github.com/idgen/idgen/core/store"
	"github.com/idgen/idgen/internal/engine/errs"
	"github.com/idgen/idgen/internal/engine/numtext"
)

// The fewest and the most digits that a scrambled number may have.
const (
	MinScramble = 7
	MaxScramble = 18
)

// scopeTweakSize is how many bytes of the SHA-256 of a scoped counter's name are its FF1 tweak.
const scopeTweakSize = 8

// scrambleStrategy turns the counts 1, 2, 3, … of a segment into numbers with a
// fixed count of digits, in an order that only the key's holder knows. That order
// is part of the storage format: in another, numbers would repeat.
type scrambleStrategy struct {
	counts *segmentStrategy
	key    *keyLoader
	// lowest is the lowest number with enough digits, such as 1,000,000.
	lowest int64
	warned atomic.Bool
}

func newScrambleStrategy(counts *segmentStrategy) *scrambleStrategy {
	s := counts.series
	st := &scrambleStrategy{counts: counts, key: s.engine.keyLoader(s.spec.Biz)}
	st.lowest = numtext.Pow10(s.spec.Scramble - 1)
	counts.maxCount = 9 * st.lowest
	counts.biz.MarkScrambled()
	return st
}

// cipher gives each scope an order of its own. Otherwise a tenant could count
// another's rows by finding that tenant's numbers among its own.
func (st *scrambleStrategy) cipher(ctx context.Context, row Row, missing ifNoKey) (*numtext.FF1, error) {
	s := st.counts.series
	plain, err := st.key.load(ctx, s.spec.Scramble, missing)
	if err != nil || !s.scoped {
		return plain, err
	}
	digest := sha256.Sum256([]byte(s.Counter(row)))
	return plain.WithTweak(digest[:scopeTweakSize]), nil
}

// scramble encrypts again while the result starts with a zero. That walks along
// a cycle of the permutation, so no two counts end on the same number.
func (st *scrambleStrategy) scramble(f *numtext.FF1, count int64) int64 {
	n := f.Encrypt(uint64(st.lowest + count - 1))
	for int64(n) < st.lowest {
		n = f.Encrypt(n)
	}
	return int64(n)
}

func (st *scrambleStrategy) unscramble(f *numtext.FF1, number int64) (count int64) {
	n := f.Decrypt(uint64(number))
	for int64(n) < st.lowest {
		n = f.Decrypt(n)
	}
	return int64(n) - st.lowest + 1
}

func (st *scrambleStrategy) hasDigits(n int64) bool { return st.lowest <= n && n < 10*st.lowest }

// start lets the tables object to a new key or a new counter, before either is stored.
func (st *scrambleStrategy) start(ctx context.Context, call Call) (*numtext.FF1, error) {
	if err := st.mayMakeKey(ctx, call.Caller); err != nil {
		return nil, err
	}
	if st.counts.series.knowsTables(call.Caller) {
		if _, err := st.counts.started(ctx, call); err != nil {
			return nil, err
		}
	}
	return st.cipher(ctx, call.Row, makeKey)
}

func (st *scrambleStrategy) mayMakeKey(ctx context.Context, caller Caller) error {
	s := st.counts.series
	if !s.knowsTables(caller) {
		return nil
	}
	if key, err := st.key.find(ctx, store.ScrambleKey{}); key != nil || err != nil {
		return err
	}
	_, objection := s.highestInTables(ctx, Call{Caller: caller}, false)
	if objection == nil {
		return nil
	}
	// The rows may be those of a rival who has made the key meanwhile.
	if key, _ := st.key.find(ctx, store.ScrambleKey{}); key != nil {
		return nil
	}
	return fmt.Errorf("biz %q has no key yet: %w", s.spec.Biz, objection)
}

func (st *scrambleStrategy) next(ctx context.Context, call Call) (int64, error) {
	f, err := st.start(ctx, call)
	if err != nil {
		return 0, err
	}
	for {
		count, err := st.counts.next(ctx, call)
		if err != nil {
			return 0, err
		}
		st.warnNearEnd(count)
		if n := st.scramble(f, count); !st.counts.series.spec.Format.Offends(n) {
			return n, nil
		}
	}
}

func (st *scrambleStrategy) fill(ctx context.Context, call Call, numbers []int64) error {
	f, err := st.start(ctx, call)
	if err != nil {
		return err
	}
	for rest := numbers; len(rest) > 0; {
		if err := st.counts.fill(ctx, call, rest); err != nil {
			return err
		}
		st.warnNearEnd(rest[len(rest)-1])
		for _, count := range rest {
			if n := st.scramble(f, count); !st.counts.series.spec.Format.Offends(n) {
				rest[0], rest = n, rest[1:]
			}
		}
	}
	return nil
}

func (st *scrambleStrategy) warnNearEnd(count int64) {
	if s, limit := st.counts.series, st.counts.maxCount; count > limit-limit/4 && !st.warned.Swap(true) {
		s.engine.Calls.Log().Warn("idgen: a scrambled counter has used three quarters of its numbers; "+
			"move to a new biz with more digits",
			"biz", s.spec.Biz, "digits", s.spec.Scramble, "used", count, "limit", limit)
	}
}

func (st *scrambleStrategy) skip(ctx context.Context, call Call, numbers []int64) error {
	counter := st.counts.counter(call.Row)
	reserved := counter.Highest()
	if reserved == 0 {
		return nil
	}
	f, err := st.cipher(ctx, call.Row, makeKey)
	if err != nil {
		return err
	}
	var counts []int64
	for _, n := range numbers {
		if !st.hasDigits(n) {
			continue
		}
		if count := st.unscramble(f, n); count <= reserved {
			counts = append(counts, count)
		}
	}
	return counter.Skip(ctx, counts...)
}

func (st *scrambleStrategy) count(ctx context.Context, row Row, n int64) (int64, error) {
	if !st.hasDigits(n) {
		return 0, fmt.Errorf("%w: %d does not have %d digits", errs.ErrInvalidID, n, st.counts.series.spec.Scramble)
	}
	f, err := st.cipher(ctx, row, failWithoutKey)
	if err != nil {
		return 0, err
	}
	return st.unscramble(f, n), nil
}

func (st *scrambleStrategy) warm(ctx context.Context, call Call) error {
	if err := st.mayMakeKey(ctx, call.Caller); err != nil {
		return err
	}
	if err := st.counts.warm(ctx, call); err != nil {
		return err
	}
	_, err := st.key.load(ctx, st.counts.series.spec.Scramble, makeKey)
	return err
}
