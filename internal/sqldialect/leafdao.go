package sqldialect

import "context"

// This file has what the adapters need of package leafdao, and its users do not.

type txKey struct{}

// WithTx is what leafdao.WithTx does.
func WithTx(ctx context.Context, tx Conn) context.Context { return context.WithValue(ctx, txKey{}, tx) }

// TxOf returns what [WithTx] put in ctx, or nil.
func TxOf(ctx context.Context) Conn {
	tx, _ := ctx.Value(txKey{}).(Conn)
	return tx
}

// GaplessSchema returns the schema in which store keeps its gapless counters. It is "" if the database has no
// schemas, or if store is no *leafdao.Store. chosen is set if the configuration names the schema.
// Package leafdao sets this function.
var GaplessSchema func(ctx context.Context, store any) (name string, chosen bool, err error)
