package enthook

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strconv"

	"entgo.io/ent"
	"entgo.io/ent/schema"
	"entgo.io/ent/schema/field"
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

// idMixin has no hook: a schema's hooks are shared by all clients, and run after its privacy rules.
type idMixin struct {
	mixin.Schema
	spec spec
}

func (m idMixin) Fields() []ent.Field { return []ent.Field{m.spec} }

// mixinMark is the struct tag that says "a mixin declared this id, with this type".
const mixinMark = "enthook"

// Annotations gives the id its struct tag a second time. If the schema declares
// another id, ent drops the mixin's field with no word but keeps this tag, and
// so the hook can tell.
func (m idMixin) Annotations() []schema.Annotation {
	tag := m.spec.structTag() + " " + mixinMark + ":" + strconv.Quote(m.spec.kind().String())
	if _, given := reflect.StructTag(tag).Lookup("json"); !given {
		tag = `json:"id,omitempty" ` + tag // ent adds this only to a field's own tag
	}
	return []schema.Annotation{keyTag{Annotation: field.Annotation{StructTag: map[string]string{keyName: tag}}}}
}

// keyTag is a [field.Annotation] that fails code generation if a later one erases the id's idgen tag.
type keyTag struct {
	field.Annotation
	err error
}

// Merge implements [schema.Merger].
func (k keyTag) Merge(other schema.Annotation) schema.Annotation {
	if _, ours := other.(keyTag); ours {
		k.err = fmt.Errorf("%w: two mixins of enthook declare the id; keep one", core.ErrInvalidTag)
		return k
	}
	k.Annotation, _ = k.Annotation.Merge(other).(field.Annotation)
	if _, kept := reflect.StructTag(k.StructTag[keyName]).Lookup("idgen"); !kept {
		k.err = fmt.Errorf("%w: a field.Annotation replaces the id's struct tag, and so erases idgen's; "+
			"give the mixin enthook.StructTag(`%s`) instead", core.ErrInvalidTag, k.StructTag[keyName])
	}
	return k
}

// MarshalJSON is where ent's loader lets a merged annotation report an error.
func (k keyTag) MarshalJSON() ([]byte, error) {
	if k.err != nil {
		return nil, k.err
	}
	return json.Marshal(k.Annotation)
}
