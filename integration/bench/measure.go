package main

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strconv"
	"sync"
	"time"
)

// trial does one round's work, and returns the nanoseconds for each unit of it.
type trial func() float64

// series has a trial's result for each round.
type series []float64

func (s series) median() float64 {
	sorted := slices.Sorted(slices.Values(s))
	return (sorted[(len(s)-1)/2] + sorted[len(s)/2]) / 2
}

// over is the median of the ratios within each round, which a drift of the machine leaves alone.
func (s series) over(base series) float64 {
	ratios := make(series, len(s))
	for i := range s {
		ratios[i] = s[i] / base[i]
	}
	return ratios.median()
}

func (s series) String() string {
	switch ns := s.median(); {
	case ns >= 1e6:
		return digits(ns/1e6) + " ms"
	case ns >= 1e3:
		return digits(ns/1e3) + " µs"
	default:
		return digits(ns) + " ns"
	}
}

// digits writes three significant ones, with no exponent.
func digits(x float64) string {
	rounded, _ := strconv.ParseFloat(fmt.Sprintf("%.3g", x), 64)
	return strconv.FormatFloat(rounded, 'f', -1, 64)
}

// alternate runs the trials in turn, each round starting with the next, after one round to warm up.
func (b *bench) alternate(rounds int, trials ...trial) []series {
	results := make([]series, len(trials))
	for round := range b.scaled(rounds) + 1 {
		for i := range trials {
			i = (i + round) % len(trials)
			if result := trials[i](); round > 0 {
				results[i] = append(results[i], result)
			}
		}
	}
	return results
}

// shared is the trial that divides units among goroutines, and takes the time on the wall.
func shared(goroutines, units int, work func(n int)) trial {
	each := max(units/goroutines, 1)
	return func() float64 {
		var running sync.WaitGroup
		errs := make([]error, goroutines)
		began := time.Now()
		for i := range goroutines {
			running.Go(func() { errs[i] = catch(func() { work(each) }) })
		}
		running.Wait()
		took := time.Since(began)
		check(errors.Join(errs...))
		return float64(took) / float64(each*goroutines)
	}
}

// timed is the trial that runs work once.
func timed(units int, work func()) trial {
	return func() float64 {
		began := time.Now()
		work()
		return float64(time.Since(began)) / float64(units)
	}
}

// allocated returns the allocations and bytes of the whole process for each unit of work.
func allocated(units int, work func()) (count, bytes float64) {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	work()
	runtime.ReadMemStats(&after)
	return float64(after.Mallocs-before.Mallocs) / float64(units),
		float64(after.TotalAlloc-before.TotalAlloc) / float64(units)
}
