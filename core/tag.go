package core

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/idgen/idgen/core/store"
	"github.com/idgen/idgen/internal/engine/numtext"
	"github.com/idgen/idgen/internal/engine/series"
)

// Strategy is a kind of id.
type Strategy string

// The strategies that a tag can name.
const (
	StrategyNone      Strategy = ""
	StrategySnowflake Strategy = "snowflake"
	StrategySegment   Strategy = "segment"
	StrategyGapless   Strategy = "gapless"
	// StrategyText is no id of its own, but shows the integer field that [Tag.Of] names.
	StrategyText Strategy = "text"
)

// Period is how long a counter is used before the next one starts from the beginning.
type Period = numtext.Period

// The periods that a tag's option "reset" can name.
const (
	PeriodDay   Period = "day"
	PeriodMonth Period = "month"
	PeriodYear  Period = "year"
)

// tagOptions has the options of each strategy's tag.
var tagOptions = map[Strategy]string{
	StrategySnowflake: "reverse shard prefix format width base at zone",
	StrategySegment: "biz step start per reset fiscal deferred unindexed scramble shard " +
		"prefix format width base at zone",
	StrategyGapless: "biz start per reset fiscal deferred unindexed prefix format width base at zone",
	StrategyText:    "of prefix format width base",
}

const maxTagShards = 1024

// Tag is the parsed value of an idgen struct tag. Zero fields were not given.
type Tag struct {
	Strategy Strategy
	// Reverse selects snowflakes that sort newest first.
	Reverse bool
	// Biz names the counter; Step and Start are as the options [Step] and [Start].
	Biz         string
	Step, Start int64
	// Prefix goes before the digits of a string id, which are padded with zeros to Width.
	Prefix string
	Width  int

	// Per names the fields whose values each have a counter of their own, joined by "+".
	Per string
	// Reset gives each day, month or year a counter of its own.
	Reset Period
	// Fiscal is the month in which the year of Reset starts.
	Fiscal time.Month
	// Deferred leaves the field NULL when its row is created, until an adapter's Assign numbers it.
	Deferred bool
	// Unindexed lets the column do without the unique index that the ORM adapters otherwise require. It is for
	// partitioned tables, views, and tables that have old duplicates.
	Unindexed bool
	// At names the field whose time decides the date, and Zone the IANA zone in
	// which it is read. With no At it is the generator's clock, and with no Zone that is read in UTC.
	At, Zone string
	// Pattern is the option "format": the text of a string id, such as "INV-{yyyy}-{n}".
	Pattern string
	// ZoneFrom, ResetFrom, FiscalFrom and PatternFrom name the fields that hold each row's own setting, as zone=@Field
	// and the like do. They take the places of Zone, Reset, Fiscal and Pattern.
	ZoneFrom, ResetFrom, FiscalFrom, PatternFrom string
	// Of names the integer segment or gapless field that a text shows.
	Of string
	// Base is 32 or 62 for a string id that is not written in decimal.
	Base int
	// Scramble is the number of digits of ids that look random.
	Scramble int
	// ShardBy names a field, and Shards is a power of two: id % Shards equals field % Shards.
	ShardBy string
	Shards  int64
}

// ParseTag reads "-", or a strategy followed by its options:
//
//	snowflake  reverse  shard=FIELD%N
//	gapless    biz=NAME  start=N  per=FIELD+FIELD  reset=day|month|year  fiscal=MONTH  deferred  unindexed
//	segment    those of gapless, and  step=N  scramble=N  shard=FIELD%N
//	all three  prefix=TEXT  format=TEXT  width=N  base=32|62  at=FIELD  zone=NAME
//	text       of=FIELD  prefix=TEXT  format=TEXT  width=N  base=32|62
//
// as in "gapless,biz=invoice,reset=year,format=INV-{yyyy}-{n},width=6". Spaces
// around items, a trailing separator, the case of keywords, and ";" and ":" for
// "," and "=" make no difference. The value of zone, reset, fiscal, or a
// text's format may be @FIELD, which takes it from each row; see [Settings].
func ParseTag(text string) (Tag, error) {
	tag, err := parseTag(text)
	if err != nil {
		return Tag{}, fmt.Errorf("%w %q: %w", ErrInvalidTag, text, err)
	}
	return tag, nil
}

