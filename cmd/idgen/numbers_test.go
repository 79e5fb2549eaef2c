package main

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/internal/dbtest"
	"github.com/idgen/idgen/leafdao"
)

func seriesOf(t *testing.T, gen *core.Generator, text string) *core.Series {
	t.Helper()
	tag, err := core.ParseTag(text)
	require.NoError(t, err)
	series, err := gen.Series(tag)
	require.NoError(t, err)
	return series
}

func nextText(t *testing.T, series *core.Series, row core.Row) string {
	t.Helper()
	text, err := series.NextText(t.Context(), row)
	require.NoError(t, err)
	return text
}

var acmeInMarch = core.Row{Per: []core.Value{{Text: "Acme, Inc"}}, At: time.Date(2027, 3, 9, 12, 0, 0, 0, time.UTC)}

func TestRaiseAScopedSegment(t *testing.T) {
	eachDatabase(t, func(t *testing.T, s shell, d dbtest.Database) {
		gen := application(t, d, leafdao.Config{}, core.Config{})
		for reset, period := range map[string]string{"year": "2027", "month": "2027/3", "day": "2027-03-09"} {
			s.ok(t, "raise", "so", "70", "--period", period, "--per", "Acme, Inc")
			series := seriesOf(t, gen, "segment,biz=so,per=Tenant,reset="+reset)
			require.Contains(t, s.ok(t, "status", "--biz", "so"), series.Counter(acmeInMarch))
			require.Contains(t, s.ok(t, "raise", series.Counter(acmeInMarch), "80"), "raised from 70 to 80")
			require.Equal(t, "81", nextText(t, series, acmeInMarch))
		}
	})
}

func TestRaiseAndShowAGaplessCounter(t *testing.T) {
	eachDatabase(t, func(t *testing.T, s shell, d dbtest.Database) {
		s.ok(t, "raise", "order", "5")
		require.NotContains(t, s.ok(t, "status", "--json"), "gapless")
		s.fails(t, "has no row", "raise", "invoice", "9", "--gapless", "--no-create")
		require.Contains(t, s.ok(t, "raise", "invoice", "9", "--gapless", "--period", "2027"),
			"invoice,2027: raised from 0 to 9")
		require.Contains(t, s.ok(t, "raise", "invoice,2027", "41", "--gapless", "--no-create"), "raised from 9 to 41")
		require.Contains(t, s.ok(t, "raise", "invoice,2027", "7", "--gapless"), "already at 41")
		s.fails(t, "raise --gapless", "raise", "invoice,2027", "50")
		s.fails(t, "is a gapless counter", "next", "--biz", "invoice,2027")

		series := seriesOf(t, application(t, d, leafdao.Config{}, core.Config{}), "gapless,biz=invoice,reset=year")
		tx, err := d.Open(t).Begin()
		require.NoError(t, err)
		n, err := series.Next(leafdao.WithTx(t.Context(), tx), core.Row{At: acmeInMarch.At})
		require.NoError(t, err)
		require.NoError(t, tx.Commit())
		require.EqualValues(t, 42, n)
		require.Contains(t, s.ok(t, "status", "--all"),
			"Gapless counters in id_gapless\nCOUNTER       LAST\ninvoice,2027  42\n")
		require.Contains(t, s.ok(t, "status", "--all", "--json"),
			`"gapless_table":"id_gapless","gapless":[{"counter":"invoice,2027","last":"42"}]`)
	})
}

func TestDDLOfEveryTable(t *testing.T) {
	eachDatabase(t, func(t *testing.T, s shell, d dbtest.Database) {
		for _, flags := range []string{
			"--tables ALL", "--tables gapless,id_key --gapless-table invoices --key-table secrets",
		} {
			m := fromJSON[migration](t, s.ok(t, strings.Fields("ddl --json "+d.Name+" "+flags)...))
			dbtest.Exec(t, d.Open(t), m.Statements...)
		}
		require.ElementsMatch(t, []string{"id_segment", "id_worker", "id_gapless", "id_key", "invoices", "secrets"},
			tableNames(t, d))
		s.ok(t, "raise", "invoice", "9", "--gapless", "--gapless-table", "invoices")
		require.EqualValues(t, 9, dbtest.Value[int64](t, d.Open(t), "SELECT MIN(last_number) FROM invoices"))
	})
}

