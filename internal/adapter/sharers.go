package adapter

import (
	"slices"
	"strings"
	"sync"
)

// sharer is a column that takes its numbers from a counter, and the table that it is in.
type sharer struct {
	drawer *FieldFiller
	table  *table
}

// sharers lists by biz the columns that a source has met. Invoices and credit notes
// may be one series in two tables, and a new counter has to start above both.
type sharers struct {
	mu    sync.Mutex
	byBiz map[string][]sharer
}

// note makes t the table of d, in place of any that it had. With nil, d has none.
func (s *sharers) note(d *FieldFiller, t *table) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.byBiz == nil {
		s.byBiz = map[string][]sharer{}
	}
	s.byBiz[d.biz] = slices.DeleteFunc(s.byBiz[d.biz], func(other sharer) bool { return other.drawer == d })
	if t != nil {
		s.byBiz[d.biz] = append(s.byBiz[d.biz], sharer{d, t})
	}
}

// sharers returns d in t, and then the other columns whose counters are d's.
func (d *FieldFiller) sharers(t *table) []sharer {
	s := &d.model.source.sharers
	s.mu.Lock()
	defer s.mu.Unlock()
	found := []sharer{{d, t}}
	for _, other := range s.byBiz[d.biz] {
		o := other.drawer
		sameCounters := o.Tag.Strategy == d.Tag.Strategy && o.Tag.Reset == d.Tag.Reset && len(o.inputs.per) == len(d.inputs.per)
		sameColumn := o == d || strings.ToLower(o.DBName) == strings.ToLower(d.DBName) && other.table.name == t.name
		if sameCounters && !sameColumn && other.table.isBeside(t) {
			found = append(found, other)
		}
	}
	return found
}

// isBeside tells whether two tables are in one schema. Another tenant's may be closed to this session.
func (t *table) isBeside(other *table) bool {
	schemaOf := func(name string) string { return name[:strings.LastIndexByte(name, '.')+1] }
	return t.server == other.server && schemaOf(t.name) == schemaOf(other.name)
}

// statement returns st as if it were for the sharer's table.
func (s sharer) statement(st *Statement) *Statement {
	moved := *st
	moved.Table = s.table.name
	return &moved
}
