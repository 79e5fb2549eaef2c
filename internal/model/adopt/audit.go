package adopt

import (
	"context"
	"database/sql"
	"fmt"
	"reflect"
	"slices"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/internal/model/audit"
	"github.com/idgen/idgen/internal/model/tagged"
	"github.com/idgen/idgen/internal/sqldialect"
)

// Audit compares the column's gapless numbers with each other and with their counters. where, which may be "", chooses
// the counters; its placeholders count from 1. Other known tables that draw from them count too.
func (c *Column) Audit(ctx context.Context, st *Statement, where string, args []any) (result core.Audit, err error) {
	a := c.adopter
	store := a.cfg.Generator.Store()
	if a.cfg.InMemory {
		return result, fmt.Errorf("%w: an audit needs the counters in a database, not in a %T",
			core.ErrUnsupported, store)
	}
	req := audit.Request{
		Dialect: a.dialect, Table: c.audited(st.Table), Where: where, Args: args, Counters: store.GaplessCounters,
	}
	for _, other := range a.columnsOf(c.Series.Family(), &caller{column: c})[1:] {
		if other, err = other.readAgain(ctx, st); err != nil {
			return result, err
		}
		isListed := func(t audit.Table) bool { return t.Name == other.Table.Name && t.Number == other.DBName }
		if !other.Table.Missing && !isListed(c.audited(c.Table.Name)) && !slices.ContainsFunc(req.Sharers, isListed) {
			req.Sharers = append(req.Sharers, other.audited(other.Table.Name))
		}
	}
	err = a.inSnapshot(ctx, st, c.Table, func(conn sqldialect.Conn) (err error) {
		result, err = audit.Run(ctx, conn, req)
		return err
	})
	return result, err
}

func (c *Column) audited(table string) audit.Table {
	t := audit.Table{Name: table, Number: c.DBName, Tag: c.Tag, Series: (*core.Series)(c.Series)}
	for _, column := range c.ScopeColumns() {
		per := &c.Columns[column]
		t.Per = append(t.Per, audit.Column{Name: per.DBName, Bool: tagged.ScalarType(per.Type).Kind() == reflect.Bool})
	}
	if at, named := c.TimeColumn(); named {
		t.At = c.Columns[at].DBName
	}
	return t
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
