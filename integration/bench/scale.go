package main

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"time"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/integration/dbtest"
)

func goroutines(b *bench) {
	store := b.store(b.database(b.home))
	plain, leading := b.generator(store, core.Config{}), b.generator(store, core.Config{MaxLead: time.Hour})
	segment := b.warmSegment(plain, "order", segmentNexts)
	calls := func() int64 {
		stats := plain.Stats()
		return stats.Segments[0].Fetches + stats.Snowflake.Renewals + leading.Stats().Snowflake.Renewals
	}
	b.table(
		"More goroutines on one generator",
		"Work",
		"Time per id, 2",
		"20",
		"200",
		"200 over 2",
		"Million ids",
		"Reservations or renewals",
	)
	compare := func(name string, units int, work func(int)) {
		units = b.scaled(units)
		before := calls()
		results := b.alternate(5, shared(2, units, work), shared(20, units, work), shared(200, units, work))
		ids := float64(3*(len(results[0])+1)*units) / 1e6
		b.row(
			name,
			results[0].String(),
			results[1].String(),
			results[2].String(),
			digits(results[2].over(results[0])),
			digits(ids),
			fmt.Sprint(calls()-before),
		)
	}
	compare("segment Next", 20_000_000, segmentNexts(segment))
	compare("snowflake Next, burst, MaxLead", 4_000_000, snowflakeNexts(leading.Snowflake()))
	compare("snowflake Next, sustained", 1_000_000, snowflakeNexts(plain.Snowflake()))
}

// childVariable holds a childSpec as JSON, and makes this program one of the processes on a biz.
const childVariable = "IDGEN_BENCH_CHILD"

type childSpec struct {
	Database dbtest.Database
	For      time.Duration
}

type childResult struct{ IDs, Reservations, Waits int64 }

// child says that it is ready, and draws from a cold start once its input ends.
func child(encoded string) {
	b := &bench{}
	err := b.attempt(section{measure: func(b *bench) {
		var spec childSpec
		check(json.Unmarshal([]byte(encoded), &spec))
		gen := b.generator(b.store(spec.Database), core.Config{})
		fmt.Println()
		must(io.Copy(io.Discard, os.Stdin))

		const chunk = 10_000
		var result childResult
		draw := segmentNexts(gen.Segment("order"))
		for end := time.Now().Add(spec.For); result.IDs == 0 || time.Now().Before(end); result.IDs += chunk {
			draw(chunk)
		}
		stats := gen.Stats().Segments[0]
		result.Reservations, result.Waits = stats.Fetches, stats.Waits
		check(json.NewEncoder(os.Stdout).Encode(result))
	}})
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func processes(b *bench) {
	spec := childSpec{b.database(b.home), time.Duration(b.scaled(2000)) * time.Millisecond}
	counts := []int{1, 2, 4, 8}
	trials, totals := make([]trial, len(counts)), make([]childResult, len(counts))
	for i, n := range counts {
		trials[i] = func() float64 {
			totals[i] = runChildren(n, spec)
			return float64(spec.For) / float64(totals[i].IDs)
		}
	}
	results := b.alternate(3, trials...)
	b.table(
		"More processes on one biz, for 2 s from a cold start",
		"Processes",
		"Million ids a second",
		"Over one process",
		"Reservations",
		"Calls that waited",
	)
	for i, n := range counts {
		b.row(
			strconv.Itoa(n),
			digits(1e3/results[i].median()),
			digits(results[0].over(results[i])),
			fmt.Sprint(totals[i].Reservations),
			fmt.Sprint(totals[i].Waits),
		)
	}
}

func runChildren(n int, spec childSpec) (total childResult) {
	ctx, cancel := context.WithTimeout(context.Background(), spec.For+time.Minute)
	defer cancel()
	commands, inputs, outputs := make([]*exec.Cmd, n), make([]io.Closer, n), make([]*bufio.Reader, n)
	for i := range n {
		cmd := exec.CommandContext(ctx, must(os.Executable()))
		cmd.Env, cmd.Stderr = append(os.Environ(), childVariable+"="+string(must(json.Marshal(spec)))), os.Stderr
		commands[i], inputs[i], outputs[i] = cmd, must(cmd.StdinPipe()), bufio.NewReader(must(cmd.StdoutPipe()))
		check(cmd.Start())
		must(outputs[i].ReadString('\n'))
	}
	for _, input := range inputs {
		check(input.Close())
	}
	for i, cmd := range commands {
		var r childResult
		check(errors.Join(json.NewDecoder(outputs[i]).Decode(&r), cmd.Wait()))
		total = childResult{total.IDs + r.IDs, total.Reservations + r.Reservations, total.Waits + r.Waits}
	}
	return total
}
