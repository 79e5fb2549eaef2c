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

type mysqlWire struct{}

func (mysqlWire) next(client *bufio.Reader) ([]byte, string, error) {
	const query, prepare = 0x03, 0x16
	m, err := readMessage(client, 4, func(h []byte) int { return 4 + int(binary.LittleEndian.Uint32(h)&0xffffff) })
	// The driver prepares a statement anew each time that it runs it.
	if err == nil && len(m) > 4 && m[3] == 0 && (m[4] == query || m[4] == prepare) {
		return m, string(m[5:]), nil
	}
	return m, "", err
}

func (mysqlWire) isError(reply []byte) bool { return len(reply) > 4 && reply[4] == 0xff }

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

func (*postgresWire) isError(reply []byte) bool { return reply[0] == 'E' }
