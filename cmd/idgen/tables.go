package main

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/idgen/idgen/leafdao"
	"github.com/idgen/idgen/schema"
)

// tableFlags say which tables are meant.
type tableFlags struct {
	format, segmentTable, workerTable, gaplessTable, keyTable string
}

func (f *tableFlags) register(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.format, "format", "",
		"the counter table's `format`: segment (id_segment, the default) or leaf (leaf_alloc)")
	cmd.Flags().StringVar(&f.segmentTable, "segment-table", "",
		"the counter table's `name` (default id_segment or leaf_alloc)")
	cmd.Flags().StringVar(&f.workerTable, "worker-table", "", "the lease table's `name` (default id_worker)")
	cmd.Flags().StringVar(&f.gaplessTable, "gapless-table", "",
		"the `name` of the table of gapless counters (default id_gapless)")
	cmd.Flags().StringVar(&f.keyTable, "key-table", "", "the `name` of the table of scramble keys (default id_key)")
}

// tables is a store's configuration, with all names filled in and checked.
type tables struct {
	leafdao.Config
	counterKind schema.Table
	// defaulted is set if no flag said which counter table is meant.
	defaulted bool
}

func (f *tableFlags) resolve(dialect schema.Dialect) (tables, error) {
	t := tables{Config: leafdao.Config{Dialect: dialect}, defaulted: f.format == "" && f.segmentTable == ""}
	switch strings.ToLower(strings.TrimSpace(f.format)) {
	case "", "segment", "id_segment", "idsegment":
		t.Format, t.counterKind = leafdao.IDSegment, schema.Segment
	case "leaf", "leaf_alloc", "leafalloc":
		t.Format, t.counterKind = leafdao.LeafAlloc, schema.LeafAlloc
	default:
		return tables{}, fmt.Errorf("unknown table format %q: use segment or leaf (for JSON output, use --json)", f.format)
	}
	t.SegmentTable = cmp.Or(strings.TrimSpace(f.segmentTable), string(t.counterKind))
	t.WorkerTable = cmp.Or(strings.TrimSpace(f.workerTable), string(schema.Worker))
	t.GaplessTable = cmp.Or(strings.TrimSpace(f.gaplessTable), string(schema.Gapless))
	t.KeyTable = cmp.Or(strings.TrimSpace(f.keyTable), string(schema.Key))
	for _, name := range []string{t.SegmentTable, t.WorkerTable, t.GaplessTable, t.KeyTable} {
		if _, err := schema.QuoteTable(dialect, name); err != nil {
			return tables{}, err
		}
	}
	if strings.EqualFold(t.SegmentTable, t.WorkerTable) {
		return tables{}, fmt.Errorf("both tables are named %q", t.WorkerTable)
	}
	return t, nil
}
