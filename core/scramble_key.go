package core

import (
	"context"
	"crypto/aes"
	"crypto/rand"
	"encoding/hex"
	"fmt"
	"io"
	"log/slog"
	"sync/atomic"

	"github.com/idgen/idgen/internal/engine/numtext"
	"github.com/idgen/idgen/internal/engine/storecall"
	"github.com/idgen/idgen/internal/flight"
)

// KeyStore is a [Store] that also keeps the keys of scrambled counters.
type KeyStore interface {
	// LoadKey returns the key of biz. If there is none, it first stores fresh,
	// or returns the zero key if fresh is that. A stored key never changes, and
	// callers who race all get the same one.
	LoadKey(ctx context.Context, biz string, fresh ScrambleKey) (ScrambleKey, error)
}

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

func newScrambleKey(digits int) ScrambleKey {
	var secret [16]byte
	_, _ = rand.Read(secret[:]) // it never fails
	return ScrambleKey{Digits: digits, Secret: hex.EncodeToString(secret[:])}
}

// keyLoader reads one biz's key from the store, once for the generator.
type keyLoader struct {
	gen   *Generator
	store KeyStore
	biz   string
	calls flight.Group[ifNoKey, *loadedKey]
	// committed is the key, once no rollback can take it away.
	committed atomic.Pointer[loadedKey]
}

type loadedKey struct {
	digits int
	cipher *numtext.FF1
}

func (g *Generator) keyLoader(biz string) (*keyLoader, error) {
	store, ok := storeAs[KeyStore](g.store)
	if !ok {
		return nil, fmt.Errorf("%w: scramble needs a store that is a core.KeyStore, and %T is not", ErrUnsupported, g.store)
	}
	found, _ := g.scrambleKeys.LoadOrStore(biz, &keyLoader{gen: g, store: store, biz: biz})
	loader, _ := found.(*keyLoader)
	return loader, nil
}

// ifNoKey says what to do for a biz that has no key yet.
type ifNoKey bool

const makeKey, failWithoutKey ifNoKey = true, false

// find returns nil if there is no key, and fresh is zero.
func (l *keyLoader) find(ctx context.Context, fresh ScrambleKey) (*loadedKey, error) {
	if key := l.committed.Load(); key != nil {
		return key, nil
	}
	missing := ifNoKey(fresh.Digits != 0)
	call := func(ctx context.Context, inTx bool) (*loadedKey, error) {
		key, err := l.fetch(ctx, fresh)
		// The caller's transaction may have made the key, and after a rollback another process would make another.
		// An answer that comes late may be that of a commit which was cancelled.
		if key != nil && !inTx && ctx.Err() == nil {
			l.committed.Store(key)
		}
		return key, err
	}
	key, err := storecall.Ask(ctx, l.gen.calls, &l.calls, missing, call)
	if err != nil {
		return nil, fmt.Errorf("the key of biz %q: %w", l.biz, err)
	}
	return key, nil
}

// load returns the cipher with no tweak.
func (l *keyLoader) load(ctx context.Context, digits int, missing ifNoKey) (*numtext.FF1, error) {
	var fresh ScrambleKey
	if missing == makeKey && l.committed.Load() == nil {
		fresh = newScrambleKey(digits)
	}
	key, err := l.find(ctx, fresh)
	switch {
	case err != nil:
		return nil, err
	case key == nil:
		return nil, fmt.Errorf("%w: biz %q has never issued a scrambled number", ErrInvalidID, l.biz)
	case key.digits != digits:
		return nil, fmt.Errorf("%w: biz %q was first used with scramble=%d, and cannot change to %d; "+
			"give the new length a new biz",
			ErrInvalidTag, l.biz, key.digits, digits)
	}
	return key.cipher, nil
}

// fetch returns nil if there is no key, and fresh is zero.
func (l *keyLoader) fetch(ctx context.Context, fresh ScrambleKey) (*loadedKey, error) {
	stored, err := l.store.LoadKey(ctx, l.biz, fresh)
	if err != nil || stored.Digits == 0 && fresh.Digits == 0 {
		return nil, err
	}
	secret, hexErr := hex.DecodeString(stored.Secret)
	block, aesErr := aes.NewCipher(secret)
	if hexErr != nil || aesErr != nil || stored.Digits < minScramble || stored.Digits > maxScramble {
		// Not with hexErr, which quotes from the secret.
		return nil, fmt.Errorf("%w: the stored key is damaged; "+
			"restore it from a backup, since with a new one numbers would repeat", ErrInvalidRow)
	}
	return &loadedKey{stored.Digits, numtext.NewFF1(block, stored.Digits, nil)}, nil
}
