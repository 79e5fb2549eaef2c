package entruntime

import (
	"context"
	"reflect"

	entsql "entgo.io/ent/dialect/sql"
)

// variable is a session variable that [entsql.WithVar] has put in a context.
type variable struct{ name, value string }

// varsOf returns the variables of ctx, in the order in which ent sets them. ent has no call that lists them.
func varsOf(ctx context.Context) (vars []variable) {
	held := reflect.ValueOf(ctx.Value(varsKey))
	if held.Kind() != reflect.Struct || held.NumField() != 1 || held.Field(0).Kind() != reflect.Slice {
		return nil
	}
	for i := range held.Field(0).Len() {
		if pair := held.Field(0).Index(i); pair.Kind() == reflect.Struct && pair.NumField() == 2 {
			vars = append(vars, variable{pair.Field(0).String(), pair.Field(1).String()})
		}
	}
	return vars
}

// varsKey is ent's unexported context key, which WithVar gives away when it looks for earlier variables.
var varsKey = func() any {
	spy := &keySpy{Context: context.Background()}
	entsql.WithVar(spy, "", "")
	return spy.key
}()

type keySpy struct {
	context.Context
	key any
}

func (s *keySpy) Value(key any) any {
	s.key = key
	return nil
}

// withoutVars returns a context that hides the variables of ctx.
func withoutVars(ctx context.Context) context.Context { return context.WithValue(ctx, varsKey, nil) }
