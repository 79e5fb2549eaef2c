package adopt

import (
	"context"
	"database/sql"
	"fmt"
	"slices"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/internal/model/audit"
	"github.com/idgen/idgen/internal/overflow"
	"github.com/idgen/idgen/internal/sqldialect"
)

// Audit compares the column's gapless numbers with each other and with their counters. where, which may be "", chooses
// the counters; its placeholders count from 1. Other known tables that draw from them count too.
func (c *Column) Audit(ctx context.Context, st *Statement, where string, args []any) (core.Audit, error) {
	if a := c.adopter; a.cfg.InMemory {
		return core.Audit{}, fmt.Errorf("%w: an audit needs the counters in a database, not in a %T",
			core.ErrUnsupported, a.cfg.Generator.Store())
	}
	sharers, err := c.sharers(ctx, st)
	if err != nil {
		return core.Audit{}, err
	}
	return c.AuditWith(ctx, st, sharers, where, args)
}

// AuditWith is [Column.Audit] for a caller who names the other columns that draw from the counters.
func (c *Column) AuditWith(
	ctx context.Context, st *Statement, sharers []*Column, where string, args []any,
) (result core.Audit, err error) {
	a := c.adopter
	if err := c.checkAllKnown(ctx, st, sharers); err != nil {
		return result, err
	}
	req := audit.Request{
		Dialect: a.dialect, Store: a.cfg.Generator.Store(), Table: audit.Table{Name: st.Table, Field: c.Field},
		Where: where, Args: args,
	}
	for _, other := range sharers {
		if !other.Table.Missing {
			req.Sharers = append(req.Sharers, audit.Table{Name: other.Table.Name, Field: other.Field})
		}
	}
	run := func(conn sqldialect.Conn) (err error) {
		result, err = audit.Run(ctx, conn, req)
		return err
	}
	if err = a.inSnapshot(ctx, st, c.Table, run); err == nil && !result.OK() && st.InTx && a.dialect.MayReadUncommitted {
		err = c.confirm(ctx, st, req, result.Findings)
	}
	if err != nil {
		return core.Audit{}, err
	}
	return result, nil
}

// confirm fails unless an audit of the committed rows has the findings that one in st's transaction had. That
// transaction may see others' unfinished writes, and the server tells only some accounts whether it does.
func (c *Column) confirm(ctx context.Context, st *Statement, req audit.Request, findings []core.Finding) error {
	a := c.adopter
	var committed core.Audit
	if pool := a.poolFor(st, c.Table); pool != nil {
		waiting, cancel := context.WithTimeout(ctx, a.timeout)
		defer cancel()
		conn, release, err := overflow.Conn(waiting, pool, overflow.Options{Strict: a.cfg.StrictPool})
		if err != nil {
			return a.readError("taking a connection to confirm the findings", err)
		}
		defer release()
		req.Table.Name = c.Table.Name + " AS " + sqldialect.Qualifier(st.Table) // the pool may be in another database
		err = a.dialect.ReadSnapshot(ctx, conn, func(snapshot sqldialect.Conn) (err error) {
			if a.dialect.Reaches(waiting, snapshot, &c.Table.Table) {
				committed, err = audit.Run(ctx, snapshot, req)
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	at := slices.IndexFunc(findings, func(f core.Finding) bool { return !slices.Contains(committed.Findings, f) })
	if at < 0 || a.dialect.ReadsCommitted(ctx, st.Conn) {
		return nil
	}
	return fmt.Errorf("%w: a finding could be seen only inside this transaction, which may be reading uncommitted rows; "+
		"audit outside any transaction (%s)", core.ErrUnsupported, findings[at])
}

// inSnapshot runs read in st's transaction, or else in a new one that blocks no writer.
func (a *Adopter) inSnapshot(ctx context.Context, st *Statement, t *Table, read func(sqldialect.Conn) error) error {
	pool, isPool := st.Conn.(*sql.DB)
	switch {
	case st.InTx:
		return read(st.Conn)
	case isPool:
	case st.Pool != nil && st.Tenant == "" && a.reaches(ctx, st.Pool, t):
		pool = st.Pool
	case st.Begin != nil: // only the ORM's own way leads to the table
		tx, rollback, err := st.Begin(ctx)
		if err != nil {
			return err
		}
		defer rollback()
		return read(tx)
	default:
		return read(st.Conn)
	}
	conn, err := pool.Conn(ctx)
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close() }()
	return a.dialect.ReadSnapshot(ctx, conn, read)
}

func (a *Adopter) reaches(ctx context.Context, pool *sql.DB, t *Table) bool {
	return t.Server != "" && a.dialect.Reaches(ctx, pool, &t.Table)
}
