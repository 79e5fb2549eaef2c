package main

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/idgen/idgen/cmd/idgen/internal/idlist"
	"github.com/idgen/idgen/core"
)

const layoutUsage = "the snowflakes' `layout`: default, twitter, baidu, javascript, or settings such as bits=41/10/12,tick=1ms,epoch=2015-01-01"

func (a *app) decodeCommand() *cobra.Command {
	var layout string
	d := decoder{out: a.out}
	cmd := &cobra.Command{
		Use:   "decode [ID...]",
		Short: "Show the time, data centre, worker and sequence of snowflakes",
		Long: `Show the time (in UTC), data centre, worker and sequence of snowflakes.

With no ids, or "-", it reads standard input as it arrives. Ids may be quoted, and
separated by lines, spaces or commas. It stops at the first value that is not an id.`,
		Example: `  idgen decode 662082630451204096
  idgen decode --layout twitter 890399407000784896
  idgen decode --layout epoch=2015-01-01 175928847299117063
  idgen decode --reverse --json < ids.txt`,
		RunE: func(_ *cobra.Command, args []string) (err error) {
			if d.layout, err = core.ParseLayout(layout); err != nil {
				return err
			}
			if len(args) == 0 || len(args) == 1 && args[0] == "-" {
				return idlist.Read(flushingReader{a.stdin, a.out}, d.print)
			}
			ids, err := idlist.Parse(args)
			for i := 0; err == nil && i < len(ids); i++ {
				err = d.print(ids[i])
			}
			return err
		},
	}
	cmd.Flags().StringVar(&layout, "layout", "default", layoutUsage)
	cmd.Flags().BoolVar(&d.reverse, "reverse", false, "the ids are reverse snowflakes")
	return cmd
}

type decoded struct {
	ID         core.ID `json:"id"`
	Time       string  `json:"time"`
	DataCenter int64   `json:"datacenter"`
	Worker     int64   `json:"worker"`
	WorkerID   int64   `json:"worker_id"`
	Sequence   int64   `json:"sequence"`
}

type decoder struct {
	out             *output
	layout          core.Layout
	reverse, headed bool
}

func (d *decoder) print(id core.ID) error {
	// Decoding it as it is comes first, so that an error quotes the id that was given.
	parts, err := d.layout.Decode(int64(id))
	if err == nil && d.reverse {
		parts, err = d.layout.Decode(d.layout.Reverse(int64(id)))
	}
	if err != nil {
		return err
	}
	// The widths are fixed because rows are printed as they come.
	const row = "%-19v  %-24v  %-10v  %-7v  %v\n"
	if !d.headed && !d.out.json {
		d.headed = true
		_, _ = fmt.Fprintf(d.out, row, "ID", "TIME", "DATACENTER", "WORKER", "SEQUENCE")
	}
	r := decoded{id, stamp(parts.Time), parts.DataCenter, parts.Worker, parts.WorkerID, parts.Sequence}
	return d.out.record(r, row, r.ID, r.Time, r.DataCenter, r.Worker, r.Sequence)
}

// flushingReader shows the results so far before it waits for more input.
type flushingReader struct {
	in  io.Reader
	out *output
}

func (f flushingReader) Read(p []byte) (int, error) {
	if err := f.out.Flush(); err != nil {
		return 0, err
	}
	return f.in.Read(p)
}
