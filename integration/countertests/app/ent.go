package app

import (
	"context"
	"database/sql"
	"errors"
	"reflect"

	"entgo.io/ent/dialect"
	entsql "entgo.io/ent/dialect/sql"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/enthook"
	"github.com/idgen/idgen/integration/countertests/ent"
	"github.com/idgen/idgen/integration/dbtest"
	"github.com/idgen/idgen/schema"
)

type entSession struct {
	client *ent.Client
	drv    *enthook.Driver
}

type entTx struct {
	entSession
	tx *ent.Tx
}

// StartEnt starts a process that uses ent.
func StartEnt(d dbtest.Database, cfg core.Config) (ORM, error) {
	pool, err := sql.Open(d.Driver, d.DSN)
	if err != nil {
		return nil, err
	}
	name := string(d.Dialect)
	if d.Dialect == schema.SQLite {
		name = dialect.SQLite
	}
	drv, err := enthook.Wrap(entsql.OpenDB(name, pool), enthook.Config{Core: cfg})
	if err != nil {
		return nil, errors.Join(err, pool.Close())
	}
	return newEntSession(drv), nil
}

// StartEntWithHook is [StartEnt] with a hook that follows idgen's, for whose sake gapless numbers are drawn earlier.
func StartEntWithHook(d dbtest.Database, cfg core.Config) (ORM, error) {
	p, err := StartEnt(d, cfg)
	if s, ok := p.(entSession); ok {
		s.client.Use(func(next ent.Mutator) ent.Mutator { return ent.MutateFunc(next.Mutate) })
	}
	return p, err
}

func newEntSession(drv *enthook.Driver, options ...ent.Option) entSession {
	client := ent.NewClient(append(options, ent.Driver(drv))...)
	client.Use(drv.Hook())
	return entSession{client, drv}
}

func (s entSession) Prepare(ctx context.Context, _ ...Table) error {
	return s.drv.Prepare(ctx, s.client)
}

func (s entSession) Generator() *core.Generator { return s.drv.Generator() }

func (s entSession) Close() error { return s.client.Close() }

func (s entSession) Begin() (Tx, error) {
	tx, err := s.client.Tx(context.Background())
	if err != nil {
		return nil, err
	}
	return entTx{entSession{tx.Client(), s.drv}, tx}, nil
}

func (s entSession) InSchema(name string) Creator {
	return newEntSession(s.drv, ent.AlternateSchema(ent.SchemaConfig{Order: name, Receipt: name, Invoice: name}))
}

func (t entTx) Commit() error { return t.tx.Commit() }

func (t entTx) Rollback() error { return t.tx.Rollback() }

func (s entSession) Exec(ctx context.Context, statement string) error {
	_, err := s.client.ExecContext(ctx, statement)
	return err
}

// call calls a method that the generated code has for every entity, each with types of its own.
func call(receiver any, method string, args ...any) (result any, err error) {
	values := make([]reflect.Value, len(args))
	for i, arg := range args {
		values[i] = reflect.ValueOf(arg)
	}
	results := reflect.ValueOf(receiver).MethodByName(method).Call(values)
	err, _ = results[len(results)-1].Interface().(error)
	return results[0].Interface(), err
}

// build calls a method that cannot fail.
func build(receiver any, method string, args ...any) any {
	result, _ := call(receiver, method, args...)
	return result
}

// clientOf returns the likes of client.Order.
func (s entSession) clientOf(table Table) any {
	return reflect.ValueOf(s.client).Elem().FieldByName(table.Model()).Interface()
}

func setFields(builder any, row *Row) any {
	build(builder, "SetRef", row.Ref)
	build(builder, "SetTenant", row.Tenant)
	build(builder, "SetNote", row.Note)
	if row.Number != "" {
		build(builder, "SetNumber", row.Number)
	}
	if row.IssuedAt != nil {
		build(builder, "SetIssuedAt", *row.IssuedAt)
	}
	return builder
}

func (s entSession) creation(table Table, row *Row) any {
	builder := setFields(build(s.clientOf(table), "Create"), row)
	if row.ID != 0 {
		build(builder, "SetID", row.ID)
	}
	return builder
}

func saveOne(ctx context.Context, builder any, row *Row) error {
	entity, err := call(builder, "Save", ctx)
	if err != nil {
		return err
	}
	return readBack([]*Row{row}, []any{entity})
}

// saveBulk is an upsert if onConflict has any entsql.ConflictOption.
func (s entSession) saveBulk(ctx context.Context, table Table, rows []*Row, onConflict ...any) error {
	builders := make([]any, len(rows))
	for i, row := range rows {
		builders[i] = s.creation(table, row)
	}
	bulk := build(s.clientOf(table), "CreateBulk", builders...)
	if len(onConflict) > 0 {
		build(bulk, "OnConflict", onConflict...)
	}
	entities, err := call(bulk, "Save", ctx)
	if err != nil {
		return err
	}
	return readBack(rows, entities)
}

func (s entSession) Create(ctx context.Context, table Table, rows ...*Row) error {
	if len(rows) == 1 {
		return saveOne(ctx, s.creation(table, rows[0]), rows[0])
	}
	return s.saveBulk(ctx, table, rows)
}

func (s entSession) Update(ctx context.Context, table Table, row *Row) error {
	return saveOne(ctx, setFields(build(s.clientOf(table), "UpdateOneID", row.ID), row), row)
}

func (s entSession) Save(ctx context.Context, table Table, rows ...*Row) error {
	return s.saveBulk(ctx, table, rows, entsql.ConflictColumns("id"), entsql.ResolveWithNewValues())
}

func (s entSession) CreateMissing(ctx context.Context, table Table, rows ...*Row) error {
	return s.saveBulk(ctx, table, rows, entsql.DoNothing())
}

func (s entSession) Assign(ctx context.Context, table Table, rows ...*Row) error {
	assign := func(value any) error { return s.drv.Assign(ctx, s.client, value, "Number") }
	if len(rows) == 1 {
		return withModel(table, rows[0], assign)
	}
	return withModels(table, rows, func(models any) error { return assign(reflect.ValueOf(models).Elem().Interface()) })
}

func (s entSession) SetNext(ctx context.Context, table Table, row Row, n int64) error {
	return withModel(table, &row, func(model any) error { return s.drv.SetNext(ctx, s.client, model, "Number", n) })
}

func (s entSession) Peek(ctx context.Context, table Table, row Row) (text string, err error) {
	err = withModel(table, &row, func(model any) (err error) {
		text, err = s.drv.Peek(ctx, s.client, model, "Number")
		return err
	})
	return text, err
}

func (s entSession) Audit(ctx context.Context, table Table) (core.Audit, error) {
	return s.drv.Audit(ctx, s.client, reflect.New(table.model).Interface(), "Number")
}
