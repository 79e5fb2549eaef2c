package tagged

import (
	"slices"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/internal/engine/numtext"
)

// A field with the tag text,of=Number shows that integer number in a format. The integer is the truth: no counter ever
// reads the text. So that the adapters keep a text just as they keep its number, its Field has the number's tag, with
// its own format in it.

// linkText makes f, whose tag is a text's, the text of one of numbers.
func (f *Field) linkText(numbers []*Field) error {
	own, column := f.Tag, Find(f.Columns, f.Tag.Of)
	at := slices.IndexFunc(numbers, func(number *Field) bool { return number.Index == column })
	switch {
	case column == noColumn:
		return f.Invalid("of names %s, but the model stores no such field", own.Of)
	case at < 0 || numbers[at].IsText() || numbers[at].Tag.Strategy == core.StrategySnowflake:
		return f.Invalid("of needs an integer segment or gapless field with a valid tag, which %s is not", own.Of)
	case numbers[at].Key || f.Key:
		return f.Invalid("neither a text nor its number can be in the primary key; give the key a format of its own")
	}
	f.Of = numbers[at]
	tag := f.Of.Tag
	tag.Of, tag.Prefix, tag.Pattern, tag.PatternFrom = own.Of, own.Prefix, own.Pattern, own.PatternFrom
	tag.Width, tag.Base = own.Width, own.Base
	f.Tag = tag
	if err := f.check(); err != nil {
		return err
	}
	f.Of.Texts = append(f.Of.Texts, f)
	f.Of.inputs.ofTexts = append(f.Of.inputs.ofTexts, f.inputs.shown...)
	for _, input := range f.inputs.settings {
		if input.setting == numtext.PatternSetting {
			f.Of.inputs.ofTexts = append(f.Of.inputs.ofTexts, input.column)
		}
	}
	return nil
}

// bindText is [Field.Bind] for a text, whose number is bound already.
func (f *Field) bindText() error {
	spec := numtext.Spec{Pattern: f.Tag.Pattern, Prefix: f.Tag.Prefix, Base: f.Tag.Base, Width: f.Tag.Width}
	if f.Tag.PatternFrom != "" {
		spec.FromRow = numtext.PatternSetting
	}
	if f.Of.Series == nil {
		return nil // the number reports why
	}
	format, err := f.Of.Series.Format().WithText(spec)
	if err != nil {
		return f.Invalid("%v", err)
	}
	f.Biz, f.clock, f.Series = f.Of.Biz, f.Of.clock, f.Of.Series.WithFormat(format)
	return nil
}

// TextOf returns the text for the number that a row has, or the zero Value if it has none. f is a text.
func (f *Field) TextOf(get Getter) (Value, error) {
	number, _ := ValueOf(get(f.Of.Index))
	if number.Number <= 0 {
		return Value{}, nil
	}
	row, err := f.ReadRow(get, f.Now())
	if err != nil {
		return Value{}, err
	}
	return f.Encode(row, number.Number), nil
}

// checkTexts fails if a row's settings do not suit the field's texts. It comes before a draw, which would be wasted.
func (f *Field) checkTexts(get Getter) error {
	for _, text := range f.Texts {
		settings, err := text.readSettings(get)
		if err == nil {
			_, err = text.zoneOf(get, settings)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// IsFixed tells whether only an import or a verb may give a stored row another value. A plain segment number may be
// overwritten, but not one that has a text, which would then disagree with it.
func (f *Field) IsFixed() bool { return f.IsGapless() || f.Of != nil || len(f.Texts) > 0 }
