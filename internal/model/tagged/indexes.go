package tagged

import (
	"fmt"
	"slices"
	"strings"

	"github.com/idgen/idgen/internal/sqldialect"
)

// A unique index is the last guard of a number: whatever idgen overlooks then ends in an error, and not in a repeat.

// uniqueColumns returns the columns of the unique index that the field needs, its own last. It returns nil if the
// field needs none: for a snowflake, a number that repeats in each period or whose text has the index,
// and a tag that says unindexed.
func (f *Field) uniqueColumns() (names []string) {
	if f.Biz == "" || f.Tag.Unindexed || f.repeatsEachPeriod() || f.Texts != nil {
		return nil
	}
	for _, column := range append(slices.Clip(f.inputs.per), f.Index) {
		names = append(names, f.Columns[column].DBName)
	}
	return names
}

// CheckUnique fails unless one of indexes keeps the field's numbers from repeating. Such an index is unique, and has
// the field's column with at most its per columns beside it. It may be partial.
//
// declare says how a model declares such an index on the given columns.
func (f *Field) CheckUnique(
	table string, indexes []sqldialect.Index, declare func(name string, columns []string) string,
) error {
	columns := f.uniqueColumns()
	allowed := sqldialect.Index{Columns: columns}
	guards := func(index sqldialect.Index) bool {
		return index.Unique && index.Has(f.DBName) &&
			!slices.ContainsFunc(index.Columns, func(name string) bool { return !allowed.Has(name) })
	}
	if columns == nil || slices.ContainsFunc(indexes, guards) {
		return nil
	}
	_, bare := sqldialect.SplitName(table)
	var quoted []string
	for _, name := range columns {
		quoted = append(quoted, f.Columns[Find(f.Columns, name)].Quoted)
	}
	name := indexName(bare, f.DBName)
	cure := fmt.Sprintf("%s and migrate, or run CREATE UNIQUE INDEX %s ON %s (%s)",
		declare(name, columns), name, table, strings.Join(quoted, ", "))
	return f.Invalid("table %s has no unique index on (%s), so nothing would stop a repeated number; %s; "+
		"if the table cannot have one, add unindexed to the idgen tag", table, strings.Join(columns, ", "), cure)
}

// indexName suggests a name for the unique index of a number. It needs no quotes, and fits every database.
func indexName(table, column string) string {
	name := strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || '0' <= r && r <= '9' {
			return r
		}
		return '_'
	}, strings.ToLower("unique_"+table+"_"+column))
	return name[:min(len(name), 63)]
}

// CheckScopeOf fails if a unique index has the field's column alone, though its values repeat from one scope to the
// next.
func (f *Field) CheckScopeOf(index sqldialect.Index) error {
	if !index.Unique || !index.Has(f.DBName) || len(index.Columns) > 1 || index.Where != "" {
		return nil
	}
	if lacking := f.unshownScope(); len(lacking) > 0 {
		return f.Invalid("the unique index %s of table %s lacks the scope: it has only %s, whose values start again for "+
			"each %s; add that to the index, or show it in the format",
			index.Name, f.table, f.DBName, strings.Join(lacking, " and "))
	}
	return nil
}
