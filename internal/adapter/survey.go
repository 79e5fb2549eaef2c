package adapter

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/internal/overflow"
	"github.com/idgen/idgen/leafdao"
)

// maxSurveyTime ends a read in the background whose connection has gone silent.
const maxSurveyTime = 10 * time.Minute

// survey is a read of an application's table, after which a counter is moved past the rows that it found.
type survey struct {
	key surveyKey
	// read notes what it finds, for apply. It may run more than once.
	read func(ctx context.Context, conn leafdao.Tx) error
	// apply moves the counter, and returns the highest number found. That takes a
	// connection, so it runs only when read has given its own back.
	apply func(ctx context.Context) (highest int64, err error)
}

// surveyKey is the same for surveys of which one can stand for all.
type surveyKey struct {
	drawer  *FieldFiller
	counter string
	doubt   *doubt
}

type surveyRun struct {
	done    chan struct{}
	highest int64
	err     error
}

// errElsewhere means that the pool did not give what the caller's own connection would.
var errElsewhere = errors.New("the table cannot be read from the pool")

// survey runs s, or waits for the same survey of another caller.
//
// It prefers the pool. There a slow scan outlives the callers that time out, runs once
// for all of them, and takes no locks in their transactions. But some tables can be
// seen only from the caller's own connection: temporary, uncommitted and locked ones,
// those on another server, and those with row-level security.
func (m *Model) survey(ctx context.Context, st *Statement, t *table, s survey) (highest int64, err error) {
	source := m.source
	if m.poolSees(ctx, st, t) {
		if highest, err = source.awaitSurvey(ctx, cmp.Or(st.Pool, source.pool), t, s); !errors.Is(err, errElsewhere) {
			return highest, err
		}
	}
	if err := m.onOwnConn(ctx, st, s.read); err != nil {
		return 0, surveyError(t, err)
	}
	return s.apply(source.on(ctx, st))
}

func surveyError(t *table, err error) error {
	return readError("reading the highest values of "+t.name+" (SkipAdoption turns this off)", err)
}

// poolSees tells whether another connection is likely to see all the rows that the caller's does.
func (m *Model) poolSees(ctx context.Context, st *Statement, t *table) bool {
	s := m.source
	if t.server == "" || t.rowSecurity || st.Pool == nil && s.pool == nil {
		return false
	}
	if !st.InTx || s.dialect.hasWritten == "" {
		return true
	}
	var written bool
	err := m.onOwnConn(ctx, st, func(ctx context.Context, conn leafdao.Tx) error {
		return scanRow(ctx, conn, s.dialect.hasWritten, []any{t.name}, &written)
	})
	return err == nil && !written
}

func (s *Source) awaitSurvey(ctx context.Context, pool *sql.DB, t *table, job survey) (int64, error) {
	run, err := s.startSurvey(pool, t, job)
	if err != nil {
		return 0, err
	}
	timeout := time.NewTimer(s.config.WaitTimeout)
	defer timeout.Stop()
	select {
	case <-run.done:
		return run.highest, run.err
	case <-ctx.Done():
		err = ctx.Err()
	case <-timeout.C:
		err = fmt.Errorf("%w after %s", core.ErrTimeout, s.config.WaitTimeout)
	}
	return 0, fmt.Errorf("%w: %w: the highest values of %s are still being read, and creates will succeed once that is done; "+
		"an index that starts with the column makes it quick", err, core.ErrUnavailable, t.name)
}

func (s *Source) startSurvey(pool *sql.DB, t *table, job survey) (*surveyRun, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if run := t.surveys[job.key]; run != nil {
		return run, nil
	}
	run := &surveyRun{done: make(chan struct{})}
	started := s.inBackground(func(ctx context.Context) {
		ctx, cancel := context.WithTimeout(ctx, maxSurveyTime)
		defer cancel()
		if err := s.onPool(ctx, pool, t, job.read); err != nil {
			run.err = errElsewhere // the caller's own read reports the cause, if it meets it too
		} else {
			run.highest, run.err = job.apply(ctx)
		}
		t.mu.Lock()
		delete(t.surveys, job.key)
		t.mu.Unlock()
		close(run.done)
	})
	if !started {
		return nil, core.ErrClosed
	}
	if t.surveys == nil {
		t.surveys = map[surveyKey]*surveyRun{}
	}
	t.surveys[job.key] = run
	return run, nil
}

// onPool runs read in a transaction, since a proxy may send other queries to a replica.
// The pool may be full of transactions that wait for this read, so it may go over the limit.
func (s *Source) onPool(ctx context.Context, pool *sql.DB, t *table, read func(context.Context, leafdao.Tx) error) error {
	patience := min(s.config.WaitTimeout/2, 2*time.Second)
	dialCtx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	conn, release, err := overflow.Conn(dialCtx, pool, overflow.Options{Strict: s.strictPool})
	if err != nil {
		return err
	}
	defer release()
	tx, err := conn.BeginTx(ctx, &sql.TxOptions{Isolation: s.dialect.surveyIsolation})
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }() // it wrote nothing

	// This is quick, unless someone has locked the table; and that may be a caller who waits for us.
	var server string
	var anyRow sql.NullInt64
	err = scanRow(dialCtx, tx, "SELECT "+s.dialect.server+", (SELECT 1 FROM "+t.name+" LIMIT 1)", nil, &server, &anyRow)
	if err != nil || server != t.server {
		return errElsewhere
	}
	return read(ctx, tx)
}

// onOwnConn runs read on the statement's connection, for at most WaitTimeout.
func (m *Model) onOwnConn(ctx context.Context, st *Statement, read func(context.Context, leafdao.Tx) error) error {
	s := m.source
	ctx, cancel := context.WithTimeout(ctx, s.config.WaitTimeout)
	defer cancel()
	if s.reservesInTx(st) && len(m.Fillers) > 0 {
		// If a SQLite transaction reads before it writes, the write fails with no
		// busy wait whenever another connection is writing.
		column := m.Fillers[0].Quoted
		if _, err := st.Conn.ExecContext(ctx, "UPDATE "+st.Table+" SET "+column+" = "+column+" WHERE 0"); err != nil {
			return err
		}
	}
	conn := st.Conn
	switch pool, isPool := st.Conn.(*sql.DB); {
	case st.InTx || s.InMemory: // a mock would take our BEGIN for the one that it expects
	case st.Begin != nil:
		tx, rollback, err := st.Begin(ctx)
		if err != nil {
			return err
		}
		defer rollback()
		conn = tx
	case isPool && s.dialect.server != "":
		tx, err := pool.BeginTx(ctx, nil)
		if err != nil {
			return err
		}
		defer func() { _ = tx.Rollback() }() // it wrote nothing
		conn = tx
	}
	return read(ctx, conn)
}
