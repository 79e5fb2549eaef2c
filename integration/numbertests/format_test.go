package numbertests

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/integration/dbtest"
	"github.com/idgen/idgen/schema"
)

// These values are in users' databases. If a test here fails, the change would repeat their numbers.

func TestStoredCounterNames(t *testing.T) {
	dbtest.Each(t, dbtest.All(), func(t *testing.T, d dbtest.Database) {
		p := start(t, d, core.Config{})
		var want []string
		for _, c := range []struct {
			options string
			row     core.Row
			name    string
		}{
			{"biz=Plain", core.Row{}, "Plain"},
			{"biz=so,reset=day,zone=Asia/Shanghai", core.Row{}, "so,2027-03-10"},
			{"biz=so,reset=month", core.Row{}, "so,2027-03"},
			{"biz=invoice,reset=year,per=A", scope("42"), "invoice,2027,42"},
			{"biz=Ticket,per=A+B", scope("Café 1", "a,b"), "^ticket,,^caf%c3%a9%201,a%2cb"},
			{"biz=t,per=A+B", core.Row{Per: []core.Value{{Null: true}, {}}}, "t,,~,"},
			{"biz=t,per=A", scope(strings.Repeat("x", 61)), "t,," + strings.Repeat("x", 61)},
			{"biz=t,per=A", scope(strings.Repeat("x", 62)), "t,,xxxxxxxxxxxxxxxxxxx,#686c87fd900b087e3c8c5873a395952c829ccfb3"},
		} {
			c.row.At = instant(t, "2027-03-09T20:00:00Z")
			p.commitText(t, p.series(t, "segment,"+c.options), c.row)
			p.commitText(t, p.series(t, "gapless,"+c.options), c.row)
			want = append(want, c.name)
		}
		assert.ElementsMatch(t, want, dbtest.Column[string](t, p.db, "SELECT counter FROM id_gapless"))
		assert.Subset(t, dbtest.Column[string](t, p.db, "SELECT business_type FROM id_segment"), want)
	})
}

func TestAStoredKeyGivesTheSameNumbers(t *testing.T) {
	dbtest.Each(t, dbtest.All(), func(t *testing.T, d dbtest.Database) {
		p := start(t, d, core.Config{})
		ddl, err := schema.DDL(d.Dialect, schema.Key, "id_key")
		require.NoError(t, err)
		dbtest.Exec(t, p.db, ddl...)
		dbtest.Exec(t, p.db, `INSERT INTO id_key (biz, digits, secret) VALUES
			('short', 7, '2b7e151628aed2a6abf7158809cf4f3c'), ('long', 18, '2b7e151628aed2a6abf7158809cf4f3c')`)
		draw := func(options string, row core.Row) []int64 {
			numbers := make([]int64, 3)
			require.NoError(t, p.series(t, "segment,"+options).Fill(t.Context(), row, numbers))
			return numbers
		}
		assert.Equal(t, []int64{8477173, 9015458, 5083167}, draw("biz=short,scramble=7", core.Row{}))
		assert.Equal(t, []int64{370326819418812280, 909380246497548501, 848521629363636746},
			draw("biz=long,scramble=18", core.Row{}))
		assert.Equal(t, []int64{5171549, 6860451, 1835773}, draw("biz=short,scramble=7,per=A", scope("42")))
	})
}

// Java services may have made id_segment with a collation that ignores case, accents and trailing spaces.
func TestScopesStayApartInALaxCollation(t *testing.T) {
	dbtest.Each(t, []dbtest.Engine{dbtest.MySQL, dbtest.MariaDB}, func(t *testing.T, d dbtest.Database) {
		p := start(t, d, core.Config{})
		require.NoError(t, p.gen.Segment("ticket").Warm(t.Context()))
		dbtest.Exec(t, p.db, "ALTER TABLE id_segment CONVERT TO CHARACTER SET utf8mb4 COLLATE utf8mb4_unicode_ci")
		s, long := p.series(t, "segment,biz=ticket,per=A"), strings.Repeat("é", 5000)
		for _, value := range []string{"", " ", "e", "E", "é", "e ", "e\u200b", "ss", "ß", "😀", "😁", long + "a", long + "A"} {
			assert.EqualValues(t, 1, next(t.Context(), t, s, scope(value)), "%.10q", value)
		}
	})
}
