package tagged

import (
	"cmp"
	"database/sql/driver"
	"fmt"
	"reflect"
	"slices"
	"strconv"

	"github.com/idgen/idgen/core"
)

// Scope is one counter of a field, with what it takes to find that counter's rows in a table.
type Scope struct {
	// Row is any row of the scope.
	core.Row
	// Counter is the counter's stored name. It is "" for a field that has only one.
	Counter string
	// Sent has the values of the per columns as the database is sent them.
	Sent []driver.Value
}

// ScopeOf returns the scope of row, which get has given. With no get, only the texts in row are known.
func (f *Field) ScopeOf(row core.Row, get Getter) Scope {
	s := Scope{Row: row}
	if f.IsScoped() {
		s.Counter = f.Series.Counter(row)
	}
	for i, column := range f.inputs.per {
		if get == nil {
			s.Sent = append(s.Sent, sentFormOfText(row.Per[i], ScalarType(f.Columns[column].Type)))
			continue
		}
		sent, _ := SentForm(get(column)) // ReadRow has checked it
		s.Sent = append(s.Sent, sent)
	}
	return s
}

// sentFormOfText undoes [textOf] for a field of type t.
func sentFormOfText(value core.Value, t reflect.Type) driver.Value {
	if value.Null {
		return nil
	}
	sample, _ := SentForm(reflect.Zero(t))
	switch sample.(type) {
	case int64, uint64:
		if n, err := strconv.ParseInt(value.Text, 10, 64); err == nil {
			return n
		}
	case bool:
		return value.Text == "true"
	case []byte:
		return []byte(value.Text)
	}
	return value.Text
}

// Group is the rows of a statement that share a counter and a shard.
type Group struct {
	Scope
	Members []Member
}

// Member is a row of a group. Its text may differ from the others' in a date or a field.
type Member struct {
	// Index is its place in the statement.
	Index int
	Row   core.Row
	// Number is that of the value which the row came with, or 0.
	Number int64
}

// Numbers returns the numbers that the members came with.
func (g *Group) Numbers() (numbers []int64) {
	for _, m := range g.Members {
		if m.Number > 0 {
			numbers = append(numbers, m.Number)
		}
	}
	return numbers
}

// Groups sorts the wanted rows by their counters, in order of the counters' names. If keeps, which may be nil,
// says that a row keeps its value, then the row belongs to the counter of that value, or to none if no draw
// could give it.
func (f *Field) Groups(rows Rows, wanted, keeps func(row int) bool) ([]Group, error) {
	type key struct {
		counter string
		shard   int64
	}
	var groups []Group
	places, now := map[key]int{}, f.Now()
	for index := range rows.Len() {
		if !wanted(index) {
			continue
		}
		get := GetterOf(rows, index)
		var row core.Row
		var number int64
		var err error
		if keeps == nil || !keeps(index) {
			if row, err = f.ReadRow(get, now); err == nil {
				err = f.checkTexts(get)
			}
		} else if row, number, err = f.Read(get); err == nil && number == 0 {
			continue
		}
		if err != nil {
			return nil, err
		}
		k := key{shard: row.Shard & max(f.Tag.Shards-1, 0)}
		if f.IsScoped() {
			k.counter = f.Series.Counter(row)
		}
		place, known := places[k]
		if !known {
			place, places[k] = len(groups), len(groups)
			groups = append(groups, Group{Scope: f.ScopeOf(row, get)})
		}
		groups[place].Members = append(groups[place].Members, Member{index, row, number})
	}
	slices.SortStableFunc(groups, func(a, b Group) int { return cmp.Compare(a.Counter, b.Counter) })
	return groups, nil
}

// CompareSpellings is for two rows that the database takes to be of one scope. It fails if they spell that scope in
// two ways, since each way would have a counter of its own, and both would issue the same numbers.
func (f *Field) CompareSpellings(row, other core.Row) error {
	for i, column := range f.inputs.per {
		ours, theirs := row.Per[i].Text, other.Per[i].Text
		if ours != theirs {
			return fmt.Errorf("%w: %s is %q, and %q in another row; the database takes these for one value, "+
				"but each would count from 1. Spell them alike, or give the column a binary collation",
				core.ErrInvalidRow, f.Columns[column].Name, ours, theirs)
		}
	}
	return nil
}
