package core

import (
	"encoding/json"
	"fmt"
	"maps"
	"time"
)

// layoutFields is a Layout without its methods. Decoders that find UnmarshalText
// refuse an object, so each of them has a method here that reads one into this.
type layoutFields Layout

// UnmarshalText reads as [ParseLayout] does, so that a layout can be set in a
// configuration file or the environment.
func (l *Layout) UnmarshalText(text []byte) error {
	parsed, err := ParseLayout(string(text))
	if err == nil {
		*l = parsed
	}
	return err
}

// UnmarshalJSON reads a string as [ParseLayout] does, or an object of Layout's fields.
func (l *Layout) UnmarshalJSON(data []byte) error {
	if string(data) == "null" {
		return nil
	}
	return l.UnmarshalYAML(func(into any) error { return json.Unmarshal(data, into) })
}

// UnmarshalYAML is [Layout.UnmarshalJSON] for YAML packages.
func (l *Layout) UnmarshalYAML(unmarshal func(any) error) error {
	var text string
	if unmarshal(&text) == nil {
		return l.UnmarshalText([]byte(text))
	}
	if err := unmarshal((*layoutFields)(l)); err != nil {
		return fmt.Errorf("%w: %w", ErrInvalidLayout, err)
	}
	return nil
}

// UnmarshalTOML is [Layout.UnmarshalJSON] for github.com/BurntSushi/toml.
func (l *Layout) UnmarshalTOML(value any) error {
	if table, ok := value.(map[string]any); ok {
		table = maps.Clone(table)
		for key, field := range table {
			// That package writes a tick as "10ms", where JSON has nanoseconds.
			if text, ok := field.(string); ok {
				if tick, err := time.ParseDuration(text); err == nil {
					table[key] = tick
				}
			}
		}
		value = table
	}
	data, err := json.Marshal(value)
	if err != nil {
		return fmt.Errorf("%w: %w", ErrInvalidLayout, err)
	}
	return l.UnmarshalJSON(data)
}
