// Package schema embeds idgen's tables as an application does.
package schema

import (
	"entgo.io/ent"
	"entgo.io/ent/dialect/entsql"
	"entgo.io/ent/schema"
	"entgo.io/ent/schema/index"

	"github.com/idgen/idgen/enthook/entschema"
)

// IDSegment is id_segment.
type IDSegment struct{ entschema.Segment }

// IDWorker is id_worker.
type IDWorker struct{ entschema.Worker }

// LeafAlloc is leaf_alloc.
type LeafAlloc struct{ entschema.LeafAlloc }

// Counter is id_segment under another name.
type Counter struct{ entschema.Segment }

// Annotations of Counter.
func (Counter) Annotations() []schema.Annotation {
	return []schema.Annotation{entsql.Table("counters")}
}

// Indexes of Counter.
func (Counter) Indexes() []ent.Index {
	return []ent.Index{index.Fields("business_type").Unique().StorageKey("uk_counters")}
}
