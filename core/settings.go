package core

import (
	"errors"
	"fmt"
	"time"

	"github.com/idgen/idgen/internal/engine/numtext"
)

// Settings are what a tenant chooses for its own series of numbers. An application copies them into each row, in the
// fields that the tag items zone=@Field, reset=@Field, fiscal=@Field and format=@Field name. It is a
//
//	struct {
//		Zone    string     // an IANA name such as "Pacific/Auckland"
//		Reset   Period     // empty for a series that never starts again
//		Fiscal  time.Month // the month in which the year starts, or 0
//		Pattern string     // such as "NZ-{yyyy}-{n:4}"; it has at most 128 characters, and cannot show a field
//	}
type Settings = numtext.Settings

// SampleNumber checks s as a write would, and returns the text of the first number of a row that is dated at.
// It is for a settings page. An error matches [ErrInvalidRow], and says which setting is wrong and why. One such is a
// pattern whose texts would repeat, as with a yearly reset and no year.
func SampleNumber(s Settings, at time.Time) (string, error) {
	all := numtext.CalendarSettings | numtext.PatternSetting
	format, err := numtext.New(numtext.Spec{FromRow: all, Unique: true})
	if err == nil {
		format, err = format.For(s)
	}
	if wrong := (numtext.SettingError{}); errors.As(err, &wrong) {
		value := map[numtext.Setting]string{
			numtext.ZoneSetting:    fmt.Sprintf("Zone is %.140q", s.Zone),
			numtext.ResetSetting:   fmt.Sprintf("Reset is %.140q", s.Reset),
			numtext.FiscalSetting:  fmt.Sprintf("Fiscal is %d", s.Fiscal),
			numtext.PatternSetting: fmt.Sprintf("Pattern is %.140q", s.Pattern),
		}[wrong.Setting]
		return "", fmt.Errorf("%w: %s: %w", ErrInvalidRow, value, err)
	}
	if err != nil {
		return "", err
	}
	return format.Write(1, at, nil), nil
}
