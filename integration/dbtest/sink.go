package dbtest

import (
	"context"

	"entgo.io/ent/dialect"
	entsql "entgo.io/ent/dialect/sql"
)

// EntSink returns an ent driver that discards statements. It is for counting a few
// allocations, which would be lost among those of a real driver.
func EntSink(dialectName string) dialect.Driver { return sink{dialectName} }

type (
	sink     struct{ dialect string }
	noRows   struct{ entsql.ColumnScanner }
	noResult struct{}
)

func (noRows) Next() bool                     { return false }
func (noRows) Err() error                     { return nil }
func (noRows) Close() error                   { return nil }
func (noResult) LastInsertId() (int64, error) { return 0, nil }
func (noResult) RowsAffected() (int64, error) { return 0, nil }

func (sink) Exec(_ context.Context, _ string, _, v any) error {
	if res, ok := v.(*entsql.Result); ok {
		*res = noResult{}
	}
	return nil
}

func (sink) Query(_ context.Context, _ string, _, v any) error {
	if rows, ok := v.(*entsql.Rows); ok {
		rows.ColumnScanner = &noRows{}
	}
	return nil
}

func (s sink) Tx(context.Context) (dialect.Tx, error) { return dialect.NopTx(s), nil }
func (sink) Close() error                             { return nil }
func (s sink) Dialect() string                        { return s.dialect }
