package numtext

import (
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
)

// This file is about the parts of a format that each row chooses for itself. They are a customer's text.

const (
	// MaxPattern is the most characters in a row's pattern.
	MaxPattern = 128
	// maxVariants bounds the memory of a format whose rows have ever new settings.
	maxVariants = 4096
)

// Settings are a row's own. Only those count that the format's [Spec] takes from the row.
type Settings struct {
	Zone    string
	Reset   Period
	Fiscal  time.Month
	Pattern string
}

// Setting names one of the [Settings]. A sum of them names several.
type Setting int

// The settings.
const (
	ZoneSetting Setting = 1 << iota
	ResetSetting
	FiscalSetting
	PatternSetting

	CalendarSettings = ZoneSetting | ResetSetting | FiscalSetting
)

// SettingError says what is wrong with one of a row's settings.
type SettingError struct {
	Setting Setting
	error
}

// FromRow tells whether each row has its own value of any of settings.
func (f *Format) FromRow(settings Setting) bool { return f.spec.FromRow&settings != 0 }

// Resets tells whether the numbers of any row start again in each period.
func (f *Format) Resets() bool { return f.spec.Calendar.Reset != "" || f.FromRow(ResetSetting) }

// For returns the format of a row that has the settings s. Its error is a [SettingError].
func (f *Format) For(s Settings) (*Format, error) {
	if f.spec.FromRow == 0 {
		return f, nil
	}
	if variant, known := f.variants.Get(s); known {
		return variant, nil
	}
	spec, err := f.given.with(s)
	if err != nil {
		return nil, err
	}
	variant, err := New(spec)
	switch {
	case err != nil && f.FromRow(PatternSetting):
		return nil, SettingError{PatternSetting, err}
	case err != nil && spec.Calendar.Fiscal == 0 && !f.parts.showsNextYear():
		return nil, SettingError{ResetSetting, err}
	case err != nil:
		return nil, SettingError{FiscalSetting, err}
	case f.FromRow(PatternSetting) && variant.parts.count(fieldPart) > 0:
		// A field could be a column that the customer must not see.
		return nil, SettingError{PatternSetting, errors.New(
			"a pattern takes only {n}, {n:6}, {check}, {luhn}, {yyyy}, {yy}, {yyyy+1}, {yy+1}, {MM} and {dd}")}
	}
	if len(s.Zone)+len(s.Reset)+len(s.Pattern) <= 8*MaxPattern { // spaces may make a valid one of any length
		f.variants.Put(s, variant)
	}
	return variant, nil
}

// WithText returns a format that has f's calendar and scope, and the text that spec describes.
// Its texts must be unique, since they stand in for the number in a unique index.
func (f *Format) WithText(text Spec) (*Format, error) {
	text.Per, text.Calendar, text.Scramble = f.given.Per, f.given.Calendar, f.given.Scramble
	text.FromRow, text.Unique = text.FromRow|f.given.FromRow, true
	return New(text)
}

// with returns spec with the row's settings in their places.
func (spec Spec) with(s Settings) (_ Spec, err error) {
	fromRow, calendar := spec.FromRow, &spec.Calendar
	spec.FromRow = 0
	if fromRow&ZoneSetting != 0 {
		if calendar.Zone, err = LoadZone(strings.TrimSpace(s.Zone)); err == nil && calendar.Zone == nil {
			err = errors.New("a zone such as Europe/Berlin or UTC is required")
		}
		if err != nil {
			return spec, SettingError{ZoneSetting, err}
		}
	}
	if fromRow&ResetSetting != 0 {
		calendar.Reset = Period(strings.ToLower(strings.TrimSpace(string(s.Reset))))
		if r := calendar.Reset; r != "" && r != Day && r != Month && r != Year {
			return spec, SettingError{ResetSetting, errors.New("reset must be day, month, year, or empty for never")}
		}
	}
	if fromRow&FiscalSetting != 0 && s.Fiscal != 0 && s.Fiscal != time.January {
		if calendar.Fiscal = s.Fiscal; s.Fiscal < time.January || s.Fiscal > time.December {
			return spec, SettingError{FiscalSetting, errors.New("a fiscal year starts in a month from 1 to 12")}
		}
		if calendar.Reset != Year {
			return spec, SettingError{FiscalSetting, errors.New("a fiscal year needs a yearly reset")}
		}
	}
	if fromRow&PatternSetting != 0 {
		spec.Pattern = strings.TrimSpace(s.Pattern)
		if err := checkRowPattern(spec.Pattern); err != nil {
			return spec, SettingError{PatternSetting, err}
		}
		if strings.Contains(strings.ToLower(spec.Pattern), "n:") {
			spec.Width = 0 // the tag's width is only a default
		}
	}
	return spec, nil
}

func checkRowPattern(pattern string) error {
	unprintable := func(r rune) bool { return !unicode.IsGraphic(r) && !unicode.Is(unicode.Join_Control, r) }
	switch {
	case pattern == "":
		return errors.New("a pattern such as INV-{yyyy}-{n:4} is required")
	case utf8.RuneCountInString(pattern) > MaxPattern:
		return fmt.Errorf("a pattern has at most %d characters", MaxPattern)
	case !utf8.ValidString(pattern) || strings.ContainsFunc(pattern, unprintable):
		return errors.New("a pattern must be UTF-8, with no control or invisible characters")
	}
	return nil
}
