// Package audit compares the gapless numbers in a table with each other and with their counters. It serves the ORM
// adapters and the command.
//
// It reads each table once, in any order, and writes and locks nothing. Its memory grows with the counters, and by
// 3 bits for each number. A finding is never an effect of how the rows were read:
//
//   - A row's counter and number are what [tagged.Field.Read] says, as in a create.
//   - A condition chooses counters, not rows. Each chosen counter is judged by all of its rows.
//   - A counter that moved during the read is judged only up to its earlier value.
//   - A table whose rows may be hidden is refused.
package audit

import (
	"context"
	"errors"
	"fmt"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/core/store"
	"github.com/idgen/idgen/internal/model/tagged"
	"github.com/idgen/idgen/internal/sqldialect"
)

// Request says what to audit.
type Request struct {
	Dialect *sqldialect.Dialect
	// Store has the counters. It is called with the audit's transaction in the context.
	Store store.Store
	Table Table
	// Where is a condition on Table with placeholders from 1, or "". It leaves out the counters that have rows but
	// none which meets it, and the unreadable and unnumbered rows that do not meet it.
	Where string
	Args  []any
	// Sharers are the other tables that draw from the same counters. Their numbers count as used.
	Sharers []Table
}

// Table is a gapless field in one table.
type Table struct {
	// Name is as a statement has it, with any alias.
	Name string
	// Field comes from [tagged.Field.In].
	Field *tagged.Field
}

// Run audits through conn, which is a transaction that sees only committed rows and its own. That is best the
// snapshot of [sqldialect.Dialect.ReadSnapshot], but each statement may have its own, as at READ COMMITTED.
func Run(ctx context.Context, conn sqldialect.Conn, req Request) (core.Audit, error) {
	r := run{Request: req, conn: req.Dialect.OnPrimary(conn), named: namedScopes(req.Table.Field, req.Where, req.Args)}
	ctx = sqldialect.WithTx(ctx, r.conn)
	result, err := r.audit(ctx)
	if errors.Is(err, errOtherCounter) {
		r.named = nil
		return r.audit(ctx)
	}
	return result, err
}

// errOtherCounter means that a row belongs to a counter which was not read, since the condition did not seem to mean
// it. That happens where a column takes "WEB" for "web".
var errOtherCounter = errors.New("a row is of a counter that was not read")

// run is one audit.
type run struct {
	Request
	conn  sqldialect.Conn
	named scopeValues
}

func (r *run) audit(ctx context.Context) (core.Audit, error) {
	wanted, err := r.wantedCounters(ctx)
	if err != nil {
		return core.Audit{}, err
	}
	before, err := r.readCounters(ctx, wanted)
	if err != nil {
		return core.Audit{}, err
	}
	t := newTally(before, r.Table.Field, r.Where == "")
	catalog, err := r.readRows(ctx, t)
	if err != nil {
		return core.Audit{}, err
	}
	for name := range t.counters {
		if _, read := wanted[name]; wanted != nil && !read {
			return core.Audit{}, errOtherCounter
		}
	}
	if err := r.chooseEmptied(ctx, catalog, t, wanted); err != nil {
		return core.Audit{}, fmt.Errorf("trying the condition on the counters that have no rows: %w", err)
	}
	if result := t.result(); result.OK() {
		return result, nil
	}
	after, err := r.readCounters(ctx, wanted)
	if err != nil {
		return core.Audit{}, err
	}
	t.markMoved(after)
	return t.result(), nil
}

// readRows adds the rows of all tables to t, and returns the audited one as the catalog has it.
func (r *run) readRows(ctx context.Context, t *tally) (*sqldialect.Table, error) {
	catalog, err := r.readTable(ctx, r.Table, condition{r.Where, r.Args}, t.add)
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", r.Table.Name, err)
	}
	for _, sharer := range r.Sharers {
		_, err := r.readTable(ctx, sharer, condition{}, func(row storedRow) {
			row.chosen = false
			t.add(row)
		})
		if err != nil {
			return nil, fmt.Errorf("reading %s, which shares the counters: %w", sharer.Name, err)
		}
	}
	return catalog, nil
}
