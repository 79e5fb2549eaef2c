package adapter

import (
	"fmt"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/internal/model/tagged"
)

// A text draws nothing. It is filled after its number, from what the row then holds.

// texts returns the text of each wanted row. It is zero for the other rows, and for those that have no number.
func (w writer) texts(wanted func(row int) bool) (values []tagged.Value, err error) {
	values = make([]tagged.Value, w.st.Rows.Len())
	for row := 0; err == nil && row < len(values); row++ {
		if wanted(row) {
			values[row], err = w.TextOf(tagged.GetterOf(w.st.Rows, row))
		}
	}
	return values, err
}

// fillTexts writes the text of each wanted row that has a number, and notes it in drawn.
func (w writer) fillTexts(drawn []tagged.Value, wanted func(row int) bool) error {
	values, err := w.texts(wanted)
	for row := 0; err == nil && row < len(values); row++ {
		if !values[row].IsZero() {
			err = w.write(drawn, row, values[row])
		}
	}
	return err
}

// checkImportedTexts refuses a row that brings a text without its number, which would then disagree with the text.
func (w writer) checkImportedTexts(imported func(row int) bool) error {
	drawn := w.gapless.Drawn(w.Of)
	for row := range w.st.Rows.Len() {
		if imported(row) && (tagged.IsEmpty(w.st.Rows.Get(row, w.Of.Index)) || drawn != nil && !drawn[row].IsZero()) {
			return fmt.Errorf("%s: %w: an imported row has the text %s, which idgen does not read; set %s too",
				w.Name, core.ErrInvalidRow, w.AsGiven(w.st.Rows.Get(row, w.Index)), w.Of.Name)
		}
	}
	return nil
}

// checkTextsHaveNumber refuses to number a stored row that has only a text, as one from before the model had the
// integer does. That row has been issued, and would lose its text.
func (w writer) checkTextsHaveNumber(stored tagged.Getter) error {
	for _, text := range w.Texts {
		if tagged.IsEmpty(stored(w.Index)) && !tagged.IsEmpty(stored(text.Index)) {
			return fmt.Errorf("%s: %w: the stored row has the text %s, which a new number would replace; set %s to the "+
				"number in that text, with core.WithImport(ctx)",
				text.Name, core.ErrNumberChange, text.AsGiven(stored(text.Index)), w.Name)
		}
	}
	return nil
}

// checkNoLoneText refuses to draw a segment number for a row that brings its own text, for the same reason.
func (w writer) checkNoLoneText(drawn []tagged.Value) error {
	for _, text := range w.Texts {
		for row := range drawn {
			if given := w.st.Rows.Get(row, text.Index); w.needsValue(drawn, row) && !tagged.IsEmpty(given) {
				return fmt.Errorf("%s: %w: a row has the text %s but no number; set %s too, or leave both empty",
					text.Name, core.ErrInvalidRow, text.AsGiven(given), w.Name)
			}
		}
	}
	return nil
}

// forText returns the writer of one of the field's texts, in the same statement.
func (w writer) forText(text *tagged.Field) writer {
	w.Column = w.Table.Tagged[text.Position]
	return w
}
