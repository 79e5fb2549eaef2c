package overflow

import (
	"database/sql"
	"errors"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestUnusedConn(t *testing.T) {
	for name, c := range map[string]struct {
		strict                bool
		serverLimit, wantPeak int64
	}{
		"goes over the limit":      {false, 9, 2},
		"stays under a strict one": {true, 9, 1},
		"makes room on the server": {false, 1, 1},
	} {
		t.Run(name, func(t *testing.T) {
			var open atomic.Int64
			db := sql.OpenDB(fakeConnector{fakeDriver{
				refuse: func() error {
					if open.Load() == c.serverLimit {
						return errors.New("too many connections")
					}
					open.Add(1)
					return nil
				},
				onClose: func() { open.Add(-1) },
			}})
			defer func() { assert.NoError(t, db.Close()) }()
			db.SetMaxOpenConns(1)
			require.NoError(t, db.Ping())

			conn, release, err := UnusedConn(t.Context(), db,
				Options{Strict: c.strict, OnOverflow: func() { t.Error("the application did not fill the pool") }})
			require.NoError(t, err)
			assert.False(t, WasUsed(conn))
			assert.LessOrEqual(t, open.Load(), c.wantPeak)
			release()
			assert.Zero(t, db.Stats().InUse)
			assert.Equal(t, 1, db.Stats().MaxOpenConnections)
		})
	}
}
