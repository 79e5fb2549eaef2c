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
	"time"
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
	// turn lets one caller at a time ask a server, and the others use its answer.
	turn chan struct{}
	// committed is the key, once no rollback can take it away.
	committed atomic.Pointer[loadedKey]
}

type loadedKey struct {
	digits int
	cipher *ff1
}

func (g *Generator) keyLoader(biz string) (*keyLoader, error) {
	store, ok := storeAs[KeyStore](g.store)
	if !ok {
		return nil, fmt.Errorf("%w: scramble needs a store that is a core.KeyStore, and %T is not", ErrUnsupported, g.store)
	}
	found, _ := g.scrambleKeys.LoadOrStore(biz, &keyLoader{gen: g, store: store, biz: biz, turn: make(chan struct{}, 1)})
	loader, _ := found.(*keyLoader)
	return loader, nil
}

// ifNoKey says what to do for a biz that has no key yet.
type ifNoKey bool

const makeKey, failWithoutKey ifNoKey = true, false

// load returns the cipher with no tweak.
func (l *keyLoader) load(ctx context.Context, digits int, missing ifNoKey) (_ *ff1, err error) {
	key := l.committed.Load()
	if key == nil {
		var fresh ScrambleKey
		if missing == makeKey {
			fresh = newScrambleKey(digits)
		}
		if l.gen.inline() {
			key, err = l.fetchInline(ctx, fresh)
		} else {
			key, err = l.fetchInTurn(ctx, fresh)
		}
	}
	switch {
	case err != nil:
		return nil, fmt.Errorf("the key of biz %q: %w", l.biz, err)
	case key == nil:
		return nil, fmt.Errorf("%w: biz %q has never issued a scrambled number", ErrInvalidID, l.biz)
	case key.digits != digits:
		return nil, fmt.Errorf("%w: biz %q was first used with scramble=%d, and cannot change to %d; give the new length a new biz",
			ErrInvalidTag, l.biz, key.digits, digits)
	}
	return key.cipher, nil
}

// fetchInline keeps no key that it read in the caller's transaction. That
// transaction may have made it, and after a rollback another process would make another.
func (l *keyLoader) fetchInline(ctx context.Context, fresh ScrambleKey) (key *loadedKey, err error) {
	err = l.gen.callInline(ctx, time.Now().Add(l.gen.cfg.WaitTimeout), func(ctx context.Context, scope Scope) (err error) {
		if key, err = l.fetch(ctx, fresh); key != nil && scope != ScopeTransaction {
			l.committed.Store(key)
		}
		return err
	})
	return key, err
}

// fetchInTurn tries until the store answers or refuses, or WaitTimeout has passed.
func (l *keyLoader) fetchInTurn(ctx context.Context, fresh ScrambleKey) (*loadedKey, error) {
	// As in any background call, the store sees none of the caller's values.
	bounded, cancel := context.WithTimeout(l.gen.life, l.gen.cfg.WaitTimeout)
	defer cancel()
	defer context.AfterFunc(ctx, cancel)()
	select {
	case l.turn <- struct{}{}:
		defer func() { <-l.turn }()
	case <-bounded.Done():
		return nil, l.gen.gaveUp(ctx, nil)
	}
	for pause := minBackoff; l.committed.Load() == nil; pause = min(2*pause, maxBackoff) {
		key, err := callOrAbandon(bounded, l.gen, func(ctx context.Context) (*loadedKey, error) { return l.fetch(ctx, fresh) })
		switch {
		case err == nil:
			l.committed.Store(key)
			return key, nil
		case permanent(err):
			return nil, err
		default:
			select {
			case <-time.After(pause):
			case <-bounded.Done():
				return nil, l.gen.gaveUp(ctx, storeError(err))
			}
		}
	}
	return l.committed.Load(), nil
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
		return nil, fmt.Errorf("%w: the stored key is damaged; restore it from a backup, since with a new one numbers would repeat", ErrInvalidRow)
	}
	return &loadedKey{stored.Digits, newFF1(block, stored.Digits, nil)}, nil
}
