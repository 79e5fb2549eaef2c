package idgenprom_test

import (
	"strconv"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/core/idgenprom"
)

// A scrape should take no longer after many scopes than after few.
func BenchmarkScrape(b *testing.B) {
	tag, err := core.ParseTag("segment,biz=ticket,per=Project")
	require.NoError(b, err)
	for _, scopes := range []int{1000, 1_000_000} {
		b.Run(strconv.Itoa(scopes)+" scopes", func(b *testing.B) {
			gen := newGenerator(b, core.NewMemoryStore(), core.Config{})
			tickets, err := gen.Series(tag)
			require.NoError(b, err)
			for i := range scopes {
				if _, err := tickets.Next(b.Context(), core.Row{Per: []core.Value{{Text: strconv.Itoa(i)}}}); err != nil {
					b.Fatal(err)
				}
			}
			registry := prometheus.NewRegistry()
			require.NoError(b, registry.Register(idgenprom.NewCollector(gen)))
			for b.Loop() {
				if _, err := registry.Gather(); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
