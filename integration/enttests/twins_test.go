package enttests

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/enthook"
	"github.com/idgen/idgen/integration/dbtest"
	"github.com/idgen/idgen/integration/entdb/ent"
)

// twin is an entity with a note. Hooks must have the same effects on Invoice, which has a snowflake and a gapless
// number, as on PlainOrder, which idgen never sees.
type twin struct {
	table string
	use   func(*ent.Client, ent.Hook)
	// create saves a row for each note, in a bulk if there are several. The note "duplicate" gets takenID.
	create func(ctx context.Context, c *ent.Client, notes ...string) error
	blank  ent.Value
}

const takenID = 1 << 30

func newTwin[C interface {
	saver
	SetID(int64) C
	SetNote(string) C
}, B saver](
	table string, blank ent.Value, use func(*ent.Client, ent.Hook), of func(*ent.Client) (func() C, func(...C) B),
) twin {
	return twin{table, use, func(ctx context.Context, c *ent.Client, notes ...string) error {
		create, bulk := of(c)
		var rows []C
		for _, note := range notes {
			row := create().SetNote(note)
			if note == "duplicate" {
				row.SetID(takenID)
			} else if slices.Contains(notes, "duplicate") { // ent wants all ids of a bulk set, or none
				row.SetID(nextPreset())
			}
			rows = append(rows, row)
		}
		if len(rows) == 1 {
			return rows[0].Exec(ctx)
		}
		return bulk(rows...).Exec(ctx)
	}, blank}
}

func twins() (tagged, plain twin) {
	return newTwin("invoices", &ent.Invoice{}, func(c *ent.Client, h ent.Hook) { c.Invoice.Use(h) },
			func(c *ent.Client) (func() *ent.InvoiceCreate, func(...*ent.InvoiceCreate) *ent.InvoiceCreateBulk) {
				return func() *ent.InvoiceCreate { return c.Invoice.Create().SetTenant(1) }, c.Invoice.CreateBulk
			}),
		newTwin("plain_orders", &ent.PlainOrder{}, func(c *ent.Client, h ent.Hook) { c.PlainOrder.Use(h) },
			func(c *ent.Client) (func() *ent.PlainOrderCreate, func(...*ent.PlainOrderCreate) *ent.PlainOrderCreateBulk) {
				return c.PlainOrder.Create, c.PlainOrder.CreateBulk
			})
}

// hookCall is what a hook has to work with.
type hookCall struct {
	ctx      context.Context
	client   *ent.Client
	twin     twin
	mutation ent.Mutation
	next     ent.Mutator
}

func (h hookCall) save() (ent.Value, error) { return h.next.Mutate(h.ctx, h.mutation) }

// log writes a row of another entity.
func (h hookCall) log(note string) error {
	return h.client.PlainItem.Create().SetNote(note).Exec(h.ctx)
}

// after saves the row unless a step before that has failed.
func (h hookCall) after(err error) (ent.Value, error) {
	if err != nil {
		return nil, err
	}
	return h.save()
}

// then saves the row, and takes a step whether or not that has succeeded.
func (h hookCall) then(step func() error) (ent.Value, error) {
	node, err := h.save()
	return node, errors.Join(err, step())
}

func onAnotherGoroutine(work func() error) (err error) {
	var wg sync.WaitGroup
	wg.Go(func() { err = work() })
	wg.Wait()
	return err
}

var errRefused = errors.New("refused")

