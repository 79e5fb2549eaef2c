// Package proxy is a loopback TCP proxy that follows the MySQL and PostgreSQL
// protocols far enough to break idgen's commits.
package proxy

import (
	"net"
	"sync"

	"github.com/idgen/idgen/schema"
)

// Action is what to do with a commit: a write to one of idgen's tables, which commits by itself.
type Action int

const (
	// Pass forwards the statement and its reply.
	Pass Action = iota
	// CutCommit cuts the connection before the server sees the write.
	CutCommit
	// SpoilCommit garbles the write, so that it fails on a connection that stays open.
	SpoilCommit
	// CutReply cuts the connection once the server has committed.
	CutReply
	// MuteReply lets the server commit. The client hears nothing more, not even of a hang-up.
	MuteReply
	actions
)

// Door is how new connections are received.
type Door int

const (
	// Open connects them to the server.
	Open Door = iota
	// Slammed closes them at once.
	Slammed
	// Silent keeps them open and never answers.
	Silent
)

// Counts says what a proxy has seen and done.
type Counts struct {
	// Accepted connections, and those of them that the client still has open.
	Accepted, Live int
	// Done counts the commits on which each action had its effect. For Pass,
	// CutReply and MuteReply, that takes the server's confirmation.
	Done [actions]int
	// Rejected counts the unspoilt UPDATEs that the server answered with an error.
	Rejected int
}

// Proxy stands between clients and one server. It is safe for concurrent use.
type Proxy struct {
	dialect  schema.Dialect
	listener net.Listener
	running  sync.WaitGroup

	mu     sync.Mutex
	target string
	door   Door
	decide func(schema.Table) Action
	links  map[*link]struct{}
	counts Counts
	closed bool
}

// Start listens on a free loopback port for clients of the server at target.
func Start(dialect schema.Dialect, target string) (*Proxy, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	p := &Proxy{dialect: dialect, listener: listener, target: target, links: map[*link]struct{}{}}
	p.running.Go(p.accept)
	return p, nil
}

// Addr is the address to give to clients.
func (p *Proxy) Addr() string { return p.listener.Addr().String() }

// Retarget sends new connections to another server.
func (p *Proxy) Retarget(target string) { p.locked(func() { p.target = target }) }

// SetDoor changes how new connections are received.
func (p *Proxy) SetDoor(door Door) { p.locked(func() { p.door = door }) }

// Intercept has decide choose the action for each commit, which waits meanwhile. With nil, all pass.
func (p *Proxy) Intercept(decide func(schema.Table) Action) { p.locked(func() { p.decide = decide }) }

// Counts returns a snapshot.
func (p *Proxy) Counts() Counts {
	p.mu.Lock()
	defer p.mu.Unlock()
	counts := p.counts
	counts.Live = len(p.links)
	return counts
}

// CutAll resets every connection, and returns how many there were.
func (p *Proxy) CutAll() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	for l := range p.links {
		l.cut()
	}
	return len(p.links)
}

// Close cuts every connection and waits for the proxy's goroutines.
func (p *Proxy) Close() {
	p.locked(func() { p.closed = true })
	_ = p.listener.Close()
	p.CutAll()
	p.running.Wait()
}

func (p *Proxy) locked(change func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	change()
}

func (p *Proxy) accept() {
	for {
		client, err := p.listener.Accept()
		if err != nil {
			return
		}
		l := newLink(p, client)
		p.mu.Lock()
		door, target := p.door, p.target
		if p.closed {
			door = Slammed
		}
		p.counts.Accepted++
		p.links[l] = struct{}{}
		p.mu.Unlock()
		p.running.Go(func() {
			l.serve(door, target)
			p.locked(func() { delete(p.links, l) })
		})
	}
}

func (p *Proxy) actionFor(table schema.Table) Action {
	p.mu.Lock()
	decide := p.decide
	p.mu.Unlock()
	if decide == nil {
		return Pass
	}
	return decide(table)
}
