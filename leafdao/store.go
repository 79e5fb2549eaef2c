// Package leafdao is idgen's store on a *sql.DB, for MySQL, MariaDB, PostgreSQL
// and SQLite. It imports no driver.
//
// On a server, a reservation is one statement on a connection of the given pool, so
// that it outlives the caller's rollback and holds no lock while it waits for the
// network. If the pool is full, the store briefly goes over its limit; see
// [Config.StrictPool]. On SQLite, a caller who is inside a transaction must say so
// with [WithTx].
//
// A gapless counter moves in the caller's transaction instead, and only while the
// database confirms that this is open. If the outcome of such a move is unknown, the
// store rolls the transaction back.
//
// A call that succeeds outside the caller's transaction has committed. No call leaves
// a setting on a connection. All that differs between databases is in
// internal/sqldialect; besides that, the package may import core, schema and the
// internal plumbing.
package leafdao

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/core/store"
	"github.com/idgen/idgen/internal/bounded"
	"github.com/idgen/idgen/internal/sqldialect"
	"github.com/idgen/idgen/schema"
)

// maxRecentCounters bounds the memory of a store that sees many scopes.
const maxRecentCounters = 8192

// Config describes the database. Only Dialect is required.
type Config struct {
	// Dialect is the database's family. The ORM adapters fill it in.
	Dialect schema.Dialect
	// Format is the counter table's format. Default [IDSegment].
	Format Format
	// SegmentTable and WorkerTable rename the tables; see [schema.QuoteTable]. A name
	// without a schema means the table that a new connection of the pool would find.
	SegmentTable, WorkerTable string
	// SkipCreate makes a missing table, or a missing row of a plain segment counter, an error.
	// Other rows, such as leases and the counters of scopes, are always created as needed.
	SkipCreate bool
	// StrictPool forbids going over the pool's limit. A reservation that finds the
	// pool full for 50 ms then fails with [core.ErrPoolFull].
	StrictPool bool
	// Logger is told of new tables, changes of primary and the first pool overflow.
	// Default [slog.Default].
	Logger *slog.Logger
	// GaplessTable and KeyTable rename the tables of gapless numbers and scramble keys.
	GaplessTable, KeyTable string
	// FailoverGap is how many ids each counter skips after a change of primary, since
	// the new one may lack the last reservations. The default is 8 times what the
	// counter has reserved, up to 2^25 (2^32 once it is past 2^32), and at least 100
	// times its step, which for a tag with per or reset counts as 1,000 or more.
	// That default is at most a 64th of the numbers that the counter's column and tag have room for.
	FailoverGap int64
	// SkipFailoverGuard turns off all that the store does about changes of primary.
	SkipFailoverGuard bool
}

// Store is a [core.Store] on a SQL database. It is safe for concurrent use and
// holds nothing that needs closing.
type Store struct {
	db      *sql.DB
	cfg     Config
	dialect *sqldialect.Dialect
	format  formatSQL

	counters, workers, gapless, keys *ownTable

	// server is nil until the first call to a server. locating admits one caller who finds it out.
	server   atomic.Pointer[server]
	locating chan struct{}
	file     atomic.Pointer[string] // of a SQLite database, once known
	// lastTxOnFile is the latest of the callers' transactions that was found to be on that file.
	lastTxOnFile atomic.Pointer[Tx]

	guard failoverGuard
	// recent has the counters' rows as they were last written, so that a reservation needs no SELECT. An entry that is
	// out of date does no harm: the UPDATE compares all that it relies on, and then changes no row.
	recent *bounded.Map[string, counterRow]
	// gaplessTableExists and gaplessRows record what is known to exist, so that a gapless draw need not look.
	// If the table or a row has been dropped since, the draw's UPDATE finds that out.
	gaplessTableExists atomic.Bool
	gaplessRows        *bounded.Map[string, struct{}]
	latestWriter       latestWriter
	// stuckCounters and blockingTxs are the sets behind isStuck and hasBlockedInsert.
	stuckCounters *bounded.Map[string, struct{}]
	blockingTxs   *bounded.Map[Tx, struct{}]
	// uniqueBiz is set once the counter table is known to refuse a second row for a biz.
	uniqueBiz atomic.Bool
	// swapTook is how long the last write of a lease took, or was given.
	swapTook atomic.Int64

	overflows, tablesRecreated atomic.Int64
}

var _ store.Store = (*Store)(nil)

// New returns a store on db, which must lead to the primary. It creates nothing
// and contacts no server.
func New(db *sql.DB, cfg Config) (*Store, error) {
	if db == nil {
		return nil, fmt.Errorf("%w: the *sql.DB is nil", core.ErrInvalidConfig)
	}
	if cfg.FailoverGap < 0 {
		return nil, fmt.Errorf("%w: FailoverGap is %d; use 0 for the default, or SkipFailoverGuard for no gap",
			core.ErrInvalidConfig, cfg.FailoverGap)
	}
	s := &Store{db: db, cfg: cfg, dialect: sqldialect.For(cfg.Dialect), locating: make(chan struct{}, 1)}
	s.recent = bounded.NewMap[string, counterRow](maxRecentCounters)
	s.gaplessRows = bounded.NewMap[string, struct{}](maxGaplessRows)
	s.stuckCounters = bounded.NewMap[string, struct{}](maxTroubled)
	s.blockingTxs = bounded.NewMap[Tx, struct{}](maxTroubled)
	if !s.dialect.Known {
		return nil, fmt.Errorf("%w dialect %q: idgen keeps its tables in MySQL, MariaDB, PostgreSQL or SQLite. "+
			"If the database is one of those, set Dialect to schema.MySQL, schema.Postgres or schema.SQLite. "+
			"If not, open one of those for idgen, make a generator on it with leafdao.New and core.New, "+
			"and set the keys yourself from Next", core.ErrUnsupported, string(cfg.Dialect))
	}
	var err error
	if s.format, err = cfg.Format.describe(s.dialect.Store.Timestamp); err != nil {
		return nil, err
	}
	if err = s.nameTables(); err != nil {
		return nil, err
	}
	return s, nil
}

// Ping checks that the database answers, for [core.Generator.Health].
func (s *Store) Ping(ctx context.Context) error {
	conn, release, err := s.conn(ctx)
	if err == nil {
		defer release()
		err = conn.PingContext(s.dialect.StatementContext(ctx))
	}
	return s.explain(err)
}

// StoreStats implements [store.Store].
func (s *Store) StoreStats() store.Stats {
	return store.Stats{
		PrimaryChanges: s.guard.changesSeen.Load(), TablesRecreated: s.tablesRecreated.Load(),
		PoolOverflows: s.overflows.Load(),
	}
}

// log waits only briefly for the handler, which may write to the very pool that
// is full of callers who wait for this store call.
func (s *Store) log(level slog.Level, message string, args ...any) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		cmp.Or(s.cfg.Logger, slog.Default()).Log(context.Background(), level, message, args...)
	}()
	select {
	case <-done:
	case <-time.After(50 * time.Millisecond):
	}
}
