package main

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/idgen/idgen/cmd/idgen/internal/dsn"
	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/leafdao"
	"github.com/idgen/idgen/schema"
)

const (
	dsnVariable    = "IDGEN_DSN"
	defaultTimeout = 10 * time.Second
	maxTimeout     = 24 * time.Hour

	dsnHelp = `

The database comes from --dsn or ` + dsnVariable + `, in one of these forms:
  USER:PASSWORD@tcp(HOST:PORT)/DATABASE     mysql://USER:PASSWORD@HOST:PORT/DATABASE
  host=HOST user=USER dbname=DATABASE       postgres://USER:PASSWORD@HOST:PORT/DATABASE
  PATH.db                                   file:PATH`
)

// databaseFlags are the flags of the commands that use a database.
type databaseFlags struct {
	tableFlags
	dsn, dialect string
	timeout      time.Duration
	noCreate     bool
}

// register takes the default of --timeout from f, if it has one.
func (f *databaseFlags) register(cmd *cobra.Command) {
	f.tableFlags.register(cmd)
	// The variable is read later: as the flag's default, --help would print it.
	cmd.Flags().StringVar(&f.dsn, "dsn", "", "the database's `DSN` (default $"+dsnVariable+")")
	cmd.Flags().StringVar(&f.dialect, "dialect", "",
		"the DSN's `dialect`, if its form does not tell: mysql, postgres or sqlite")
	cmd.Flags().DurationVar(&f.timeout, "timeout", cmp.Or(f.timeout, defaultTimeout), "how long to wait for the database")
}

func (f *databaseFlags) registerWriting(cmd *cobra.Command) {
	f.register(cmd)
	cmd.Flags().BoolVar(&f.noCreate, "no-create", false, "fail rather than create a counter, a table or a SQLite file")
}

func (f *databaseFlags) writeAccess() dsn.Access {
	if f.noCreate {
		return dsn.Write
	}
	return dsn.Create
}

func (a *app) source(cmd *cobra.Command, f *databaseFlags, access dsn.Access) (*dsn.Source, error) {
	if f.timeout < time.Millisecond || f.timeout > maxTimeout {
		return nil, fmt.Errorf("--timeout is %s, outside 1ms to 24h", f.timeout)
	}
	// An empty --dsn is a script's unset variable, and must not lead to another database.
	text := f.dsn
	if !cmd.Flags().Changed("dsn") {
		if text = a.getenv(dsnVariable); text == "" {
			return nil, usageError(cmd, "no database: give --dsn or set "+dsnVariable)
		}
	}
	opts := dsn.Options{Access: access, LockWait: f.timeout}
	if f.dialect != "" {
		var err error
		if opts.Dialect, err = schema.ParseDialect(f.dialect); err != nil {
			return nil, err
		}
	}
	return dsn.Parse(text, opts)
}

// database is an open database.
type database struct {
	pool    *sql.DB
	store   *leafdao.Store
	tables  tables
	timeout time.Duration
	// untilSignal ends only with a signal. It is for output that may outlast the timeout.
	untilSignal context.Context
}

// withDatabase connects and calls use, with one timeout for both.
func (a *app) withDatabase(
	cmd *cobra.Command, f *databaseFlags, access dsn.Access, use func(context.Context, *database) error,
) error {
	source, err := a.source(cmd, f, access)
	if err != nil {
		return err
	}
	db := &database{timeout: f.timeout}
	if db.tables, err = f.resolve(source.Dialect); err != nil {
		return err
	}
	db.tables.SkipCreate = f.noCreate
	db.tables.SkipFailoverGuard = access == dsn.Read // the guard records the primary in a row
	db.tables.Logger = slog.New(slog.DiscardHandler) // only errors have the password masked

	// The first signal only cancels the work, so that a lease can be given back. A second one ends the process.
	var stop context.CancelFunc
	db.untilSignal, stop = signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(db.untilSignal, stop)
	ctx, cancel := context.WithTimeout(db.untilSignal, f.timeout)
	defer cancel()

	if db.pool, err = source.Open(ctx); err != nil {
		return db.explain(err)
	}
	defer func() { _ = db.pool.Close() }() // all is committed by then
	if db.store, err = leafdao.New(db.pool, db.tables.Config); err == nil {
		err = use(ctx, db)
	}
	if err != nil {
		return errors.New(source.Hide(db.explain(err).Error()))
	}
	return nil
}

// explain puts the library's errors in terms of the command's flags.
func (db *database) explain(err error) error {
	switch {
	case db.untilSignal.Err() != nil:
		return fmt.Errorf("interrupted: %w", err)
	case errors.Is(err, context.DeadlineExceeded) || errors.Is(err, core.ErrTimeout):
		return fmt.Errorf("gave up after %s (see --timeout): %w", db.timeout, err)
	}
	return errors.New(strings.NewReplacer(
		"SkipCreate", "--no-create", "the DDL in package schema", "the output of 'idgen ddl' (see its --tables)",
	).Replace(err.Error()))
}

// unchosenLeafCounters returns the counters in leaf_alloc if no flag chose a counter table, since the user may
// have forgotten --format leaf. It ignores errors: a table that the account cannot read is not the one that was meant.
func (db *database) unchosenLeafCounters(ctx context.Context) []leafdao.Counter {
	if !db.tables.defaulted {
		return nil
	}
	leaf, err := leafdao.New(db.pool, leafdao.Config{
		Dialect: db.tables.Dialect, Format: leafdao.LeafAlloc, WorkerTable: db.tables.WorkerTable,
	})
	if err != nil {
		return nil
	}
	status, _ := leaf.Status(ctx)
	return status.Counters
}

// gaplessLast returns the last number of a gapless counter, if there is one of that name.
func (db *database) gaplessLast(ctx context.Context, name string) (last int64, found bool, err error) {
	counters, err := db.store.GaplessCounters(ctx)
	if at := slices.IndexFunc(counters, func(c leafdao.GaplessCounter) bool { return c.Name == name }); at >= 0 {
		return counters[at].Last, true, nil
	}
	return 0, false, err
}

// checkFormat refuses a biz that leaf_alloc or the gapless table has, unless a flag chose the counter table. Otherwise
// a forgotten --format or --gapless would start a second counter of that name, which would repeat the first one's ids.
func (db *database) checkFormat(ctx context.Context, biz string) error {
	if !db.tables.defaulted {
		return nil
	}
	const otherwise = "or give --format segment to use id_segment"
	if _, found, _ := db.gaplessLast(ctx, biz); found {
		return fmt.Errorf("%q is a gapless counter; use 'raise --gapless' to move it, %s", biz, otherwise)
	}
	if slices.ContainsFunc(db.unchosenLeafCounters(ctx), func(c leafdao.Counter) bool { return c.Biz == biz }) {
		return fmt.Errorf("the table leaf_alloc has a counter %q; give --format leaf to use it, %s", biz, otherwise)
	}
	return nil
}

// parseBiz trims a counter's name as a struct tag does.
func parseBiz(text string) (string, error) {
	biz := strings.TrimSpace(text)
	if biz == "" {
		return "", fmt.Errorf("%w: it is empty", core.ErrInvalidBiz)
	}
	return biz, nil
}
