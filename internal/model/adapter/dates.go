package adapter

import (
	"time"

	"github.com/idgen/idgen/internal/model/tagged"
)

// undated returns those of the wanted rows that have no time in the field that the tag's at names.
func (w writer) undated(wanted func(row int) bool) (rows []int) {
	at, named := w.TimeColumn()
	for row := 0; named && row < w.st.Rows.Len(); row++ {
		if wanted(row) && tagged.IsEmpty(w.st.Rows.Get(row, at)) {
			rows = append(rows, row)
		}
	}
	return rows
}

// date sets the time of rows to the present.
func (w writer) date(rows []int) error {
	if len(rows) == 0 {
		return nil
	}
	at, _ := w.TimeColumn()
	var now time.Time
	if w.st.Clock != nil {
		now = w.st.Clock(at)
	}
	if now.IsZero() {
		now = w.Now()
	}
	for _, row := range rows {
		present, err := w.Present(tagged.GetterOf(w.st.Rows, row), now)
		if err != nil {
			return err
		}
		w.st.Rows.SetTime(row, at, present)
	}
	return nil
}
