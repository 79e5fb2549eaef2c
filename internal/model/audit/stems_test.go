package audit

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/internal/dbtest"
	"github.com/idgen/idgen/leafdao"
)

func TestTheStemCacheChangesNoReading(t *testing.T) {
	d := dbtest.SQLite.Create(t)
	store, err := leafdao.New(d.Open(t), leafdao.Config{Dialect: d.Dialect})
	require.NoError(t, err)
	gen, err := core.New(store, core.Config{})
	require.NoError(t, err)
	defer func() { require.NoError(t, gen.Close()) }()

	for items, cached := range map[string]bool{
		"": true, "prefix=A-": true, "prefix=A1": false, "prefix=A-,base=32": false, "format={n}-{Shop}": false,
		"format={Shop}-{n}": true, "format={Other}-{Shop}-{n}": true, "format={check}-{n}": false, "format={n}{luhn}": false,
		"reset=year,format=INV-{yyyy}-{n}": true, "reset=year,format={yy}{n},width=4": false,
		"reset=month,format=FV {n}/{MM}/{yyyy}.": true, "reset=day,format={Shop}/{n}/{yyyyMMdd}": true,
	} {
		tag, err := core.ParseTag("gapless,biz=b,per=Shop," + items)
		require.NoError(t, err)
		series, err := gen.Series(tag)
		require.NoError(t, err)
		s := &scanner{series: Table{Series: series}.engine(), stems: newStemCache(tag)}
		require.Equal(t, cached, s.stems != nil, items)

		random := rand.New(rand.NewPCG(1, 2))
		value := func() core.Value {
			return []core.Value{{Null: true}, {}, {Text: "1"}, {Text: "1-2"}, {Text: "x"}}[random.IntN(5)]
		}
		for range 3000 {
			row := core.Row{Per: []core.Value{value()}, At: time.Date(2026+random.IntN(2), 1, 2, 0, 0, 0, 0, time.UTC)}
			for range tag.FormatFields() {
				row.Fields = append(row.Fields, value())
			}
			text := []byte(series.Text(row, random.Int64N(1<<random.IntN(63))))
			if random.IntN(3) == 0 {
				text[random.IntN(len(text))] = "019-/x "[random.IntN(7)]
			}
			shop := value()
			s.number.text, s.per = text, []cell{{text: []byte(shop.Text), null: shop.Null}}
			n, counter := s.readNumber(time.Time{})
			wantN, wantCounter := (&scanner{series: Table{Series: series}.engine(), number: s.number, per: s.per}).readNumber(time.Time{})
			require.Equal(t, []any{wantN, wantCounter}, []any{n, counter}, "%q under %s", text, items)
		}
	}
}
