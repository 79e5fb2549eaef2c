// Package enthook gives ent entities snowflake and segment ids.
//
// A schema takes a mixin, [Segment] or [Snowflake], or has a field with an idgen
// struct tag. The client needs the driver from [Wrap], and its [Driver.Hook]:
//
//	drv, err := enthook.Wrap(entsql.OpenDB(dialect.MySQL, db), enthook.Config{})
//	client := ent.NewClient(ent.Driver(drv))
//	client.Use(drv.Hook())
//
// The hook sets the ids. The driver keeps ent from replacing them before it
// writes edges, which on MySQL would link the wrong rows.
package enthook
