package insertsql

import (
	"testing"

	"entgo.io/ent/dialect"
	entsql "entgo.io/ent/dialect/sql"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// The statements come from ent's builder, so this fails if their text changes.
func TestInsertsAsEntWritesThem(t *testing.T) {
	call := entsql.ExprFunc(func(b *entsql.Builder) { b.WriteString("f('?),''', ").Arg(0).Comma().Arg(0).WriteString(")") })
	for _, name := range []string{dialect.MySQL, dialect.Postgres, dialect.SQLite} {
		for _, upsert := range []bool{false, true} {
			builder := entsql.Dialect(name).Insert("a.b c").Schema("s").Columns("a", "id", "z").
				Values(nil, 11, "x").Values(call, 12, nil).Values("y", 13, call).Returning("id")
			if upsert {
				builder.OnConflict(entsql.ConflictColumns("a"), entsql.ResolveWith(func(u *entsql.UpdateSet) { u.Set("z", 99) }))
			}
			in, ok := Parse(builder.Query())
			require.True(t, ok, name)
			assert.Equal(t, "a.b c", BareName(in.Table))
			assert.Equal(t, upsert, in.IsUpsert(), in.Text)
			assert.Equal(t, []any{11, 12, 13}, in.Values("id"), in.Text)
			assert.Nil(t, in.Values("a"), "not one value in each row")
			assert.Nil(t, in.Values("missing"))
		}
	}
}

func FuzzInsert(f *testing.F) {
	for _, rest := range []string{
		"", "`", "``", "`t`.", "`s`.`t", `"t" ("id") VALUES ($1), ($2), ($3)`, "`t` (`id`) VALUES (?", "`t` (`id`) VALUES )",
		"`t` (`id`) SELECT ?", "`t` VALUES ()", "`t` (`id`) VALUES (?, '", "t (id) VALUES (?)",
	} {
		f.Add(rest)
	}
	f.Fuzz(func(t *testing.T, rest string) {
		in, ok := Parse("INSERT INTO "+rest, []any{1, 2})
		if ok {
			assert.Equal(t, rest, in.Table+in.body)
			assert.Contains(t, rest, BareName(in.Table))
			assert.Subset(t, []any{1, 2}, in.Values("id"))
		}
	})
}
