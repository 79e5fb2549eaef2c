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

// checkTextsHaveNumber refuses a row that has a text but not its number, as one from before the model had the integer
// does. idgen reads no text, so any number that it drew would disagree with it.
func (w writer) checkTextsHaveNumber(get tagged.Getter) error {
	for _, text := range w.Texts {
		if tagged.IsEmpty(get(w.Index)) && !tagged.IsEmpty(get(text.Index)) {
			return fmt.Errorf("%s: %w: the row has the text %s but no number; set %s to the number in that text, "+
				"with core.WithImport(ctx)", text.Name, core.ErrNumberChange, text.AsGiven(get(text.Index)), w.Name)
		}
	}
	return nil
}

// checkGivenTexts is checkTextsHaveNumber for each row of a create that keeps the texts which it is given.
func (w writer) checkGivenTexts() (err error) {
	for row := 0; err == nil && w.Texts != nil && row < w.st.Rows.Len(); row++ {
		err = w.checkTextsHaveNumber(tagged.GetterOf(w.st.Rows, row))
	}
	return err
}

// forText returns the writer of one of the field's texts, in the same statement.
func (w writer) forText(text *tagged.Field) writer {
	w.Column = w.Table.Tagged[text.Position]
	return w
}
