// Package enthook gives ent entities their ids and numbers.
//
// A schema takes a mixin, [Segment] or [Snowflake], a field such as [GaplessField], or has a field with an idgen
// struct tag. The client needs the driver from [Wrap], and its [Driver.Hook]:
//
//	drv, err := enthook.Wrap(entsql.OpenDB(dialect.MySQL, db), enthook.Config{})
//	client := ent.NewClient(ent.Driver(drv))
//	client.Use(drv.Hook())
//
// The hook sets the values. The driver keeps ent from replacing them before it writes edges, and keeps updates and
// upserts from changing a stored row's key or number. A write to a tagged table that it cannot guard is refused.
// [Driver.Assign], [Driver.Reassign], [Driver.Peek], [Driver.SetNext] and [Driver.Audit] cover the rest of a number's
// life.
//
// create.go has a create's way from top to bottom. The package imports ent, but neither GORM nor a database driver,
// and asks internal/sqldialect for all that differs between databases.
package enthook
