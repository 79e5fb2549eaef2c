package adapter

import (
	"cmp"
	"database/sql/driver"
	"slices"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/internal/tagged"
)

// scope is one counter of a drawer, with what it takes to find that counter's rows in the table.
type scope struct {
	// Row is any row of the scope.
	core.Row
	// counter is the counter's stored name, or "" where the drawer has no need to tell counters apart.
	counter string
	// per are the values of the per columns as the database is sent them.
	per []driver.Value
}

// group is the rows of a statement that share a counter and a shard.
type group struct {
	scope
	members []member
}

// member is a row of a group. Its text may differ from the others' in a date.
type member struct {
	index int
	row   core.Row
	// number is that of the value which the row has now, or 0.
	number int64
	// value is what was drawn for the row. Only a doubt keeps it.
	value tagged.Value
}

func (g *group) numbers() []int64 {
	numbers := make([]int64, len(g.members))
	for i, m := range g.members {
		numbers[i] = m.number
	}
	return numbers
}

// groupRows sorts the wanted rows by the counter that their fields lead to, in order of the counters' names.
func (d *FieldFiller) groupRows(st *Statement, wanted func(row int) bool) ([]group, error) {
	return d.groupBy(st, func(index int, _ *core.Row) (int64, bool) { return 0, wanted(index) })
}

// groupValues is groupRows for rows that have a value. It leaves out values that no draw could give.
func (d *FieldFiller) groupValues(st *Statement, wanted func(row int) bool) ([]group, error) {
	return d.groupBy(st, func(index int, row *core.Row) (int64, bool) {
		if !wanted(index) {
			return 0, false
		}
		number := d.decode(st.Rows.Get(index, d.Index), row)
		return number, number > 0
	})
}

func (d *FieldFiller) groupBy(st *Statement, take func(index int, row *core.Row) (number int64, ok bool)) ([]group, error) {
	type key struct {
		counter string
		shard   int64
	}
	var groups []group
	places, now := map[key]int{}, d.now()
	for index := range st.Rows.Len() {
		row, err := d.readRow(fieldsOf(st.Rows, index), now)
		if err != nil {
			return nil, err
		}
		number, ok := take(index, &row)
		if !ok {
			continue
		}
		k := key{shard: row.Shard & max(d.Tag.Shards-1, 0)}
		if d.isScoped() {
			k.counter = d.series.Counter(row)
		}
		place, known := places[k]
		if !known {
			place, places[k] = len(groups), len(groups)
			s := scope{Row: row, counter: k.counter}
			for _, column := range d.inputs.per {
				stored, _ := storedForm(st.Rows.Get(index, column)) // readRow has checked it
				s.per = append(s.per, stored)
			}
			groups = append(groups, group{scope: s})
		}
		groups[place].members = append(groups[place].members, member{index: index, row: row, number: number})
	}
	slices.SortStableFunc(groups, func(a, b group) int { return cmp.Compare(a.counter, b.counter) })
	return groups, nil
}
