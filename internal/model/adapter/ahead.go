package adapter

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/idgen/idgen/internal/model/tagged"
	"github.com/idgen/idgen/leafdao"
)

// With a single writer, what a transaction reserves may be rolled back, so it serves only the one call. A program that
// creates rows only in transactions would pay for a reservation with each. So after such a transaction has committed,
// its fields reserve a range for the next.

// latestWriter is the last transaction to draw where there is only one writer, and the fields that it drew for.
type latestWriter struct {
	mu     sync.Mutex
	conn   leafdao.Tx
	fields []*tagged.Field
}

func (l *latestWriter) note(conn leafdao.Tx, f *tagged.Field) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.conn != conn {
		l.conn, l.fields = conn, nil
	}
	if !slices.Contains(l.fields, f) {
		l.fields = append(l.fields, f)
	}
}

func (l *latestWriter) take(conn leafdao.Tx) (fields []*tagged.Field) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.conn == conn {
		fields, l.conn, l.fields = l.fields, nil, nil
	}
	return fields
}

// Committed is told of a transaction that has committed, by the Conn of its statements. It calls the database only if
// that has one writer, and a field that the transaction drew for has no ids reserved.
func (s *Source) Committed(conn leafdao.Tx) {
	if !s.dialect.SingleWriter {
		return
	}
	for _, f := range s.latestWriter.take(conn) {
		ctx, cancel := context.WithTimeout(context.Background(), aheadTimeout)
		_ = f.Warm(ctx) // the next draw reserves for itself, and reports a failure
		cancel()
	}
}

// aheadTimeout is how long a commit waits for a free connection to reserve on.
const aheadTimeout = 50 * time.Millisecond
