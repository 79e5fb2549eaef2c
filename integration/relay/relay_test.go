package relay_test

import (
	"bytes"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/integration/dbtest"
	"github.com/idgen/idgen/integration/relay"
)

func TestCountsDelaysAndCuts(t *testing.T) {
	dbtest.Each(t, dbtest.Servers(), func(t *testing.T, d dbtest.Database) {
		wire, through := relay.Before(t, d, 0)
		conn, err := through.Open(t).Conn(t.Context())
		require.NoError(t, err)
		defer func() { _ = conn.Close() }()
		assert.EqualValues(t, 1, wire.Counts().Connections)

		const delay = 20 * time.Millisecond
		wire.SetDelay(delay)
		start := time.Now()
		assert.Equal(t, relay.Counts{Trips: 3}, wire.Count(func() {
			for range 3 {
				require.NoError(t, conn.PingContext(t.Context()))
			}
		}))
		assert.GreaterOrEqual(t, time.Since(start), 3*delay)

		wire.Intercept(func(request []byte) relay.Fate {
			if bytes.Contains(request, []byte("CREATE")) {
				return relay.Cut
			}
			return relay.Pass
		})
		_, err = conn.ExecContext(t.Context(), "CREATE TABLE made (id int)")
		require.Error(t, err)
		assert.Zero(t, dbtest.Value[int](t, d.Open(t), "SELECT COUNT(*) FROM made"), "the server had done it")
	})
}

// The difference between the two is the delay that a client really sees.
func BenchmarkRoundTrip(b *testing.B) {
	for _, delay := range []time.Duration{0, time.Millisecond} {
		b.Run(delay.String(), func(b *testing.B) {
			_, through := relay.Before(b, dbtest.MySQL.Create(b), delay)
			db := through.Open(b)
			for b.Loop() {
				require.NoError(b, db.Ping())
			}
		})
	}
}
