package enthook

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/enthook/internal/sqltext"
	"github.com/idgen/idgen/internal/adapter"
	"github.com/idgen/idgen/internal/tagged"
)

// checkSkipped reports a row that DO NOTHING has skipped because another has its drawn
// value. It sends at most one query. The watched fields are the last columns of returned.
func (in *insertion) checkSkipped(ctx context.Context, watched []*taggedField, returned *readRows) error {
	if returned.len() == in.Len() {
		return nil
	}
	var strangers sqltext.Fragment
	suspects := map[*taggedField][]int{}
	taken := func() error {
		// The rows that were written now hold their values too, which is no collision.
		for _, f := range in.entity.fields {
			drawn := in.drawnOf(f)
			before := slices.Clone(drawn)
			clear(drawn)
			for _, row := range suspects[f] {
				drawn[row] = before[row]
			}
		}
		return fmt.Errorf("%s: %w: %w", in.entity.name, core.ErrUnknownRow, skippedError{returned.len()})
	}
	for i, f := range watched {
		rows, written := in.suspects(f, returned.count(returned.width-len(watched)+i, f))
		switch suspects[f] = rows; {
		case len(rows) == 0:
			continue
		case written == 0 && in.sql.Target() != nil: // which has f, so no other conflict was ignored
			return taken()
		}
		match := in.matching(f, rows)
		strangers.Add(fmt.Sprintf(" OR (SELECT COUNT(*) FROM %s WHERE %s) > %d", in.sql.Table, match.Text, written), match.Args...)
	}
	if strangers.Text == "" {
		return nil
	}
	query := "SELECT 1 WHERE " + strings.TrimPrefix(strangers.Text, " OR ")
	if in.driver.postgres {
		query = sqltext.Numbered(query, 0)
	}
	switch found, err := in.queryAll(ctx, 1, query, strangers.Args); {
	case err != nil:
		return fmt.Errorf("%s: %w: finding out why the upsert skipped a row: %w", in.entity.name, core.ErrUnknownRow, err)
	case found.len() > 0:
		return taken()
	}
	return nil
}

// suspects returns the rows that were skipped with a drawn value of f. Rows of several scopes may share a
// number, and then which of them was skipped is unknown: all are listed, and written counts those that were not.
func (in *insertion) suspects(f *taggedField, returned map[scalar]int) (rows []int, written int) {
	sharing := map[scalar][]int{}
	for row := range in.Len() {
		value := scalarOf(in.Get(row, f.Index))
		sharing[value] = append(sharing[value], row)
	}
	for _, v := range in.drawnOf(f) {
		if value := scalarOfValue(v); !v.IsZero() && returned[value] < len(sharing[value]) {
			rows, written = append(rows, sharing[value]...), written+returned[value]
			delete(sharing, value)
		}
	}
	return rows, written
}

// matching returns the condition for the stored rows that have the scope and the value in f of one of rows.
func (in *insertion) matching(f *taggedField, rows []int) (condition sqltext.Fragment) {
	var scopes []sqltext.Fragment
	values := map[string][]tagged.Value{}
	for _, row := range rows {
		var scope sqltext.Fragment
		for _, column := range in.scopeOf(f) {
			if value := in.Get(row, column); value.IsValid() {
				scope.Add(in.entity.columns[column].Quoted+" = ? AND ", value.Interface())
			} else {
				scope.Add(in.entity.columns[column].Quoted + " IS NULL AND ")
			}
		}
		name, value := fmt.Sprintf("%#v", scope), scalarOf(in.Get(row, f.Index))
		if values[name] == nil {
			scopes = append(scopes, scope)
		}
		values[name] = append(values[name], tagged.Value{Number: value.number, Text: value.text})
	}
	for i, scope := range scopes {
		if i > 0 {
			condition.Add(" OR ")
		}
		list := listOf(values[fmt.Sprintf("%#v", scope)])
		condition.Add(scope.Text+f.Quoted+" IN "+list.Text, slices.Concat(scope.Args, list.Args)...)
	}
	return condition
}

// skippedError is [adapter.ErrTaken] for a statement that has written its other rows.
type skippedError struct{ written int }

func (e skippedError) Error() string {
	return fmt.Sprintf("DO NOTHING skipped a new row, since another row has its newly drawn value; it wrote %d others. "+
		"The next create will be past such rows, so try again", e.written)
}

func (skippedError) Unwrap() error { return adapter.ErrTaken }
