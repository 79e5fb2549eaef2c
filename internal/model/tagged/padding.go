package tagged

import (
	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/internal/engine/series"
)

// Texts sort as their numbers do only while they have one length, and the snowflakes of every layout gain a digit some
// day. So a string field whose tag gives no width is padded to the length of the layout's last id.

// bindPadded makes the padded series, if the field is one that gets it.
func (f *Field) bindPadded(gen *core.Generator) error {
	if f.Tag.Strategy != core.StrategySnowflake || !f.IsText() || f.Series.Format().Width() != 0 {
		return nil
	}
	tag := f.Tag
	tag.Width = f.fullWidth()
	padded, err := gen.Series(tag)
	f.Series, f.unpadded = (*series.Series)(padded), f.Series
	return err
}

func (f *Field) fullWidth() int { return f.Series.Format().Digits(f.LastSnowflake()) }

// LastSnowflake returns the highest id of the generator's layout.
func (f *Field) LastSnowflake() int64 { return lastSnowflake(f.layout) }

// IsPaddedByDefault tells whether the field's texts have a padding that its tag does not ask for.
func (f *Field) IsPaddedByDefault() bool { return f.unpadded != nil && f.Series != f.unpadded }

// SortsByTime tells whether the field is a snowflake whose stored values are in the order of their times.
// That does not hold for texts whose tag gives a width that the ids outgrow.
func (f *Field) SortsByTime() bool {
	return f.Tag.Strategy == core.StrategySnowflake && (!f.StoresText() || f.Series.Format().Width() >= f.fullWidth())
}

// StoresText tells whether the field's column compares its values as texts. An integer field may have a text column,
// and a string field an integer one, so the field's own type decides only where the catalog does not.
func (f *Field) StoresText() bool {
	column := f.StoredAs(f.Index)
	return column.Textual || f.IsText() && !column.Numeric
}
