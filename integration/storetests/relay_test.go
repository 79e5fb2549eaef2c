package storetests

import (
	"net"
	"regexp"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/integration/dbtest"
)

// relay passes bytes between clients and a server, and counts the round trips.
type relay struct {
	trips atomic.Int64
	// From round trip number muteAt, that one connection hears nothing more.
	muteAt atomic.Int64
	muted  chan struct{}
}

var address = regexp.MustCompile(`[\w.]+:\d+`)

// behindRelay returns d as reached through a new relay.
func behindRelay(t *testing.T, d dbtest.Database) (*relay, dbtest.Database) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	addresses := address.FindAllStringIndex(d.DSN, -1)
	at := addresses[len(addresses)-1]
	target := d.DSN[at[0]:at[1]]
	d.DSN = d.DSN[:at[0]] + listener.Addr().String() + d.DSN[at[1]:]

	r := &relay{muted: make(chan struct{}, 1)}
	ended := make(chan struct{})
	var running sync.WaitGroup
	running.Go(func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			running.Go(func() { r.serve(client, target, ended) })
		}
	})
	t.Cleanup(func() {
		close(ended)
		_ = listener.Close()
		running.Wait()
	})
	return r, d
}

func (r *relay) serve(client net.Conn, target string, ended <-chan struct{}) {
	var copying sync.WaitGroup
	defer copying.Wait()
	defer func() { _ = client.Close() }()
	server, err := net.Dial("tcp", target)
	if err != nil {
		return
	}
	defer func() { _ = server.Close() }()

	var asked, muted atomic.Bool
	hungUp := make(chan struct{}, 2)
	pass := func(to, from net.Conn, allow func() bool) {
		for buffer := make([]byte, 1<<16); ; {
			n, err := from.Read(buffer)
			if err != nil {
				break
			}
			if allow() {
				_, _ = to.Write(buffer[:n])
			}
		}
		if !muted.Load() {
			hungUp <- struct{}{}
		}
	}
	copying.Go(func() {
		pass(server, client, func() bool {
			asked.Store(true)
			return !muted.Load()
		})
	})
	copying.Go(func() {
		pass(client, server, func() bool {
			if asked.Swap(false) && r.trips.Add(1) == r.muteAt.Load() {
				muted.Store(true)
				r.muted <- struct{}{}
			}
			return !muted.Load()
		})
	})
	select {
	case <-hungUp:
	case <-ended:
	}
}

// count returns the round trips that call makes.
func (r *relay) count(call func()) int64 {
	before := r.trips.Load()
	call()
	return r.trips.Load() - before
}

// muteIn swallows the n-th reply from now, and all that follows on its connection.
func (r *relay) muteIn(n int64) { r.muteAt.Store(r.trips.Load() + n) }