func parseTag(text string) (Tag, error) {
	items, err := splitItems(text)
	if err != nil {
		return Tag{}, err
	}
	if len(items) == 1 && items[0] == (item{key: "-"}) {
		return Tag{}, nil
	}
	tag := Tag{Strategy: Strategy(items[0].key)}
	allowed, known := tagOptions[tag.Strategy]
	if items[0].hasValue || !known {
		return Tag{}, errors.New(`it must start with the word "snowflake", "segment", "gapless" or "text", or be "-"`)
	}
	options := strings.Fields(allowed)
	for _, it := range items[1:] {
		if !slices.Contains(options, it.key) {
			return Tag{}, fmt.Errorf("unknown option %q; %s takes %s", it.key, tag.Strategy, strings.Join(options, ", "))
		}
		if err := tag.set(it); err != nil {
			return Tag{}, err
		}
	}
	return tag, tag.checkCombination()
}

func (t *Tag) set(it item) (err error) {
	switch isFlag := it.key == "reverse" || it.key == "deferred" || it.key == "unindexed"; {
	case isFlag && it.hasValue:
		return fmt.Errorf("%s takes no value", it.key)
	case !isFlag && !it.hasValue:
		return fmt.Errorf("%s has no value", it.key)
	}
	fromRow := map[string]*string{
		"zone": &t.ZoneFrom, "reset": &t.ResetFrom, "fiscal": &t.FiscalFrom, "format": &t.PatternFrom,
	}[it.key]
	// A format always has braces, and may well start with @.
	if name, isField := strings.CutPrefix(it.value, "@"); isField && fromRow != nil && !strings.Contains(name, "{") {
		*fromRow, err = it.fieldName(name)
		return err
	}
	switch it.key {
	case "of":
		t.Of, err = it.fieldName(it.value)
	case "reverse":
		t.Reverse = true
	case "deferred":
		t.Deferred = true
	case "unindexed":
		t.Unindexed = true
	case "biz":
		t.Biz, err = it.value, store.CheckBiz(it.value)
	case "step":
		t.Step, err = it.number(1, store.MaxStep)
	case "start":
		t.Start, err = it.number(1, store.MaxID)
	case "per":
		t.Per, err = it.fieldNames()
	case "reset":
		t.Reset, err = it.period()
	case "fiscal":
		t.Fiscal, err = it.month()
	case "at":
		t.At, err = it.fieldName(it.value)
	case "zone":
		t.Zone = it.value
		_, err = numtext.LoadZone(it.value)
	case "scramble":
		t.Scramble, err = it.smallNumber(series.MinScramble, series.MaxScramble)
	case "shard":
		t.ShardBy, t.Shards, err = it.shard()
	case "prefix":
		t.Prefix = it.value
	case "format":
		t.Pattern = it.value
	case "width":
		t.Width, err = it.smallNumber(1, numtext.MaxWidth)
	case "base":
		t.Base, err = it.base()
	}
	return err
}

// String returns the tag in the form that [ParseTag] reads.
func (t Tag) String() string {
	if t.Strategy == StrategyNone {
		return "-"
	}
	items := []string{string(t.Strategy)}
	add := func(given bool, text string) {
		if given {
			items = append(items, text)
		}
	}
	add(t.Reverse, "reverse")
	add(t.Deferred, "deferred")
	add(t.Unindexed, "unindexed")
	add(t.Of != "", "of="+t.Of)
	add(t.Biz != "", "biz="+t.Biz)
	add(t.Step != 0, "step="+strconv.FormatInt(t.Step, 10))
	add(t.Start != 0, "start="+strconv.FormatInt(t.Start, 10))
	add(t.Per != "", "per="+t.Per)
	add(t.Reset != "", "reset="+string(t.Reset))
	add(t.ResetFrom != "", "reset=@"+t.ResetFrom)
	add(t.FiscalFrom != "", "fiscal=@"+t.FiscalFrom)
	add(t.Fiscal != 0, "fiscal="+strconv.Itoa(int(t.Fiscal)))
	add(t.At != "", "at="+t.At)
	add(t.Zone != "", "zone="+t.Zone)
	add(t.ZoneFrom != "", "zone=@"+t.ZoneFrom)
	add(t.Scramble != 0, "scramble="+strconv.Itoa(t.Scramble))
	add(t.ShardBy != "" || t.Shards != 0, "shard="+t.ShardBy+"%"+strconv.FormatInt(t.Shards, 10))
	add(t.Prefix != "", "prefix="+t.Prefix)
	add(t.Pattern != "", "format="+t.Pattern)
	add(t.PatternFrom != "", "format=@"+t.PatternFrom)
	add(t.Base != 0, "base="+strconv.Itoa(t.Base))
	add(t.Width != 0, "width="+strconv.Itoa(t.Width))
	return strings.Join(items, ",")
}

// PerFields returns the names in Per, in the order of [Row.Per].
func (t Tag) PerFields() []string {
	if t.Per == "" {
		return nil
	}
	return strings.Split(t.Per, "+")
}
