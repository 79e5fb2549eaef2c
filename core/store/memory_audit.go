package store

import (
	"context"
	"slices"
	"strings"
)

// FindGapless implements [Store].
func (m *Memory) FindGapless(ctx context.Context, names []string) ([]GaplessCounter, error) {
	all, err := m.GaplessCounters(ctx)
	return slices.DeleteFunc(all, func(c GaplessCounter) bool { return !slices.Contains(names, c.Name) }), err
}

// GaplessPeriods implements [Store].
func (m *Memory) GaplessPeriods(ctx context.Context, prefix string) (earliest, latest string, err error) {
	all, err := m.GaplessCounters(ctx)
	all = slices.DeleteFunc(all, func(c GaplessCounter) bool {
		rest, ours := strings.CutPrefix(c.Name, prefix)
		return !ours || rest == "" || rest[0] < '0' || rest[0] > '9'
	})
	if len(all) == 0 {
		return "", "", err
	}
	return all[0].Name, all[len(all)-1].Name, err
}

// RecordGaplessTables implements [Store]. The record is for other processes, and none can see this store.
func (*Memory) RecordGaplessTables(context.Context, []GaplessTable) (tentative bool, err error) {
	return false, nil
}

// GaplessTables implements [Store]. It knows none; see [Memory.RecordGaplessTables].
func (*Memory) GaplessTables(context.Context, string) ([]string, error) { return nil, nil }
