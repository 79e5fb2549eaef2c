package tagged

import "time"

// This file is about the time that a tag's at names. A column may drop its zone, its fraction or its time of day.

// Present returns the time to store for a row that is numbered now. No column rounds it into the next day.
func (f *Field) Present() time.Time {
	now := f.inZone(f.Now()).Truncate(time.Millisecond)
	if now.Add(time.Second).Day() != now.Day() {
		return now.Truncate(time.Second)
	}
	return now
}

// TimeAsStored is for a stored time whose zone nothing else tells. The machine's own zone must not decide its date.
func (f *Field) TimeAsStored(stored time.Time) time.Time {
	if f.Tag.Zone == "" && stored.Location() != time.Local {
		return stored
	}
	return f.timeAsGiven(stored, f.inZone(stored.UTC()))
}

// SameDay tells whether a stored time is of the day that given is, as the tag reads them.
func (f *Field) SameDay(stored, given time.Time) bool {
	const day = time.DateOnly
	return f.inZone(f.timeAsGiven(stored, given)).Format(day) == f.inZone(given).Format(day)
}

func (f *Field) inZone(t time.Time) time.Time {
	if f.zone == nil {
		return t
	}
	return t.In(f.zone)
}

// timeAsGiven returns the time that an application gave for a stored one, if it gives its times as it does like.
func (f *Field) timeAsGiven(stored, like time.Time) time.Time {
	return f.dialect.TimeAsGiven(f.StoredAs(f.inputs.at), stored, like).In(like.Location())
}
