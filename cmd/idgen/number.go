package main

import (
	"fmt"
	"strings"

	"github.com/idgen/idgen/core"
)

// parseNumber reads plain decimal. The flag package's own integers would take 010 for 8.
func parseNumber(name, text string, least, most int64) (int64, error) {
	id, err := core.ParseID(unquote(text))
	if n := int64(id); err == nil && least <= n && n <= most {
		return n, nil
	}
	return 0, fmt.Errorf("%s is %.64q; it must be a whole number from %d to %d, with no separators or exponent",
		name, text, least, most)
}

// parseWorkers takes what an application's configuration does, in quotes or not.
func parseWorkers(text string) (workers core.Workers, err error) {
	if err := workers.UnmarshalText([]byte(unquote(text))); err != nil {
		return core.Workers{}, fmt.Errorf("--workers: %w", err)
	}
	return workers, nil
}

func unquote(text string) string { return strings.Trim(strings.TrimSpace(text), "\"'\ufeff") }
