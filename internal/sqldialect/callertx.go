package sqldialect

import "context"

type txKey struct{}

// WithTx is what leafdao.WithTx does.
func WithTx(ctx context.Context, tx Conn) context.Context { return context.WithValue(ctx, txKey{}, tx) }

// TxOf returns what [WithTx] put in ctx, or nil.
func TxOf(ctx context.Context) Conn {
	tx, _ := ctx.Value(txKey{}).(Conn)
	return tx
}
