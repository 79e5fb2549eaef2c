package enthook

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"entgo.io/ent"
	"entgo.io/ent/dialect/entsql"
	"entgo.io/ent/schema/field"
	"entgo.io/ent/schema/mixin"

	"github.com/idgen/idgen/core"
)

// Segment returns a mixin whose id, an int64 by default, comes from the counter
// biz. An empty biz means the entity's table name. A bad biz or option fails ent's code generation.
func Segment(biz string, opts ...Option) ent.Mixin {
	return idMixin{spec: newSpec("id", core.Tag{Strategy: core.StrategySegment, Biz: biz}, opts)}
}

// Snowflake returns a mixin whose id, an int64 by default, is a snowflake.
func Snowflake(opts ...Option) ent.Mixin {
	return idMixin{spec: newSpec("id", core.Tag{Strategy: core.StrategySnowflake}, opts)}
}

// SegmentField returns an immutable field, other than the id, that is filled from the counter biz.
func SegmentField(name, biz string, opts ...Option) ent.Field {
	return newSpec(name, core.Tag{Strategy: core.StrategySegment, Biz: biz}, opts)
}

// SnowflakeField returns an immutable field, other than the id, that is filled with a snowflake.
func SnowflakeField(name string, opts ...Option) ent.Field {
	return newSpec(name, core.Tag{Strategy: core.StrategySnowflake}, opts)
}

// idMixin has no hook: a schema's hooks are shared by all clients, and run after its privacy rules.
type idMixin struct {
	mixin.Schema
	spec spec
}

func (m idMixin) Fields() []ent.Field { return []ent.Field{m.spec} }

// Descriptor implements ent.Field. The default of zero lets a create leave the
// field out, and the validator stops it if no hook has replaced that zero.
func (s spec) Descriptor() *field.Descriptor {
	var d *field.Descriptor
	switch s.kind() {
	case field.TypeInt:
		d = field.Int(s.name).DefaultFunc(zero[int]).Validate(filled[int]).Descriptor()
	case field.TypeUint64:
		d = field.Uint64(s.name).DefaultFunc(zero[uint64]).Validate(filled[uint64]).Descriptor()
	case field.TypeString:
		d = field.String(s.name).DefaultFunc(zero[string]).Validate(filled[string]).Descriptor()
	default:
		d = field.Int64(s.name).DefaultFunc(zero[int64]).Validate(filled[int64]).Descriptor()
	}
	d.Immutable, d.StorageKey = true, s.storageKey
	// The generated code holds the tag between backquotes.
	d.Tag = "idgen:" + strings.ReplaceAll(strconv.Quote(s.tag.String()), "`", `\x60`)
	if s.jsonString && s.kind() != field.TypeString {
		d.Tag = "json:" + strconv.Quote(s.name+",omitempty,string") + " " + d.Tag
	}
	if s.name == "id" {
		d.Annotations = append(d.Annotations, entsql.Annotation{Incremental: new(bool)})
	}
	d.Annotations = append(d.Annotations, s.annotations...)
	d.Err = errors.Join(d.Err, s.check())
	return d
}

func zero[T comparable]() (none T) { return none }

func filled[T comparable](id T) error {
	if id == zero[T]() {
		return fmt.Errorf("%w: no id was generated; add client.Use(drv.Hook()), where drv is from enthook.Wrap", core.ErrNotInstalled)
	}
	return nil
}
