package main

import (
	"errors"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/idgen/idgen/core"
)

func (a *app) boundsCommand() *cobra.Command {
	var layoutText string
	var reverse bool
	cmd := &cobra.Command{
		Use:   "bounds FROM TO",
		Short: "Show the snowflakes of a time range, for a WHERE clause",
		Long: `Show the lowest and highest snowflake of a time range, for a WHERE clause.

Both ends are included. Each is a date (the whole of that day in UTC), a time with
its zone, Unix time with its unit (1735689600s, 1735689600000ms), or "now".`,
		Example: `  idgen bounds 2025-01-01 2025-01-31
  idgen bounds 2025-01-01T09:00:00+08:00 now --reverse
  psql -c "SELECT count(*) FROM events WHERE id $(idgen bounds 2025-01-01 2025-01-01)"`,
		Args: arguments(2, 2, "2 arguments, FROM and TO (quote a time that has spaces)"),
		RunE: func(_ *cobra.Command, args []string) error {
			layout, err := core.ParseLayout(layoutText)
			if err != nil {
				return err
			}
			now := time.Now()
			from, _, err := parsePeriod(args[0], now)
			if err != nil {
				return err
			}
			_, to, err := parsePeriod(args[1], now)
			if err != nil {
				return err
			}
			b, err := boundsOf(layout, from, to, reverse)
			if err != nil {
				// The library's error starts with "invalid id", which would mislead: the user gave times, not an id.
				return errors.New(strings.TrimPrefix(err.Error(), core.ErrInvalidID.Error()+": "))
			}
			return a.out.record(b, "BETWEEN %d AND %d /* %s to %s */\n", b.Low, b.High, b.From, b.To)
		},
	}
	cmd.Flags().StringVar(&layoutText, "layout", "default", layoutUsage)
	cmd.Flags().BoolVar(&reverse, "reverse", false, "the column holds reverse snowflakes")
	return cmd
}

// bounds has the times that the ids really cover: whole ticks, within the layout's life.
type bounds struct {
	Low  core.ID `json:"low"`
	High core.ID `json:"high"`
	From string  `json:"from"`
	To   string  `json:"to"`
}

func boundsOf(layout core.Layout, from, to time.Time, reverse bool) (bounds, error) {
	low, high, err := layout.Bounds(from, to)
	if err != nil {
		return bounds{}, err
	}
	first, firstErr := layout.Decode(low)
	last, lastErr := layout.Decode(high)
	if reverse {
		low, high, err = layout.Bounds(from, to, core.Reverse())
	}
	end := last.Time.Add(layout.Tick - time.Millisecond)
	b := bounds{core.ID(low), core.ID(high), formatTime(first.Time), formatTime(end)}
	return b, errors.Join(firstErr, lastErr, err)
}
