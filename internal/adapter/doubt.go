package adapter

import (
	"slices"
	"strings"
	"sync/atomic"

	"github.com/idgen/idgen/internal/tagged"
)

// maxDoubts bounds the failures of one table that wait for the next create.
const maxDoubts = 16

// doubt is a failed INSERT that may have met a row with one of its drawn values. It does not change.
type doubt struct {
	drawer *FieldFiller
	err    error
	groups []group
	// allDrawn is set if no row had a preset, which could be the duplicate instead.
	allDrawn bool
}

// hasOtherCause tells whether the duplicate is explained with no other row in the table:
// the batch lists one struct twice, or the error quotes a value that was not drawn. MySQL
// does that for a trigger's INSERT into another table, whose key is named PRIMARY too.
func (d *doubt) hasOtherCause() bool {
	entry, quotesValue := duplicateEntry(d.err)
	quotesDrawn := false
	for _, g := range d.groups {
		seen := map[tagged.Value]bool{}
		for _, m := range g.members {
			if seen[m.value] {
				return true
			}
			seen[m.value] = true
			quotesDrawn = quotesDrawn || strings.Contains(entry, m.value.String())
		}
	}
	return quotesValue && !quotesDrawn
}

// without returns what is left of d once the group at the given place is resolved, or nil.
func (d *doubt) without(place int) *doubt {
	if len(d.groups) == 1 {
		return nil
	}
	rest := *d
	rest.groups = slices.Concat(d.groups[:place], d.groups[place+1:])
	return &rest
}

// doubtList is the open doubts of one table. Every create reads it, so that takes no lock.
type doubtList struct{ doubts atomic.Pointer[[]*doubt] }

func (l *doubtList) of(d *FieldFiller) []*doubt {
	doubts := l.doubts.Load()
	if doubts == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(*doubts), func(other *doubt) bool { return other.drawer != d })
}

func (l *doubtList) add(added *doubt) {
	l.change(func(doubts []*doubt) []*doubt { return append(doubts[max(len(doubts)-maxDoubts+1, 0):], added) })
}

// replace puts rest, which may be nil, in the place of old. It tells whether old was still there.
func (l *doubtList) replace(old, rest *doubt) (found bool) {
	l.change(func(doubts []*doubt) []*doubt {
		at := slices.Index(doubts, old)
		if found = at >= 0; found {
			doubts[at] = rest
		}
		return slices.DeleteFunc(doubts, func(d *doubt) bool { return d == nil })
	})
	return found
}

// change gives edit a copy to work on.
func (l *doubtList) change(edit func([]*doubt) []*doubt) {
	for {
		old := l.doubts.Load()
		var doubts []*doubt
		if old != nil {
			doubts = slices.Clone(*old)
		}
		changed := &doubts
		if doubts = edit(doubts); len(doubts) == 0 {
			changed = nil
		}
		if l.doubts.CompareAndSwap(old, changed) {
			return
		}
	}
}
