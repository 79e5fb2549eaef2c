package leafdao

import (
	"context"
	"database/sql"

	"github.com/idgen/idgen/core/store"
)

// LoadKey implements [store.Store].
func (s *Store) LoadKey(ctx context.Context, biz string, fresh store.ScrambleKey) (key store.ScrambleKey, err error) {
	err = s.write(ctx, s.keys, func(ctx context.Context, q querier) error {
		found := false
		err := q.each(ctx, statement{"SELECT digits, secret FROM " + q.table + " WHERE biz = ?", []any{biz}},
			func(rows *sql.Rows) error {
				found = true
				return rows.Scan(&key.Digits, &key.Secret)
			})
		if found || err != nil || fresh == (store.ScrambleKey{}) {
			return err
		}
		values := statement{"?, ?, ?", []any{biz, fresh.Digits, fresh.Secret}}
		return &missingRow{q.insert("biz", "digits, secret", values, statement{})}
	})
	return key, err
}
