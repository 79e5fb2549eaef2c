package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"

	"github.com/spf13/cobra"

	"github.com/idgen/idgen/core"
)

const (
	maxCount  = 10_000_000
	batchSize = 1024
)

type nextFlags struct {
	databaseFlags
	biz, count, layout, workers string
	reverse, mayBeNew           bool
}

func (a *app) nextCommand() *cobra.Command {
	var f nextFlags
	cmd := &cobra.Command{
		Use:   "next",
		Short: "Draw new ids, one on each line",
		Long: `Draw new ids, one on each line: from the counter that --biz names, or else snowflakes.

Snowflakes have the layout that the database has recorded. If it has none, --layout
or the default layout is recorded, and applications must then use the same.` + dsnHelp,
		Example: `  idgen next
  idgen next -n 1000 --reverse --json
  idgen next --biz order -n 3 --dsn shop.db`,
		Args: arguments(0, 0, "no arguments (use --biz for a counter and -n for a count)"),
		RunE: func(cmd *cobra.Command, _ []string) error {
			count, err := parseNumber("--count", f.count, 1, maxCount)
			if err != nil {
				return err
			}
			if cmd.Flags().Changed("biz") {
				return a.nextFromCounter(cmd, &f, count)
			}
			return a.nextSnowflakes(cmd, &f, count)
		},
	}
	f.registerWriting(cmd)
	cmd.Flags().StringVar(&f.biz, "biz", "", "draw from the counter of this `name`")
	cmd.Flags().BoolVar(&f.mayBeNew, "new", false, "the counter may be new: no table has ids of it, so it can start at 1")
	cmd.Flags().StringVarP(&f.count, "count", "n", "1", "the `number` of ids, up to 10000000")
	cmd.Flags().StringVar(&f.layout, "layout", "", layoutUsage+" (default: the recorded one)")
	cmd.Flags().StringVar(&f.workers, "workers", "",
		"lease a worker id in this `range` only, such as 32-63 or datacenter=2")
	cmd.Flags().BoolVar(&f.reverse, "reverse", false, "draw reverse snowflakes")
	return cmd
}

// nextFromCounter reserves exactly count ids. A generator would take whole
// segments, and a script's loop would leave a gap of one at each turn.
func (a *app) nextFromCounter(cmd *cobra.Command, f *nextFlags, count int64) error {
	for _, name := range []string{"layout", "workers", "reverse"} {
		if cmd.Flags().Changed(name) {
			return usageError(cmd, "--"+name+" is for snowflakes, and cannot go with --biz")
		}
	}
	biz, err := parseBiz(f.biz)
	if err != nil {
		return err
	}
	return a.withDatabase(cmd, &f.databaseFlags, f.writeAccess(), func(ctx context.Context, db *database) error {
		if err := db.checkFormat(ctx, biz); err != nil {
			return err
		}
		if !f.mayBeNew && !f.noCreate {
			if err := db.refuseNew(ctx, biz); err != nil {
				return err
			}
		}
		got, err := db.store.ReserveSegment(ctx, core.SegmentRequest{Biz: biz, Size: count, Exact: true})
		if err != nil {
			return fmt.Errorf("biz %.140q: %w", biz, err)
		}
		for id := got.First; id <= got.Last; id++ {
			if err := errors.Join(db.untilSignal.Err(), a.printID(id)); err != nil {
				return err
			}
		}
		if n := got.Last - got.First + 1; n < count {
			return fmt.Errorf("biz %q: %w after %d of %d", biz, core.ErrExhausted, n, count)
		}
		return nil
	})
}

// refuseNew keeps a counter from starting at 1 unasked. An application starts a new counter above its table's rows,
// but trusts one that is already in use. The command does not know that table, so its ids could be taken.
func (db *database) refuseNew(ctx context.Context, biz string) error {
	highest, err := db.store.ReadCounters(ctx, []string{biz})
	if err == nil && highest[0] == 0 {
		err = errors.New("the counter is new; 'idgen raise' it to the highest id in its table, or give --new to start at 1")
	}
	if err != nil {
		return fmt.Errorf("biz %.140q: %w", biz, err)
	}
	return nil
}

func (a *app) nextSnowflakes(cmd *cobra.Command, f *nextFlags, count int64) (err error) {
	// The log is discarded since it could show the password. Failures are returned as errors anyway.
	cfg := core.Config{WaitTimeout: f.timeout, Logger: slog.New(slog.DiscardHandler)}
	if cmd.Flags().Changed("layout") {
		if cfg.Layout, err = core.ParseLayout(f.layout); err != nil {
			return err
		}
	}
	if cmd.Flags().Changed("workers") {
		if cfg.Workers, err = parseWorkers(f.workers); err != nil {
			return err
		}
	}
	var opts []core.SnowflakeOption
	if f.reverse {
		opts = append(opts, core.Reverse())
	}
	return a.withDatabase(cmd, &f.databaseFlags, f.writeAccess(), func(ctx context.Context, db *database) (err error) {
		if !cmd.Flags().Changed("layout") {
			if cfg.Layout, err = db.recordedLayout(ctx); err != nil {
				return err
			}
		}
		gen, err := core.New(db.store, cfg)
		if err != nil {
			return err
		}
		// The generator bounds each of its own waits, so a slow reader of the output is no timeout.
		err = a.printSnowflakes(db.untilSignal, gen.Snowflake(opts...), count)
		if closeErr := gen.Close(); err == nil {
			err = closeErr
		}
		return err
	})
}

// recordedLayout is the default layout if the database has recorded none.
func (db *database) recordedLayout(ctx context.Context) (core.Layout, error) {
	status, err := db.store.Status(ctx)
	if err != nil || status.Workers.Layout == "" {
		return core.DefaultLayout(), err
	}
	return parseRecordedLayout(status.Workers.Layout)
}

func (a *app) printSnowflakes(ctx context.Context, flakes *core.Snowflake, count int64) error {
	ids := make([]int64, batchSize)
	for ; count > 0; count -= batchSize {
		ids = ids[:min(count, batchSize)]
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := flakes.Fill(ctx, ids); err != nil {
			return err
		}
		for _, id := range ids {
			if err := a.printID(id); err != nil {
				return err
			}
		}
	}
	return nil
}

type drawn struct {
	ID core.ID `json:"id"`
}

func (a *app) printID(id int64) error { return a.out.record(drawn{core.ID(id)}, "%d\n", id) }
