package enthook

import (
	"fmt"
	"slices"

	"entgo.io/ent/schema"
	"entgo.io/ent/schema/field"

	"github.com/idgen/idgen/core"
)

// Option shapes the field of [Segment], [Snowflake], [SegmentField] or [SnowflakeField].
type Option struct{ apply func(*spec) }

// Reverse makes snowflakes sort newest first; see [core.Reverse].
func Reverse() Option { return Option{func(s *spec) { s.tag.Reverse = true }} }

// Step is the step of a segment counter's row, if the row has to be created.
func Step(n int64) Option { return Option{func(s *spec) { s.tag.Step = n }} }

// Start is the lowest segment id allowed.
func Start(id int64) Option { return Option{func(s *spec) { s.tag.Start = id }} }

// Prefix makes the field a string, with text before the digits.
func Prefix(text string) Option { return Option{func(s *spec) { s.tag.Prefix = text }} }

// Width makes the field a string, padded with zeros to at least n digits.
func Width(n int) Option { return Option{func(s *spec) { s.tag.Width = n }} }

// Int makes the field an int, as ent's own ids are.
func Int() Option { return typed(field.TypeInt) }

// Uint64 makes the field a uint64.
func Uint64() Option { return typed(field.TypeUint64) }

// String makes the field a string of decimal digits.
func String() Option { return typed(field.TypeString) }

func typed(t field.Type) Option { return Option{func(s *spec) { s.types = append(s.types, t) }} }

// JSONString makes JSON write and read an integer field as a string, since
// JavaScript rounds numbers above 2^53.
func JSONString() Option { return Option{func(s *spec) { s.jsonString = true }} }

// StorageKey names the field's column.
func StorageKey(column string) Option { return Option{func(s *spec) { s.storageKey = column }} }

// Annotations adds ent annotations to the field, such as entgql's and entsql's.
func Annotations(annotations ...schema.Annotation) Option {
	return Option{func(s *spec) { s.annotations = append(s.annotations, annotations...) }}
}

// spec is a field as its options describe it.
type spec struct {
	name, storageKey string
	tag              core.Tag
	// types are all that the options ask for. They have to agree.
	types       []field.Type
	jsonString  bool
	annotations []schema.Annotation
}

func newSpec(name string, tag core.Tag, opts []Option) spec {
	s := spec{name: name, tag: tag}
	for _, opt := range opts {
		if opt.apply != nil {
			opt.apply(&s)
		}
	}
	if s.tag.Prefix != "" || s.tag.Width != 0 {
		s.types = append(s.types, field.TypeString)
	}
	s.types = slices.Compact(s.types)
	return s
}

func (s spec) kind() field.Type {
	if len(s.types) == 0 {
		return field.TypeInt64
	}
	return s.types[0]
}

func (s spec) check() error {
	if len(s.types) > 1 {
		return fmt.Errorf("%w: the options ask for both %s and %s; Prefix and Width need a string", core.ErrInvalidTag, s.types[0], s.types[1])
	}
	read, err := core.ParseTag(s.tag.String())
	if err == nil && read != s.tag {
		err = fmt.Errorf(`%w %q: a biz or prefix cannot hold "," or ";", nor start or end with a space`, core.ErrInvalidTag, s.tag)
	}
	return err
}
