package sqltext

import (
	"strings"
	"testing"

	"entgo.io/ent/dialect"
	entsql "entgo.io/ent/dialect/sql"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// The statements come from ent's builder, so these tests fail if their text changes.

func parse(t *testing.T, query string, args []any) *Statement {
	t.Helper()
	var s Statement
	require.True(t, s.Parse(query, args), query)
	return &s
}

func (s *Statement) values(column string) (values []any) {
	for row := range s.Rows {
		if i := s.Arg(row, s.Column(column)); i != Unbound {
			values = append(values, s.Args[i])
		}
	}
	return values
}

func TestRowsAsEntWritesThem(t *testing.T) {
	call := entsql.ExprFunc(func(b *entsql.Builder) { b.WriteString("f('?),''', ").Arg(0).Comma().Arg(0).WriteString(")") })
	for _, name := range []string{dialect.MySQL, dialect.Postgres, dialect.SQLite} {
		for _, upsert := range []bool{false, true} {
			builder := entsql.Dialect(name).Insert("a.b c").Schema("s").Columns("a", "id", "z").
				Values(nil, 11, "x").Values(call, 12, nil).Values("y", 13, call).Returning("id")
			if upsert {
				builder.OnConflict(entsql.ConflictColumns("a", "z"), entsql.ResolveWith(func(u *entsql.UpdateSet) { u.Set("z", 99) }))
			}
			query, args := builder.Query()
			s := parse(t, "/* before */ "+query+" /* after */", args)
			assert.Equal(t, "a.b c", BareName(s.Table))
			assert.Equal(t, s.Table, TableOf(query))
			assert.Equal(t, upsert, s.IsUpsert(), query)
			assert.False(t, s.DoesNothing())
			assert.Equal(t, []any{11, 12, 13}, s.values("id"), query)
			assert.Equal(t, []any{"y"}, s.values("a"))
			assert.Nil(t, s.values("missing"))
			if upsert && name != dialect.MySQL {
				assert.Equal(t, []string{"a", "z"}, s.Target())
			}
		}
	}
}

func TestAmendmentsKeepArgumentsInOrder(t *testing.T) {
	upsert := func(name string, opts ...entsql.ConflictOption) *Statement {
		query, args := entsql.Dialect(name).Insert("t").Columns("id").Values(1).OnConflict(opts...).Returning("id").Query()
		return parse(t, query+" /*c='? WHERE '*/", args)
	}
	tail := func(s *Statement) string { return strings.TrimSuffix(s.Text[s.rowsEnd:], " /*c='? WHERE '*/") }
	set := entsql.ResolveWith(func(u *entsql.UpdateSet) { u.Set("a", 2).Set("b", entsql.Expr("(SELECT 1 WHERE x)")) })
	guard := Fragment{Text: "g = ?", Args: []any{"guard"}}

	s := upsert(dialect.MySQL, set)
	s.AssignFirst(guard)
	s.AssignLast("z = z")
	assert.Equal(t, " ON DUPLICATE KEY UPDATE g = ?, `a` = ?, `b` = (SELECT 1 WHERE x), z = z", tail(s))
	assert.Equal(t, []any{1, "guard", 2}, s.Args)

	s = upsert(dialect.SQLite, set, entsql.UpdateWhere(entsql.EQ("w", 3)))
	s.UpdateUnless(guard, "fail")
	assert.Equal(t, " ON CONFLICT DO UPDATE SET `a` = ?, `b` = (SELECT 1 WHERE x) WHERE CASE WHEN g = ? THEN fail ELSE (`t`.`w` = ?) END RETURNING `id`", tail(s))
	assert.Equal(t, []any{1, 2, "guard", 3}, s.Args)

	s = upsert(dialect.Postgres, set, entsql.ConflictColumns("id"), entsql.ConflictWhere(entsql.EQ("p", 0)))
	s.UpdateUnless(guard, "fail")
	assert.Equal(t, ` ON CONFLICT ("id") WHERE "p" = $2 DO UPDATE SET "a" = $3, "b" = (SELECT 1 WHERE x) WHERE CASE WHEN g = $4 THEN fail ELSE 1 = 1 END RETURNING "id"`, tail(s))
	assert.Equal(t, []any{1, 0, 2, "guard"}, s.Args)

	s = upsert(dialect.Postgres, entsql.DoNothing())
	s.Return(`"n"`)
	assert.True(t, s.DoesNothing())
	assert.Nil(t, s.Target())
	assert.Equal(t, ` ON CONFLICT DO NOTHING RETURNING "id", "n"`, tail(s))
	s.ReturnNothing()
	assert.Equal(t, ` ON CONFLICT DO NOTHING`, tail(s))
}

func FuzzInsert(f *testing.F) {
	for _, rest := range []string{
		"", "`", "``", "`t`.", "`s`.`t", `"t" ("id") VALUES ($1), ($2), ($3)`, "`t` (`id`) VALUES (?", "`t` (`id`) VALUES )",
		"`t` (`id`) SELECT ?", "`t` VALUES ()", "`t` (`id`) VALUES (?, '", "t (id) VALUES (?)", "`t` (`id`) VALUES (?) ON CONFLICT (",
	} {
		f.Add(rest)
	}
	f.Fuzz(func(t *testing.T, rest string) {
		var s Statement
		if s.Parse("INSERT INTO "+rest, []any{1, 2}) {
			assert.Contains(t, rest, BareName(s.Table))
			assert.Subset(t, []any{1, 2}, s.values("id"))
			s.Target()
			s.UpdateUnless(Fragment{Text: "?", Args: []any{3}}, "fail")
			assert.ElementsMatch(t, []any{1, 2, 3}, s.Args)
		}
	})
}
