package adapter

import (
	"fmt"
	"math"
	"reflect"

	"github.com/idgen/idgen/core"
)

// Field is a tagged struct field, and the way to write an id into it.
type Field struct {
	// Name is "Model.Field", for messages.
	Name string
	Tag  core.Tag

	typ   reflect.Type
	leaf  reflect.Type // the integer or string inside typ's pointers and sql.Null types
	limit int64
}

// LookupTag returns the idgen tag of the named field. Its Strategy is StrategyNone if there is none.
func LookupTag(name string, structTag reflect.StructTag) (core.Tag, error) {
	text, ok := structTag.Lookup("idgen")
	if !ok {
		if brokenTag.MatchString(string(structTag)) {
			return core.Tag{}, fmt.Errorf("%s: %w: Go cannot read it in `%s`; write idgen:\"…\", with only spaces between tags",
				name, core.ErrInvalidTag, structTag)
		}
		return core.Tag{}, nil
	}
	tag, err := core.ParseTag(text)
	if err != nil {
		return core.Tag{}, fmt.Errorf("%s: %w", name, err)
	}
	return tag, nil
}

// NewField checks that a field of type typ can hold the ids of tag.
func NewField(name string, typ reflect.Type, tag core.Tag, layout core.Layout) (*Field, error) {
	f := &Field{Name: name, Tag: tag, typ: typ, leaf: scalarType(typ), limit: math.MaxInt64}
	zero := reflect.Zero(f.leaf)
	switch {
	case zero.CanInt():
		f.limit >>= 64 - f.leaf.Bits()
	case zero.CanUint() && f.leaf.Kind() != reflect.Uintptr:
		f.limit >>= max(63-f.leaf.Bits(), 0)
	case !f.IsText():
		return nil, fmt.Errorf("%s: %w: a %s cannot hold an id; use an integer or a string", name, core.ErrInvalidTag, typ)
	}
	bits := layout.TimeBits + layout.WorkerBits + layout.SequenceBits
	switch {
	case !f.IsText() && (tag.Prefix != "" || tag.Width != 0):
		return nil, fmt.Errorf("%s: %w: prefix and width need a string, not %s", name, core.ErrInvalidTag, typ)
	case tag.Strategy == core.StrategySnowflake && f.limit < 1<<bits-1:
		return nil, fmt.Errorf("%s: %w: %s cannot hold a snowflake of %d bits; use int64", name, core.ErrInvalidTag, typ, bits)
	case tag.Start > f.limit:
		return nil, fmt.Errorf("%s: %w: start=%d does not fit %s", name, core.ErrInvalidTag, tag.Start, typ)
	}
	return f, nil
}

// IsText tells whether the id is stored as a string.
func (f *Field) IsText() bool { return f.leaf.Kind() == reflect.String }
