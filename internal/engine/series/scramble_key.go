package series

import (
	"context"
	"crypto/aes"
	"crypto/rand"
	"encoding/hex"
	"fmt"
	"sync/atomic"

	"github.com/idgen/idgen/core/store"
	"github.com/idgen/idgen/internal/engine/errs"
	"github.com/idgen/idgen/internal/engine/numtext"
	"github.com/idgen/idgen/internal/engine/storecall"
	"github.com/idgen/idgen/internal/flight"
)

func newScrambleKey(digits int) store.ScrambleKey {
	var secret [16]byte
	_, _ = rand.Read(secret[:]) // it never fails
	return store.ScrambleKey{Digits: digits, Secret: hex.EncodeToString(secret[:])}
}

// keyLoader reads one biz's key from the store, once for the generator.
type keyLoader struct {
	engine *Engine
	biz    string
	calls  flight.Group[ifNoKey, *loadedKey]
	// committed is the key, once no rollback can take it away.
	committed atomic.Pointer[loadedKey]
}

type loadedKey struct {
	digits int
	cipher *numtext.FF1
}

func (e *Engine) keyLoader(biz string) *keyLoader {
	found, _ := e.keys.LoadOrStore(biz, &keyLoader{engine: e, biz: biz})
	loader, _ := found.(*keyLoader)
	return loader
}

// ifNoKey says what to do for a biz that has no key yet.
type ifNoKey bool

const makeKey, failWithoutKey ifNoKey = true, false

// find returns nil if there is no key, and fresh is zero.
func (l *keyLoader) find(ctx context.Context, fresh store.ScrambleKey) (*loadedKey, error) {
	if key := l.committed.Load(); key != nil {
		return key, nil
	}
	missing := ifNoKey(fresh.Digits != 0)
	call := func(ctx context.Context, inTx bool) (*loadedKey, error) {
		key, err := l.fetch(ctx, fresh)
		l.keep(ctx, key, inTx)
		return key, err
	}
	key, err := storecall.Ask(ctx, l.engine.Calls, &l.calls, missing, call)
	if err != nil {
		return nil, fmt.Errorf("the key of biz %q: %w", l.biz, err)
	}
	return key, nil
}

// keep remembers a key that the store has just given, unless that may yet be undone. key may be nil.
func (l *keyLoader) keep(ctx context.Context, key *loadedKey, inTx bool) {
	// The caller's transaction may have made the key, and after a rollback another process would make another.
	// An answer that comes late may be that of a commit which was cancelled.
	if key != nil && !inTx && ctx.Err() == nil {
		l.committed.Store(key)
	}
}

// load returns the cipher with no tweak.
func (l *keyLoader) load(ctx context.Context, digits int, missing ifNoKey) (*numtext.FF1, error) {
	var fresh store.ScrambleKey
	if missing == makeKey && l.committed.Load() == nil {
		fresh = newScrambleKey(digits)
	}
	key, err := l.find(ctx, fresh)
	switch {
	case err != nil:
		return nil, err
	case key == nil:
		return nil, fmt.Errorf("%w: biz %q has never issued a scrambled number", errs.ErrInvalidID, l.biz)
	case key.digits != digits:
		return nil, fmt.Errorf("%w: biz %q was first used with scramble=%d, and cannot change to %d; "+
			"give the new length a new biz",
			errs.ErrInvalidTag, l.biz, key.digits, digits)
	}
	return key.cipher, nil
}

// fetch returns nil if there is no key, and fresh is zero.
func (l *keyLoader) fetch(ctx context.Context, fresh store.ScrambleKey) (*loadedKey, error) {
	stored, err := l.engine.Store.LoadKey(ctx, l.biz, fresh)
	if err != nil || stored.Digits == 0 && fresh.Digits == 0 {
		return nil, err
	}
	return parseKey(stored)
}

func parseKey(stored store.ScrambleKey) (*loadedKey, error) {
	secret, hexErr := hex.DecodeString(stored.Secret)
	block, aesErr := aes.NewCipher(secret)
	if hexErr != nil || aesErr != nil || stored.Digits < MinScramble || stored.Digits > MaxScramble {
		// Not with hexErr, which quotes from the secret.
		return nil, fmt.Errorf("%w: the stored key is damaged; "+
			"restore it from a backup, since with a new one numbers would repeat", errs.ErrInvalidRow)
	}
	return &loadedKey{stored.Digits, numtext.NewFF1(block, stored.Digits, nil)}, nil
}
