package entcode

import (
	"context"
	"reflect"

	entsql "entgo.io/ent/dialect/sql"
)

// WithoutVars returns a context that hides the variables of [entsql.WithVar].
func WithoutVars(ctx context.Context) context.Context { return withoutVars{ctx} }

type withoutVars struct{ context.Context }

func (c withoutVars) Value(key any) any {
	if key != nil && reflect.TypeOf(key).PkgPath() == reflect.TypeFor[entsql.Driver]().PkgPath() {
		return nil
	}
	return c.Context.Value(key)
}
