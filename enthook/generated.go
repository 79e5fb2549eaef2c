package enthook

// This file holds all that relies on the shape of ent's generated code, and
// insert.go all that relies on the text of its SQL. layoutOf and locate check
// each assumption, so that another version of ent gives an error, not a wrong id.

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"unsafe"

	"entgo.io/ent"
	"entgo.io/ent/dialect"
	entsql "entgo.io/ent/dialect/sql"
	"entgo.io/ent/privacy"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/internal/adapter"
)

func unknownShape(what string) error {
	return fmt.Errorf("%w: ent's generated code is not as in v0.14: %s", core.ErrUnsupported, what)
}

// exposed makes an unexported field usable. ent has no way to run a query past its interceptors.
func exposed(field reflect.Value) reflect.Value {
	return reflect.NewAt(field.Type(), field.Addr().UnsafePointer()).Elem()
}

// call calls a method that takes nothing and returns one value. The result is invalid if v has none such.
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

// model is one generated entity type.
type model struct {
	client reflect.Value // *OrderClient
	node   reflect.Type  // Order
	blank  ent.Mutation  // an *OrderMutation that is never saved
}

// modelsOf lists all the entity types of m's client.
func modelsOf(m ent.Mutation) []model {
	client := reflect.Indirect(call(reflect.ValueOf(m), "Client"))
	if client.Kind() != reflect.Struct {
		return nil
	}
	var models []model
	for i := range client.NumField() {
		if !client.Type().Field(i).IsExported() {
			continue
		}
		create := call(client.Field(i), "Create")
		blank := call(create, "Mutation")
		if !blank.IsValid() {
			continue // the migrator, or a view
		}
		save, saves := create.Type().MethodByName("Save")
		if m, ok := reflect.TypeAssert[ent.Mutation](blank); ok && saves {
			models = append(models, model{client: client.Field(i), node: save.Type.Out(0).Elem(), blank: m})
		}
	}
	return models
}

// setter returns the type that the mutation takes for a field of the entity's
// struct, and that field's column. The key has no column here; see locate.
func (m model) setter(field string) (typ reflect.Type, column string, ok bool) {
	blank := reflect.New(reflect.TypeOf(m.blank).Elem())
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
	return typ, "", field == keyField
}

// keyField is the key's name in every entity's struct.
const keyField = "ID"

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

// locate returns the entity's table, and its first column, which is the key. Both
// are quoted. It reads them off a query that meets no interceptor, privacy rule or database.
func (m model) locate(drv dialect.Driver) (table, key string, err error) {
	query := call(m.client, "Query")
	if !query.IsValid() {
		return "", "", unknownShape("the client has no Query")
	}
	inters, driver, all := query.Elem().FieldByName("inters"), query.Elem().FieldByName("driver"), query.MethodByName("All")
	if !inters.IsValid() || !driver.IsValid() || driver.Type() != reflect.TypeFor[dialect.Driver]() || !all.IsValid() {
		return "", "", unknownShape("the query builder lacks inters, driver or All")
	}
	rec := &recorder{Driver: drv}
	exposed(inters).SetZero()
	exposed(driver).Set(reflect.ValueOf(rec))
	ctx := privacy.DecisionContext(context.Background(), privacy.Allow)
	if err, _ := reflect.TypeAssert[error](all.Call([]reflect.Value{reflect.ValueOf(ctx)})[1]); !errors.Is(err, errRecorded) {
		return "", "", fmt.Errorf("%w: ent cannot build a query: %w", core.ErrInvalidConfig, err)
	}
	columns, from, _ := strings.Cut(strings.TrimPrefix(rec.query, "SELECT "), " FROM ")
	column, _ := cutName(columns)
	if table, _ = cutName(from); table == "" || column == "" {
		return "", "", unknownShape("its query is " + rec.query)
	}
	return table, lastPart(column), nil
}

// layout says where a generated mutation keeps what ent.Mutation does not show.
type layout struct {
	driver, done, id uintptr
	keyType          reflect.Type
}

func layoutOf(m ent.Mutation, keyType reflect.Type) (l layout, err error) {
	t := reflect.TypeOf(m).Elem()
	find := func(name string, want reflect.Type) uintptr {
		field, _ := t.FieldByName(name)
		offset, found := adapter.OffsetOf(t, field.Index)
		if found != want {
			err = unknownShape(fmt.Sprintf("%T has no field %s of type %s", m, name, want))
		}
		return offset
	}
	l.driver = find("driver", reflect.TypeFor[dialect.Driver]())
	l.done = find("done", reflect.TypeFor[bool]())
	if l.keyType = keyType; keyType != nil {
		l.id = find("id", reflect.PointerTo(keyType))
	}
	return l, err
}

// mutation is a generated mutation with the layout of its type.
type mutation struct {
	ent.Mutation
	layout *layout
}

func (m mutation) field(offset uintptr) unsafe.Pointer {
	return unsafe.Add(reflect.ValueOf(m.Mutation).UnsafePointer(), offset)
}

// driver is what the mutation's statements will run on.
func (m mutation) driver() dialect.Driver { return *(*dialect.Driver)(m.field(m.layout.driver)) }

// id returns the mutation's own copy of the key, which SetID would allocate anew.
// It is settable, and zero if none was given.
func (m mutation) id() reflect.Value {
	pointer := (*unsafe.Pointer)(m.field(m.layout.id))
	if *pointer == nil {
		*pointer = reflect.New(m.layout.keyType).UnsafePointer()
	}
	return reflect.NewAt(m.layout.keyType, *pointer).Elem()
}

// done tells whether ent has written the row and its edges since the last begin.
func (m mutation) done() bool { return *(*bool)(m.field(m.layout.done)) }

func (m mutation) begin() { *(*bool)(m.field(m.layout.done)) = false }

// unwrap returns the driver beneath ent's own wrappers, which are its debug driver
// and a generated client's transaction, and tells whether it passed a transaction.
func unwrap(drv dialect.Driver) (root dialect.Driver, inTx bool) {
	switch drv := drv.(type) {
	case *dialect.DebugDriver:
		return unwrap(drv.Driver)
	case dialect.Tx:
		if v := reflect.Indirect(reflect.ValueOf(drv)); v.CanAddr() && v.Type().Name() == "txDriver" {
			if parent := v.Field(0); parent.Type() == reflect.TypeFor[dialect.Driver]() {
				root, _ = unwrap(*(*dialect.Driver)(unsafe.Pointer(parent.UnsafeAddr())))
				return root, true
			}
		}
		inTx = true
	}
	return drv, inTx
}

// withoutVars is a context that hides the variables of entsql.WithVar.
type withoutVars struct{ context.Context }

func (c withoutVars) Value(key any) any {
	if key != nil && reflect.TypeOf(key).PkgPath() == reflect.TypeFor[entsql.Driver]().PkgPath() {
		return nil
	}
	return c.Context.Value(key)
}
