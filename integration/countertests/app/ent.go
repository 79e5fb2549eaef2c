package app

import (
	"context"
	"database/sql"
	"fmt"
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
	drv    dialect.Driver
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
	drv := entsql.OpenDB(name, pool)
	return entSession{ent.NewClient(ent.Driver(drv), ent.IDConfig(enthook.Config{Core: cfg})), drv}, nil
}

func (s entSession) Prepare(ctx context.Context, _ ...Table) error { return s.client.PrepareIDs(ctx) }

func (s entSession) Generator() *core.Generator { return s.client.IDGenerator() }

func (s entSession) Close() error { return s.client.Close() }

func (s entSession) Begin() (Tx, error) {
	tx, err := s.client.Tx(context.Background())
	if err != nil {
		return nil, err
	}
	return entTx{entSession{tx.Client(), s.drv}, tx}, nil
}

func (s entSession) InSchema(name string) Creator {
	return entSession{client: ent.NewClient(ent.Driver(s.drv), ent.IDConfig(enthook.Config{Generator: s.Generator()}),
		ent.AlternateSchema(ent.SchemaConfig{Order: name, Receipt: name, Invoice: name}))}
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

// Assign numbers several rows in one update. It then asks for each row's number with another, which changes nothing.
func (s entSession) Assign(ctx context.Context, table Table, rows ...*Row) error {
	if len(rows) > 1 {
		var ids []any
		for _, row := range rows {
			ids = append(ids, row.ID)
		}
		asListed := func(s *entsql.Selector) {
			for _, id := range ids {
				s.OrderExpr(entsql.Expr(fmt.Sprint("id <> ", id)))
			}
		}
		update := build(build(s.clientOf(table), "Update"), "Where", entsql.FieldIn("id", ids...))
		if _, err := call(build(update, "AssignNumber", asListed), "Save", ctx); err != nil {
			return err
		}
		ctx = context.WithoutCancel(ctx)
	}
	for _, row := range rows {
		if err := saveOne(ctx, build(build(s.clientOf(table), "UpdateOneID", row.ID), "AssignNumber"), row); err != nil {
			return err
		}
	}
	return nil
}

func (s entSession) SetNext(ctx context.Context, table Table, row Row, n int64) error {
	return withModel(table, &row, func(model any) error {
		_, err := call(s.clientOf(table), "SetNextNumber", ctx, model, n)
		return err
	})
}

func (s entSession) Peek(ctx context.Context, table Table, row Row) (text string, err error) {
	err = withModel(table, &row, func(model any) error {
		next, err := call(s.clientOf(table), "PeekNumber", ctx, model)
		text, _ = next.(string)
		return err
	})
	return text, err
}

func (s entSession) Audit(ctx context.Context, table Table) (core.Audit, error) {
	result, err := call(s.clientOf(table), "AuditNumber", ctx)
	audit, _ := result.(core.Audit)
	return audit, err
}
