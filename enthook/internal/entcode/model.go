// Package entcode is all of enthook that relies on the shape of ent's generated
// code, and all of its reflection on that code. It checks each assumption, so
// that another version of ent gives an error and not a wrong id.
package entcode

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"strings"

	"entgo.io/ent"
	"entgo.io/ent/dialect"
	"entgo.io/ent/privacy"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/enthook/internal/sqltext"
)

// KeyField is the key's name in every entity's struct.
const KeyField = "ID"

// UnknownShape returns the error for generated code that breaks an assumption.
func UnknownShape(what string) error {
	return fmt.Errorf("%w: ent's generated code is not as in v0.14: %s", core.ErrUnsupported, what)
}

// Model is one generated entity type.
type Model struct {
	// Node is the entity's struct, such as Order.
	Node reflect.Type
	// Mutation is the type of its mutations, such as *OrderMutation.
	Mutation reflect.Type
	// Blank is one of those that is never saved. It shows the client's driver and schema.
	Blank ent.Mutation

	client reflect.Value // *OrderClient
}

// ModelsOf lists all the entity types of m's client.
func ModelsOf(m ent.Mutation) []Model { return modelsOf(call(reflect.ValueOf(m), "Client")) }

// ModelsOfClient lists all the entity types of a generated *Client.
func ModelsOfClient(client any) []Model { return modelsOf(reflect.ValueOf(client)) }

// ModelOfNode finds the entity type of a generated *Client whose struct is node.
func ModelOfNode(client any, node reflect.Type) (Model, bool) {
	if value := reflect.Indirect(reflect.ValueOf(client)); value.Kind() == reflect.Struct {
		m, ok := modelOf(value.FieldByName(node.Name()))
		return m, ok && m.Node == node
	}
	return Model{}, false
}

func modelsOf(client reflect.Value) (models []Model) {
	if client = reflect.Indirect(client); client.Kind() != reflect.Struct {
		return nil
	}
	for i := range client.NumField() {
		if m, ok := modelOf(client.Field(i)); ok {
			models = append(models, m)
		}
	}
	return models
}

// modelOf takes a field of a client. It reports false for the migrator and for a view.
func modelOf(field reflect.Value) (Model, bool) {
	if !field.IsValid() || !field.CanInterface() || field.IsZero() {
		return Model{}, false
	}
	create := call(field, "Create")
	blank := call(create, "Mutation")
	if !blank.IsValid() {
		return Model{}, false
	}
	save, saves := create.Type().MethodByName("Save")
	m, ok := reflect.TypeAssert[ent.Mutation](blank)
	if !ok || !saves {
		return Model{}, false
	}
	return Model{Node: save.Type.Out(0).Elem(), Mutation: blank.Type(), Blank: m, client: field}, true
}

// Setter returns the type that the mutation takes for a field of the entity's
// struct, and that field's column. For the key's column, see [Model.Locate].
func (m Model) Setter(field string) (typ reflect.Type, column string, ok bool) {
	blank := reflect.New(m.Mutation.Elem())
	set := blank.MethodByName("Set" + field)
	if !set.IsValid() || set.Type().NumIn() != 1 {
		return nil, "", false
	}
	typ = set.Type().In(0)
	set.Call([]reflect.Value{reflect.Zero(typ)})
	filled, _ := reflect.TypeAssert[ent.Mutation](blank)
	if columns := filled.Fields(); len(columns) == 1 {
		return typ, columns[0], true
	}
	return typ, "", field == KeyField
}

// IsOptional tells whether a field of the entity's struct can be NULL.
func (m Model) IsOptional(field string) bool {
	_, clears := m.Mutation.MethodByName("Clear" + field)
	return clears
}

// KeyHasDefault tells whether the schema's id has a default value.
func (m Model) KeyHasDefault() bool {
	return call(m.client, "Create").MethodByName("SetNillable" + KeyField).IsValid()
}

// Locate returns the entity's table and its first column, which is the key, with no quotes or schema.
func (m Model) Locate(drv dialect.Driver) (table, key string, err error) {
	query, err := record(call(m.client, "Query"), drv)
	if err != nil {
		return "", "", err
	}
	columns, from, _ := strings.Cut(strings.TrimPrefix(query, "SELECT "), " FROM ")
	key, _ = sqltext.CutName(columns)
	if table, _ = sqltext.CutName(from); table == "" || key == "" {
		return "", "", UnknownShape("its query is " + query)
	}
	return sqltext.BareName(table), sqltext.BareName(key), nil
}

// record returns the SQL of a query builder, which is the only place where the generated
// client shows its tables. The query meets no interceptor, privacy rule or database.
func record(query reflect.Value, drv dialect.Driver) (string, error) {
	if query.Kind() != reflect.Pointer || query.Elem().Kind() != reflect.Struct {
		return "", UnknownShape("the client has no Query")
	}
	inters, driver := query.Elem().FieldByName("inters"), query.Elem().FieldByName("driver")
	all := query.MethodByName("All")
	if !inters.IsValid() || !driver.IsValid() || driver.Type() != reflect.TypeFor[dialect.Driver]() || !all.IsValid() {
		return "", UnknownShape("the query builder lacks inters, driver or All")
	}
	rec := &recorder{Driver: drv}
	exposed(inters).SetZero()
	exposed(driver).Set(reflect.ValueOf(rec))
	ctx := privacy.DecisionContext(context.Background(), privacy.Allow)
	results := all.Call([]reflect.Value{reflect.ValueOf(ctx)})
	if err, _ := reflect.TypeAssert[error](results[1]); !errors.Is(err, errRecorded) {
		return "", fmt.Errorf("%w: ent cannot build a query: %w", core.ErrInvalidConfig, err)
	}
	return rec.query, nil
}

// recorder is a driver that notes a query and runs nothing.
type recorder struct {
	dialect.Driver
	query string
}

var errRecorded = errors.New("recorded")

func (r *recorder) Query(_ context.Context, query string, _, _ any) error {
	r.query = query
	return errRecorded
}

// exposed makes an unexported field readable and settable.
func exposed(field reflect.Value) reflect.Value {
	return reflect.NewAt(field.Type(), field.Addr().UnsafePointer()).Elem()
}

// call calls a method that takes nothing and returns one value. The result is invalid if v has no such method.
func call(v reflect.Value, name string) reflect.Value {
	if !v.IsValid() {
		return v
	}
	method := v.MethodByName(name)
	if !method.IsValid() || method.Type().NumIn() != 0 || method.Type().NumOut() != 1 {
		return reflect.Value{}
	}
	return method.Call(nil)[0]
}
