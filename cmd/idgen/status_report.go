package main

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/core/store"
	"github.com/idgen/idgen/leafdao"
)

// report is what status shows.
type report struct {
	SegmentTable  string       `json:"segment_table"`
	Counters      []counterRow `json:"counters"`
	Scoped        []bizTotal   `json:"scoped,omitempty"`
	GaplessTable  string       `json:"gapless_table,omitempty"`
	Gapless       []gaplessRow `json:"gapless,omitempty"`
	ScopedGapless []bizTotal   `json:"scoped_gapless,omitempty"`
	WorkerTable   string       `json:"worker_table"`
	Layout        string       `json:"layout,omitempty"`
	Expiry        string       `json:"layout_expiry,omitempty"`
	Now           string       `json:"database_time,omitempty"`
	Leases        []leaseRow   `json:"leases"`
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
		r.Expiry, r.Now = formatTime(layout.Expiry()), formatTime(status.Workers.Now)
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

func newLeaseRow(layout core.Layout, lease store.Lease, now time.Time) leaseRow {
	ticks := int64(1) << layout.TimeBits
	startOf := func(tick int64) time.Time {
		return time.UnixMilli(layout.Epoch.UnixMilli() + min(max(tick, 0), ticks)*layout.Tick.Milliseconds())
	}
	until := startOf(min(lease.Ceiling, ticks) + 1)
	row := leaseRow{
		WorkerID: lease.WorkerID, Holder: lease.Holder, From: formatTime(startOf(lease.Since)), Until: formatTime(until),
	}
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
	writeTotals(w, "Counters for each scope in "+r.SegmentTable, r.Scoped)
	r.writeGapless(w)
	writeTotals(w, "Gapless counters for each scope in "+r.GaplessTable, r.ScopedGapless)
	r.writeLeases(w)
	_ = w.Flush() // a Builder takes everything
	return strings.TrimPrefix(text.String(), "\n")
}

func (r report) writeCounters(w io.Writer) {
	if len(r.Counters) > 0 {
		_, _ = fmt.Fprintf(w, "Counters in %s\nBIZ\tHIGHEST\tSTEP\n", r.SegmentTable)
	} else if len(r.Scoped) == 0 {
		_, _ = fmt.Fprintf(w, "No counters in %s.\n", r.SegmentTable)
	}
	for _, c := range r.Counters {
		_, _ = fmt.Fprintf(w, "%s\t%d\t%d\n", printable(c.Biz), c.Highest, c.Step)
	}
}

func (r report) writeGapless(w io.Writer) {
	if len(r.Gapless) > 0 {
		_, _ = fmt.Fprintf(w, "\nGapless counters in %s\nCOUNTER\tLAST\n", r.GaplessTable)
	}
	for _, c := range r.Gapless {
		_, _ = fmt.Fprintf(w, "%s\t%d\n", printable(c.Counter), c.Last)
	}
}

func writeTotals(w io.Writer, title string, totals []bizTotal) {
	if len(totals) > 0 {
		_, _ = fmt.Fprintf(w, "\n%s (--biz lists them)\nBIZ\tCOUNTERS\tTOTAL\n", title)
	}
	for _, t := range totals {
		_, _ = fmt.Fprintf(w, "%s\t%d\t%s\n", printable(t.Biz), t.Counters, t.Total)
	}
}

func (r report) writeLeases(w io.Writer) {
	if r.Layout != "" {
		_, _ = fmt.Fprintf(w, "\nLayout\t%s\nRuns out\t%s\nDatabase time\t%s\n",
			printable(r.Layout), printable(r.Expiry), printable(r.Now))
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
		_, _ = fmt.Fprintf(w, "%d\t%s\t%s\t%s\t%s\t%s\n",
			l.WorkerID, l.State, printable(l.From), printable(l.Until), printable(left), printable(l.Holder))
	}
}
