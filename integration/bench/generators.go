package main

import (
	"context"
	"fmt"
	"runtime"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/bwmarrin/snowflake"
	"github.com/sony/sonyflake"

	"github.com/idgen/idgen/core"
)

// formatLimit is the nanoseconds for an id at 4,096 a millisecond.
const formatLimit = 1e6 / 4096

// Each of these returns a loop that draws n ids with direct calls, as a program would.
// They are not inlined because the compiler then inlines nothing within the copied loop.

//go:noinline
func atomicAdds() func(n int) {
	counter := new(struct {
		atomic.Int64
		_ [120]byte // a cache line of its own
	})
	return func(n int) {
		for range n {
			counter.Add(1)
		}
	}
}

//go:noinline
func segmentNexts(s *core.Segment) func(n int) {
	ctx := context.Background()
	return func(n int) {
		for range n {
			_, err := s.Next(ctx)
			check(err)
		}
	}
}

//go:noinline
func snowflakeNexts(s *core.Snowflake) func(n int) {
	ctx := context.Background()
	return func(n int) {
		for range n {
			_, err := s.Next(ctx)
			check(err)
		}
	}
}

//go:noinline
func fills(fill func(context.Context, []int64) error) func(n int) {
	return func(n int) {
		ids := make([]int64, 1000)
		for range n / len(ids) {
			check(fill(context.Background(), ids))
		}
	}
}

//go:noinline
func bwmarrinGenerates(sequenceBits uint8) func(n int) {
	snowflake.NodeBits, snowflake.StepBits = 22-sequenceBits, sequenceBits // NewNode copies them
	node := must(snowflake.NewNode(1))
	return func(n int) {
		for range n {
			node.Generate()
		}
	}
}

//go:noinline
func sonyflakeNexts() func(n int) {
	flake := must(sonyflake.New(sonyflake.Settings{MachineID: func() (uint16, error) { return 1, nil }}))
	return func(n int) {
		for range n {
			must(flake.NextID())
		}
	}
}

// warmSegment returns a biz whose step has had time to grow to the rate of work.
func (b *bench) warmSegment(gen *core.Generator, biz string, work func(*core.Segment) func(n int)) *core.Segment {
	s := gen.Segment(biz)
	work(s)(b.scaled(300_000_000))
	return s
}

func generators(b *bench) {
	const rounds = 11
	store := b.store(b.database(b.home))
	plain, leading := b.generator(store, core.Config{}), b.generator(store, core.Config{MaxLead: time.Hour})
	segmentFills := func(s *core.Segment) func(int) { return fills(s.Fill) }

	b.table(
		"Drawing ids",
		"Work",
		"Goroutines",
		"Time per id",
		"Allocations per id",
		"Compared with",
		"Its time",
		"Ratio",
	)
	for _, g := range []int{1, 2} {
		compare := func(name string, units int, work func(int), baseName string, base trial) {
			ours := shared(g, b.scaled(units), work)
			results := b.alternate(rounds, ours, base)
			count, _ := allocated(b.scaled(units), func() { ours() })
			ratio := results[0].over(results[1])
			b.row(
				name,
				strconv.Itoa(g),
				results[0].String(),
				fmt.Sprintf("%.3f", count),
				baseName,
				results[1].String(),
				digits(ratio),
			)
		}
		add := shared(g, b.scaled(10_000_000), atomicAdds())

		compare(
			"segment Next",
			10_000_000,
			segmentNexts(b.warmSegment(plain, fmt.Sprint("next", g), segmentNexts)),
			"atomic add",
			add,
		)
		compare(
			"segment Fill of 1,000",
			50_000_000,
			segmentFills(b.warmSegment(plain, fmt.Sprint("fill", g), segmentFills)),
			"atomic add",
			add,
		)
		compare(
			"snowflake Fill of 1,000, MaxLead",
			50_000_000,
			fills(leading.Snowflake().Fill),
			"atomic add",
			add,
		)
		compare(
			"snowflake Next, burst, MaxLead",
			1_000_000,
			snowflakeNexts(leading.Snowflake()),
			"bwmarrin, 21 sequence bits",
			shared(g, b.scaled(1_000_000), bwmarrinGenerates(21)),
		)

		sustained := snowflakeNexts(plain.Snowflake())
		compare(
			"snowflake Next, sustained",
			1_000_000,
			sustained,
			"the format's limit",
			func() float64 { return formatLimit },
		)
		compare(
			"snowflake Next, sustained",
			1_000_000,
			sustained,
			"bwmarrin",
			shared(g, b.scaled(1_000_000), bwmarrinGenerates(12)),
		)
		compare(
			"snowflake Next, sustained",
			200_000,
			sustained,
			"Sonyflake",
			shared(g, b.scaled(5000), sonyflakeNexts()),
		)
	}

	b.table(
		"Other work on the one core of a goroutine that drains snowflakes",
		"Draining",
		"Time of the other work, over its time alone",
	)
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	other := shared(1, b.scaled(100_000_000), atomicAdds())
	results := b.alternate(
		5,
		other,
		beside(snowflakeNexts(plain.Snowflake()), other),
		beside(bwmarrinGenerates(12), other),
	)
	b.row("idgen", digits(results[1].over(results[0])))
	b.row("bwmarrin", digits(results[2].over(results[0])))
}

// beside is t while another goroutine draws ids as fast as it can.
func beside(draw func(n int), t trial) trial {
	return func() float64 {
		var stop atomic.Bool
		ended := make(chan error)
		go func() {
			ended <- catch(func() {
				for !stop.Load() {
					draw(1000)
				}
			})
		}()
		result := t()
		stop.Store(true)
		check(<-ended)
		return result
	}
}
