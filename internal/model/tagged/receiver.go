package tagged

import (
	"reflect"
	"slices"
	"strings"

	"github.com/idgen/idgen/internal/sqldialect"
)

// Receiver takes a query's rows, so that [Field.Read] can read them.
type Receiver struct {
	// Columns are those to select: the field's own, and then those that it takes to read a stored value of it.
	Columns []int
	// Dest has the place to scan each into.
	Dest []any
}

// NewReceiver returns a receiver for the field's rows in table.
func (f *Field) NewReceiver(table *sqldialect.Table) Receiver {
	r := Receiver{Columns: f.Watched()}
	if r.Columns == nil { // a snowflake has no counter, and so nothing is watched
		r.Columns = []int{f.Index}
	}
	// A gapless counter also wants to know the period of a text that it cannot read.
	if at, named := f.TimeColumn(); named && f.IsGapless() && f.Resets() && !slices.Contains(r.Columns, at) {
		r.Columns = append(r.Columns, at)
	}
	for _, shown := range f.FormatColumns() {
		// A migration may have yet to add it. A catalog that lists nothing is closed to us.
		if len(table.Columns) == 0 || table.Column(f.Columns[shown].DBName).Name != "" {
			r.Columns = append(r.Columns, shown)
		}
	}
	for _, column := range r.Columns {
		t := reflect.PointerTo(ScalarType(f.Columns[column].Type))
		switch column {
		case f.Index: // the column may hold more than the field can
			t = reflect.TypeFor[*string]()
		case f.inputs.at: // a driver may give a time as a text
			t = reflect.TypeFor[any]()
		}
		r.Dest = append(r.Dest, reflect.New(t).Interface())
	}
	return r
}

// Get is the [Getter] of the row that was scanned last.
func (r Receiver) Get(column int) reflect.Value {
	if at := slices.Index(r.Columns, column); at >= 0 {
		return reflect.ValueOf(r.Dest[at]).Elem().Elem()
	}
	return reflect.Value{}
}

// Text returns that row's value of the field, without the padding of a CHAR column. It is "" for NULL.
func (r Receiver) Text() string {
	if stored := r.Get(r.Columns[0]); stored.IsValid() {
		return strings.TrimRight(stored.String(), " ")
	}
	return ""
}
