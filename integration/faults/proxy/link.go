package proxy

import (
	"bufio"
	"bytes"
	"io"
	"net"
	"strings"
	"time"

	"github.com/idgen/idgen/schema"
)

// link is one client's connection.
type link struct {
	proxy  *Proxy
	client net.Conn
	wire   wire
	// awaited holds the action for the next reply. Clients send no COMMIT before
	// they have read all earlier replies, so the next reply is the COMMIT's.
	awaited chan Action
}

func newLink(p *Proxy, client net.Conn) *link {
	l := &link{proxy: p, client: client, wire: mysqlWire{}, awaited: make(chan Action, 1)}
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
	var updated schema.Table
	for {
		message, statement, err := l.wire.next(from)
		if err != nil {
			return
		}
		switch table := updatedBy(statement); {
		case table != "":
			updated = table
			l.proxy.actionFor(Step{Table: table})
		case statement == "ROLLBACK":
			updated = ""
		case statement == "COMMIT" && updated != "":
			action := l.proxy.actionFor(Step{Table: updated, Commit: true})
			updated = ""
			switch action {
			case CutCommit:
				l.proxy.locked(func() { l.proxy.counts.Done[CutCommit]++ })
				return
			case SpoilCommit:
				message = bytes.Replace(message, []byte("COMMIT"), []byte("COMMYT"), 1)
			}
			l.awaited <- action
		}
		// If the server has gone, relayReplies decides whether the client learns of it.
		_, _ = to.Write(message)
		if from.Buffered() == 0 {
			_ = to.Flush()
		}
	}
}

func updatedBy(statement string) schema.Table {
	if rest, ok := strings.CutPrefix(statement, "UPDATE "); ok {
		name, _, _ := strings.Cut(rest, " ")
		if table := schema.Table(strings.Trim(name, "`\"")); table == schema.Segment || table == schema.Worker {
			return table
		}
	}
	return ""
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

// settle counts a reply if it is to a COMMIT, and returns what to do with it.
func (l *link) settle(reply []byte) Action {
	select {
	case action := <-l.awaited:
		failed := l.wire.isError(reply)
		l.proxy.locked(func() {
			if failed == (action == SpoilCommit) {
				l.proxy.counts.Done[action]++
			} else if failed {
				l.proxy.counts.Rejected++
			}
		})
		return action
	default:
		return Pass
	}
}
