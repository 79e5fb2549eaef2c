package idgenprom

import (
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/core"
)

// A field added to core.Stats fails this test until it has a metric.
func TestEachFieldMovesOneMetric(t *testing.T) {
	checkFields(t, generatorMetrics(), "Segments", "Gapless")
	checkFields(t, gaplessMetrics(), "Biz")
	checkFields(t, segmentMetrics(), "Biz")
}

func checkFields[S any](t *testing.T, metrics []metric[S], skip ...string) {
	t.Helper()
	var stats, zero S
	var covered []string
	var visit func(name string, v reflect.Value)
	visit = func(name string, v reflect.Value) {
		switch {
		case slices.Contains(skip, name):
			return
		case v.Type() == reflect.TypeFor[time.Time]():
			v.Set(reflect.ValueOf(time.Unix(7, 0)))
		case v.Kind() == reflect.Struct:
			for i := range v.NumField() {
				visit(strings.TrimPrefix(name+"."+v.Type().Field(i).Name, "."), v.Field(i))
			}
			return
		case v.Kind() == reflect.Bool:
			v.SetBool(true)
		default:
			v.SetInt(7)
		}
		var moved []string
		for _, m := range metrics {
			if m.read(stats) != m.read(zero) {
				moved = append(moved, m.name)
			}
		}
		require.Len(t, moved, 1, name)
		require.NotContains(t, covered, moved[0], name)
		covered = append(covered, moved[0])
		v.SetZero()
	}
	visit("", reflect.ValueOf(&stats).Elem())
	require.Len(t, covered, len(metrics))
}

func TestTheManualNamesExactlyTheseMetrics(t *testing.T) {
	page, err := os.ReadFile("../../docs/metrics.md")
	require.NoError(t, err)
	documented, exposed := map[string]bool{}, map[string]bool{}
	for _, name := range regexp.MustCompile(`idgen_\w+`).FindAllString(string(page), -1) {
		documented[name] = true
	}
	for _, m := range generatorMetrics() {
		exposed[m.name] = true
	}
	for _, m := range segmentMetrics() {
		exposed[m.name] = true
	}
	for _, m := range gaplessMetrics() {
		exposed[m.name] = true
	}
	require.Equal(t, exposed, documented)
}

func TestTimesAreInSeconds(t *testing.T) {
	stats := core.Stats{Snowflake: core.SnowflakeStats{LeaseLeft: 1500 * time.Millisecond, Expiry: time.UnixMilli(2500)}}
	values := map[string]float64{}
	for _, m := range generatorMetrics() {
		values[m.name] = m.read(stats)
	}
	require.Equal(t, 1.5, values["idgen_snowflake_lease_remaining_seconds"])
	require.Equal(t, 2.5, values["idgen_snowflake_layout_expiry_timestamp_seconds"])
}
