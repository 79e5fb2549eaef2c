package enthook

import (
	"context"
	"fmt"
	"reflect"
	"sync/atomic"

	"entgo.io/ent"
	"entgo.io/ent/dialect"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/enthook/internal/entcode"
	"github.com/idgen/idgen/internal/adapter"
)

// Hook returns the hook that fills the tagged fields of new entities, unless they
// are set and not zero. Pass it to the client's Use before any hook that should
// see the ids. The client's driver must be d, or a wrapper around d.
func (d *Driver) Hook() ent.Hook {
	return func(next ent.Mutator) ent.Mutator { return &creation{driver: d, next: next} }
}

// creation is the hook's work on one row. ent applies a hook anew for each row,
// so one allocation serves as the mutator and as the context that marks the
// row's statements for the driver.
type creation struct {
	driver *Driver
	next   ent.Mutator

	// The rest is written once, by whoever sets used.
	used atomic.Bool
	// generated is set if the key is one that was drawn for this row.
	generated bool
	context.Context
	entity   *entity
	mutation entcode.Mutation
	session  session
}

type creationKey struct{ driver *Driver }

func (c *creation) Value(key any) any {
	if key == (creationKey{c.driver}) {
		return c
	}
	return c.Context.Value(key)
}

// creationOf returns the innermost create with a tagged key that ctx belongs to, or nil.
func (d *Driver) creationOf(ctx context.Context) *creation {
	c, _ := ctx.Value(creationKey{d}).(*creation)
	return c
}

func (c *creation) Mutate(ctx context.Context, m ent.Mutation) (ent.Value, error) {
	e := c.driver.entityOf(m)
	switch {
	case e == nil || e.broken != nil && !m.Op().Is(ent.OpCreate):
		return c.next.Mutate(ctx, m)
	case e.broken != nil:
		return nil, e.broken
	case !m.Op().Is(ent.OpCreate): // it may add the rows of an edge schema
		if _, err := c.driver.sessionOf(ctx, e, e.offsets.Of(m)); err != nil {
			return nil, err
		}
		return c.next.Mutate(ctx, m)
	case c.used.Swap(true): // an earlier hook is retrying
		return c.driver.Hook()(c.next).Mutate(ctx, m)
	}
	c.Context, c.entity, c.mutation = ctx, e, e.offsets.Of(m)
	if err := c.prepare(); err != nil {
		return nil, err
	}
	if e.key == nil {
		return c.next.Mutate(ctx, m)
	}

	given := c.mutation.Key()
	if c.generated = adapter.IsEmpty(given); c.generated {
		id, err := c.session.draw(ctx, e, e.key)
		if err != nil {
			return nil, err
		}
		e.key.Set(given, id)
	}
	c.mutation.ClearSaved()
	node, err := c.next.Mutate(c, m)
	if stored, differs := e.stored.take(given, c.mutation); differs && err == nil {
		c.correct(given, stored)
	}
	if err != nil && c.generated && !c.mutation.Saved() {
		given.SetZero() // or a retry would take it for the caller's
	}
	return node, err
}

// correct writes the stored key to the node, whose key the mutation's is by now. The
// caller's own key is only put back, since a concurrent upsert may have supplied it too.
func (c *creation) correct(given reflect.Value, stored string) {
	outer := c.driver.creationOf(c.Context) // the hook may be installed twice
	if !c.generated && (outer == nil || outer.mutation.Mutation != c.mutation.Mutation || !outer.generated) {
		stored = keyText(given)
	}
	setKey(c.mutation.Key(), stored)
}

// sessionOf returns the mutation's connection, if that leads through d.
func (d *Driver) sessionOf(ctx context.Context, e *entity, m entcode.Mutation) (session, error) {
	conn := m.Driver()
	root, inTx := entcode.Unwrap(conn)
	if err := d.checkInstalled(ctx, root, conn); err != nil {
		return session{}, fmt.Errorf("%s: %w", e.name, err)
	}
	return session{driver: d, conn: conn, inTx: inTx || d.bound}, nil
}

// prepare checks the client's driver, and fills the fields other than the key.
func (c *creation) prepare() (err error) {
	if c.session, err = c.driver.sessionOf(c.Context, c.entity, c.mutation); err != nil {
		return err
	}
	for i := range c.entity.others {
		field := &c.entity.others[i]
		if given, _ := c.mutation.Field(field.name); !adapter.IsEmpty(reflect.ValueOf(given)) {
			continue
		}
		id, err := c.session.draw(c.Context, c.entity, field)
		if err != nil {
			return err
		}
		if err := c.mutation.SetField(field.name, field.value(id)); err != nil {
			return fmt.Errorf("%s: %w: %w", field.Name, core.ErrInvalidTag, err)
		}
	}
	return nil
}

// probe is sent through wrappers that are not ent's. It is harmless if it reaches a database.
const probe = "SELECT 1 /* is enthook.Wrap in place? */"

type probeKey struct{ driver *Driver }

// checkInstalled makes sure that statements sent to conn pass through d. root is
// conn without ent's own wrappers.
func (d *Driver) checkInstalled(ctx context.Context, root, conn dialect.Driver) error {
	if root == dialect.Driver(d) || d.verified.is(root) {
		return nil
	}
	var arrived atomic.Bool
	if err := conn.Exec(context.WithValue(ctx, probeKey{d}, &arrived), probe, []any{}, nil); err != nil {
		return fmt.Errorf("%w: checking for the driver of enthook.Wrap: %w", core.ErrUnavailable, err)
	}
	if !arrived.Load() {
		return fmt.Errorf("%w: the client does not use the driver that this hook came from, so edges could be linked to the wrong rows; "+
			"after drv, err := enthook.Wrap(…), make it with ent.NewClient(ent.Driver(drv))", core.ErrNotInstalled)
	}
	d.verified.set(root)
	return nil
}

// lastDriver remembers one driver.
type lastDriver struct {
	driver atomic.Pointer[dialect.ExecQuerier]
}

func (l *lastDriver) is(drv dialect.ExecQuerier) bool {
	last := l.driver.Load()
	return last != nil && *last == drv
}

func (l *lastDriver) set(drv dialect.ExecQuerier) {
	if reflect.ValueOf(drv).Comparable() {
		l.driver.Store(&drv)
	}
}
