package faults

import (
	"bytes"
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/integration/faults/ledger"
	"github.com/idgen/idgen/integration/faults/writer"
)

// process is a running [writer].
type process struct {
	t      *testing.T
	spec   writer.Spec
	cmd    *exec.Cmd
	input  io.WriteCloser
	stderr bytes.Buffer // may be read once exited is closed
	exited chan struct{}
	ended  bool // by us

	mu   sync.Mutex
	last writer.Report
	// slowest leaves out the calls that began before thawedAt and were reported after a freeze.
	slowest  time.Duration
	thawedAt time.Time
	frozen   bool
}

func thisProgram(t *testing.T) string {
	t.Helper()
	self, err := os.Executable()
	require.NoError(t, err)
	return self
}

// spawn starts a process that waits for proceed.
func spawn(t *testing.T, spec writer.Spec) *process {
	t.Helper()
	return spawnProgram(t, thisProgram(t), spec)
}

func spawnProgram(t *testing.T, program string, spec writer.Spec) *process {
	t.Helper()
	spec.Ledger = filepath.Join(t.TempDir(), "ledger")
	encoded, err := json.Marshal(spec)
	require.NoError(t, err)
	p := &process{t: t, spec: spec, cmd: exec.Command(program), exited: make(chan struct{})}
	p.cmd.Env = append(os.Environ(), writer.Variable+"="+string(encoded), "GORACE=halt_on_error=1 atexit_sleep_ms=0")
	p.cmd.Stderr, p.cmd.SysProcAttr = &p.stderr, ownGroup()
	p.input, err = p.cmd.StdinPipe()
	require.NoError(t, err)
	output, err := p.cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, p.cmd.Start())
	go p.listen(output)
	t.Cleanup(func() {
		_ = p.cmd.Process.Kill()
		<-p.exited
	})
	return p
}

func (p *process) listen(output io.Reader) {
	defer close(p.exited)
	for reports := json.NewDecoder(output); ; {
		var r writer.Report
		if reports.Decode(&r) != nil {
			_ = p.cmd.Wait() // ProcessState has the outcome
			return
		}
		p.mu.Lock()
		if p.last = r; !p.frozen && r.SlowestAt.After(p.thawedAt) {
			p.slowest = max(p.slowest, r.Slowest)
		}
		p.mu.Unlock()
	}
}

// report returns the latest report. It fails the test if the process has ended by itself.
func (p *process) report() writer.Report {
	p.t.Helper()
	select {
	case <-p.exited:
		require.True(p.t, p.ended, "writer %d ended with %s:\n%s", p.spec.Serial, p.cmd.ProcessState, &p.stderr)
	default:
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.last
}

// await returns the first report seen that meets condition, or fails the test with the process's stacks.
func (p *process) await(what string, condition func(writer.Report) bool) (r writer.Report) {
	p.t.Helper()
	if !holdsSoon(func() bool { r = p.report(); return condition(r) }) {
		_ = p.cmd.Process.Signal(syscall.SIGQUIT)
		defer time.AfterFunc(5*time.Second, func() { _ = p.cmd.Process.Kill() }).Stop()
		<-p.exited
		p.t.Fatalf("writer %d: waited %s for %s; its last report was %+v\n%s", p.spec.Serial, hangLimit, what, r, &p.stderr)
	}
	return r
}

// workingSince returns a report of work that is no older than at.
func (p *process) workingSince(at time.Time) writer.Report {
	p.t.Helper()
	return p.await("a report", func(r writer.Report) bool { return r.At.After(at) && len(r.Progress) > 0 })
}

// progress picks from a report the counts that must rise.
type progress func(writer.Report) []int64

func ofTasks(r writer.Report) []int64 { return r.Progress }

func ofTasksAndGenerators(r writer.Report) []int64 { return slices.Concat(r.Progress, r.Grants) }

// awaitProgress waits until each of the counts is higher than in before.
func (p *process) awaitProgress(before writer.Report, counts progress) {
	p.t.Helper()
	p.await("progress in every task", func(r writer.Report) bool {
		for i, count := range counts(before) {
			if counts(r)[i] <= count {
				return false
			}
		}
		return true
	})
}

// proceed starts the work and, the second time, stops it.
func (p *process) proceed() {
	p.t.Helper()
	_, err := p.input.Write([]byte{'\n'})
	require.NoError(p.t, err, "writer %d: %+v", p.spec.Serial, p.report())
}

// shutDown stops the work and leaves the process running, with nothing open.
func (p *process) shutDown() {
	p.t.Helper()
	p.proceed()
	p.await("a clean shutdown", func(r writer.Report) bool { return r.Clean })
}

func (p *process) kill() {
	p.t.Helper()
	p.report()
	require.NoError(p.t, p.cmd.Process.Kill())
	<-p.exited
	p.ended = true
	require.Equal(p.t, "signal: killed", p.cmd.ProcessState.String(), &p.stderr)
}

// freeze may be called from any goroutine. It tells whether the process has stopped.
func (p *process) freeze() bool {
	p.mu.Lock()
	p.frozen = true
	p.mu.Unlock()
	return p.cmd.Process.Signal(stopSignal) == nil && holdsSoon(p.stopped)
}

// stopped asks the operating system.
func (p *process) stopped() bool {
	state, err := exec.Command("ps", "-o", "state=", "-p", strconv.Itoa(p.cmd.Process.Pid)).Output()
	return err == nil && bytes.HasPrefix(bytes.TrimSpace(state), []byte("T"))
}

func (p *process) thaw() {
	p.t.Helper()
	require.True(p.t, p.stopped(), "writer %d stayed frozen", p.spec.Serial)
	p.mu.Lock()
	defer p.mu.Unlock()
	require.NoError(p.t, p.cmd.Process.Signal(continueSignal))
	p.frozen, p.thawedAt = false, time.Now()
}

func (p *process) slowestCall() time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.slowest
}

// ledgers reads what the processes have recorded so far.
func ledgers(t *testing.T, processes ...*process) map[ledger.Kind][]ledger.Entry {
	t.Helper()
	byKind := map[ledger.Kind][]ledger.Entry{}
	for _, p := range processes {
		reported := p.report().IDs
		entries, err := ledger.Read(p.spec.Ledger)
		require.NoError(t, err)
		var count int64
		for _, e := range entries {
			byKind[e.Kind] = append(byKind[e.Kind], e)
			count += e.Count
		}
		require.GreaterOrEqual(t, count, reported, "the ledger has every id that writer %d reported", p.spec.Serial)
	}
	return byKind
}

func distinct(t *testing.T, entries []ledger.Entry) int64 {
	t.Helper()
	count, err := ledger.Distinct(entries)
	require.NoError(t, err)
	return count
}
