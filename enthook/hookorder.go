package enthook

import (
	"context"
	"fmt"
	"reflect"

	"entgo.io/ent"

	"github.com/idgen/idgen/core"
)

// ent builds an entity after the last hook, and hands it to every hook on the way back. So a hook that follows
// idgen's sees the right number only if that was drawn before the hook ran. If none follows, a number that depends
// on its row is drawn at the INSERT, where the rows of a bulk are seen together.

// LastHook returns a hook to put after all your others: in the client's Use, or at the end of a schema's Hooks if
// it has any. [Driver.Hook] is still needed.
//
// Numbers that depend on their row then wait for it. The hooks before it may set the fields that those depend on,
// and see the stored numbers after next.Mutate. No gapless counter is locked while they run, and a bulk locks its
// counters in one order, with one statement for each.
func LastHook() ent.Hook { return lastHook }

func lastHook(next ent.Mutator) ent.Mutator {
	return ent.MutateFunc(func(ctx context.Context, m ent.Mutation) (ent.Value, error) {
		if c, _ := ctx.Value(creationKey{}).(*creation); c != nil && c.mutation.Mutation == m {
			return c.resume(ctx, next)
		}
		return next.Mutate(ctx, m)
	})
}

// resume is the work of each of idgen's hooks but the first.
func (c *creation) resume(ctx context.Context, next ent.Mutator) (ent.Value, error) {
	if c.order.laterOwn > 0 {
		c.order.laterOwn--
		if err := c.fill(ctx); err != nil {
			c.order.laterOwn++ // a hook in between may retry
			return nil, err
		}
	}
	node, err := next.Mutate(ctx, c.mutation.Mutation)
	c.correct(node)
	return node, err
}

// hookOrder is where idgen's hooks stand among an entity's. A privacy policy does not count, since it sees no entity.
type hookOrder struct {
	// laterOwn counts idgen's hooks that are still to run.
	laterOwn int
	// othersFollow is set if another hook comes after the last of idgen's, and othersBetween if after the first.
	othersFollow, othersBetween bool
}

var (
	driverHookCode = reflect.ValueOf(new(Driver).Hook()).Pointer()
	lastHookCode   = reflect.ValueOf(LastHook()).Pointer()
)

// hookOrder takes a hook of idgen's that is wrapped, as by hook.If, for another's. That only makes it draw earlier.
func (e *entity) hookOrder(m ent.Mutation) (order hookOrder) {
	started := false
	for code := range e.hooks.Of(m) {
		switch {
		case code == driverHookCode && !started:
			order, started = hookOrder{}, true
		case code == driverHookCode || code == lastHookCode:
			order.laterOwn++
			order.othersFollow = false
		default:
			order.othersFollow, order.othersBetween = true, true
		}
	}
	return order
}

// drawsEarly tells whether the gapless numbers are drawn in the hook. Edges need a key before the INSERT too.
func (c *creation) drawsEarly() bool {
	e := c.entity
	return e.numbersInTx && c.order.othersFollow || e.key != nil && e.key.InTransaction()
}

const cureByLastHook = "put enthook.LastHook() after your hooks, in the client's Use or last in the schema's Hooks"

func errChangedLate(f *taggedField) error {
	return fmt.Errorf("%s: %w: a later hook or a ValueScanner has changed this field, or one that its number depends on; "+
		"install that hook before idgen's, or "+cureByLastHook, f.Name, core.ErrUnsupported)
}
