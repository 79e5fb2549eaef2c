package tagged

import (
	"database/sql/driver"
	"reflect"
	"slices"
	"time"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/internal/engine/numtext"
)

// noColumn is the index of an input that the tag does not have.
const noColumn = -1

// inputs are the columns that a tag's per, at, shard and format name, by their index in the model.
type inputs struct {
	per       []int
	at, shard int
	// shown are the fields in the format that are not in per.
	shown []int
	// settings are the fields that items such as zone=@Field name.
	settings []settingInput
	// ofTexts are the further columns that the field's texts read.
	ofTexts []int
}

// calendar returns the columns of the row's zone, reset and fiscal year.
func (in *inputs) calendar() (columns []int) {
	for _, input := range in.settings {
		if input.setting != numtext.PatternSetting {
			columns = append(columns, input.column)
		}
	}
	return columns
}

// others returns the columns that a number or its texts read, apart from per, at and shard.
func (in *inputs) others() []int {
	columns := slices.Concat(in.shown, in.ofTexts)
	for _, input := range in.settings {
		columns = append(columns, input.column)
	}
	return columns
}

func (in *inputs) all() []int {
	return slices.DeleteFunc(
		slices.Concat(in.per, []int{in.at, in.shard}, in.others()),
		func(i int) bool { return i == noColumn },
	)
}

// findInputs resolves the names in the tag of columns[self].
func findInputs(columns []Column, self int) (in inputs, err error) {
	c := &columns[self]
	find := func(item, name, want string, suits func(reflect.Type) bool) int {
		if name == "" || err != nil {
			return noColumn
		}
		i := Find(columns, name)
		switch {
		case i == noColumn:
			err = c.Invalid("%s names %s, but the model stores no such field", item, name)
		case readsRow(columns[i].Tag):
			err = c.Invalid("%s names %s, which is not filled before this field", item, name)
		case !suits(columns[i].Type):
			err = c.Invalid("%s needs %s, but %s is a %s", item, want, name, columns[i].Type)
		}
		return i
	}
	for _, name := range c.Tag.PerFields() {
		i := find("per", name, "an integer, a string, a bool or a type such as a UUID", isScopeType)
		if err == nil && slices.Contains(in.per, i) {
			err = c.Invalid("per names %s twice", columns[i].Name)
		}
		in.per = append(in.per, i)
	}
	for _, name := range c.Tag.FormatFields() {
		in.shown = append(
			in.shown,
			find("format", name, "an integer, a string, a bool or a type such as a UUID", isScopeType),
		)
	}
	for _, item := range []struct {
		setting    numtext.Setting
		name, from string
	}{
		{numtext.ZoneSetting, "zone", c.Tag.ZoneFrom}, {numtext.ResetSetting, "reset", c.Tag.ResetFrom},
		{numtext.FiscalSetting, "fiscal", c.Tag.FiscalFrom}, {numtext.PatternSetting, "format", c.Tag.PatternFrom},
	} {
		want, suits := "a string", isString
		if item.setting == numtext.FiscalSetting {
			want, suits = "an integer or a string", func(t reflect.Type) bool { return isString(t) || isInteger(t) }
		}
		if column := find(item.name, item.from, want, suits); column != noColumn {
			in.settings = append(in.settings, settingInput{item.setting, column})
		}
	}
	in.at = find("at", c.Tag.At, "a time", IsTime)
	in.shard = find("shard", c.Tag.ShardBy, "an integer", isInteger)
	return in, err
}

// readsRow tells whether a field with tag can only be filled when the rest of its row is final.
func readsRow(tag core.Tag) bool {
	return tag.Strategy == core.StrategyGapless || tag.Per != "" || tag.At != "" || tag.ShardBy != "" ||
		tag.Deferred || len(tag.FormatFields()) > 0 || tag.Of != "" || tag.ZoneFrom+tag.ResetFrom+tag.FiscalFrom != ""
}

func isString(t reflect.Type) bool { return ScalarType(t).Kind() == reflect.String }

func isInteger(t reflect.Type) bool { return IntegerLimit(ScalarType(t)) != 0 }

var timeType = reflect.TypeFor[time.Time]()

// IsTime tells whether a field of type t holds a time.
func IsTime(t reflect.Type) bool { return ScalarType(t).ConvertibleTo(timeType) }

func isScopeType(t reflect.Type) bool {
	t = ScalarType(t)
	switch kind := t.Kind(); {
	case kind == reflect.String || kind == reflect.Bool || IntegerLimit(t) != 0:
		return true
	case kind == reflect.Float32 || kind == reflect.Float64 || IsTime(t):
		return false
	}
	return t.Implements(reflect.TypeFor[driver.Valuer]())
}
