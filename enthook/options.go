package enthook

import (
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"entgo.io/ent/schema"
	"entgo.io/ent/schema/field"

	"github.com/idgen/idgen/core"
)

// Option shapes the field of [Segment], [Snowflake], [SegmentField], [SnowflakeField], [GaplessField] or
// [TextField]. Each item of a tag has an option of the same name; see [core.ParseTag].
type Option struct{ apply func(*spec) }

// Reverse makes snowflakes sort newest first; see [core.Reverse].
func Reverse() Option { return Option{func(s *spec) { s.tag.Reverse = true }} }

// Step is the step of a segment counter's row, if the row has to be created.
func Step(n int64) Option { return Option{func(s *spec) { s.tag.Step = n }} }

// Start is the lowest number that a counter gives.
func Start(id int64) Option { return Option{func(s *spec) { s.tag.Start = id }} }

// Prefix makes the field a string, with text before the digits.
func Prefix(text string) Option { return Option{func(s *spec) { s.tag.Prefix = text }} }

// Width makes the field a string, padded with zeros to at least n digits.
func Width(n int) Option { return Option{func(s *spec) { s.tag.Width = n }} }

// Per gives each value of these fields a counter of its own, such as one for each tenant.
func Per(fields ...string) Option {
	return Option{func(s *spec) {
		if len(fields) == 0 || slices.Contains(fields, "") {
			s.fail("Per needs the name of a field")
		}
		s.tag.Per = strings.Join(append(s.tag.PerFields(), fields...), "+")
	}}
}

// Reset starts a new counter each day, month or year.
func Reset(period core.Period) Option { return Option{func(s *spec) { s.tag.Reset = period }} }

// At names the time field that decides the period of [Reset] and the date in [Format]. Default: the generator's clock.
func At(field string) Option { return Option{func(s *spec) { s.tag.At = field }} }

// Zone is the IANA time zone of [Reset] and of the date in [Format], such as "Asia/Shanghai".
// [At] needs it, unless its column keeps no zone. Without [At], the default is UTC.
func Zone(name string) Option { return Option{func(s *spec) { s.tag.Zone = name }} }

// Fiscal makes the year of [Reset] start on the first of this month.
func Fiscal(month time.Month) Option {
	return Option{func(s *spec) {
		if s.tag.Fiscal = month; month < time.January || month > time.December {
			s.fail("Fiscal needs a month from 1 to 12, not %d", month)
		}
	}}
}

// ZoneFrom names the string field that has each row's own [Zone].
func ZoneFrom(field string) Option { return Option{func(s *spec) { s.tag.ZoneFrom = field }} }

// ResetFrom names the string field that has each row's own [Reset].
func ResetFrom(field string) Option { return Option{func(s *spec) { s.tag.ResetFrom = field }} }

// FiscalFrom names the field that has each row's own [Fiscal] month.
func FiscalFrom(field string) Option { return Option{func(s *spec) { s.tag.FiscalFrom = field }} }

// FormatFrom names the string field that has each row's own [Format]. It is for a [TextField].
func FormatFrom(field string) Option { return Option{func(s *spec) { s.tag.PatternFrom = field }} }

// Deferred makes a create leave the field NULL, until an update assigns the number, as with AssignNumber for a field
// named number. The field is Optional and Nillable.
func Deferred() Option { return Option{func(s *spec) { s.deferred = true }} }

// Unindexed lets the column do without a unique index, as in a partitioned table or one with old duplicates.
func Unindexed() Option { return Option{func(s *spec) { s.tag.Unindexed = true }} }

// Format makes the field a string of this pattern, such as "SO-{yyyyMMdd}-{n}".
// It may name fields, as in "{prefix}-{n}".
func Format(pattern string) Option { return Option{func(s *spec) { s.tag.Pattern = pattern }} }

// Base makes the field a string, with the number in base 32 or 62.
func Base(base int) Option { return Option{func(s *spec) { s.tag.Base = base }} }

// Scramble gives numbers of exactly this many digits, 7 to 18, that look random and never repeat.
func Scramble(digits int) Option { return Option{func(s *spec) { s.tag.Scramble = digits }} }

// Shard makes id % shards equal field % shards. shards is a power of two up to 1,024.
func Shard(field string, shards int64) Option {
	return Option{func(s *spec) { s.tag.ShardBy, s.tag.Shards = field, shards }}
}

// Int makes the field an int, as ent's own ids are.
func Int() Option { return typed(field.TypeInt) }

// Uint64 makes the field a uint64.
func Uint64() Option { return typed(field.TypeUint64) }

// String makes the field a string of decimal digits.
func String() Option { return typed(field.TypeString) }

// GoType gives the field the type of value, such as core.ID(0). Its underlying type is int64, int, uint64 or string.
func GoType(value any) Option {
	return Option{func(s *spec) {
		kind, ok := fieldTypes[reflect.ValueOf(value).Kind()]
		if !ok {
			s.fail("GoType needs a type based on int64, int, uint64 or string, not %T", value)
			return
		}
		s.goType, s.types = value, append(s.types, kind)
	}}
}

var fieldTypes = map[reflect.Kind]field.Type{
	reflect.Int64:  field.TypeInt64,
	reflect.Int:    field.TypeInt,
	reflect.Uint64: field.TypeUint64,
	reflect.String: field.TypeString,
}

func typed(t field.Type) Option { return Option{func(s *spec) { s.types = append(s.types, t) }} }

// JSONString makes JSON write and read an integer field as a string, since
// JavaScript rounds numbers above 2^53.
func JSONString() Option { return Option{func(s *spec) { s.jsonString = true }} }

// StorageKey names the field's column.
func StorageKey(column string) Option { return Option{func(s *spec) { s.storageKey = column }} }

// AutoIncrement leaves an integer key's column auto-increment, so that an existing table needs
// no migration. idgen still sets every id.
func AutoIncrement() Option { return Option{func(s *spec) { s.autoIncrement = true }} }

// Unique gives the column a unique index. With [Per], declare an index on the scope and the field instead.
func Unique() Option { return Option{func(s *spec) { s.unique = true }} }

// Optional lets the column be NULL, so that it can be added to a table that has rows. New rows are still filled.
func Optional() Option { return Option{func(s *spec) { s.optional = true }} }

// Comment is the field's comment, as in ent.
func Comment(text string) Option { return Option{func(s *spec) { s.comment = text }} }

// SchemaType gives the column's type for each dialect, as in ent.
func SchemaType(types map[string]string) Option {
	return Option{func(s *spec) { s.schemaType = maps.Clone(types) }}
}

// StructTag adds struct tags, such as `yaml:"id"`, beside idgen's own.
func StructTag(tags string) Option {
	return Option{func(s *spec) { s.structTags = strings.TrimSpace(s.structTags + " " + strings.TrimSpace(tags)) }}
}

// Annotations adds ent annotations to the field, such as entgql's and entsql's.
func Annotations(annotations ...schema.Annotation) Option {
	return Option{func(s *spec) { s.annotations = append(s.annotations, annotations...) }}
}
