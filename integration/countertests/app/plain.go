package app

import (
	"context"
	"database/sql"
	"errors"
	"fmt"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/integration/dbtest"
	"github.com/idgen/idgen/leafdao"
)

// plainProcess draws from a core.Series, and tells it of the table with StartAbove.
type plainProcess struct {
	pool *sql.DB
	gen  *core.Generator
}

// StartPlain starts a process that uses no ORM.
func StartPlain(d dbtest.Database, cfg core.Config) (Process, error) {
	pool, err := sql.Open(d.Driver, d.DSN)
	if err != nil {
		return nil, err
	}
	store, err := leafdao.New(pool, leafdao.Config{Dialect: d.Dialect})
	if err != nil {
		return nil, errors.Join(err, pool.Close())
	}
	gen, err := core.New(store, cfg)
	if err != nil {
		return nil, errors.Join(err, pool.Close())
	}
	return plainProcess{pool, gen}, nil
}

func (p plainProcess) Generator() *core.Generator { return p.gen }

func (p plainProcess) Close() error { return errors.Join(p.gen.Close(), p.pool.Close()) }

// querier is the pool or a transaction.
type querier interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
	ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error)
}

// series returns that of the field ID or Number, which starts above the table as q sees it.
func (p plainProcess) series(q querier, table Table, field string) (*core.Series, error) {
	tag := table.Tag(field)
	series, err := p.gen.Series(tag)
	if err != nil {
		return nil, err
	}
	return series.StartAbove(func(ctx context.Context, scope core.Row) (highest int64, err error) {
		query := fmt.Sprintf("SELECT %s FROM %s WHERE %[1]s IS NOT NULL", field, table.Name)
		if len(scope.Per) > 0 {
			query += " AND tenant = '" + scope.Per[0].Text + "'"
		}
		rows, err := q.QueryContext(ctx, query)
		if err != nil {
			return 0, err
		}
		defer func() { _ = rows.Close() }()
		for rows.Next() {
			var text string
			if err := rows.Scan(&text); err != nil {
				return 0, err
			}
			if n, err := tag.Parse(text); err == nil {
				highest = max(highest, n)
			}
		}
		return highest, rows.Err()
	}), nil
}

func (p plainProcess) Prepare(ctx context.Context, tables ...Table) error {
	for _, table := range tables {
		for _, field := range []string{"ID", "Number"} {
			series, err := p.series(p.pool, table, field)
			if err == nil {
				err = series.Warm(ctx)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

func (p plainProcess) Create(ctx context.Context, table Table, rows ...*Row) error {
	if err := p.fillKeys(ctx, table, rows); err != nil {
		return err
	}
	if !table.Gapless() {
		return p.numberAndInsert(ctx, p.pool, table, rows)
	}
	return p.transact(ctx, func(ctx context.Context, tx querier) error { return p.numberAndInsert(ctx, tx, table, rows) })
}

func (p plainProcess) SetNext(ctx context.Context, table Table, row Row, n int64) error {
	return p.transact(ctx, func(ctx context.Context, tx querier) error {
		numbers, err := p.series(tx, table, "Number")
		if err != nil {
			return err
		}
		return numbers.SetNext(ctx, table.Scope(row), n)
	})
}

func (p plainProcess) transact(ctx context.Context, work func(context.Context, querier) error) error {
	tx, err := p.pool.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()
	if err := work(leafdao.WithTx(ctx, tx), tx); err != nil {
		return err
	}
	return tx.Commit()
}

func (p plainProcess) fillKeys(ctx context.Context, table Table, rows []*Row) error {
	keys, err := p.series(p.pool, table, "ID")
	for i := 0; err == nil && i < len(rows); i++ {
		rows[i].ID, err = keys.Next(ctx, core.Row{})
	}
	return err
}

func (p plainProcess) numberAndInsert(ctx context.Context, q querier, table Table, rows []*Row) error {
	numbers, err := p.series(q, table, "Number")
	if err != nil {
		return err
	}
	// The rows that bring their numbers are all of one counter.
	var brought []int64
	for _, row := range rows {
		if n, _, err := numbers.Parse(row.Number); err == nil {
			brought = append(brought, n)
		}
	}
	if err := numbers.Skip(ctx, table.Scope(*rows[0]), brought...); err != nil {
		return err
	}
	values := make([]Row, len(rows))
	for i, row := range rows {
		if row.Number == "" {
			if row.Number, err = numbers.NextText(ctx, table.Scope(*row)); err != nil {
				return err
			}
		}
		values[i] = *row
	}
	_, err = q.ExecContext(ctx, table.InsertSQL(values...))
	return err
}
