// Package relay stands on loopback between clients and a database server, as a network would. It delays replies,
// counts connections and round trips, and can lose a reply. It knows no protocol.
package relay

import (
	"context"
	"errors"
	"net"
	"regexp"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/integration/dbtest"
)

// Counts is the traffic through a relay. A round trip is a reply to what a client has sent since the last reply,
// so those of a connection's handshake count too.
type Counts struct{ Connections, Trips int64 }

// Fate is what becomes of a reply.
type Fate int

const (
	// Pass delivers the reply.
	Pass Fate = iota
	// Cut closes the connection in its place.
	Cut
	// CutAfter delivers it, and then closes the connection, so the server does not get the next request.
	CutAfter
	// Mute swallows it and all that follows on its connection. Neither side learns if the other hangs up.
	Mute
)

// Relay is safe for concurrent use.
type Relay struct {
	target   string
	listener net.Listener
	stop     context.CancelFunc
	running  sync.WaitGroup

	delay, connections, trips atomic.Int64
	decide                    atomic.Pointer[func(request []byte) Fate]
}

var address = regexp.MustCompile(`[\w.]+:\d+`)

// Start returns a relay to the server of d, and d as reached through it. Each round trip takes longer by delay.
func Start(d dbtest.Database, delay time.Duration) (*Relay, dbtest.Database, error) {
	addresses := address.FindAllStringIndex(d.DSN, -1)
	if len(addresses) == 0 {
		return nil, d, errors.New("relay: the DSN of " + d.Name + " has no host:port")
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, d, err
	}
	at := addresses[len(addresses)-1] // an earlier one is a user and a password
	ctx, stop := context.WithCancel(context.Background())
	r := &Relay{target: d.DSN[at[0]:at[1]], listener: listener, stop: stop}
	d.DSN = d.DSN[:at[0]] + listener.Addr().String() + d.DSN[at[1]:]
	r.SetDelay(delay)
	r.running.Go(func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			r.connections.Add(1)
			r.running.Go(func() { r.serve(ctx, client) })
		}
	})
	return r, d, nil
}

// Before is Start for a test, after which the relay is closed.
func Before(t testing.TB, d dbtest.Database, delay time.Duration) (*Relay, dbtest.Database) {
	t.Helper()
	r, through, err := Start(d, delay)
	require.NoError(t, err)
	t.Cleanup(r.Close)
	return r, through
}

// Close ends every connection, and waits for the relay's goroutines.
func (r *Relay) Close() {
	r.stop()
	_ = r.listener.Close()
	r.running.Wait()
}

// SetDelay changes the delay, also for the connections that are open.
func (r *Relay) SetDelay(delay time.Duration) { r.delay.Store(int64(delay)) }

// Counts returns the traffic since the start.
func (r *Relay) Counts() Counts { return Counts{r.connections.Load(), r.trips.Load()} }

// Count returns the traffic while call runs.
func (r *Relay) Count(call func()) Counts {
	before := r.Counts()
	call()
	after := r.Counts()
	return Counts{after.Connections - before.Connections, after.Trips - before.Trips}
}

// Intercept calls decide in each round trip, once the server has answered and before the client hears of it.
// The request is what the client sent, or its beginning if it is long. With nil, all replies pass.
func (r *Relay) Intercept(decide func(request []byte) Fate) { r.decide.Store(&decide) }

// answered counts a round trip, and returns the fate of its reply.
func (r *Relay) answered(request []byte) Fate {
	r.trips.Add(1)
	if decide := r.decide.Load(); decide != nil && *decide != nil {
		return (*decide)(request)
	}
	return Pass
}
