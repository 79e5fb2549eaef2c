package leafdao

import (
	"context"
	"database/sql"

	"github.com/idgen/idgen/core"
)

var _ core.KeyStore = (*Store)(nil)

// LoadKey implements [core.KeyStore].
func (s *Store) LoadKey(ctx context.Context, biz string, fresh core.ScrambleKey) (key core.ScrambleKey, err error) {
	err = s.write(ctx, s.keys, func(ctx context.Context, q session) error {
		found := false
		// The lock keeps a proxy from asking a replica, which may not have the key yet.
		err := q.each(ctx, statement{"SELECT digits, secret FROM " + q.table + " WHERE biz = ?" + s.dialect.forUpdate, []any{biz}},
			func(rows *sql.Rows) error {
				found = true
				return rows.Scan(&key.Digits, &key.Secret)
			})
		if found || err != nil || fresh == (core.ScrambleKey{}) {
			return err
		}
		return &missingRow{statement{
			"INSERT INTO " + q.table + " (biz, digits, secret) VALUES (?, ?, ?)" + s.dialect.onDuplicate("biz"),
			[]any{biz, fresh.Digits, fresh.Secret},
		}}
	})
	return key, err
}
