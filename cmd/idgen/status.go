package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/idgen/idgen/cmd/idgen/internal/dsn"
	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/leafdao"
)

func (a *app) statusCommand() *cobra.Command {
	var flags databaseFlags
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show the counters and leases in a database",
		Long: `Show the counters, gapless ones too, the snowflakes' layout and the leases on worker ids.

It only reads: it creates no row, table or SQLite file. It never reads scramble keys.` + dsnHelp,
		Example: `  idgen status --dsn shop.db
  idgen status --dsn 'app@tcp(localhost:3306)/leaf' --format leaf
  IDGEN_DSN=postgres://app@localhost/shop idgen status --json`,
		Args: arguments(0, 0, "no arguments (give the database with --dsn)"),
		RunE: func(cmd *cobra.Command, _ []string) error {
			return a.withDatabase(cmd, &flags, dsn.Read, a.status)
		},
	}
	flags.register(cmd)
	return cmd
}

func (a *app) status(ctx context.Context, db *database) error {
	status, err := db.store.Status(ctx)
	if err != nil {
		return err
	}
	if len(status.Counters) == 0 && len(db.overlookedLeaf(ctx)) > 0 {
		_, _ = fmt.Fprintln(a.stderr, "idgen: the table leaf_alloc has counters; give --format leaf to see them")
	}
	// An account may have rights on the other two tables only.
	gapless, err := db.store.GaplessCounters(ctx)
	if errors.Is(err, core.ErrRefused) {
		_, _ = fmt.Fprintf(a.stderr, "idgen: gapless counters are not shown, since this account cannot read %s\n", db.tables.GaplessTable)
	} else if err != nil {
		return err
	}
	// A damaged layout costs the leases their times, but the rest is still worth showing.
	r, layoutErr := newReport(db.tables, status)
	for _, c := range gapless {
		r.GaplessTable, r.Gapless = db.tables.GaplessTable, append(r.Gapless, gaplessRow{c.Name, core.ID(c.Last)})
	}
	return errors.Join(a.out.record(r, "%s", r), layoutErr)
}

type report struct {
	SegmentTable string       `json:"segment_table"`
	Counters     []counterRow `json:"counters"`
	GaplessTable string       `json:"gapless_table,omitempty"`
	Gapless      []gaplessRow `json:"gapless,omitempty"`
	WorkerTable  string       `json:"worker_table"`
	Layout       string       `json:"layout,omitempty"`
	Expiry       string       `json:"layout_expiry,omitempty"`
	Now          string       `json:"database_time,omitempty"`
	Leases       []leaseRow   `json:"leases"`
}

type counterRow struct {
	Biz     string  `json:"biz"`
	Highest core.ID `json:"highest"`
	Step    int64   `json:"step"`
}

type gaplessRow struct {
	Counter string  `json:"counter"`
	Last    core.ID `json:"last"`
}

type leaseRow struct {
	WorkerID int64  `json:"worker_id"`
	State    string `json:"state"`
	Holder   string `json:"holder"`
	From     string `json:"from,omitempty"`
	Until    string `json:"until,omitempty"`
	left     time.Duration
}

func newReport(t tables, status leafdao.Status) (r report, err error) {
	r = report{
		SegmentTable: t.SegmentTable, Counters: []counterRow{},
		WorkerTable: t.WorkerTable, Layout: status.Workers.Layout, Leases: []leaseRow{},
	}
	for _, c := range status.Counters {
		r.Counters = append(r.Counters, counterRow{c.Biz, core.ID(c.Highest), c.Step})
	}
	if r.Layout == "" && len(status.Workers.Leases) == 0 {
		return r, nil
	}
	layout, err := parseRecordedLayout(r.Layout)
	if err == nil {
		r.Expiry, r.Now = stamp(layout.Expiry()), stamp(status.Workers.Now)
	}
	for _, lease := range status.Workers.Leases {
		row := leaseRow{WorkerID: lease.WorkerID, State: "unknown", Holder: lease.Holder}
		if err == nil {
			row = newLeaseRow(layout, lease, status.Workers.Now)
		}
		r.Leases = append(r.Leases, row)
	}
	return r, err
}

func parseRecordedLayout(text string) (core.Layout, error) {
	layout, err := core.ParseLayout(text)
	if err != nil {
		return core.Layout{}, fmt.Errorf("the layout recorded in the lease table (worker_id -1) is damaged: %w", err)
	}
	return layout, nil
}

func newLeaseRow(layout core.Layout, lease core.Lease, now time.Time) leaseRow {
	ticks := int64(1) << layout.TimeBits
	startOf := func(tick int64) time.Time {
		return time.UnixMilli(layout.Epoch.UnixMilli() + min(max(tick, 0), ticks)*layout.Tick.Milliseconds())
	}
	until := startOf(min(lease.Ceiling, ticks) + 1)
	row := leaseRow{WorkerID: lease.WorkerID, Holder: lease.Holder, From: stamp(startOf(lease.Since)), Until: stamp(until)}
	switch {
	case lease.Holder == "":
		row.State = "released"
	case until.After(now):
		row.State, row.left = "held", until.Sub(now)
	default:
		row.State = "expired"
	}
	return row
}

// String returns the report as tables.
func (r report) String() string {
	var text strings.Builder
	w := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	r.writeCounters(w)
	r.writeGapless(w)
	r.writeLeases(w)
	_ = w.Flush() // a Builder takes everything
	return text.String()
}

func (r report) writeCounters(w io.Writer) {
	if len(r.Counters) == 0 {
		_, _ = fmt.Fprintf(w, "No counters in %s.\n", r.SegmentTable)
		return
	}
	_, _ = fmt.Fprintf(w, "Counters in %s\nBIZ\tHIGHEST\tSTEP\n", r.SegmentTable)
	for _, c := range r.Counters {
		_, _ = fmt.Fprintf(w, "%s\t%d\t%d\n", cell(c.Biz), c.Highest, c.Step)
	}
}

func (r report) writeGapless(w io.Writer) {
	if len(r.Gapless) > 0 {
		_, _ = fmt.Fprintf(w, "\nGapless counters in %s\nCOUNTER\tLAST\n", r.GaplessTable)
	}
	for _, c := range r.Gapless {
		_, _ = fmt.Fprintf(w, "%s\t%d\n", cell(c.Counter), c.Last)
	}
}

func (r report) writeLeases(w io.Writer) {
	if r.Layout != "" {
		_, _ = fmt.Fprintf(w, "\nLayout\t%s\nRuns out\t%s\nDatabase time\t%s\n", cell(r.Layout), cell(r.Expiry), cell(r.Now))
	}
	if len(r.Leases) == 0 {
		_, _ = fmt.Fprintf(w, "\nNo leases in %s.\n", r.WorkerTable)
		return
	}
	_, _ = fmt.Fprintf(w, "\nLeases in %s\nWORKER ID\tSTATE\tFROM\tUNTIL\tLEFT\tHOLDER\n", r.WorkerTable)
	for _, l := range r.Leases {
		left := ""
		if l.left > 0 {
			left = l.left.Round(time.Second).String()
		}
		_, _ = fmt.Fprintf(w, "%d\t%s\t%s\t%s\t%s\t%s\n", l.WorkerID, l.State, cell(l.From), cell(l.Until), cell(left), cell(l.Holder))
	}
}
