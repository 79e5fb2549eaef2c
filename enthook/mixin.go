package enthook

import (
	"slices"

	"entgo.io/ent"
	"entgo.io/ent/schema/mixin"

	"github.com/idgen/idgen/core"
)

// Segment returns a mixin whose id, an int64 by default, comes from the counter
// biz. An empty biz means the entity's table name. A bad biz or option fails ent's code generation.
func Segment(biz string, opts ...Option) ent.Mixin {
	return idMixin{spec: newSpec(keyName, core.Tag{Strategy: core.StrategySegment, Biz: biz}, opts)}
}

// Snowflake returns a mixin whose id, an int64 by default, is a snowflake.
func Snowflake(opts ...Option) ent.Mixin {
	return idMixin{spec: newSpec(keyName, core.Tag{Strategy: core.StrategySnowflake}, opts)}
}

// SegmentField returns an immutable field, other than the id, that is filled from the counter biz.
func SegmentField(name, biz string, opts ...Option) ent.Field {
	return newSpec(name, core.Tag{Strategy: core.StrategySegment, Biz: biz}, opts)
}

// SnowflakeField returns an immutable field, other than the id, that is filled with a snowflake.
func SnowflakeField(name string, opts ...Option) ent.Field {
	return newSpec(name, core.Tag{Strategy: core.StrategySnowflake}, opts)
}

// GaplessField returns an immutable field, other than the id, that is filled with the
// consecutive numbers of the counter biz. They are drawn in the row's transaction.
func GaplessField(name, biz string, opts ...Option) ent.Field {
	return newSpec(name, core.Tag{Strategy: core.StrategyGapless, Biz: biz}, opts)
}

// TextField returns an immutable string field that shows the integer number in the field of. It takes [Format] or
// [FormatFrom], [Prefix], [Width] and [Base], and needs [Deferred] if the number has that.
func TextField(name, of string, opts ...Option) ent.Field {
	return newSpec(name, core.Tag{Strategy: core.StrategyText, Of: of}, append(slices.Clip(opts), String()))
}

type idMixin struct {
	mixin.Schema
	spec spec
}

func (m idMixin) Fields() []ent.Field { return []ent.Field{m.spec} }
