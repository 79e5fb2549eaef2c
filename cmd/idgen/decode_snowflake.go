package main

import (
	"fmt"

	"github.com/idgen/idgen/cmd/idgen/internal/idlist"
	"github.com/idgen/idgen/core"
)

type decoded struct {
	ID         core.ID `json:"id"`
	Time       string  `json:"time"`
	DataCenter int64   `json:"datacenter"`
	Worker     int64   `json:"worker"`
	WorkerID   int64   `json:"worker_id"`
	Sequence   int64   `json:"sequence"`
	// These are set only with a tag.
	Shard *int64 `json:"shard,omitempty"`
	Text  string `json:"text,omitempty"`
}

// snowflakeDecoder shows the parts of snowflakes.
type snowflakeDecoder struct {
	out             *output
	layout          core.Layout
	tag             core.Tag // zero without --tag
	reverse, headed bool
}

func (d *snowflakeDecoder) print(value idlist.Value) error {
	text, id := value.Text, value.Number
	// Decoding it as it is comes first, so that an error quotes the id that was given.
	parts, err := d.layout.Decode(id)
	if err == nil && d.reverse {
		parts, err = d.layout.Decode(d.layout.Reverse(id))
	}
	if err != nil {
		return err
	}
	r := decoded{
		ID: core.ID(id), Time: formatTime(parts.Time), DataCenter: parts.DataCenter, Worker: parts.Worker,
		WorkerID: parts.WorkerID, Sequence: parts.Sequence, Shard: shardOf(d.tag, id),
	}
	// The widths are fixed because rows are printed as they come.
	row := "%-19v  %-24v  %-10v  %-7v  %v\n"
	heading := []any{"ID", "TIME", "DATACENTER", "WORKER", "SEQUENCE"}
	cells := []any{r.ID, r.Time, r.DataCenter, r.Worker, r.Sequence}
	if d.tag.Strategy != core.StrategyNone {
		r.Text, row = text, "%-19v  %-24v  %-10v  %-7v  %-8v  %-5v  %v\n"
		heading, cells = append(heading, "SHARD", "TEXT"), append(cells, shardCell(r.Shard), printable(text))
	}
	if !d.headed && !d.out.json {
		d.headed = true
		_, _ = fmt.Fprintf(d.out, row, heading...)
	}
	return d.out.record(r, row, cells...)
}
