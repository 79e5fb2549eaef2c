package relay

import (
	"bytes"
	"context"
	"net"
	"sync"
	"sync/atomic"
	"time"
)

const bufferSize = 64 << 10

// link is one client's connection, and the relay's own to the server.
type link struct {
	relay          *Relay
	client, server net.Conn
	muted          atomic.Bool

	mu      sync.Mutex
	request []byte // what the client has sent since the last reply
}

// packet is a part of a reply on its way. Parts travel together, so a long reply is delayed only once.
type packet struct {
	data []byte
	due  time.Time
}

// serve returns once a side has hung up, or ctx has ended.
func (r *Relay) serve(ctx context.Context, client net.Conn) {
	var copying sync.WaitGroup
	defer copying.Wait()
	defer func() { _ = client.Close() }()
	server, err := new(net.Dialer).DialContext(ctx, "tcp", r.target)
	if err != nil {
		return
	}
	defer func() { _ = server.Close() }()
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()

	l := &link{relay: r, client: client, server: server}
	onTheWay := make(chan packet, 1024)
	copying.Go(func() { l.readReplies(onTheWay) })
	for _, forward := range []func(){l.forwardRequests, func() { l.deliver(onTheWay) }} {
		copying.Go(func() {
			if forward(); !l.muted.Load() {
				hangUp()
			}
		})
	}
	<-ctx.Done()
}

func (l *link) forwardRequests() {
	for buffer := make([]byte, bufferSize); ; {
		n, err := l.client.Read(buffer)
		if err != nil || l.muted.Load() {
			return
		}
		l.mu.Lock()
		if len(l.request) < bufferSize {
			l.request = append(l.request, buffer[:n]...)
		}
		l.mu.Unlock()
		_, _ = l.server.Write(buffer[:n]) // readReplies notices a server that has gone
	}
}

func (l *link) readReplies(onTheWay chan<- packet) {
	defer close(onTheWay)
	for buffer := make([]byte, bufferSize); ; {
		n, err := l.server.Read(buffer)
		if err != nil {
			return
		}
		due := time.Now().Add(time.Duration(l.relay.delay.Load()))
		l.mu.Lock()
		request := l.request
		l.request = nil
		l.mu.Unlock()
		fate := Pass
		if request != nil {
			fate = l.relay.answered(request)
		}
		switch fate {
		case Mute:
			l.muted.Store(true)
		case CutAfter:
			_ = l.server.Close()
		}
		if fate == Mute || fate == Cut {
			return
		}
		onTheWay <- packet{bytes.Clone(buffer[:n]), due}
	}
}

func (l *link) deliver(onTheWay <-chan packet) {
	sleep, release := newSleeper()
	defer release()
	for p := range onTheWay {
		if wait := time.Until(p.due); wait > 0 {
			sleep(wait)
		}
		_, _ = l.client.Write(p.data) // forwardRequests notices a client that has gone
	}
}
