package adapter

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/idgen/idgen/leafdao"
)

// With a single writer, what a transaction reserves may be rolled back, so it serves only the one call. A program that
// creates rows only in transactions would pay for a reservation with each. So after such a transaction has committed,
// its fields reserve a range for the next.

// latestWriter is the last transaction to draw where there is only one writer, and the fields that it drew for.
type latestWriter struct {
	mu      sync.Mutex
	conn    leafdao.Tx
	fillers []*FieldFiller
}

func (l *latestWriter) note(conn leafdao.Tx, f *FieldFiller) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.conn != conn {
		l.conn, l.fillers = conn, nil
	}
	if !slices.Contains(l.fillers, f) {
		l.fillers = append(l.fillers, f)
	}
}

func (l *latestWriter) take(conn leafdao.Tx) (fillers []*FieldFiller) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.conn == conn {
		fillers, l.conn, l.fillers = l.fillers, nil, nil
	}
	return fillers
}

// Committed is told of a transaction that has committed, by the Conn of its statements. It calls the database only if
// that has one writer, and a field that the transaction drew for has no ids reserved.
func (s *Source) Committed(conn leafdao.Tx) {
	if !s.dialect.SingleWriter {
		return
	}
	for _, f := range s.latestWriter.take(conn) {
		ctx, cancel := context.WithTimeout(context.Background(), aheadTimeout)
		_ = f.Series.Warm(ctx) // the next draw reserves for itself, and reports a failure
		cancel()
	}
}

// aheadTimeout is how long a commit waits for a free connection to reserve on.
const aheadTimeout = 50 * time.Millisecond
