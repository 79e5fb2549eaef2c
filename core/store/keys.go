package store

import (
	"fmt"
	"io"
	"log/slog"
)

// ScrambleKey decides the order of a biz's scrambled numbers. Packages fmt and slog do not show it.
type ScrambleKey struct {
	// Digits is the tag's option "scramble".
	Digits int
	// Secret is an AES key, in hex.
	Secret string
}

const hiddenKey = "(secret)"

// Format implements [fmt.Formatter].
func (ScrambleKey) Format(f fmt.State, _ rune) { _, _ = io.WriteString(f, hiddenKey) }

// LogValue implements [slog.LogValuer].
func (ScrambleKey) LogValue() slog.Value { return slog.StringValue(hiddenKey) }
