package leafdao

import (
	"context"
	"database/sql"

	"github.com/idgen/idgen/core/store"
)

// LoadKey implements [store.Store].
func (s *Store) LoadKey(ctx context.Context, biz string, fresh store.ScrambleKey) (store.ScrambleKey, error) {
	keys := make([]store.ScrambleKey, 1)
	err := s.write(ctx, s.keys, func(ctx context.Context, q querier) error {
		if err := readKeys(ctx, q, []string{biz}, keys); err != nil {
			return err
		}
		if none := (store.ScrambleKey{}); keys[0] != none || fresh == none {
			return nil
		}
		values := statement{"?, ?, ?", []any{biz, fresh.Digits, fresh.Secret}}
		return &missingRow{q.insert("biz", "digits, secret", values, statement{})}
	})
	return keys[0], err
}

// ReadKeys implements [store.Store].
func (s *Store) ReadKeys(ctx context.Context, bizzes []string) ([]store.ScrambleKey, error) {
	keys := make([]store.ScrambleKey, len(bizzes))
	err := s.readAsCaller(ctx, s.keys, func(ctx context.Context, q querier) error {
		return readKeys(ctx, q, bizzes, keys)
	})
	return keys, err
}

// readKeys sets the element of keys for each of bizzes that has one.
func readKeys(ctx context.Context, q querier, bizzes []string, keys []store.ScrambleKey) error {
	return q.eachNamed(ctx, "biz", bizzes, "digits, secret", func(rows *sql.Rows) error {
		var place int
		var key store.ScrambleKey
		err := rows.Scan(&place, &key.Digits, &key.Secret)
		keys[place] = key
		return err
	})
}
