package core

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// String returns the form that [ParseLayout] reads. Stores record it to tell
// layouts apart, so it is part of the storage format.
func (l Layout) String() string {
	return fmt.Sprintf("bits=%d/%d/%d,datacenter=%d,tick=%dms,epoch=%s",
		l.TimeBits, l.WorkerBits, l.SequenceBits, l.DataCenterBits, l.Tick.Milliseconds(), stamp(l.Epoch))
}

// ParseLayout reads a preset's name (default, twitter, baidu or javascript),
// settings that change it, or both:
//
//	twitter
//	baidu,epoch=2026-01-01
//	bits=41/10/12,datacenter=5,tick=1ms,epoch=2020-01-01T00:00:00Z
//
// Settings without a preset change the default layout. bits are time, worker and
// sequence; giving them drops the preset's data centre bits unless the worker
// bits stay the same. An epoch is an RFC 3339 time, a UTC date, or Unix time
// with its unit, such as 1288834974657ms. Separators are as in [ParseTag].
func ParseLayout(text string) (Layout, error) {
	l, err := parseLayout(text)
	if err != nil {
		return Layout{}, fmt.Errorf("%w %q: %w", ErrInvalidLayout, text, err)
	}
	if err := l.Validate(); err != nil {
		return Layout{}, err
	}
	return l, nil
}

// MarshalText writes [Layout.String]. The zero Layout, which a [Config] takes for the default, is "default".
func (l Layout) MarshalText() ([]byte, error) {
	if l == (Layout{}) {
		return []byte("default"), nil
	}
	return []byte(l.String()), nil
}

// UnmarshalText reads as [ParseLayout] does, so that a layout can be set in a
// configuration file or the environment.
func (l *Layout) UnmarshalText(text []byte) error {
	parsed, err := ParseLayout(string(text))
	if err == nil {
		*l = parsed
	}
	return err
}

func parseLayout(text string) (Layout, error) {
	items, err := splitItems(text)
	if err != nil {
		return Layout{}, err
	}
	l := DefaultLayout()
	if !items[0].hasValue {
		if l, err = preset(items[0].key); err != nil {
			return Layout{}, err
		}
		items = items[1:]
	}
	presetWorkerBits, splitGiven := l.WorkerBits, false
	for _, it := range items {
		switch it.key {
		case "bits":
			err = l.setBits(it.value)
		case "datacenter", "datacentre":
			splitGiven = true
			var n int64
			n, err = it.number(0, 63)
			l.DataCenterBits = int(n)
		case "tick":
			l.Tick, err = time.ParseDuration(it.value)
		case "epoch":
			l.Epoch, err = parseEpoch(it.value)
		default:
			err = fmt.Errorf("unknown setting %q; use bits, datacenter, tick or epoch", it.key)
		}
		if err != nil {
			return Layout{}, err
		}
	}
	if !splitGiven && l.WorkerBits != presetWorkerBits {
		l.DataCenterBits = 0
	}
	return l, nil
}

func preset(name string) (Layout, error) {
	switch name {
	case "default":
		return DefaultLayout(), nil
	case "twitter":
		return TwitterLayout(), nil
	case "baidu":
		return BaiduLayout(), nil
	case "javascript", "js":
		return JavaScriptLayout(), nil
	}
	return Layout{}, fmt.Errorf("unknown preset %q; use default, twitter, baidu or javascript, or settings such as "+
		"bits=41/10/12", name)
}

func (l *Layout) setBits(text string) error {
	bad := errors.New("bits must be three widths (time, worker, sequence), such as 41/10/12")
	widths := strings.Split(text, "/")
	if len(widths) != 3 {
		return bad
	}
	for i, field := range []*int{&l.TimeBits, &l.WorkerBits, &l.SequenceBits} {
		n, err := strconv.Atoi(strings.TrimSpace(widths[i]))
		if err != nil {
			return bad
		}
		*field = n
	}
	return nil
}

func parseEpoch(text string) (time.Time, error) {
	upper := strings.ToUpper(text)
	for _, format := range []string{time.RFC3339Nano, time.DateOnly} {
		if t, err := time.Parse(format, upper); err == nil {
			return t.UTC(), nil
		}
	}
	digits, unit := strings.TrimRight(upper, " MS"), strings.TrimLeft(upper, "0123456789 ")
	if n, err := strconv.ParseInt(digits, 10, 50); err == nil {
		switch unit {
		case "MS":
			return time.UnixMilli(n).UTC(), nil
		case "S":
			return time.Unix(n, 0).UTC(), nil
		}
	}
	return time.Time{}, fmt.Errorf("epoch %q must be an RFC 3339 time, a date, or Unix time with its unit (s or ms)", text)
}
