package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strconv"
	"strings"

	"github.com/idgen/idgen/cmd/idgen/internal/idlist"
	"github.com/idgen/idgen/core"
)

// numberDecoder shows the values of a segment or gapless field.
type numberDecoder struct {
	out *output
	tag core.Tag
	// unscramble is set if the count of a scrambled number can be told.
	unscramble func(n int64) (int64, error)
	headed     bool
}

type decodedNumber struct {
	Text   string  `json:"text"`
	Number core.ID `json:"number"`
	// Count is what status shows and raise takes.
	Count *core.ID `json:"count,omitempty"`
	Shard *int64   `json:"shard,omitempty"`
}

// needsKey tells whether the scramble key is enough to recover a number's count. With per or reset it is not: each
// scope is scrambled differently, and a number does not say which scope it is from.
func needsKey(tag core.Tag) bool { return tag.Scramble != 0 && tag.Per == "" && tag.Reset == "" }

// withKey calls decode, during which d can read its key from db.
func (d *numberDecoder) withKey(ctx context.Context, db *database, decode func() error) error {
	// The log is discarded since it could show the password. Failures are returned as errors anyway.
	gen, err := core.New(db.store, core.Config{WaitTimeout: db.timeout, Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		return err
	}
	series, err := gen.Series(d.tag)
	if err == nil {
		d.unscramble = func(n int64) (int64, error) { return series.Count(ctx, core.Row{}, n) }
		err = decode()
	}
	if errors.Is(err, core.ErrRefused) {
		// The store's advice is to create a missing table, but a new one would have no key.
		cause, _, _ := strings.Cut(err.Error(), "; SkipCreate")
		err = fmt.Errorf("%s; check --dsn and --key-table", cause)
	}
	return errors.Join(err, gen.Close())
}

func (d *numberDecoder) print(value idlist.Value) error {
	text, n := value.Text, value.Number
	r := decodedNumber{Text: text, Number: core.ID(n), Shard: shardOf(d.tag, n)}
	count, countCell := n/max(d.tag.Shards, 1), printable("")
	if d.unscramble != nil {
		var err error
		if count, err = d.unscramble(n); err != nil {
			return err
		}
	}
	if d.unscramble != nil || d.tag.Scramble == 0 {
		r.Count, countCell = (*core.ID)(&count), strconv.FormatInt(count, 10)
	}
	const row = "%-19v  %-19v  %-5v  %v\n"
	if !d.headed && !d.out.json {
		d.headed = true
		_, _ = fmt.Fprintf(d.out, row, "NUMBER", "COUNT", "SHARD", "TEXT")
	}
	return d.out.record(r, row, n, countCell, shardCell(r.Shard), printable(text))
}

// shardOf is nil if the tag has no shards.
func shardOf(tag core.Tag, n int64) *int64 {
	if tag.Shards == 0 {
		return nil
	}
	shard := n % tag.Shards
	return &shard
}

func shardCell(shard *int64) string {
	if shard == nil {
		return printable("")
	}
	return strconv.FormatInt(*shard, 10)
}
