package core

import "context"

type importKey struct{}

// WithImport marks the creates and updates made with ctx as an import, which may bring its own gapless numbers. A row
// then keeps the number that it is given, and the counter is raised to it.
//
// Without the mark, a new row that comes with a number fails with [ErrNumberChange], since that number would be lost.
// If a stored row has that number, the new one is taken for a copy of it, and gets the next.
func WithImport(ctx context.Context) context.Context {
	return context.WithValue(ctx, importKey{}, true)
}

// IsImport tells whether ctx comes from [WithImport].
func IsImport(ctx context.Context) bool { return ctx.Value(importKey{}) != nil }
