package main

import (
	"fmt"
	"strings"

	"github.com/idgen/idgen/core"
)

// parseNumber reads plain decimal. The flag package's own integers would take 010 for 8.
func parseNumber(name, text string, least, most int64) (int64, error) {
	id, err := core.ParseID(strings.Trim(strings.TrimSpace(text), "\"'\ufeff"))
	if n := int64(id); err == nil && least <= n && n <= most {
		return n, nil
	}
	return 0, fmt.Errorf("%s is %.64q; it must be a whole number from %d to %d, in digits with no separators or exponent", name, text, least, most)
}

// parseWorkers reads a worker id, or a range such as 32-63.
func parseWorkers(text string) (core.Workers, error) {
	const most = 1<<62 - 1 // the layout has the real limit
	firstText, lastText, isRange := strings.Cut(text, "-")
	if !isRange {
		lastText = firstText
	}
	first, firstErr := parseNumber("", firstText, 0, most)
	last, lastErr := parseNumber("", lastText, first, most)
	if firstErr != nil || lastErr != nil {
		return core.Workers{}, fmt.Errorf("--workers is %.64q; it must be a worker id, or a rising range such as 32-63", text)
	}
	return core.WorkerRange(first, last), nil
}
