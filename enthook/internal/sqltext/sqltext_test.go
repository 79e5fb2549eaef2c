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

var dialects = []string{dialect.MySQL, dialect.Postgres, dialect.SQLite}

// wrappings are what wrappers put before and after a statement.
var wrappings = [][2]string{
	{"", ""}, {"/* a */ ", " /*c='? WHERE $9'*/"}, {"-- it's ?\n\t", " -- it's ?"}, {"# a\n/*/ b */", ""},
}

func parse(t *testing.T, query string, args []any) *Insert {
	t.Helper()
	var s Insert
	require.True(t, s.Parse(query, args), query)
	return &s
}

func (s *Insert) values(column string) (values []any) {
	for row := range s.Rows {
		if i := s.Arg(row, s.Column(column)); i != Unbound {
			values = append(values, s.Args[i])
		}
	}
	return values
}

func TestRowsAsEntWritesThem(t *testing.T) {
	call := entsql.ExprFunc(func(b *entsql.Builder) { b.WriteString("f('?),''', ").Arg(0).Comma().Arg(0).WriteByte(')') })
	setZ := entsql.ResolveWith(func(u *entsql.UpdateSet) { u.Set("z", 99) })
	for _, name := range dialects {
		for i := range 2 * len(wrappings) {
			upsert, wrapping := i%2 == 1, wrappings[i/2]
			builder := entsql.Dialect(name).Insert("a.b c").Schema("s").Columns("a", "id", "z").
				Values(nil, 11, "x").Values(call, 12, nil).Values("y", 13, call).Returning("id")
			if upsert {
				builder.OnConflict(entsql.ConflictColumns("a", "z"), setZ)
			}
			query, args := builder.Query()
			query = wrapping[0] + query + wrapping[1]
			s := parse(t, query, args)
			assert.Equal(t, "a.b c", BareName(s.Table))
			assert.Equal(t, s.Table, InsertedTable(query))
			assert.Equal(t, upsert, s.Conflict != nil, query)
			assert.Equal(t, []any{11, 12, 13}, s.values("id"), query)
			assert.Equal(t, []any{"y"}, s.values("a"))
			assert.Nil(t, s.values("missing"))
			if upsert && name != dialect.MySQL {
				assert.Equal(t, []string{"a", "z"}, s.Conflict.Target)
			}
			written, writtenArgs := s.Query()
			assert.Equal(t, []any{query, args}, []any{written, writtenArgs})
		}
		query, args := entsql.Dialect(name).Insert("t").Default().Query()
		assert.Equal(t, 1, parse(t, query, args).Rows)
	}
}

func TestAmendmentsKeepArgumentsInOrder(t *testing.T) {
	set := entsql.ResolveWith(func(u *entsql.UpdateSet) {
		u.Set("a", 2).Set("b", entsql.Expr("(SELECT 1, 2 WHERE x)")).Set("c", 3)
	})
	for name, want := range map[string]string{
		dialect.SQLite: " ON CONFLICT (`id`) WHERE `p` = ? DO UPDATE SET `b` = (SELECT 1, 2 WHERE x), `c` = ? " +
			"WHERE ? AND `t`.`w` = ?",
		dialect.Postgres: ` ON CONFLICT ("id") WHERE "p" = $2 DO UPDATE SET "b" = (SELECT 1, 2 WHERE x), "c" = $3 ` +
			`WHERE $4 AND "t"."w" = $5`,
	} {
		query, args := entsql.Dialect(name).Insert("t").Columns("id").Values(1).Returning("id").OnConflict(
			set, entsql.ConflictColumns("id"), entsql.ConflictWhere(entsql.EQ("p", 0)), entsql.UpdateWhere(entsql.EQ("w", 4)),
		).Query()
		s := parse(t, query, args)
		s.Conflict.Set, s.Conflict.Where = s.Conflict.Set[1:], s.Bind("guard")+" AND "+s.Conflict.Where
		s.Returning = ""
		query, args = s.Query()
		assert.Equal(t, want, strings.TrimPrefix(query, s.head))
		assert.Equal(t, []any{1, 0, 3, "guard", 4}, args)
	}
}

func TestUpdatesAsEntWritesThem(t *testing.T) {
	for _, name := range dialects {
		for _, wrapping := range wrappings {
			query, args := entsql.Dialect(name).Update("t").SetNull("a").Set("b", "x").Add("c", 1).
				Where(entsql.In("id", entsql.Select("id").From(entsql.Table("u")).Where(entsql.EQ("v", 7)).Limit(1))).Query()
			query = wrapping[0] + query + wrapping[1]
			u, ok := ParseUpdate(query, args)
			require.True(t, ok, query)
			assert.Equal(t, "t", BareName(UpdatedTable(query)))
			var got []any
			for _, a := range u.Set {
				value, constant := u.Constant(a.Value)
				got = append(got, a.Column, value, constant)
			}
			assert.Equal(t, []any{"a", nil, true, "b", "x", true, "c", nil, false}, got)
			where, whereArgs := u.Render(u.Where)
			assert.Regexp(t, `^.id. IN \(SELECT .* = (\?|\$1) LIMIT 1\)$`, where)
			assert.Equal(t, []any{7}, whereArgs)
			written, writtenArgs := u.Query()
			assert.Equal(t, []any{query, args}, []any{written, writtenArgs})
		}
	}
}

func TestOtherFormsAreUnreadable(t *testing.T) {
	for _, query := range []string{
		"INSERT INTO `t` (`id`) VALUES (?) on conflict do nothing",
		"INSERT INTO `t` (`id`) VALUES (?) AS new ON DUPLICATE KEY UPDATE `id` = new.id",
		"INSERT INTO `t` (`id`) VALUES (?) ON CONFLICT DO UPDATE SET (a, b) = (1, 2)",
		"INSERT INTO `t` (`id`) VALUES (?) ON CONFLICT DO UPDATE SET a = ?",
		"INSERT INTO `t` (`id`) SELECT ?",
		"WITH u AS (SELECT 1) UPDATE `t` SET `a` = ?",
		"UPDATE `t` JOIN `u` SET `a` = ?",
	} {
		_, isUpdate := ParseUpdate(query, []any{1})
		assert.False(t, isUpdate || new(Insert).Parse(query, []any{1}), query)
		assert.Equal(t, "`t`", InsertedTable(query)+UpdatedTable(query))
	}
}

func FuzzStatement(f *testing.F) {
	for _, rest := range []string{
		"", "`", "``", "`t`.", "`s`.`t", `"t" ("id") VALUES ($1), ($2), ($3)`, "`t` (`id`) VALUES (?", "`t` (`id`) VALUES )",
		"`t` VALUES ()", "`t` (`id`) VALUES (?, '", "t (id) VALUES (?)", "`t` (`id`) VALUES (?) ON CONFLICT (",
		`"t" SET a = $2, b = $1 WHERE $`, "`t` SET a = ?, b = ? /*", "`t` (`id`) VALUES (?) ON DUPLICATE KEY UPDATE a = ?",
	} {
		f.Add(rest)
	}
	f.Fuzz(func(t *testing.T, rest string) {
		given := []any{1, 2}
		if s := new(Insert); s.Parse("INSERT INTO "+rest, given) {
			assert.Contains(t, rest, BareName(s.Table))
			_, args := s.Query()
			assert.Subset(t, given, append(args, s.values("id")...))
		}
		if u, ok := ParseUpdate("UPDATE "+rest, given); ok {
			u.Constant(u.Set[0].Value)
			_, args := u.Query()
			assert.Subset(t, given, args)
		}
	})
}
