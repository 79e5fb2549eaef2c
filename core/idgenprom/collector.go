// Package idgenprom exposes a generator's [core.Stats] to Prometheus. It is a
// package of its own so that only its users link the Prometheus client.
package idgenprom

import (
	"fmt"
	"maps"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/idgen/idgen/core"
)

// Option is an option of [NewCollector].
type Option struct{ labels prometheus.Labels }

// ConstLabels adds labels to every metric. Generators that share a registry need
// the same label names with different values. The name "biz" is taken.
func ConstLabels(labels prometheus.Labels) Option { return Option{maps.Clone(labels)} }

// NewCollector returns a collector that takes one snapshot of gen for each
// scrape and never calls the database. A nil generator or a bad label is
// reported when the collector is registered.
func NewCollector(gen *core.Generator, opts ...Option) prometheus.Collector {
	if gen == nil {
		return broken{fmt.Errorf("%w: the collector's generator is nil", core.ErrInvalidConfig)}
	}
	labels := prometheus.Labels{}
	for _, opt := range opts {
		maps.Copy(labels, opt.labels)
	}
	return &collector{
		gen:     gen,
		overall: newFamilies(generatorMetrics(), labels),
		segment: newFamilies(segmentMetrics(), labels, "biz"),
		gapless: newFamilies(gaplessMetrics(), labels, "biz"),
	}
}

type collector struct {
	gen     *core.Generator
	overall []family[core.Stats]
	segment []family[core.SegmentStats]
	gapless []family[core.GaplessStats]
}

func (c *collector) Describe(ch chan<- *prometheus.Desc) {
	for _, f := range c.overall {
		ch <- f.desc
	}
	for _, f := range c.segment {
		ch <- f.desc
	}
	for _, f := range c.gapless {
		ch <- f.desc
	}
}

func (c *collector) Collect(ch chan<- prometheus.Metric) {
	stats := c.gen.Stats()
	for _, f := range c.overall {
		ch <- f.sample(stats)
	}
	for _, segment := range stats.Segments {
		for _, f := range c.segment {
			ch <- f.sample(segment, segment.Biz)
		}
	}
	for _, gapless := range stats.Gapless {
		for _, f := range c.gapless {
			ch <- f.sample(gapless, gapless.Biz)
		}
	}
}

// family is a metric with one collector's labels.
type family[S any] struct {
	metric[S]
	desc *prometheus.Desc
}

func newFamilies[S any](metrics []metric[S], constant prometheus.Labels, variable ...string) []family[S] {
	families := make([]family[S], len(metrics))
	for i, m := range metrics {
		families[i] = family[S]{m, prometheus.NewDesc(m.name, m.help, variable, constant)}
	}
	return families
}

func (f family[S]) sample(stats S, labelValues ...string) prometheus.Metric {
	m, err := prometheus.NewConstMetric(f.desc, f.kind, f.read(stats), labelValues...)
	if err != nil {
		return prometheus.NewInvalidMetric(f.desc, err)
	}
	return m
}

// broken is a collector that no registry accepts.
type broken struct{ err error }

func (b broken) Describe(ch chan<- *prometheus.Desc) { ch <- prometheus.NewInvalidDesc(b.err) }

func (b broken) Collect(ch chan<- prometheus.Metric) {
	ch <- prometheus.NewInvalidMetric(prometheus.NewInvalidDesc(b.err), b.err)
}
