package entruntime

import (
	"context"
	"database/sql"
	"errors"
	"fmt"

	"entgo.io/ent/dialect"
	entsql "entgo.io/ent/dialect/sql"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/enthook"
	"github.com/idgen/idgen/internal/model/adapter"
	"github.com/idgen/idgen/internal/sqldialect"
)

// Runtime is what a client and its transactions share. It is safe for concurrent use once it is attached.
type Runtime struct {
	// Config is read by [Runtime.Attach].
	Config enthook.Config

	// err says why there is no generator. ent.NewClient cannot return it, so every call that needs one does.
	err     error
	source  *adapter.Source
	driver  *driver
	dialect *sqldialect.Dialect
	// builder writes SQL as ent does.
	builder  *entsql.DialectBuilder
	entities []*entity
	byTable  map[string]*entity
}

// Client is the configuration that a generated builder was made with.
type Client interface {
	// Driver is the builder's. In a transaction it has the method Unwrap() dialect.Tx.
	Driver() dialect.Driver
	// Schema returns the schema of a table, or "" for the connection's own.
	Schema(table string) string
}

// Attach makes the generator, and returns the driver for the client to use in place of drv. It calls no database.
func (r *Runtime) Attach(drv dialect.Driver, entities []Entity) dialect.Driver {
	if r.err = r.open(drv); r.err != nil {
		return drv
	}
	r.byTable = make(map[string]*entity, len(entities))
	for i := range entities {
		e, err := r.newEntity(&entities[i])
		if r.err = errors.Join(r.err, err); err == nil {
			r.entities, r.byTable[e.Table] = append(r.entities, e), e
		}
	}
	for _, e := range r.entities {
		for _, other := range r.entities {
			if e.sharesCounterWith(other) {
				e.sharers = append(e.sharers, other)
			}
		}
	}
	return r.driver
}

func (r *Runtime) open(drv dialect.Driver) (err error) {
	if r.driver, err = newDriver(r, drv); err != nil {
		return err
	}
	r.source, err = adapter.Open(adapter.Config(r.Config), drv.Dialect(), func() (*sql.DB, error) {
		if r.driver.pool == nil {
			return nil, fmt.Errorf("the driver, a %T, does not show one", drv)
		}
		return r.driver.pool, nil
	})
	if err == nil {
		r.dialect, r.builder = sqldialect.For(r.source.Dialect), entsql.Dialect(drv.Dialect())
	}
	return err
}

// Generator returns nil if the configuration is unusable. [Runtime.Prepare] then says why.
func (r *Runtime) Generator() *core.Generator {
	if r.source == nil {
		return nil
	}
	return r.source.Generator
}

// Prepare reports all at once the columns and indexes that do not suit their tags. If there are none, it creates the
// counters that are new.
func (r *Runtime) Prepare(ctx context.Context, client Client) error {
	if r.err != nil {
		return r.err
	}
	c := r.connOf(client)
	var targets []adapter.Target
	var st adapter.Statement // the tables all have the same connection
	add := func(model *adapter.Model, table string) {
		st = c.statement(ctx, table, nil)
		targets = append(targets, adapter.Target{Model: model, Table: st.Table})
	}
	for _, e := range r.entities {
		if len(e.fields) == 0 {
			continue
		}
		add(e.model, e.Table)
		for i, referrer := range e.referrers {
			add(referrer, e.References[i].Table)
		}
	}
	start, err := r.source.Check(ctx, &st, targets)
	if err != nil {
		return err
	}
	return start.Finish(ctx)
}

// quote writes a name as ent does, which is not always as the database prefers.
func (r *Runtime) quote(name string) string {
	return r.builder.String(func(b *entsql.Builder) { b.WriteString(b.Quote(name)) })
}