var hookShapes = map[string]func(hookCall) (ent.Value, error){
	"writes before": func(h hookCall) (ent.Value, error) { return h.after(h.log("before")) },
	"writes after":  func(h hookCall) (ent.Value, error) { return h.then(func() error { return h.log("after") }) },
	"queries on a goroutine": func(h hookCall) (ent.Value, error) {
		return h.after(onAnotherGoroutine(func() error {
			_, err := h.client.PlainItem.Query().Count(h.ctx)
			return err
		}))
	},
	"writes on a goroutine": func(h hookCall) (ent.Value, error) {
		return h.after(onAnotherGoroutine(func() error { return h.log("goroutine") }))
	},
	"saves on a goroutine": func(h hookCall) (node ent.Value, err error) {
		err = onAnotherGoroutine(func() (err error) {
			node, err = h.save()
			return err
		})
		return node, err
	},
	"nests a create before": func(h hookCall) (ent.Value, error) {
		return h.after(h.twin.create(h.ctx, h.client, "nested"))
	},
	"nests a bulk after": func(h hookCall) (ent.Value, error) {
		return h.then(func() error { return h.twin.create(h.ctx, h.client, "nested", "nested") })
	},
	"nests a create on a goroutine": func(h hookCall) (ent.Value, error) {
		return h.after(onAnotherGoroutine(func() error { return h.twin.create(h.ctx, h.client, "nested") }))
	},
	"writes and refuses": func(h hookCall) (ent.Value, error) { return nil, errors.Join(h.log("refusal"), errRefused) },
	"writes and skips":   func(h hookCall) (ent.Value, error) { return h.twin.blank, h.log("skipped") },
	"fails afterwards":   func(h hookCall) (ent.Value, error) { return h.then(func() error { return errRefused }) },
	"writes and ignores a failure": func(h hookCall) (ent.Value, error) {
		err := h.log("ignoring")
		_, _ = h.save()
		return h.twin.blank, err
	},
	"retries": func(h hookCall) (ent.Value, error) {
		if node, err := h.save(); err == nil {
			return node, nil
		}
		return h.after(h.log("retry"))
	},
	"retries with another id": func(h hookCall) (ent.Value, error) {
		if node, err := h.save(); err == nil {
			return node, nil
		}
		keyed, _ := h.mutation.(interface{ SetID(int64) })
		keyed.SetID(nextPreset())
		return h.save()
	},
	"changes a field": func(h hookCall) (ent.Value, error) { return h.after(h.mutation.SetField("note", "changed")) },
	"drops the context": func(h hookCall) (ent.Value, error) {
		h.ctx = context.Background()
		return h.save()
	},
	"cancels its context": func(h hookCall) (ent.Value, error) {
		var cancel func()
		h.ctx, cancel = context.WithCancel(h.ctx)
		defer cancel()
		return h.save()
	},
	"commits a transaction": func(h hookCall) (ent.Value, error) {
		tx, err := h.client.Tx(h.ctx)
		if err == nil {
			err = finish(tx, tx.PlainItem.Create().SetNote("committed").Exec(h.ctx))
		}
		return h.after(err)
	},
	"rolls a transaction back": func(h hookCall) (ent.Value, error) {
		tx, err := h.client.Tx(h.ctx)
		if err == nil {
			err = errors.Join(tx.PlainItem.Create().SetNote("undone").Exec(h.ctx), tx.Rollback())
		}
		return h.after(err)
	},
	"writes and panics": func(h hookCall) (ent.Value, error) { panic(h.log("panic")) },
	"panics afterwards": func(h hookCall) (ent.Value, error) { return h.then(func() error { panic("afterwards") }) },
}

// effects runs one shape of hook through each way to create, and describes all that a caller could notice.
func (s site) effects(t *testing.T, c *ent.Client, w twin, inTx bool) (seen []string) {
	t.Helper()
	for _, notes := range [][]string{{"one"}, {"duplicate"}, {"first", "second"}, {"first", "duplicate"}} {
		ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second) // a hang then fails, and does not stall the run
		client, commit := c, func() error { return nil }
		if inTx {
			tx, err := c.Tx(ctx)
			require.NoError(t, err)
			client, commit = tx.Client(), tx.Commit
		}
		var err error
		panicked := func() (recovered any) {
			defer func() { recovered = recover() }()
			err = w.create(ctx, client, notes...)
			return nil
		}()
		seen = append(seen, fmt.Sprint(notes, ": failed ", err != nil, ", constraint ", ent.IsConstraintError(err),
			", refused ", errors.Is(err, errRefused), ", panicked ", panicked != nil, ", committed ", commit() == nil))
		require.NoError(t, ctx.Err(), "%v has hung", notes)
		cancel()
	}
	rows := s.texts(t, "SELECT note FROM "+w.table+" WHERE id <> ?", takenID)
	return slices.Concat(seen, slices.Sorted(slices.Values(rows)), s.texts(t, "SELECT note FROM plain_items ORDER BY id"))
}

func TestHooksHaveTheSameEffectsAsInPlainEnt(t *testing.T) {
	t.Parallel()
	dbtest.Each(t, fourDatabases(), func(t *testing.T, d dbtest.Database) {
		s := newSite(t, d, enthook.Config{})
		c := s.orders(t)
		s.db.SetMaxOpenConns(1)
		var shape func(hookCall) (ent.Value, error)
		tagged, plain := twins()
		for _, w := range []twin{tagged, plain} {
			require.NoError(t, w.create(t.Context(), c, "duplicate"))
			w.use(c, func(next ent.Mutator) ent.Mutator {
				return ent.MutateFunc(func(ctx context.Context, m ent.Mutation) (ent.Value, error) {
					if note, _ := m.Field("note"); note == "nested" {
						return next.Mutate(ctx, m)
					}
					of, _ := m.(interface{ Client() *ent.Client })
					return shape(hookCall{ctx, of.Client(), w, m, next})
				})
			})
		}
		for name := range hookShapes {
			for _, inTx := range []bool{false, true} {
				shape = hookShapes[name]
				want := s.effects(t, c, plain, inTx)
				dbtest.Exec(t, s.db, "DELETE FROM plain_items", fmt.Sprint("DELETE FROM plain_orders WHERE id <> ", takenID))
				assert.Equal(t, want, s.effects(t, c, tagged, inTx), "a hook that %s, in a transaction: %t", name, inTx)
				s.assertConsecutive(t, 1, s.count(t, "invoices"))
				dbtest.Exec(t, s.db, "DELETE FROM plain_items", fmt.Sprint("DELETE FROM invoices WHERE id <> ", takenID))
				require.NoError(t, c.Invoice.SetNextNumber(t.Context(), &ent.Invoice{Tenant: 1}, 2), name)
			}
		}
	})
}