func TestDecodeAScrambledNumberAndKeepItsKey(t *testing.T) {
	const tag = "segment,biz=public,scramble=10,base=32"
	eachDatabase(t, func(t *testing.T, s shell, d dbtest.Database) {
		s.ok(t, "raise", "public", "76")
		s.fails(t, "check --dsn and --key-table", "decode", "--tag", "segment,biz=public,scramble=7", "1234567")
		require.NotContains(t, tableNames(t, d), "id_key")

		text := nextText(t, seriesOf(t, application(t, d, leafdao.Config{}, core.Config{}), tag), core.Row{})
		decoded := s.ok(t, "decode", "--json", "--tag", tag, strings.ToLower(text))
		require.EqualValues(t, 77, *fromJSON[decodedNumber](t, decoded).Count)
		s.fails(t, "never issued", "decode", "--tag", "segment,biz=other,scramble=7", "1234567")

		key := dbtest.Value[string](t, d.Open(t), "SELECT secret FROM id_key")
		require.NotContains(t, decoded+s.ok(t, "status")+s.ok(t, "status", "--json"), key)
	})
}

func TestDecodeWhatAFieldHolds(t *testing.T) {
	gen, err := core.New(core.NewMemoryStore(), core.Config{})
	require.NoError(t, err)
	defer func() { require.NoError(t, gen.Close()) }()

	const flake = "snowflake,reverse,shard=User%16,prefix=evt_,base=62"
	before := time.Now().Truncate(time.Millisecond)
	text := nextText(t, seriesOf(t, gen, flake), core.Row{Shard: 21})
	got := fromJSON[decoded](t, shell{}.ok(t, "decode", "--json", "--tag", "`json:\"id\" idgen:\""+flake+"\"`", text))
	require.Equal(t, text, got.Text)
	require.EqualValues(t, 5, *got.Shard)
	at, err := time.Parse(time.RFC3339, got.Time)
	require.NoError(t, err)
	require.WithinRange(t, at, before, time.Now())

	const sharded = "segment,biz=order,shard=User%16"
	text = nextText(t, seriesOf(t, gen, sharded), core.Row{Shard: 21})
	require.JSONEq(t, `{"text":"21","number":"21","count":"1","shard":5}`,
		shell{}.ok(t, "decode", "--json", "--tag", sharded, text))

	// Each scope is scrambled in its own way, so there is no count to show.
	require.JSONEq(t, `{"text":"1234567","number":"1234567"}`,
		shell{}.ok(t, "decode", "--json", "--tag", "segment,per=A,scramble=7", "1234567"))
}

func TestDecodeAPastedListOfTexts(t *testing.T) {
	args := []string{"decode", "--json", "--tag", "gapless,reset=year,format=INV {yyyy}/{n}{check}"}
	const a, b = "INV 2027/79927398713", "INV 2026/18"
	want := shell{}.ok(t, append(args, a, b)...)
	require.Contains(t, want, `"number":"7992739871"`)
	for _, form := range []string{
		"%s\n%s", "\ufeff%s\r\n\r\n%s\r\n", "number\n\"%s\",\n'%s'\n",
		"+--------+\n| number |\n+--------+\n| %s |\n| %s |\n+--------+\n2 rows in set\n",
		" number\n-----\n %s\n %s\n(2 rows)\n",
	} {
		require.Equal(t, want, shell{stdin: fmt.Sprintf(form, a, b)}.ok(t, args...), form)
	}
	shell{stdin: "number\nINV 2027/79927398714\n"}.fails(t, "line 2", args...)
	shell{stdin: "number\n"}.fails(t, "line 1", args...)
	shell{stdin: strings.Repeat("7", 5000)}.fails(t, "too long", args...)
	require.Contains(t, shell{stdin: a + "\nNULL\n"}.run(t, args...).stderr, "line 2")
}
