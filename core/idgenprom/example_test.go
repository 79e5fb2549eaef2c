package idgenprom_test

import (
	"context"
	"fmt"
	"log"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/core/idgenprom"
)

func ExampleNewCollector() {
	gen, err := core.New(core.NewMemoryStore(), core.Config{})
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = gen.Close() }()

	registry := prometheus.NewRegistry() // serve it with promhttp.HandlerFor
	registry.MustRegister(idgenprom.NewCollector(gen, idgenprom.ConstLabels(prometheus.Labels{"database": "shop"})))

	if _, err := gen.Segment("order").Next(context.Background()); err != nil {
		log.Panic(err)
	}
	families, err := registry.Gather()
	if err != nil {
		log.Panic(err)
	}
	for _, family := range families {
		if family.GetName() == "idgen_segment_ids_in_hand" {
			sample := family.GetMetric()[0]
			for _, label := range sample.GetLabel() {
				fmt.Printf("%s=%s ", label.GetName(), label.GetValue())
			}
			fmt.Println(sample.GetGauge().GetValue())
		}
	}
	// Output: biz=order database=shop 999
}
