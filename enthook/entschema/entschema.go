// Package entschema has ent schemas for idgen's tables. ent's versioned migrations
// drop every table that the schema lacks, and with a counter table goes the record
// of which ids were issued. So embed [Worker], and [Segment] or [LeafAlloc]:
//
//	type IDSegment struct{ entschema.Segment }
//	type IDWorker struct{ entschema.Worker }
//
// Embed [Gapless] too if a field is gapless, and [Key] if one is scrambled.
//
// They match the DDL in package schema, and are hidden from entgql. To rename a
// table, give the embedding type an entsql.Table annotation. Never write to these
// entities through the ent client.
package entschema

import (
	"entgo.io/ent"
	"entgo.io/ent/dialect"
	"entgo.io/ent/dialect/entsql"
	entschema "entgo.io/ent/schema"
	"entgo.io/ent/schema/field"
	"entgo.io/ent/schema/index"
	"entgo.io/ent/schema/mixin"

	"github.com/idgen/idgen/schema"
)

// Segment is the table id_segment.
type Segment struct{ ent.Schema }

// Mixin names the table.
func (Segment) Mixin() []ent.Mixin { return table(schema.Segment) }

// Fields are the table's columns.
func (Segment) Fields() []ent.Field {
	unsigned := map[string]string{dialect.MySQL: "bigint unsigned"}
	return []ent.Field{
		field.Int64("id").SchemaType(unsigned),
		field.String("business_type").SchemaType(varchar("64")),
		field.Int64("max_id").SchemaType(unsigned).Default(0),
		field.Int32("step").Default(1000),
		field.Int32("version").Default(0),
		timestamp("created_at"),
		timestamp("updated_at"),
	}
}

// Indexes has the unique index on the biz. For a renamed table outside MySQL,
// override it with the index name "uk_" and the table's name.
func (Segment) Indexes() []ent.Index {
	return []ent.Index{index.Fields("business_type").Unique().StorageKey("uk_business_type")}
}

// LeafAlloc is the table leaf_alloc, which replaces id_segment under leafdao.LeafAlloc.
type LeafAlloc struct{ ent.Schema }

// Mixin names the table.
func (LeafAlloc) Mixin() []ent.Mixin { return table(schema.LeafAlloc) }

// Fields are the table's columns.
func (LeafAlloc) Fields() []ent.Field {
	return []ent.Field{
		field.String("id").StorageKey("biz_tag").SchemaType(varchar("128")),
		field.Int64("max_id").Default(1),
		field.Int32("step"),
		field.String("description").SchemaType(varchar("256")).Optional(),
		timestamp("update_time"),
	}
}

// Worker is the table id_worker.
type Worker struct{ ent.Schema }

// Mixin names the table.
func (Worker) Mixin() []ent.Mixin { return table(schema.Worker) }

// Fields are the table's columns.
func (Worker) Fields() []ent.Field {
	return []ent.Field{
		// AUTO_INCREMENT would renumber worker 0.
		field.Int64("id").StorageKey("worker_id").Annotations(entsql.Annotation{Incremental: new(bool)}),
		field.String("holder").SchemaType(varchar("128")),
		field.Int64("since_tick"),
		field.Int64("ceiling_tick"),
		field.Int64("version"),
		field.String("layout").SchemaType(varchar("128")),
	}
}

// Gapless is the table id_gapless, which has the counters of gapless numbers.
type Gapless struct{ ent.Schema }

// Mixin names the table.
func (Gapless) Mixin() []ent.Mixin { return table(schema.Gapless) }

// Fields are the table's columns.
func (Gapless) Fields() []ent.Field {
	return []ent.Field{
		field.String("id").StorageKey("counter").SchemaType(varchar("191")),
		field.Int64("last_number"),
	}
}

// Key is the table id_key, which has the secrets of scrambled numbers.
type Key struct{ ent.Schema }

// Mixin names the table.
func (Key) Mixin() []ent.Mixin { return table(schema.Key) }

// Fields are the table's columns.
func (Key) Fields() []ent.Field {
	return []ent.Field{
		field.String("id").StorageKey("biz").SchemaType(varchar("128")),
		field.Int32("digits"),
		field.String("secret").SchemaType(varchar("64")).Sensitive(),
	}
}

func varchar(length string) map[string]string {
	return map[string]string{dialect.MySQL: "varchar(" + length + ")", dialect.Postgres: "varchar(" + length + ")"}
}

func timestamp(name string) ent.Field {
	// Without a type of its own, ent makes a MySQL timestamp nullable.
	return field.Time(name).
		SchemaType(map[string]string{dialect.MySQL: "timestamp"}).
		Annotations(entsql.Default("CURRENT_TIMESTAMP"))
}

// table annotates through a mixin, so that the embedding type's annotations add to ours.
func table(name schema.Table) []ent.Mixin { return []ent.Mixin{tableMixin{name: string(name)}} }

type tableMixin struct {
	mixin.Schema
	name string
}

func (m tableMixin) Annotations() []entschema.Annotation {
	return []entschema.Annotation{
		entsql.Annotation{Table: m.name, Charset: "utf8mb4", Collation: "utf8mb4_bin"},
		gqlAnnotation{Skip: gqlSkipAll},
	}
}

// gqlAnnotation is entgql.Skip(), with no import of entgql.
type gqlAnnotation struct{ Skip int }

const gqlSkipAll = 63

func (gqlAnnotation) Name() string { return "EntGQL" }
