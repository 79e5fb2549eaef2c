package proxy

import (
	"bufio"
	"io"
	"net"
	"regexp"
	"time"

	"github.com/idgen/idgen/schema"
)

// write finds the table in an UPDATE or INSERT of idgen's. Its name may be quoted, and follow a schema's.
var write = regexp.MustCompile(
	`^(UPDATE|INSERT INTO) \S*(` + string(schema.Segment) + `|` + string(schema.Worker) + `)\b`)

// link is one client's connection.
type link struct {
	proxy  *Proxy
	client net.Conn
	wire   wire
	// awaited holds what the next reply is to. Clients send no write before
	// they have read all earlier replies, so the next reply is the write's.
	awaited chan commit
}

// commit is a write whose reply has not yet come.
type commit struct {
	action Action
	update bool
}

func newLink(p *Proxy, client net.Conn) *link {
	l := &link{proxy: p, client: client, wire: &mysqlWire{}, awaited: make(chan commit, 1)}
	if p.dialect == schema.Postgres {
		l.wire = &postgresWire{}
	}
	return l
}

// cut resets the client's side; serve then closes the server's.
func (l *link) cut() {
	if tcp, ok := l.client.(*net.TCPConn); ok {
		_ = tcp.SetLinger(0)
	}
	_ = l.client.Close()
}

// serve returns once the client's side is closed.
func (l *link) serve(door Door, target string) {
	defer l.cut()
	switch door {
	case Silent:
		_, _ = io.Copy(io.Discard, l.client)
	case Open:
		server, err := net.DialTimeout("tcp", target, 10*time.Second)
		if err != nil {
			return
		}
		defer func() { _ = server.Close() }()
		l.proxy.running.Go(func() { l.relayReplies(server) })
		l.relayRequests(server)
	}
}

func (l *link) relayRequests(server net.Conn) {
	from, to := bufio.NewReader(l.client), bufio.NewWriter(server)
	for {
		message, statement, err := l.wire.next(from)
		if err != nil {
			return
		}
		if match := write.FindStringSubmatch(statement); match != nil {
			action := l.proxy.actionFor(schema.Table(match[2]))
			switch action {
			case CutCommit:
				l.proxy.locked(func() { l.proxy.counts.Done[CutCommit]++ })
				return
			case SpoilCommit:
				l.wire.spoil(message)
			}
			l.awaited <- commit{action, match[1] == "UPDATE"}
		}
		// If the server has gone, relayReplies decides whether the client learns of it.
		_, _ = to.Write(message)
		if from.Buffered() == 0 {
			_ = to.Flush()
		}
	}
}

func (l *link) relayReplies(server net.Conn) {
	buffer := make([]byte, 16<<10)
	for {
		n, err := server.Read(buffer)
		if err != nil {
			_ = l.client.Close()
			return
		}
		switch l.settle(buffer[:n]) {
		case CutReply:
			l.cut()
			return
		case MuteReply:
			_, _ = io.Copy(io.Discard, server)
			return
		}
		_, _ = l.client.Write(buffer[:n]) // relayRequests notices a client that has gone
	}
}

// settle counts a reply if it is to a commit, and returns what to do with it.
func (l *link) settle(reply []byte) Action {
	select {
	case c := <-l.awaited:
		action := c.action
		failed := l.wire.isError(reply)
		l.proxy.locked(func() {
			if failed == (action == SpoilCommit) {
				l.proxy.counts.Done[action]++
			} else if failed && c.update {
				l.proxy.counts.Rejected++
			}
		})
		return action
	default:
		return Pass
	}
}
