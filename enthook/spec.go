package enthook

import (
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"entgo.io/ent/dialect/entsql"
	"entgo.io/ent/schema"
	"entgo.io/ent/schema/field"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/enthook/internal/helper"
)

// keyName is the key's name in every ent schema.
const keyName = "id"

// spec is a field as its options describe it.
type spec struct {
	name string
	tag  core.Tag
	// types are all that the options ask for. They have to agree.
	types  []field.Type
	goType any

	storageKey, comment, structTags                       string
	jsonString, autoIncrement, unique, optional, deferred bool
	schemaType                                            map[string]string
	annotations                                           []schema.Annotation

	// err has all that is wrong with the options.
	err error
}

func newSpec(name string, tag core.Tag, opts []Option) spec {
	s := spec{name: name, tag: tag}
	for _, opt := range opts {
		if opt.apply != nil {
			opt.apply(&s)
		}
	}
	if s.tag.Prefix != "" || s.tag.Width != 0 || s.tag.Pattern != "" || s.tag.Base != 0 {
		s.types = append(s.types, field.TypeString)
	}
	s.tag.Deferred = s.deferred && s.tag.Of == "" // a text follows its number
	s.types = slices.Compact(s.types)
	s.checkTag()
	s.checkField()
	return s
}

func (s *spec) fail(format string, args ...any) {
	s.err = errors.Join(s.err, fmt.Errorf("%w: %s", core.ErrInvalidTag, fmt.Sprintf(format, args...)))
}

// checkTag makes sure that the extension will read from the struct tag what the options say.
func (s *spec) checkTag() {
	switch read, err := core.ParseTag(s.tag.String()); {
	case err != nil:
		s.err = errors.Join(s.err, err)
	case read.Biz != s.tag.Biz || read.Prefix != s.tag.Prefix || !strings.EqualFold(read.String(), s.tag.String()) ||
		strings.ContainsAny(s.tag.Per+s.tag.At+s.tag.Zone+s.tag.Pattern+s.tag.ShardBy, ",;") ||
		strings.ContainsAny(s.tag.Of+s.tag.ZoneFrom+s.tag.ResetFrom+s.tag.FiscalFrom+s.tag.PatternFrom, ",;"):
		s.fail(`in %q, an option's text cannot hold "," or ";", nor start or end with a space`, s.tag)
	}
}

// structTagForm matches tags as reflect reads them, with no backquote: the generated code puts them between backquotes.
var structTagForm = regexp.MustCompile("^([\\w.-]+:\"([^\"\\\\`\\n]|\\\\[^`])*\" *)*$")

func (s *spec) checkField() {
	isKey, scoped := s.name == keyName, s.tag.Per+s.tag.ResetFrom != "" || s.tag.Reset != ""
	_, ownJSON := reflect.StructTag(s.structTags).Lookup("json")
	_, ownTag := reflect.StructTag(s.structTags).Lookup("idgen")
	switch {
	case len(s.types) > 1:
		s.fail("the options ask for both %s and %s; Prefix, Width, Format and Base need a string", s.types[0], s.types[1])
	case isKey && scoped:
		s.fail("Per and Reset repeat numbers, which the id cannot do; use SegmentField")
	case isKey && (s.optional || s.deferred):
		s.fail("the id cannot be Optional or Deferred")
	case s.autoIncrement && (!isKey || s.kind() == field.TypeString):
		s.fail("AutoIncrement is for an integer id")
	case !structTagForm.MatchString(s.structTags):
		s.fail(`StructTag needs tags such as yaml:"id", with only spaces between them, not %s`, s.structTags)
	case ownTag:
		s.fail("StructTag cannot replace the idgen tag; use the other options")
	case ownJSON && s.jsonString:
		s.fail(`StructTag has a json tag, so add ",string" there in place of JSONString`)
	}
}

func (s spec) kind() field.Type {
	if len(s.types) == 0 {
		return field.TypeInt64
	}
	return s.types[0]
}

func (s spec) structTag() string {
	// The generated code holds the tag between backquotes.
	tag := "idgen:" + strings.ReplaceAll(strconv.Quote(s.tag.String()), "`", `\x60`)
	if s.jsonString && s.kind() != field.TypeString {
		tag = "json:" + strconv.Quote(s.name+",omitempty,string") + " " + tag
	}
	return strings.TrimSpace(tag + " " + s.structTags)
}

// Descriptor implements ent.Field.
func (s spec) Descriptor() *field.Descriptor {
	var d *field.Descriptor
	switch s.kind() {
	case field.TypeInt:
		d = describeField[int](field.Int(s.name), s.goType)
	case field.TypeUint64:
		d = describeField[uint64](field.Uint64(s.name), s.goType)
	case field.TypeString:
		d = describeField[string](field.String(s.name), s.goType)
	default:
		d = describeField[int64](field.Int64(s.name), s.goType)
	}
	d.Immutable, d.Unique, d.Optional = true, s.unique && s.name != keyName, s.optional
	if s.deferred { // a create leaves it out
		d.Optional, d.Nillable, d.Default, d.Validators = true, true, nil, nil
	} else {
		d.Annotations = append(d.Annotations, helper.Guarded{})
	}
	d.Tag, d.StorageKey, d.Comment, d.SchemaType = s.structTag(), s.storageKey, s.comment, s.schemaType
	if s.name == keyName && !s.autoIncrement {
		d.Annotations = append(d.Annotations, entsql.Annotation{Incremental: new(bool)})
	}
	if s.name != keyName { // entgql's inputs never have the id
		d.Annotations = append(d.Annotations, graphQL{})
	}
	d.Annotations = append(d.Annotations, s.annotations...)
	d.Err = errors.Join(d.Err, s.err)
	return d
}

// fieldBuilder is what ent's builders of fields of type T have in common.
type fieldBuilder[T, B any] interface {
	GoType(any) B
	DefaultFunc(any) B
	Validate(func(T) error) B
	Descriptor() *field.Descriptor
}

// describeField gives a field a default of zero, which lets a create leave it out,
// and a validator, which stops every create unless the extension has taken it away.
func describeField[T any, B fieldBuilder[T, B]](builder B, goType any) *field.Descriptor {
	var zero T
	var makeZero any = func() T { return zero }
	if goType != nil {
		t := reflect.TypeOf(goType)
		builder.GoType(goType)
		makeZero = reflect.MakeFunc(reflect.FuncOf(nil, []reflect.Type{t}, false), func([]reflect.Value) []reflect.Value {
			return []reflect.Value{reflect.Zero(t)}
		}).Interface()
	}
	return builder.DefaultFunc(makeZero).Validate(func(T) error { return errNoExtension }).Descriptor()
}

var errNoExtension = fmt.Errorf("%w: the client was generated without idgen's extension; "+
	"pass entc.Extensions(entcgen.Extension{}) to entc.Generate, and generate it again", core.ErrNotInstalled)
