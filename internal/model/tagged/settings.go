package tagged

import (
	"errors"
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/internal/engine/numtext"
)

// This file reads the settings that a tag takes from the row, as in zone=@Zone.

// settingInput is a column that holds one of a row's settings.
type settingInput struct {
	setting numtext.Setting
	column  int
}

// HasRowCalendar tells whether a row's own settings choose its period.
func (f *Field) HasRowCalendar() bool { return f.Resets() && len(f.inputs.calendar()) > 0 }

// readSettings returns the row's settings, unchecked.
func (f *Field) readSettings(get Getter) (s numtext.Settings, err error) {
	for _, input := range f.inputs.settings {
		text, err := settingText(get(input.column))
		if err != nil {
			return s, f.unreadable(input.column, err)
		}
		switch input.setting {
		case numtext.ZoneSetting:
			s.Zone = text
		case numtext.ResetSetting:
			s.Reset = numtext.Period(text)
		case numtext.PatternSetting:
			s.Pattern = text
		case numtext.FiscalSetting:
			month, err := strconv.Atoi(strings.TrimSpace(text))
			if err != nil && strings.TrimSpace(text) != "" {
				month = -1 // which is refused as any other number that is no month
			}
			s.Fiscal = time.Month(month)
		}
	}
	return s, nil
}

func settingText(value reflect.Value) (string, error) {
	if v := Scalar(value); v.Kind() == reflect.String && v.Type() == stringType {
		return v.String(), nil
	}
	text, err := textOf(value)
	return text.Text, err
}

var stringType = reflect.TypeFor[string]()

// zoneOf checks a row's settings, and returns the zone of its date. That is nil if the tag has none.
func (f *Field) zoneOf(get Getter, s numtext.Settings) (*time.Location, error) {
	format, err := f.Series.Format().For(s)
	if err == nil {
		return format.Calendar().Zone, nil
	}
	var wrong numtext.SettingError
	errors.As(err, &wrong)
	column := f.inputs.settings[0].column // a fixed pattern can be at odds with a setting that is not from the row
	for _, input := range f.inputs.settings {
		if input.setting == wrong.Setting {
			column = input.column
		}
	}
	text, _ := settingText(get(column)) // it has been read
	return nil, fmt.Errorf("%s: %w: %s is %.140q: %w", f.Name, core.ErrInvalidRow, f.Columns[column].Name, text, err)
}
