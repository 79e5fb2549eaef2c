package adopt

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/idgen/idgen/internal/model/tagged"
	"github.com/idgen/idgen/internal/sqldialect"
)

// A batch over many new tenants, or over all tenants in a new period, makes a counter for each. Nearly all of those
// have no rows yet. One query shows that for many, which spares each its own scan.

// maxProbed is the most scopes that one query asks about.
const maxProbed = 128

// upcoming is the scopes that a statement is drawing from, in the order of their counters.
type upcoming struct {
	column *Column
	groups []tagged.Group
	// empty tells for each scope that has been asked about whether it has no rows.
	empty map[string]bool
	// reach is how many scopes the next query asks about. It grows with each, so that a batch with one new counter
	// does not pay for the others.
	reach int
}

// Expect tells the column of the groups that st is about to draw for, as [tagged.Field.Groups] has sorted them.
func (c *Column) Expect(st *Statement, groups []tagged.Group) {
	if st.upcoming = nil; len(groups) > 2 {
		st.upcoming = &upcoming{column: c, groups: groups, empty: map[string]bool{}, reach: 2}
	}
}

// isKnownEmpty tells whether the table is found to have no row of s, which is about to get a counter.
func (c *Column) isKnownEmpty(ctx context.Context, st *Statement, s tagged.Scope) bool {
	u := st.upcoming
	if u == nil || u.column != c {
		return false
	}
	if empty, asked := u.empty[s.Counter]; asked {
		return empty
	}
	first, listed := slices.BinarySearchFunc(u.groups, s.Counter, func(g tagged.Group, counter string) int {
		return cmp.Compare(g.Counter, counter)
	})
	if !listed {
		return false
	}
	groups := u.groups[first:min(first+u.reach, len(u.groups))]
	u.reach = min(4*u.reach, maxProbed)
	hasRows, err := c.probe(ctx, st, groups)
	if err != nil {
		st.upcoming = nil // each scope's own scan waits longer, or reports the cause
		return false
	}
	for i, g := range groups {
		u.empty[g.Counter] = !hasRows[i]
	}
	return u.empty[s.Counter]
}

// probe tells for each group whether its scan would meet any row.
func (c *Column) probe(ctx context.Context, st *Statement, groups []tagged.Group) ([]bool, error) {
	hasRows := make([]bool, len(groups))
	var tests []string
	var args, dest []any
	for i, g := range groups {
		q := c.whereScope(g.Scope)
		if c.IsGapless() && c.StoresText() { // that scan also looks for texts in older forms
			q = c.wherePer(g.Scope)
		}
		tests = append(tests, "EXISTS (SELECT 1 FROM "+c.Table.Name+" WHERE "+strings.Join(q.conditions, " AND ")+")")
		args, dest = append(args, q.args...), append(dest, &hasRows[i])
	}
	query := c.adopter.dialect.Bind("SELECT " + strings.Join(tests, ", "))
	return hasRows, c.adopter.read(ctx, st, c.Table, func(ctx context.Context, conn sqldialect.Conn) error {
		return sqldialect.ScanRow(ctx, conn, query, args, dest...)
	})
}
