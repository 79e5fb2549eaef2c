package enthook

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"sync/atomic"

	"entgo.io/ent/dialect"

	"github.com/idgen/idgen/core"
)

// transaction is a user's transaction, or the one that ent opens for a create with edges.
type transaction struct {
	dialect.Tx
	route route
	// doubtful is the create whose upsert has just left ent with ids that are not
	// the stored rows'. Whatever ent writes before it ends that create is an edge.
	doubtful atomic.Pointer[creation]
	// gap is why gapless numbers were drawn and could not be given back. A commit would lose them.
	gap atomic.Pointer[error]
}

func (d *Driver) wrapTx(inner dialect.Tx, err error) (dialect.Tx, error) {
	if err != nil {
		return nil, err
	}
	t := &transaction{Tx: inner}
	t.route = route{driver: d, session: session{inner}, tx: t}
	return t, nil
}

func (t *transaction) Exec(ctx context.Context, query string, args, v any) error {
	if c := t.doubtful.Load(); c != nil && c == t.route.driver.creationOf(ctx) {
		t.doubtful.Store(nil)
		if !c.mutation.Saved() {
			return fmt.Errorf("%s: %w: the upsert met an existing row whose id the database does not report, so its edges were not written; "+
				"upsert without edges, then query the rows and add them", c.entity.name, core.ErrUnknownRow)
		}
	}
	return t.route.exec(ctx, query, args, v)
}

func (t *transaction) Query(ctx context.Context, query string, args, v any) error {
	return t.route.query(ctx, query, args, v)
}

func (t *transaction) Commit() error {
	if gap := t.gap.Load(); gap != nil {
		return errors.Join(fmt.Errorf("the transaction was rolled back, since it would have left a gap: %w", *gap), t.Rollback())
	}
	return t.Tx.Commit()
}

func (t *transaction) ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error) {
	return execRaw(ctx, t.Tx, query, args)
}

func (t *transaction) QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error) {
	return queryRaw(ctx, t.Tx, query, args)
}
