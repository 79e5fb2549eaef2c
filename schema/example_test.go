package schema_test

import (
	"fmt"

	"github.com/idgen/idgen/schema"
)

func ExampleDDL() {
	statements, err := schema.DDL(schema.Postgres, schema.Segment, "ids.counters")
	fmt.Println(statements[1], err)
	// Output: CREATE UNIQUE INDEX IF NOT EXISTS "uk_counters" ON "ids"."counters" (business_type) <nil>
}
