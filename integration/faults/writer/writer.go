// Package writer is the application that the fault tests run as a process.
//
// It writes a [Report] as a line of JSON on standard output several times a
// second. The first byte on standard input starts its work, the second stops it,
// and the end of the input ends the process. Anything that idgen must never do
// ends it too, with a message and status 1.
package writer

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/goleak"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/integration/dbtest"
	"github.com/idgen/idgen/integration/faults/ledger"
)

// Variable is the environment variable that holds a [Spec] as JSON.
const Variable = "IDGEN_WRITER"

// Biz is the counter that all writers share.
const Biz = "order"

// Spec describes one process.
type Spec struct {
	Database dbtest.Database
	// Serial is unique to the process, and Ledger is the file for its ids.
	Serial int64
	Ledger string
	// ORMs adds inserts through GORM and ent, each with its own pool and generator.
	ORMs bool
	// Invoices, with ORMs, replaces all other work by gapless numbers in [InvoicesTable].
	Invoices bool
	// Drafts, with Invoices, adds the issuing of drafts in [DraftsTable].
	Drafts bool
	// Tenant, unless 0, adds draws from that tenant's counter.
	Tenant int64
	// Batch is the size of a direct draw, and Pause the rest after any operation.
	Batch int
	Pause time.Duration
	// SnowflakeBatch, unless 0, replaces Batch for snowflakes.
	SnowflakeBatch int
	// Rounds, unless 0, is how many operations each task does; then none may fail.
	Rounds int64

	WaitTimeout, Horizon time.Duration
	MaxStep              int64
	// Skew is added to the process's clock.
	Skew time.Duration
	// Unguarded turns the failover guard off, and makes the process put up with duplicate keys.
	Unguarded bool
}

// Report is a process's state. Counts are since its start.
type Report struct {
	At time.Time
	// These count what must go on happening. Progress has each task's successes, and Grants each
	// generator's reservations and lease renewals. They are empty before the work starts.
	Progress, Grants []int64
	// IDs counts the ids in the ledger.
	IDs int64
	// IDErrors are idgen's; SQLErrors are failures of the application's own statements.
	IDErrors, SQLErrors                int64
	Overflows, Rewinds, PrimaryChanges int64
	// Deadlocks counts the transactions that were run again after one.
	Deadlocks int64
	// LastError is for the message of a test that fails.
	LastError string
	// The slowest direct call since the last report began at SlowestAt.
	SlowestAt time.Time
	Slowest   time.Duration
	// Finished is set when all tasks have returned. Clean is set when all is
	// closed, with no connection in use and no goroutine left.
	Finished, Clean bool
}

type process struct {
	Spec
	file       *os.File
	operations atomic.Int64
	stop       chan struct{}

	mu         sync.Mutex
	report     Report
	generators []*core.Generator
}

// task is one goroutine's operation. owner is unique to the call.
type task func(owner int64) error

// Main runs the process that spec, a [Spec] as JSON, describes. It does not return.
func Main(spec string) {
	slog.SetDefault(slog.New(slog.DiscardHandler))
	p := &process{stop: make(chan struct{})}
	must(json.Unmarshal([]byte(spec), &p.Spec))
	var err error
	p.file, err = os.OpenFile(p.Ledger, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	must(err)

	start := make(chan struct{})
	go readSignals(start, p.stop)
	go p.sendReports()
	<-start
	baseline := goleak.IgnoreCurrent()

	apps := p.open()
	p.work(apps)
	<-p.stop
	for _, a := range apps {
		must(a.shutDown())
	}
	// pgx keeps a goroutine for up to 15 s on a connection that has stopped answering.
	must(within(30*time.Second, func() error { return goleak.Find(baseline) }))
	p.update(func(r *Report) { r.Clean = true })
	select {}
}

func readSignals(signals ...chan struct{}) {
	for _, signal := range signals {
		if _, err := os.Stdin.Read(make([]byte, 1)); err == nil {
			close(signal)
		}
	}
	_, _ = io.Copy(io.Discard, os.Stdin)
	os.Exit(0)
}

func (p *process) work(apps []*app) {
	var tasks []task
	var generators []*core.Generator
	for _, a := range apps {
		generators = append(generators, a.generator)
		tasks = append(tasks, a.inserts...)
		if p.Invoices {
			continue
		}
		tasks = append(tasks,
			p.drawing(ledger.Segments, a.generator.Segment(Biz), p.Batch),
			p.drawing(ledger.Snowflakes, a.generator.Snowflake(), cmp.Or(p.SnowflakeBatch, p.Batch)))
		if p.Tenant != 0 {
			tasks = append(tasks, p.drawing(ledger.Numbers, newTickets(a.generator, p.Tenant), p.Batch))
		}
	}
	p.update(func(r *Report) { r.Progress, p.generators = make([]int64, len(tasks)), generators })
	var running sync.WaitGroup
	for i, t := range tasks {
		running.Go(func() { p.repeat(i, t) })
	}
	running.Wait()
	p.update(func(r *Report) { r.Finished = true })
}

func (p *process) repeat(index int, t task) {
	for round := int64(0); p.Rounds == 0 || round < p.Rounds; round++ {
		err := t(p.Serial<<32 | p.operations.Add(1))
		if p.Rounds > 0 || !tolerable(err) && !p.Unguarded {
			must(err)
		}
		p.update(func(r *Report) {
			if err != nil {
				r.LastError = err.Error()
			}
			switch {
			case err == nil:
				r.Progress[index]++
			case outage(err):
				r.IDErrors++
			default:
				r.SQLErrors++
			}
		})
		select {
		case <-p.stop:
			return
		case <-time.After(p.Pause):
		}
	}
}

func (p *process) record(entries ...ledger.Entry) {
	must(ledger.Append(p.file, entries))
	p.update(func(r *Report) {
		for _, e := range entries {
			r.IDs += e.Count
		}
	})
}

func (p *process) update(change func(*Report)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	change(&p.report)
}

func (p *process) sendReports() {
	for out := json.NewEncoder(os.Stdout); ; time.Sleep(100 * time.Millisecond) {
		p.mu.Lock()
		r, generators := p.report, p.generators
		r.At, r.Progress, p.report.Slowest = time.Now(), slices.Clone(r.Progress), 0
		p.mu.Unlock()
		for _, g := range generators {
			stats := g.Stats()
			r.Grants = append(r.Grants, stats.Snowflake.Renewals)
			r.Overflows += stats.Store.PoolOverflows
			r.PrimaryChanges += stats.Store.PrimaryChanges
			for _, segment := range stats.Segments {
				if segment.Biz == Biz && !p.Invoices {
					r.Grants = append(r.Grants, segment.Fetches)
				}
				r.Rewinds += segment.Rewinds
			}
		}
		must(out.Encode(r))
	}
}

// within repeats check until it passes, and returns its last error after limit.
func within(limit time.Duration, check func() error) error {
	for deadline := time.Now().Add(limit); ; time.Sleep(20 * time.Millisecond) {
		if err := check(); err == nil || time.Now().After(deadline) {
			return err
		}
	}
}

func must(err error) {
	if err != nil {
		fmt.Fprintln(os.Stderr, "writer:", err)
		os.Exit(1)
	}
}
