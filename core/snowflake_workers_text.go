package core

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
)

var errWorkersForm = errors.New("write all, a worker id, a rising range such as 32-63, datacenter=2, or " +
	"datacenter=2,worker=5")

// UnmarshalText reads one of these forms, in any letter case:
//
//	all
//	37                     that worker id
//	32-63                  WorkerRange(32, 63)
//	datacenter=2           DataCenter(2)
//	datacenter=2,worker=5  PinWorker(2, 5)
//
// Empty text is an error, so that a variable which was left unset does not allow every worker id.
func (w *Workers) UnmarshalText(text []byte) error {
	parsed, err := parseWorkers(string(text))
	if err != nil {
		return fmt.Errorf("%w %.64q: %w", ErrInvalidWorker, text, err)
	}
	*w = parsed
	return nil
}

func parseWorkers(text string) (Workers, error) {
	items, err := splitItems(text)
	switch {
	case err != nil:
		return Workers{}, fmt.Errorf("%w; %w", err, errWorkersForm)
	case len(items) == 1 && !items[0].hasValue:
		return parseWorkerRange(items[0].key)
	}
	var w Workers
	for _, it := range items {
		var n int64
		switch strings.NewReplacer("_", "", "-", "").Replace(it.key) {
		case "datacenter", "datacentre":
			w.DataCenter = &n
		case "worker":
			w.Worker = &n
		default:
			return Workers{}, fmt.Errorf("unknown setting %q; %w", it.key, errWorkersForm)
		}
		if n, err = it.number(0, math.MaxInt64); err != nil {
			return Workers{}, err
		}
	}
	return w.fromFields(), nil
}

func parseWorkerRange(text string) (Workers, error) {
	if text == "all" {
		return Workers{}, nil
	}
	firstText, lastText, isRange := strings.Cut(strings.ReplaceAll(text, "–", "-"), "-")
	if !isRange {
		lastText = firstText
	}
	first, firstErr := ParseID(firstText)
	last, lastErr := ParseID(lastText)
	if firstErr != nil || lastErr != nil || first > last {
		return Workers{}, errWorkersForm
	}
	return WorkerRange(int64(first), int64(last)), nil
}

// UnmarshalJSON reads the text of [Workers.UnmarshalText], a worker id, or an object
// such as {"datacenter": 2, "worker": 5}. null and {} change nothing.
func (w *Workers) UnmarshalJSON(data []byte) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	var value any
	if err := decoder.Decode(&value); err != nil {
		return fmt.Errorf("%w: %w", ErrInvalidWorker, err)
	}
	return w.set(value)
}

// UnmarshalYAML is [Workers.UnmarshalJSON] for YAML packages.
func (w *Workers) UnmarshalYAML(unmarshal func(any) error) error {
	var settings map[string]any
	if unmarshal(&settings) == nil {
		return w.set(settings)
	}
	var text string
	if unmarshal(&text) != nil {
		return fmt.Errorf("%w: %w", ErrInvalidWorker, errWorkersForm)
	}
	return w.set(text)
}

// UnmarshalTOML is [Workers.UnmarshalJSON] for github.com/BurntSushi/toml.
func (w *Workers) UnmarshalTOML(value any) error { return w.set(value) }

// set reads a decoded value: text, a number, or an object, whose unknown keys are an error.
func (w *Workers) set(value any) error {
	switch v := value.(type) {
	case nil:
	case map[string]any:
		var text []byte
		for _, key := range slices.Sorted(maps.Keys(v)) {
			text = fmt.Appendf(text, "%s=%v,", key, v[key])
		}
		if len(text) > 0 {
			return w.UnmarshalText(text[:len(text)-1])
		}
	default:
		return w.UnmarshalText(fmt.Append(nil, v))
	}
	return nil
}
