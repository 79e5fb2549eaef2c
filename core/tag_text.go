package core

import (
	"fmt"
	"time"

	"github.com/idgen/idgen/internal/engine/numtext"
	"github.com/idgen/idgen/internal/engine/series"
)

func (t Tag) format() (*numtext.Format, error) {
	zone, err := numtext.LoadZone(t.Zone)
	if err != nil {
		return nil, err
	}
	var fromRow numtext.Setting
	for setting, field := range map[numtext.Setting]string{
		numtext.ZoneSetting: t.ZoneFrom, numtext.ResetSetting: t.ResetFrom, numtext.FiscalSetting: t.FiscalFrom,
	} {
		if field != "" {
			fromRow |= setting
		}
	}
	if t.Strategy == StrategyText { // its number's tag tells whether there is a fiscal year
		fromRow = numtext.FiscalSetting
	}
	return numtext.New(numtext.Spec{
		FromRow: fromRow,
		Pattern: t.Pattern, Prefix: t.Prefix, Base: t.Base, Width: t.Width, Scramble: t.Scramble, Per: t.PerFields(),
		Calendar:        numtext.Calendar{Reset: t.Reset, Fiscal: t.Fiscal, Zone: zone},
		PaddedElsewhere: t.Strategy == StrategySnowflake,
	})
}

// FormatFields returns the fields in Pattern that are not in Per, in the order of [Row.Fields].
// They change a number's text, and not its counter.
func (t Tag) FormatFields() []string {
	if format, err := t.format(); err == nil && len(format.OtherFields()) > 0 {
		return format.OtherFields()
	}
	return nil
}

// Format writes an issued id as a string field with this tag holds it. It knows no row, so a Pattern gets
// today's date and empty fields. [Series.Text] takes a row, and [Tag.Canonical] keeps those of a text.
//
// It knows no layout either. In a string field, the ORM adapters pad a snowflake whose tag has no width to the length
// of the layout's last id. To get that text here, give the tag that width: for 63 bits it is 19, or 13 in base 32
// and 11 in base 62.
func (t Tag) Format(id int64) string {
	format, err := t.format()
	if err != nil {
		return Tag{Prefix: t.Prefix, Base: t.Base, Width: t.Width}.Format(id)
	}
	return format.Write(id, time.Now().UTC(), func(int) string { return "" })
}

// Parse returns the number in a text that a person may have typed. These make no difference:
//
//   - spaces around the text, a "#" before it, and invisible characters;
//   - missing or extra zeros;
//   - letter case but for the digits of base 62, and in base 32 "O" for 0 and "I" or "L" for 1;
//   - full-width characters and other dashes;
//   - separators that are missing, added or replaced. They may divide the number itself if it
//     has its full width or a check digit, is scrambled, or is in base 32.
//
// Any other text, one that can be read in two ways, a wrong check digit and a scrambled
// number of the wrong length are [ErrInvalidID].
func (t Tag) Parse(text string) (int64, error) {
	_, reading, err := t.readTyped(text)
	return reading.N, err
}

// Canonical turns what a person typed into the text that is stored, to look a row up by:
// "inv 2024 42" becomes "INV-2024-000042". It reads as [Tag.Parse] does, and keeps the text's
// own date and fields. It cannot know the letter case of a field, so that stays as it was typed.
// A text that the tag can have issued comes back as it is, even if it starts with "#".
func (t Tag) Canonical(text string) (string, error) {
	format, reading, err := t.readTyped(text)
	if err != nil {
		return "", err
	}
	return format.Rewrite(reading), nil
}

func (t Tag) readTyped(text string) (*numtext.Format, numtext.Reading, error) {
	format, err := t.format()
	if err != nil {
		return nil, numtext.Reading{}, fmt.Errorf("%w %q: %w", ErrInvalidTag, t, err)
	}
	reading, err := series.ReadTyped(format, text)
	return format, reading, err
}
