package enthook

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"sync/atomic"

	"entgo.io/ent/dialect"
	entsql "entgo.io/ent/dialect/sql"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/enthook/internal/entcode"
)

// transaction is a user's transaction, one that ent opens for edges, or one of idgen's own.
type transaction struct {
	dialect.Tx
	route route
	// idsUnknown is the create whose upsert has just left ent with ids that are not
	// the stored rows'. Whatever ent writes before it ends that create is an edge.
	idsUnknown atomic.Pointer[creation]
}

func (d *Driver) wrapTx(inner dialect.Tx) *transaction {
	t := &transaction{Tx: inner}
	t.route = route{driver: d, conn: inner, session: &txSession{session{inner}, inner}, tx: t}
	if plain, ok := inner.(*entsql.Tx); ok {
		t.route.sqlTx, _ = plain.ExecQuerier.(*sql.Tx)
	}
	return t
}

func (t *transaction) Exec(ctx context.Context, query string, args, v any) error {
	if c := t.idsUnknown.Load(); c != nil && c == t.route.driver.creationOf(ctx) {
		t.idsUnknown.Store(nil)
		if !c.mutation.Saved() {
			return fmt.Errorf("%s: %w: the upsert met an existing row whose id the database does not report, so its edges "+
				"were not written; upsert without edges, then query the rows and add them", c.entity.name, core.ErrUnknownRow)
		}
	}
	return t.route.exec(ctx, query, args, v)
}

func (t *transaction) Query(ctx context.Context, query string, args, v any) error {
	return t.route.query(ctx, query, args, v)
}

func (t *transaction) ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error) {
	return execRaw(ctx, t.Tx, query, args)
}

func (t *transaction) QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error) {
	return queryRaw(ctx, t.Tx, query, args)
}

// Commit lets the next transaction find ids reserved, where this one could reserve only for itself.
func (t *transaction) Commit() error {
	err := t.Tx.Commit()
	if err == nil {
		t.route.driver.source.Committed(t.route.statementOn(context.Background()).Conn)
	}
	return err
}

// inTransaction runs work in r's transaction, or else in one of its own.
func (r *route) inTransaction(ctx context.Context, e *entity, work func(*route) error) (err error) {
	if r.inTx() {
		return work(r)
	}
	tx, err := r.driver.beginOwn(ctx, e)
	if err != nil {
		return err
	}
	succeeded := false
	defer func() { // also after a panic
		if endErr := tx.endOwn(ctx, succeeded); succeeded {
			err = endErr
		}
	}()
	err = work(&tx.route)
	succeeded = err == nil
	return err
}

func (d *Driver) beginOwn(ctx context.Context, e *entity) (*transaction, error) {
	if err := e.model.PrepareGapless(ctx); err != nil {
		return nil, err
	}
	tx, err := d.inner.Tx(ctx)
	if err != nil {
		return nil, fmt.Errorf("%s: %w: starting a transaction: %w", e.name, core.ErrUnavailable, err)
	}
	return d.wrapTx(tx), nil
}

// endOwn ends a transaction that idgen began. ent resets the variables of WithVar after a
// statement, but not after a transaction, and the pool's next user must not inherit them.
func (t *transaction) endOwn(ctx context.Context, commit bool) (err error) {
	for _, v := range entcode.Vars(ctx) {
		if reset := t.route.driver.dialect.ResetVariable(v.Name, commit); reset != "" && err == nil {
			err = t.Tx.Exec(entcode.WithoutVars(ctx), reset, []any{}, nil)
		}
	}
	if commit && err == nil {
		return t.Commit()
	}
	return errors.Join(err, t.Rollback())
}
