package gormplugin

import (
	"flag"
	"reflect"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func init() { _ = flag.Set("rapid.seed", "1") }

type inner struct {
	Pad   byte
	Small uint32
	After uint32
}

type shapes struct {
	Pad    bool
	Inner  inner
	Wide   int64
	Behind *inner
	Tiny   int16
	Text   string
	Boxed  *int64
}

func TestOnlyPlainIntegersHaveAPlace(t *testing.T) {
	for _, index := range [][]int{{0}, {3, 1}, {4}, {5}, {6}} {
		assert.Zero(t, placeOf(reflect.TypeFor[shapes](), index).size, index)
	}
}

func TestTheQuickWayAgreesWithReflection(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		index := rapid.SampledFrom([][]int{{1, 1}, {2}}).Draw(t, "index")
		col := &column{index: index, place: placeOf(reflect.TypeFor[shapes](), index)}
		size := rapid.IntRange(1, 6).Draw(t, "size")
		rows, pointers, ids := make([]shapes, size), make([]*shapes, size), make([]int64, size)
		for i := range rows {
			rows[i] = shapes{Pad: true, Inner: inner{7, rapid.Uint32Range(0, 1).Draw(t, "small") << 31, 7}, Wide: rapid.Int64Range(0, 1).Draw(t, "wide") << 40}
			pointers[i] = rapid.SampledFrom([]*shapes{&rows[i], &rows[i], &rows[0], nil}).Draw(t, "pointer")
			ids[i] = 1<<31 + int64(i)
		}
		b := batch{size: size, structs: reflect.ValueOf(rows), many: true}
		if b.pointers = rapid.Bool().Draw(t, "pointers"); b.pointers {
			b.structs = reflect.ValueOf(pointers)
		}
		before, empty := append([]shapes(nil), rows...), 0
		for i := range size {
			if b.needs(col, i) {
				empty++
			}
		}
		require.Equal(t, empty, b.countEmpty(col))

		leading := 0
		for ; leading < size && b.needs(col, leading); leading++ {
			field := b.field(col, leading)
			field.Set(reflect.ValueOf(ids[leading]).Convert(field.Type()))
		}
		want := append([]shapes(nil), rows...)
		copy(rows, before)
		require.Equal(t, leading, b.setLeading(col, ids))
		require.Equal(t, want, rows)
	})
}
