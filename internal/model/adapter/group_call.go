package adapter

// With Config.GroupAssign, concurrent calls of Assign share a transaction, as a database groups its commits. This file
// has one caller's way, group_queue.go forms the groups, and group_run.go is their transaction.
//
// A group is only a shortcut. It reports no error: a caller that it has not served runs alone, and meets its own.

import (
	"bytes"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"reflect"
	"time"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/internal/model/tagged"
)

// Assignment is a call of [Model.Assign] that may be served by a group.
type Assignment struct {
	// Statement is in no transaction yet. Its Conn is a *sql.DB only if any session of that pool may stand in for the
	// caller's own.
	Statement Statement
	Field     *tagged.Field
	Where     string
	Args      []any
	// Load, which may be empty, lists quoted columns to read once the row has its number. Places returns new variables
	// to scan those into, and may be called from any goroutine.
	Load   string
	Places func() ([]any, error)
}

// Served is what a group has committed for one caller.
type Served struct {
	Issued Issued
	// Loaded is a result of Places, with the row's values.
	Loaded []any
}

// maxGroupsJoined keeps a caller from going from group to group for ever.
const maxGroupsJoined = 3

// Groups tells whether Config.GroupAssign is set.
func (s *Source) Groups() bool { return s.groups != nil }

// AssignInGroup lets a group serve the call if it can. Otherwise it returns nil, and the error of alone, which is the
// ordinary way. Once a caller has joined a group, WaitTimeout bounds both ways together.
func (m *Model) AssignInGroup(ctx context.Context, a Assignment, alone func(context.Context) error) (*Served, error) {
	if !m.mayGroup(ctx, &a) {
		return nil, alone(ctx)
	}
	timeout := m.source.config.WaitTimeout
	deadline := time.Now().Add(timeout)
	bounded, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	served, err := m.tryGroups(bounded, a)
	if served == nil && err == nil {
		err = alone(bounded)
	}
	if err != nil && !time.Now().Before(deadline) && ctx.Err() == nil {
		// The deadline is ours, so the error must not pass for that of the caller's context.
		err = a.Field.Named(fmt.Errorf("%w after %s: another transaction may be holding the row or its counter: %s",
			core.ErrTimeout, timeout, err.Error()))
	}
	return served, err
}

func (m *Model) mayGroup(ctx context.Context, a *Assignment) bool {
	st := &a.Statement
	_, onPool := st.Conn.(*sql.DB)
	return m.source.Groups() && onPool && st.Rows.Len() == 1 && a.Field.IsGapless() && !core.IsImport(ctx)
}

// tryGroups returns nil and no error if the caller has to run alone.
func (m *Model) tryGroups(ctx context.Context, a Assignment) (*Served, error) {
	key, row, ok := m.describe(ctx, &a)
	if !ok {
		return nil, nil
	}
	for range maxGroupsJoined {
		v, err := m.source.groups.await(ctx, key, &a, row)
		switch {
		case err != nil:
			return nil, a.Field.Named(fmt.Errorf("waiting for a group of Assign calls: %w", err))
		case v.unsure:
			return m.confirm(ctx, key, a, v.served)
		case !v.again:
			return v.served, nil
		}
		key.counter = v.counter
	}
	return nil, nil
}

// groupKey is all that the calls in one group must have in common.
type groupKey struct {
	pool                           *sql.DB
	model                          *Model
	field                          *tagged.Field
	table, tenant, condition, load string
	// counter is at first a guess from the caller's row. The stored row decides.
	counter string
}

// describe returns the call's group, and a copy of its row, since a caller may leave while its group still runs.
func (m *Model) describe(ctx context.Context, a *Assignment) (key groupKey, row *storedRow, ok bool) {
	st := &a.Statement
	key = groupKey{model: m, field: a.Field, table: st.Table, tenant: st.Tenant, load: a.Load}
	key.pool, _ = st.Conn.(*sql.DB)
	if key.condition, ok = describeCondition(a.Where, a.Args); !ok || !m.source.groups.possibleOn(ctx, key.pool) {
		return key, nil, false
	}
	w, err := m.writerFor(ctx, st, a.Field)
	if err != nil || w.Table.RowSecurity { // there each session has rights of its own
		return key, nil, false
	}
	row = &storedRow{fields: make([]reflect.Value, len(m.columns))}
	for _, column := range append(append(tagged.Keys(m.columns), w.Index), w.Inputs()...) {
		row.fields[column] = detached(st.Rows.Get(0, column))
	}
	key.counter, _ = w.counterOf(row.get)
	_, _, err = w.keyOf(row.get)
	return key, row, err == nil && m.PrepareGapless(ctx) == nil
}

// describeCondition returns a text that is equal for equal conditions. It refuses arguments that point to memory.
func describeCondition(where string, args []any) (text string, ok bool) {
	for _, arg := range args {
		sent, err := tagged.SentForm(reflect.ValueOf(arg))
		_, isTime := arg.(time.Time)
		kind := reflect.ValueOf(arg).Kind()
		if err != nil || !isTime && kind > reflect.Array && kind != reflect.String {
			return "", false
		}
		where += fmt.Sprintf("\x00%T %#v", arg, sent)
	}
	return where, true
}

// detached returns a field's value in memory of its own.
func detached(field reflect.Value) reflect.Value {
	scalar := tagged.Scalar(field)
	if !scalar.IsValid() {
		return scalar
	}
	copied := reflect.New(scalar.Type()).Elem()
	if copied.Set(scalar); scalar.Kind() == reflect.Slice && scalar.Type().Elem().Kind() == reflect.Uint8 {
		copied.SetBytes(bytes.Clone(scalar.Bytes()))
	}
	return copied
}

// counterOf returns the counter from which a row would get its number now.
func (w writer) counterOf(get tagged.Getter) (string, error) {
	row, err := w.ReadRow(get, w.Now())
	if err != nil {
		return "", err
	}
	return w.ScopeOf(row, get).Counter, nil
}

// confirm follows a commit whose outcome is unknown, and returns served if the row has that number. It leaves the
// caller's condition out, since a row that is numbered may no longer meet it. Its lock waits for a commit under way.
func (m *Model) confirm(ctx context.Context, key groupKey, a Assignment, served *Served) (*Served, error) {
	st := a.Statement
	var rows []*storedRow
	w, err := m.writerFor(ctx, &st, a.Field)
	if err == nil {
		err = inOwnTx(ctx, key.pool, &st, func(*sql.Tx) (err error) {
			rows, err = w.lockStored(ctx, append(tagged.Keys(m.columns), w.Index), condition{})
			return err
		})
	}
	switch {
	case errors.Is(err, ErrNoMatch):
	case err != nil:
		return nil, a.Field.Named(fmt.Errorf("%w: it is unknown whether the number was committed; call Assign again "+
			"to learn it: %w", core.ErrUnavailable, err))
	case w.AsGiven(rows[0].get(w.Index)) == served.Issued.Value:
		return served, nil
	}
	return nil, nil
}

// inOwnTx moves st into a new transaction for work. That is rolled back unless work commits it.
func inOwnTx(ctx context.Context, pool *sql.DB, st *Statement, work func(*sql.Tx) error) error {
	tx, err := pool.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }() // if this fails, the transaction is over already
	st.Conn, st.InTx, st.OwnTx = tx, true, true
	return work(tx)
}
