package storetests

import (
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/leafdao"
)

// logLines is what a store has logged.
type logLines struct {
	mu    sync.Mutex
	lines []string
}

func captureLog(cfg *leafdao.Config) *logLines {
	log := &logLines{}
	cfg.Logger = slog.New(slog.NewTextHandler(log, nil))
	return log
}

func (l *logLines) Write(line []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.lines = append(l.lines, string(line))
	return len(line), nil
}

// count returns how many lines have all the parts.
func (l *logLines) count(parts ...string) (n int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, line := range l.lines {
		if !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(line, part) }) {
			n++
		}
	}
	return n
}

// await allows for a store that does not wait long for its logger.
func (l *logLines) await(t *testing.T, parts ...string) {
	t.Helper()
	require.Eventually(t, func() bool { return l.count(parts...) > 0 }, 30*time.Second, time.Millisecond,
		"no line has %q", parts)
}
