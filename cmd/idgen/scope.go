package main

import (
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/idgen/idgen/core"
)

const periodExamples = "2027, 2027-03 or 2027-03-09"

// scopeFlags pick one of the counters of a tag that has per or reset.
type scopeFlags struct {
	period string
	per    []string
}

func (f *scopeFlags) register(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.period, "period", "",
		"for a tag with reset: the counter's `period`, such as "+periodExamples+"; with fiscal, the year it starts in")
	cmd.Flags().StringArrayVar(&f.per, "per", nil,
		"for a tag with per: the field's `value`; give it once for each field, in the tag's order")
}

// counter returns the name under which the counter is stored.
func (f *scopeFlags) counter(cmd *cobra.Command, biz string) (string, error) {
	tag := core.Tag{Strategy: core.StrategySegment, Biz: biz}
	var row core.Row
	if cmd.Flags().Changed("period") {
		var err error
		if tag.Reset, row.At, err = parseCounterPeriod(f.period); err != nil {
			return "", err
		}
	}
	fields := make([]string, len(f.per))
	for i, value := range f.per {
		fields[i], row.Per = fmt.Sprint("Field", i), append(row.Per, core.Value{Text: value})
	}
	switch tag.Per = strings.Join(fields, "+"); {
	case tag.Per == "" && tag.Reset == "":
		return biz, nil
	case strings.Contains(biz, ","):
		return "", usageError(cmd, "a name with commas has its scope in it already, and cannot go with --period or --per")
	}
	return counterName(tag, row)
}

// counterName returns the name under which the counter of a segment tag and row is stored.
func counterName(tag core.Tag, row core.Row) (string, error) {
	gen, err := core.New(core.NewMemoryStore(), core.Config{})
	if err != nil {
		return "", err
	}
	defer func() { _ = gen.Close() }() // it has issued nothing
	series, err := gen.Series(tag)
	if err != nil {
		return "", err
	}
	return series.Counter(row), nil
}

func parseCounterPeriod(text string) (core.Period, time.Time, error) {
	periods := map[string]core.Period{"2006": core.PeriodYear, "2006-1": core.PeriodMonth, "2006-1-2": core.PeriodDay}
	for layout, period := range periods {
		if at, err := time.Parse(layout, strings.ReplaceAll(unquote(text), "/", "-")); err == nil {
			return period, at, nil
		}
	}
	return "", time.Time{}, fmt.Errorf("--period is %.64q; write a year, month or day, such as %s", text, periodExamples)
}
