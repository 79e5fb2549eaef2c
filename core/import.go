package core

import "context"

type importKey struct{}

// WithImport marks the creates and updates made with ctx as an import, which may bring its own gapless numbers. A row
// then keeps the number that it is given, and the counter is raised to it.
//
// Without the mark, a write that brings a number fails with [ErrNumberChange], unless no number can be lost by it. A
// copy of a stored row, for one, simply gets the next number.
func WithImport(ctx context.Context) context.Context {
	return context.WithValue(ctx, importKey{}, true)
}

// IsImport tells whether ctx comes from [WithImport].
func IsImport(ctx context.Context) bool { return ctx.Value(importKey{}) != nil }
