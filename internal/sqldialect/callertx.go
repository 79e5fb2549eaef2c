package sqldialect

import "context"

type txKey struct{}

// callersTx is the transaction that a context brings to the store.
type callersTx struct {
	conn Conn
	// own is set if idgen has seen the outcome of each statement since it last knew conn to be open.
	own bool
}

// WithTx is what leafdao.WithTx does.
func WithTx(ctx context.Context, tx Conn) context.Context {
	return context.WithValue(ctx, txKey{}, callersTx{conn: tx})
}

// WithOwnTx is [WithTx] for a transaction that idgen has begun or found to be open, and in which no statement of the
// application's has run since. The database cannot have ended it unnoticed, so [Dialect.InTransaction] does not
// ask.
func WithOwnTx(ctx context.Context, tx Conn) context.Context {
	return context.WithValue(ctx, txKey{}, callersTx{conn: tx, own: true})
}

// TxOf returns what [WithTx] put in ctx, or nil.
func TxOf(ctx context.Context) Conn { return callersTxOf(ctx).conn }

func callersTxOf(ctx context.Context) callersTx {
	tx, _ := ctx.Value(txKey{}).(callersTx)
	return tx
}
