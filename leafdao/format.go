package leafdao

import (
	"fmt"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/schema"
)

// Format is a layout of the counter table, and the meaning of its max_id.
type Format int

const (
	// IDSegment is the table id_segment. max_id is the last id reserved.
	IDSegment Format = iota
	// LeafAlloc is Meituan Leaf's table leaf_alloc. max_id is the first id not reserved.
	LeafAlloc
)

// format is what the SQL needs to know of a Format.
type format struct {
	table     schema.Table
	key       string
	keyLength int // in characters
	// offset is max_id less the last id reserved. With the wrong one, an id is
	// duplicated at every boundary with another program that shares the row.
	offset int64
	// touch is assigned along with max_id. The columns and values are a new row's besides key, max_id and step.
	touch, columns, values string
}

func (f Format) describe() (format, error) {
	switch f {
	case IDSegment:
		return format{
			table: schema.Segment, key: "business_type", keyLength: 64,
			touch:   "version = CASE WHEN version < 2147483647 THEN version + 1 ELSE 0 END, updated_at = CURRENT_TIMESTAMP",
			columns: "version, created_at, updated_at", values: "0, CURRENT_TIMESTAMP, CURRENT_TIMESTAMP",
		}, nil
	case LeafAlloc:
		return format{
			table: schema.LeafAlloc, key: "biz_tag", keyLength: 128, offset: 1,
			touch:   "update_time = CURRENT_TIMESTAMP",
			columns: "update_time", values: "CURRENT_TIMESTAMP",
		}, nil
	}
	return format{}, fmt.Errorf("%w: Format %d is neither IDSegment nor LeafAlloc", core.ErrInvalidConfig, int(f))
}
