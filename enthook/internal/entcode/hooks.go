package entcode

import (
	"iter"
	"reflect"
	"regexp"
	"runtime"
	"slices"

	"entgo.io/ent"
)

// Hooks finds the hooks of one entity type.
type Hooks struct {
	// ofClient leads from a mutation's struct to the client's hooks, which Use may add to.
	ofClient []int
	ofSchema []uintptr
}

// policyHook matches the name of the hook that the generated package runtime makes of a schema's privacy policy.
var policyHook = regexp.MustCompile(`/runtime\.init\.\d+\.func\d+$`)

// Hooks finds where the model's mutations lead to its hooks.
func (m Model) Hooks() (Hooks, error) {
	var own reflect.StructField
	lists, found := m.Mutation.Elem().FieldByName("hooks")
	if found = found && lists.Type.Kind() == reflect.Pointer && lists.Type.Elem().Kind() == reflect.Struct; found {
		own, found = lists.Type.Elem().FieldByName(m.Node.Name())
	}
	all := call(m.client, "Hooks")
	if !found || own.Type != reflect.TypeFor[[]ent.Hook]() || !all.IsValid() || all.Type() != own.Type {
		return Hooks{}, UnknownShape(m.Mutation.String() + " does not lead to its hooks")
	}
	hooks := Hooks{ofClient: slices.Concat(lists.Index, own.Index)}
	first := hooks.clientHooks(m.Blank).Len()
	for i := first; i < all.Len(); i++ {
		code := all.Index(i).Pointer()
		if i > first || !policyHook.MatchString(runtime.FuncForPC(code).Name()) {
			hooks.ofSchema = append(hooks.ofSchema, code)
		}
	}
	return hooks, nil
}

func (h Hooks) clientHooks(m ent.Mutation) reflect.Value {
	return reflect.ValueOf(m).Elem().FieldByIndex(h.ofClient)
}

// Of yields the address of the code of each hook that m passes, in order. It leaves out a privacy policy.
func (h Hooks) Of(m ent.Mutation) iter.Seq[uintptr] {
	return func(yield func(uintptr) bool) {
		ofClient := h.clientHooks(m)
		for i := range ofClient.Len() {
			if !yield(ofClient.Index(i).Pointer()) {
				return
			}
		}
		slices.Values(h.ofSchema)(yield)
	}
}
