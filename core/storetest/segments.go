package storetest

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/idgen/idgen/core"
)

type (
	request = core.SegmentRequest
	result  = core.SegmentResult
)

func wantRange(t reporter, store core.Store, req request, want result) {
	if got, err := store.ReserveSegment(t.Context(), req); err != nil || got != want {
		t.Errorf("ReserveSegment(%+v): got %+v and the error %v, want %+v", req, got, err, want)
	}
}

func concurrentFirstUse(t reporter, store core.Store) {
	const callers, calls, step = 8, 5, 3
	firsts := slices.Concat(together(callers, func(int) (firsts []int64) {
		for range calls {
			res, err := store.ReserveSegment(t.Context(), request{Biz: "race", Step: step})
			if err != nil || res.Last != res.First+step-1 {
				t.Errorf("ReserveSegment: got %+v and the error %v, want %d ids", res, err, step)
			}
			firsts = append(firsts, res.First)
		}
		return firsts
	})...)
	slices.Sort(firsts)
	for i, first := range firsts {
		if first != int64(1+i*step) {
			t.Errorf("concurrent ranges of %d ids start at %v; they must follow each other with no overlap", step, firsts)
			return
		}
	}
}

func ranges(t reporter, store core.Store) {
	wantRange(t, store, request{Biz: "a"}, result{First: 1, Last: 1000, Step: 1000})
	wantRange(t, store, request{Biz: "b", Step: 10}, result{First: 1, Last: 10, Step: 10})
	wantRange(t, store, request{Biz: "b", Step: 99, Size: 4}, result{First: 11, Last: 20, Previous: 10, Step: 10})
	wantRange(t, store, request{Biz: "b", Size: 30}, result{First: 21, Last: 50, Previous: 20, Step: 10})
	wantRange(t, store, request{Biz: "b", Size: 2, Exact: true}, result{First: 51, Last: 52, Previous: 50, Step: 10})
	wantRange(t, store, request{Biz: "b", Floor: 500}, result{First: 500, Last: 509, Previous: 52, Step: 10})
	wantRange(t, store, request{Biz: "b", Floor: 7}, result{First: 510, Last: 519, Previous: 509, Step: 10})
	wantRange(t, store, request{Biz: "c", Floor: 70, Step: 1}, result{First: 70, Last: 70, Step: 1})
}

// readCounter matters since a counter that seems to exist is not raised above the application's tables.
func readCounter(t reporter, store core.Store) {
	const biz = "read"
	want := func(highest int64) {
		got, err := store.ReadCounters(t.Context(), []string{biz, "never used", biz})
		if all := []int64{highest, 0, highest}; err != nil || !slices.Equal(got, all) {
			t.Errorf("ReadCounters: got %d and the error %v, want %d", got, err, all)
		}
	}
	want(0)
	wantRange(t, store, request{Biz: biz, Step: 10}, result{First: 1, Last: 10, Step: 10})
	want(10)
}

// conditionalRanges are what Segment.Skip asks for. A counter that is already high enough gives nothing.
func conditionalRanges(t reporter, store core.Store) {
	const biz = "conditional"
	wantRange(t, store, request{Biz: biz, Step: 10, Floor: 6, IfBelow: 5}, result{First: 6, Last: 15, Step: 10})
	wantRange(t, store, request{Biz: biz, Floor: 16, IfBelow: 16, Size: 1, Exact: true},
		result{First: 16, Last: 16, Previous: 15, Step: 10})
	for _, ifBelow := range []int64{16, 7} {
		nothing := result{First: 17, Last: 16, Previous: 16, Step: 10}
		wantRange(t, store, request{Biz: biz, Floor: ifBelow + 1, IfBelow: ifBelow}, nothing)
	}
	wantRange(t, store, request{Biz: biz}, result{First: 17, Last: 26, Previous: 16, Step: 10})
}

func limit(t reporter, store core.Store) {
	const last = math.MaxInt64 - 1
	wantRange(t, store, request{Biz: "end", Floor: last - 2}, result{First: last - 2, Last: last, Step: 1000})
	_, err := store.ReserveSegment(t.Context(), request{Biz: "end"})
	wantError(t, "ReserveSegment on a counter at its limit", err, core.ErrExhausted)
}

// bizIsText wants a counter of its own for each name.
func bizIsText(t reporter, store core.Store) {
	for _, biz := range []string{
		"it's; DROP TABLE id_segment --", `back\slash"`, "?", "$1", "%", "订单", "😀", "😁", "Case", "case",
		"no such table", strings.Repeat("é", 64),
	} {
		wantRange(t, store, request{Biz: biz}, result{First: 1, Last: 1000, Step: 1000})
	}
	for _, biz := range []string{"", " ", "a\x00b", "\xff", strings.Repeat("x", 129)} {
		_, err := store.ReserveSegment(t.Context(), request{Biz: biz})
		wantError(t, fmt.Sprintf("ReserveSegment for the biz %q", biz), err, core.ErrInvalidBiz)
	}
}
