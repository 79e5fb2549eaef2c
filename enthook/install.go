package enthook

import (
	"context"
	"fmt"
	"reflect"
	"strings"
	"sync/atomic"

	"entgo.io/ent/dialect"

	"github.com/idgen/idgen/core"
)

// probe is sent through wrappers that are not ent's. It is harmless if it reaches a database.
const probe = "SELECT 1 /* is enthook.Wrap in place? */"

type probeKey struct{ driver *Driver }

// checkInstalled makes sure that statements sent to conn pass through d. root is
// conn without ent's own wrappers.
func (d *Driver) checkInstalled(ctx context.Context, root, conn dialect.Driver) error {
	if last := d.verified.Load(); root == dialect.Driver(d) || last != nil && *last == root {
		return nil
	}
	return d.sendProbe(ctx, root, conn)
}

func (d *Driver) sendProbe(ctx context.Context, root, conn dialect.Driver) error {
	var arrived atomic.Bool
	if err := conn.Exec(context.WithValue(ctx, probeKey{d}, &arrived), probe, []any{}, nil); err != nil {
		return fmt.Errorf("%w: checking for the driver of enthook.Wrap: %w", core.ErrUnavailable, err)
	}
	if !arrived.Load() {
		return fmt.Errorf(
			"%w: the client does not use the driver that this hook came from, so edges could be linked to the wrong rows; "+
				"after drv, err := enthook.Wrap(…), make it with ent.NewClient(ent.Driver(drv))", core.ErrNotInstalled)
	}
	if reflect.ValueOf(root).Comparable() {
		d.verified.Store(&root)
	}
	return nil
}

// answerProbe tells whether query is d's probe, to which a wrapper may have added a comment.
func (d *Driver) answerProbe(ctx context.Context, query string) bool {
	arrived, ok := ctx.Value(probeKey{d}).(*atomic.Bool)
	if ok = ok && strings.Contains(query, probe); ok {
		arrived.Store(true)
	}
	return ok
}
