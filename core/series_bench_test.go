package core_test

import (
	"context"
	"crypto/aes"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/core"
)

func generatorForSeries(b *testing.B) *core.Generator {
	gen, err := core.New(core.NewMemoryStore(), core.Config{})
	require.NoError(b, err)
	b.Cleanup(func() { _ = gen.Close() })
	return gen
}

func benchmarkDraws[T any](b *testing.B, name string, draw func(context.Context) (T, error)) {
	b.Run(name, func(b *testing.B) {
		b.ReportAllocs()
		ctx := context.Background()
		for b.Loop() {
			if _, err := draw(ctx); err != nil {
				b.Fatal(err)
			}
		}
	})
}

// BenchmarkSeriesNext compares each kind of number with its baseline: the bare
// Segment, or for a scrambled number ten bare AES blocks.
func BenchmarkSeriesNext(b *testing.B) {
	gen := generatorForSeries(b)
	benchmarkDraws(b, "baseline=segment", gen.Segment("bare").Next)
	block, err := aes.NewCipher(make([]byte, 16))
	require.NoError(b, err)
	data := make([]byte, aes.BlockSize)
	benchmarkDraws(b, "baseline=ten-aes-blocks", func(context.Context) (byte, error) {
		for range 10 {
			block.Encrypt(data, data)
		}
		return data[0], nil
	})
	for _, options := range []string{
		"biz=plain", "biz=shard,shard=A%16", "biz=scramble,scramble=12", "biz=scoped,per=A,reset=day",
	} {
		s, row := seriesOn(b, gen, "segment,"+options), core.Row{}
		if tagOf(b, "segment,"+options).Per != "" {
			row = rowOf("42")
		}
		benchmarkDraws(b, options, func(ctx context.Context) (int64, error) { return s.Next(ctx, row) })
	}
}

func BenchmarkSeriesText(b *testing.B) {
	const n = 123456789
	benchmarkDraws(b, "baseline=strconv", func(context.Context) (string, error) { return strconv.FormatInt(n, 10), nil })
	gen, row := generatorForSeries(b), datedRow()
	for _, options := range []string{
		"prefix=ORD-,width=12", "base=32", "base=62", "format={n}{check}", "format=SO-{yyyyMMdd}-{n},zone=Japan",
	} {
		s := seriesOn(b, gen, "segment,biz=a,"+options)
		benchmarkDraws(b, options, func(context.Context) (string, error) { return s.Text(row, n), nil })
	}
}

// Adoption and Audit read every text of a table this way.
func BenchmarkReadStored(b *testing.B) {
	gen := generatorForBenchmark(b, core.NewMemoryStore(), core.Config{})
	for _, format := range []string{"ORD-{n}", "INV-{yyyy}-{n}", "{A}-{yyyy}-{n}"} {
		b.Run(format, func(b *testing.B) {
			s, row := seriesOn(b, gen, "gapless,biz=a,per=A,width=6,format="+format), datedRow("ACME")
			text := s.Text(row, 1234)
			b.ReportAllocs()
			for b.Loop() {
				if _, _, ok := engineOf(s).ReadStored(text, row); !ok {
					b.Fatal(text)
				}
			}
		})
	}
}
