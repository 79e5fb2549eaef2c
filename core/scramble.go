package core

import (
	"context"
	"crypto/sha256"
	"fmt"
	"sync/atomic"

	"github.com/idgen/idgen/internal/numtext"
)

// scopeTweakSize is how many bytes of the SHA-256 of a scoped counter's name are its FF1 tweak.
const scopeTweakSize = 8

// scrambleDrawer turns the counts 1, 2, 3, … of a segment into numbers with a
// fixed count of digits, in an order that only the key's holder knows. That order
// is part of the storage format: in another, numbers would repeat.
type scrambleDrawer struct {
	counts *segmentDrawer
	key    *keyLoader
	// lowest is the lowest number with enough digits, such as 1,000,000.
	lowest int64
	warned atomic.Bool
}

func newScrambleDrawer(counts *segmentDrawer) (drawer, error) {
	tag := counts.series.tag
	key, err := counts.series.gen.keyLoader(tag.Biz)
	if err != nil {
		return nil, err
	}
	d := &scrambleDrawer{counts: counts, key: key, lowest: numtext.Pow10(tag.Scramble - 1)}
	counts.maxCount = 9 * d.lowest
	counts.series.gen.Segment(tag.Biz).biz.capacity.Store(counts.maxCount)
	return d, nil
}

// cipher gives each scope an order of its own. Otherwise a tenant could count
// another's rows by finding that tenant's numbers among its own.
func (d *scrambleDrawer) cipher(ctx context.Context, row Row, missing ifNoKey) (*numtext.FF1, error) {
	s := d.counts.series
	plain, err := d.key.load(ctx, s.tag.Scramble, missing)
	if err != nil || !s.scoped {
		return plain, err
	}
	digest := sha256.Sum256([]byte(s.Counter(row)))
	return plain.WithTweak(digest[:scopeTweakSize]), nil
}

// scramble encrypts again while the result starts with a zero. That walks along
// a cycle of the permutation, so no two counts end on the same number.
func (d *scrambleDrawer) scramble(f *numtext.FF1, count int64) int64 {
	n := f.Encrypt(uint64(d.lowest + count - 1))
	for int64(n) < d.lowest {
		n = f.Encrypt(n)
	}
	return int64(n)
}

func (d *scrambleDrawer) unscramble(f *numtext.FF1, number int64) (count int64) {
	n := f.Decrypt(uint64(number))
	for int64(n) < d.lowest {
		n = f.Decrypt(n)
	}
	return int64(n) - d.lowest + 1
}

func (d *scrambleDrawer) hasDigits(n int64) bool { return d.lowest <= n && n < 10*d.lowest }

// start lets the tables object to a new key or a new counter, before either is stored.
func (d *scrambleDrawer) start(ctx context.Context, row Row) (*numtext.FF1, error) {
	if err := d.mayMakeKey(ctx); err != nil {
		return nil, err
	}
	if d.counts.series.knowsTables() {
		if _, err := d.counts.started(ctx, row); err != nil {
			return nil, err
		}
	}
	return d.cipher(ctx, row, makeKey)
}

func (d *scrambleDrawer) mayMakeKey(ctx context.Context) error {
	s := d.counts.series
	if !s.knowsTables() {
		return nil
	}
	if key, err := d.key.find(ctx, ScrambleKey{}); key != nil || err != nil {
		return err
	}
	_, objection := s.highestInTables(ctx, Row{})
	if objection == nil {
		return nil
	}
	// The rows may be those of a rival who has made the key meanwhile.
	if key, _ := d.key.find(ctx, ScrambleKey{}); key != nil {
		return nil
	}
	return fmt.Errorf("biz %q has no key yet: %w", s.tag.Biz, objection)
}

func (d *scrambleDrawer) next(ctx context.Context, row Row) (int64, error) {
	f, err := d.start(ctx, row)
	if err != nil {
		return 0, err
	}
	for {
		count, err := d.counts.next(ctx, row)
		if err != nil {
			return 0, err
		}
		d.warnNearEnd(count)
		if n := d.scramble(f, count); !d.counts.series.format.Offends(n) {
			return n, nil
		}
	}
}

func (d *scrambleDrawer) fill(ctx context.Context, row Row, numbers []int64) error {
	f, err := d.start(ctx, row)
	if err != nil {
		return err
	}
	for rest := numbers; len(rest) > 0; {
		if err := d.counts.fill(ctx, row, rest); err != nil {
			return err
		}
		d.warnNearEnd(rest[len(rest)-1])
		for _, count := range rest {
			if n := d.scramble(f, count); !d.counts.series.format.Offends(n) {
				rest[0], rest = n, rest[1:]
			}
		}
	}
	return nil
}

func (d *scrambleDrawer) warnNearEnd(count int64) {
	if s, limit := d.counts.series, d.counts.maxCount; count > limit-limit/4 && !d.warned.Swap(true) {
		s.gen.cfg.log().Warn("idgen: a scrambled counter has used three quarters of its numbers; move to a new biz with more digits",
			"biz", s.tag.Biz, "digits", s.tag.Scramble, "used", count, "limit", limit)
	}
}

func (d *scrambleDrawer) skip(ctx context.Context, row Row, numbers []int64) error {
	segment := d.counts.segment(row)
	reserved := segment.highest()
	if reserved == 0 {
		return nil
	}
	f, err := d.cipher(ctx, row, makeKey)
	if err != nil {
		return err
	}
	var counts []int64
	for _, n := range numbers {
		if !d.hasDigits(n) {
			continue
		}
		if count := d.unscramble(f, n); count <= reserved {
			counts = append(counts, count)
		}
	}
	return segment.Skip(ctx, counts...)
}

func (d *scrambleDrawer) count(ctx context.Context, row Row, n int64) (int64, error) {
	if !d.hasDigits(n) {
		return 0, fmt.Errorf("%w: %d does not have %d digits", ErrInvalidID, n, d.counts.series.tag.Scramble)
	}
	f, err := d.cipher(ctx, row, failWithoutKey)
	if err != nil {
		return 0, err
	}
	return d.unscramble(f, n), nil
}

func (d *scrambleDrawer) warm(ctx context.Context) error {
	if err := d.mayMakeKey(ctx); err != nil {
		return err
	}
	if err := d.counts.warm(ctx); err != nil {
		return err
	}
	_, err := d.key.load(ctx, d.counts.series.tag.Scramble, makeKey)
	return err
}
