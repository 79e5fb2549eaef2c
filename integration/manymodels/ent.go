package manymodels

import (
	"context"
	"database/sql"
	"errors"
	"reflect"
	"sync"

	"entgo.io/ent"
	"entgo.io/ent/dialect"
	entsql "entgo.io/ent/dialect/sql"
	"entgo.io/ent/dialect/sql/sqlgraph"
	"entgo.io/ent/schema/field"
	"gorm.io/gorm/schema"

	"github.com/idgen/idgen/enthook"
	"github.com/idgen/idgen/enthook/entruntime"
	"github.com/idgen/idgen/integration/dbtest"
)

// Ent is an [ORM] for a server. The generated code for 100 entities would take minutes to compile, so it makes the
// calls that this code would: one for ent.NewClient, one for PrepareIDs, and one for each Save.
func Ent(ctx context.Context, d dbtest.Database, models []any, rows ...any) (stop func() error, err error) {
	entities := make([]entruntime.Entity, len(models))
	for i := 0; err == nil && i < len(models); i++ {
		entities[i], err = entityOf(models[i])
	}
	pool, openErr := sql.Open(d.Driver, d.DSN)
	if err := errors.Join(err, openErr); err != nil {
		return func() error { return nil }, err
	}
	ids := &entruntime.Runtime{Config: enthook.Config{Core: patient}}
	client := entClient{ids.Attach(entsql.OpenDB(string(d.Dialect), pool), entities)}
	err = ids.Prepare(ctx, client)
	for i := 0; err == nil && i < len(rows); i++ {
		err = client.create(ctx, ids, rows[i])
	}
	return client.driver.Close, err
}

// entityOf describes the entity that has the columns and tags of a model.
func entityOf(model any) (entruntime.Entity, error) {
	s, err := schema.Parse(model, &sync.Map{}, schema.NamingStrategy{})
	if err != nil {
		return entruntime.Entity{}, err
	}
	e := entruntime.Entity{Type: s.ModelType, Table: s.Table}
	for _, name := range s.DBNames {
		f := s.FieldsByDBName[name]
		e.Columns = append(e.Columns,
			entruntime.Column{Name: name, Field: name, StructField: f.Name, Tag: f.Tag.Get("idgen"), Key: f.PrimaryKey})
	}
	return e, nil
}

type entClient struct{ driver dialect.Driver }

func (c entClient) Driver() dialect.Driver { return c.driver }

func (entClient) Schema(string) string { return "" }

func (c entClient) create(ctx context.Context, ids *entruntime.Runtime, row any) error {
	e, err := entityOf(row)
	if err != nil {
		return err
	}
	spec := sqlgraph.NewCreateSpec(e.Table, sqlgraph.NewFieldSpec("id", field.TypeInt64))
	if tenant := reflect.ValueOf(row).Elem().FieldByName("Tenant"); tenant.IsValid() {
		spec.SetField("tenant", field.TypeInt64, tenant.Int())
	}
	return ids.CreateNode(ctx, c, spec, entruntime.Row{Node: row, Mutation: mutation{}, State: &entruntime.State{}})
}

// mutation is told of the drawn values, for the hooks that this application does not have.
type mutation struct{ ent.Mutation }

func (mutation) SetField(string, ent.Value) error { return nil }

func (mutation) ResetField(string) error { return nil }
