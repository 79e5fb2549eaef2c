package core

import (
	"context"
	"iter"
	"reflect"
)

// Scoper is a [Store] that may not be called in the background, as on SQLite.
type Scoper interface {
	// Scope says how the store must be called for a caller with this context.
	Scope(ctx context.Context) (Scope, error)
}

// Scope says how a store must be called for a caller with a given context.
type Scope int

const (
	// ScopeBackground calls run on the generator's own goroutines, and outlive their callers.
	// It is the default; a store that has it has it for every context.
	ScopeBackground Scope = iota
	// ScopeCaller calls run on the caller's goroutine and context, and commit.
	ScopeCaller
	// ScopeTransaction calls run inside the caller's transaction, which may be
	// rolled back. The generator reserves only what that one call needs.
	ScopeTransaction
)

// CounterReader is a [Store] that can tell a new segment counter from one in use. Only a new one has
// to start above the application's tables; with another store each process reads them for each counter.
type CounterReader interface {
	// ReadCounter returns the highest id that has been reserved of biz, or 0 if the counter
	// has no row or no table. It creates nothing, and is called as ReserveSegment is.
	ReadCounter(ctx context.Context, biz string) (highest int64, err error)
}

// Pinger is a [Store] that [Generator.Health] can check before any id is drawn.
type Pinger interface {
	// Ping returns nil if the store answers.
	Ping(ctx context.Context) error
}

// StatsReporter is a [Store] that supplies [Stats.Store].
type StatsReporter interface {
	// StoreStats answers from memory.
	StoreStats() StoreStats
}

// Wrapper is a [Store] that passes its calls on to another, for instance to trace
// them. The generator looks for an optional interface on the wrapper first, and
// then on the store inside. A struct that embeds the other store needs no Unwrap.
type Wrapper interface {
	// Unwrap returns the store inside, or nil to hide it.
	Unwrap() Store
}

// maxWrappers ends the search in a wrapper that contains itself.
const maxWrappers = 100

// layers yields s and the stores inside it, the outermost first.
func layers(s Store) iter.Seq[Store] {
	return func(yield func(Store) bool) {
		for layer, depth := s, 0; layer != nil && depth < maxWrappers && yield(layer); depth++ {
			layer = unwrap(layer)
		}
	}
}

// storeAs returns the outermost layer of s that is a T.
func storeAs[T any](s Store) (found T, ok bool) {
	for layer := range layers(s) {
		if found, ok = layer.(T); ok {
			break
		}
	}
	return found, ok
}

// unwrap returns the store inside s, or nil.
func unwrap(s Store) Store {
	var inner Store
	if wrapper, ok := s.(Wrapper); ok {
		inner = wrapper.Unwrap()
	} else {
		inner = embeddedStore(s)
	}
	if isNilPointer(inner) {
		return nil
	}
	return inner
}

// embeddedStore returns the store that the struct s embeds, or nil. Embedding the
// interface Store promotes only its own methods, and so hides the optional ones.
func embeddedStore(s Store) Store {
	wrapper := reflect.Indirect(reflect.ValueOf(s))
	if wrapper.Kind() != reflect.Struct {
		return nil
	}
	for _, field := range reflect.VisibleFields(wrapper.Type()) {
		if !field.Anonymous || !field.IsExported() || !field.Type.Implements(reflect.TypeFor[Store]()) {
			continue
		}
		if value, err := wrapper.FieldByIndexErr(field.Index); err == nil {
			inner, _ := reflect.TypeAssert[Store](value)
			return inner
		}
	}
	return nil
}

func isNilPointer(s Store) bool {
	v := reflect.ValueOf(s)
	return v.Kind() == reflect.Pointer && v.IsNil()
}
