package leafdao

import (
	"fmt"
	"strings"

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

// UnmarshalText reads "id_segment" or "leaf_alloc" in any letter case, their short forms
// "segment" and "leaf", or the names of the constants. Empty text is the default.
func (f *Format) UnmarshalText(text []byte) error {
	switch strings.ToLower(strings.TrimSpace(string(text))) {
	case "", "segment", "idsegment", "id_segment", "id-segment":
		*f = IDSegment
	case "leaf", "leafalloc", "leaf_alloc", "leaf-alloc":
		*f = LeafAlloc
	default:
		return fmt.Errorf(`%w: the format is %q; write "segment" or "leaf"`, core.ErrInvalidConfig, text)
	}
	return nil
}

// MarshalText writes the table's default name.
func (f Format) MarshalText() ([]byte, error) {
	described, err := f.describe("")
	return []byte(described.table), err
}

// formatSQL is what the SQL needs to know of a Format.
type formatSQL struct {
	table     schema.Table
	key       string
	keyLength int // in characters
	// serial is a column that the database numbers by itself, or "".
	serial string
	// offset is max_id less the last id reserved. With the wrong one, an id is
	// duplicated at every boundary with another program that shares the row.
	offset int64
	// touch is assigned along with max_id. The columns and values are a new row's besides key, max_id and step.
	touch, columns, values string
}

// describe takes the expression for the time of a write.
func (f Format) describe(now string) (formatSQL, error) {
	switch f {
	case IDSegment:
		return formatSQL{
			table: schema.Segment, key: "business_type", keyLength: 64, serial: "id",
			touch:   "version = CASE WHEN version < 2147483647 THEN version + 1 ELSE 0 END, updated_at = " + now,
			columns: "version, created_at, updated_at", values: "1, " + now + ", " + now,
		}, nil
	case LeafAlloc:
		return formatSQL{
			table: schema.LeafAlloc, key: "biz_tag", keyLength: 128, offset: 1,
			touch:   "update_time = " + now,
			columns: "update_time", values: now,
		}, nil
	}
	return formatSQL{}, fmt.Errorf("%w: Format %d is neither IDSegment nor LeafAlloc", core.ErrInvalidConfig, int(f))
}
