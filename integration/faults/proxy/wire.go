package proxy

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"io"
)

// wire reads one connection's side of a database protocol, with no TLS or compression.
type wire interface {
	// next returns the client's next message, and the SQL that it runs, if any.
	next(client *bufio.Reader) (message []byte, statement string, err error)
	// spoil changes a message that runs SQL into one that the server refuses.
	spoil(message []byte)
	// isError tells whether a reply that starts with these bytes reports an error.
	isError(reply []byte) bool
}

// maxMessage is the most that MySQL's header can say, and far more than any test sends.
const maxMessage = 1 << 24

var errFraming = errors.New("the client does not speak the expected protocol")

func readMessage(r *bufio.Reader, header int, total func(header []byte) int) ([]byte, error) {
	head, err := r.Peek(header)
	if err != nil {
		return nil, err
	}
	size := total(head)
	if size < header || size > header+maxMessage {
		return nil, errFraming
	}
	message := make([]byte, size)
	_, err = io.ReadFull(r, message)
	return message, err
}

type mysqlWire struct {
	// prepared is the last such statement. The driver prepares one anew each time that it runs it.
	prepared string
}

func (w *mysqlWire) next(client *bufio.Reader) ([]byte, string, error) {
	const query, prepare, execute = 0x03, 0x16, 0x17
	m, err := readMessage(client, 4, func(h []byte) int { return 4 + int(binary.LittleEndian.Uint32(h)&0xffffff) })
	if err != nil || len(m) <= 4 || m[3] != 0 {
		return m, "", err
	}
	switch m[4] {
	case query:
		return m, string(m[5:]), nil
	case prepare:
		w.prepared = string(m[5:])
	case execute:
		return m, w.prepared, nil
	}
	return m, "", nil
}

// spoil changes a query's first letter, or the number of a prepared statement.
func (*mysqlWire) spoil(message []byte) { message[5]++ }

func (*mysqlWire) isError(reply []byte) bool { return len(reply) > 4 && reply[4] == 0xff }

type postgresWire struct {
	prepared map[string]string // nil before the start-up message, which has no type byte
}

func (w *postgresWire) next(client *bufio.Reader) ([]byte, string, error) {
	if w.prepared == nil {
		w.prepared = map[string]string{}
		m, err := readMessage(client, 4, func(h []byte) int { return int(binary.BigEndian.Uint32(h)) })
		return m, "", err
	}
	m, err := readMessage(client, 5, func(h []byte) int { return 1 + int(binary.BigEndian.Uint32(h[1:])) })
	if err != nil {
		return nil, "", err
	}
	first, rest, _ := bytes.Cut(m[5:], []byte{0})
	second, _, _ := bytes.Cut(rest, []byte{0})
	switch m[0] {
	case 'Q': // text
		return m, string(first), nil
	case 'P': // name, text
		w.prepared[string(first)] = string(second)
	case 'B': // portal, name
		return m, w.prepared[string(second)], nil
	}
	return m, "", nil
}

// spoil changes a query's first letter, or that of the name of the statement to bind.
func (*postgresWire) spoil(message []byte) {
	if message[0] == 'B' {
		message[6]++
	} else {
		message[5]++
	}
}

// isError looks past the messages that confirm the steps before the statement is run.
func (*postgresWire) isError(reply []byte) bool {
	for len(reply) >= 5 && reply[0] != 'E' {
		reply = reply[min(len(reply), 1+int(binary.BigEndian.Uint32(reply[1:]))):]
	}
	return len(reply) >= 5
}
