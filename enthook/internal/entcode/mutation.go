package entcode

import (
	"fmt"
	"reflect"
	"slices"
	"unsafe"

	"entgo.io/ent"
	"entgo.io/ent/dialect"
)

// MutationOffsets says where a generated mutation keeps what [ent.Mutation] does not show.
type MutationOffsets struct {
	driver, done, id uintptr
	keyType          reflect.Type
	// schema is 0 unless the code was generated with the feature sql/schemaconfig.
	schema uintptr
}

// Offsets finds the hidden fields of the model's mutations. keyType is nil if the key is of no interest.
func (m Model) Offsets(keyType reflect.Type) (offsets MutationOffsets, err error) {
	find := func(name string, want reflect.Type) uintptr {
		field, _ := m.Mutation.Elem().FieldByName(name)
		offset, found := offsetOf(m.Mutation.Elem(), field.Index)
		if found != want {
			err = UnknownShape(fmt.Sprintf("%s has no field %s of type %s", m.Mutation, name, want))
		}
		return offset
	}
	offsets.driver = find("driver", reflect.TypeFor[dialect.Driver]())
	offsets.done = find("done", reflect.TypeFor[bool]())
	if keyType != nil {
		offsets.id, offsets.keyType = find("id", reflect.PointerTo(keyType)), keyType
	}
	if config, ok := m.Mutation.Elem().
		FieldByName("schemaConfig"); ok && config.Type.Kind() == reflect.Struct &&
		err == nil {
		if own, ok := config.Type.FieldByName(m.Node.Name()); ok && own.Type.Kind() == reflect.String {
			offsets.schema, _ = offsetOf(m.Mutation.Elem(), slices.Concat(config.Index, own.Index))
		}
	}
	return offsets, err
}

// offsetOf returns where the field at index lies in a struct of type t, and the
// field's type. The type is nil if the field is behind an embedded pointer.
func offsetOf(t reflect.Type, index []int) (offset uintptr, field reflect.Type) {
	for _, i := range index {
		if t.Kind() != reflect.Struct {
			return 0, nil
		}
		offset, t = offset+t.Field(i).Offset, t.Field(i).Type
	}
	return offset, t
}

// Mutation is a generated mutation, with access to its hidden fields.
type Mutation struct {
	ent.Mutation
	offsets *MutationOffsets
}

// Of opens m, which must be of the model that the offsets came from.
func (o *MutationOffsets) Of(m ent.Mutation) Mutation { return Mutation{m, o} }

func (m Mutation) at(offset uintptr) unsafe.Pointer {
	return unsafe.Add(reflect.ValueOf(m.Mutation).UnsafePointer(), offset)
}

// Driver is what the mutation's statements will run on.
func (m Mutation) Driver() dialect.Driver { return *(*dialect.Driver)(m.at(m.offsets.driver)) }

// Schema is the database schema that the client's AlternateSchema gives the entity, or "".
func (m Mutation) Schema() string {
	if m.offsets.schema == 0 {
		return ""
	}
	return *(*string)(m.at(m.offsets.schema))
}

// SchemaOf is Schema for another entity of the same client.
func (m Mutation) SchemaOf(entity string) string {
	if m.offsets.schema == 0 {
		return ""
	}
	schema := reflect.ValueOf(m.Mutation).Elem().FieldByName("schemaConfig").FieldByName(entity)
	if schema.Kind() != reflect.String {
		return ""
	}
	return schema.String()
}

// Value returns a field other than the key. It is invalid if the field is not set, and so will be NULL.
func (m Mutation) Value(column string) reflect.Value {
	if value, isSet := m.Field(column); isSet {
		return reflect.ValueOf(value)
	}
	return reflect.Value{}
}

// Key returns the mutation's own copy of the key, which SetID would allocate anew.
// It is settable, and zero if none was given. Once the row is saved it is the entity's ID field.
func (m Mutation) Key() reflect.Value {
	pointer := (*unsafe.Pointer)(m.at(m.offsets.id))
	if *pointer == nil {
		*pointer = reflect.New(m.offsets.keyType).UnsafePointer()
	}
	return reflect.NewAt(m.offsets.keyType, *pointer).Elem()
}

// Saved tells whether ent has written the row and its edges since the last [Mutation.ClearSaved].
func (m Mutation) Saved() bool { return *(*bool)(m.at(m.offsets.done)) }

// ClearSaved forgets an earlier save of the same builder.
func (m Mutation) ClearSaved() { *(*bool)(m.at(m.offsets.done)) = false }
