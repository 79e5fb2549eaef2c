package adopt

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/idgen/idgen/internal/model/tagged"
	"github.com/idgen/idgen/internal/sqldialect"
	"github.com/idgen/idgen/leafdao"
)

// A column may take "WEB" and "web" for one value, while each has a counter of its own, and both would issue the same
// numbers. So a scope may have only one spelling. The database says which texts are equal, since only it knows.

// sighting is a stored row that has shown a scope's spelling.
type sighting struct {
	// in is the transaction that saw it, and may yet roll it back. It is nil once another has seen it too.
	in leafdao.Tx
}

func (c *Column) hasLooseScope() bool {
	return slices.ContainsFunc(c.ScopeColumns(), func(column int) bool { return c.StoredAs(column).FoldsCase })
}

// CheckSpellings refuses the groups of a statement if two of them, or one and the table, spell one scope in two ways.
// A scope that the table is known to have costs nothing.
func (c *Column) CheckSpellings(ctx context.Context, st *Statement, groups []tagged.Group) error {
	if !c.hasLooseScope() || c.Table.Missing {
		return nil
	}
	var unseen []tagged.Scope
	listed := map[string]bool{}
	for _, g := range groups {
		name := fmt.Sprintf("%#v", g.Per)
		if listed[name] {
			continue
		}
		listed[name] = true
		stored, err := c.isStored(ctx, st, g.Scope, name)
		if err != nil {
			return err
		}
		if !stored {
			unseen = append(unseen, g.Scope)
		}
	}
	if len(unseen) < 2 {
		return nil
	}
	err := c.adopter.onOwnConn(ctx, st, c.Quoted, func(ctx context.Context, conn sqldialect.Conn) error {
		return c.checkDistinct(ctx, conn, unseen)
	})
	return c.adopter.tableError(c.Table, err)
}

// isStored tells whether the table has a numbered row of s, and fails if that is spelt otherwise.
func (c *Column) isStored(ctx context.Context, st *Statement, s tagged.Scope, name string) (stored bool, err error) {
	earlier, seen := c.spellings.Get(name)
	if seen && (earlier.in == nil || st.InTx && earlier.in == st.Conn) {
		return true, nil
	}
	q := query{tail: " LIMIT 1"}
	q.where(c.Quoted + " IS NOT NULL")
	for i, column := range c.ScopeColumns() {
		q.whereEqual(c.Columns[column].Quoted, s.Sent[i])
	}
	dest, get := c.Table.receiver(c.ScopeColumns())
	err = c.adopter.read(ctx, st, c.Table, func(ctx context.Context, conn sqldialect.Conn) error {
		return c.Table.each(ctx, conn, c.Table.Name, c.ScopeColumns(), q, dest, func() error {
			row, err := c.ReadRow(get, s.At)
			if stored = true; err != nil {
				return err
			}
			return c.CompareSpellings(s.Row, row)
		})
	})
	switch {
	case err != nil || !stored:
		c.spellings.Delete(name)
	case seen || !st.InTx:
		c.spellings.Put(name, sighting{})
	default:
		c.spellings.Put(name, sighting{st.Conn})
	}
	return stored, err
}

// maxUnited is the most SELECTs in one compound, within SQLite's limit.
const maxUnited = 400

// checkDistinct has the database group scopes. A SELECT of no rows lends their values the columns' collations.
func (c *Column) checkDistinct(ctx context.Context, conn sqldialect.Conn, scopes []tagged.Scope) error {
	var names, parts []string
	var args []any
	for _, column := range c.ScopeColumns() {
		names = append(names, c.Columns[column].Quoted)
	}
	columns, values := strings.Join(names, ", "), "?"+strings.Repeat(", ?", len(names)-1)
	for first := 0; first < len(scopes); first += maxUnited {
		part := "SELECT * FROM (SELECT " + columns + ", 0 AS idgen_place FROM " + c.Table.Name + " WHERE 1 = 0"
		for i, s := range scopes[first:min(first+maxUnited, len(scopes))] {
			part += fmt.Sprintf(" UNION ALL SELECT %s, %d", values, first+i)
			for _, sent := range s.Sent {
				args = append(args, sent)
			}
		}
		parts = append(parts, part+") part")
	}
	text := "SELECT MIN(idgen_place), MAX(idgen_place) FROM (" + strings.Join(parts, " UNION ALL ") + ") scopes " +
		"GROUP BY " + columns + " HAVING COUNT(*) > 1"
	var one, other int
	return eachRow(ctx, conn, c.adopter.dialect.Bind(text), args, []any{&one, &other}, func() error {
		return c.CompareSpellings(scopes[other].Row, scopes[one].Row)
	})
}
