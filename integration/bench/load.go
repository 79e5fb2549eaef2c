package main

import (
	"context"
	"fmt"
	"runtime"
	"time"

	"github.com/idgen/idgen/core"
)

// distant adds latency to a store's reservations.
type distant struct{ core.Store }

func (d distant) ReserveSegment(ctx context.Context, req core.SegmentRequest) (core.SegmentResult, error) {
	time.Sleep(50 * time.Millisecond)
	return d.Store.ReserveSegment(ctx, req)
}

func load(b *bench) {
	b.table("Steady load, and many bizzes", "Work", "Result")
	steady(b)
	manyBizzes(b)
}

func steady(b *bench) {
	gen := b.generator(distant{b.store(b.database(b.home))}, core.Config{})
	draw := segmentNexts(gen.Segment("order"))
	drawFor := func(milliseconds int) (waits int64) {
		began := time.Now()
		for i := range milliseconds {
			time.Sleep(time.Until(began.Add(time.Duration(i) * time.Millisecond)))
			draw(100)
		}
		return gen.Stats().Segments[0].Waits
	}
	warming := drawFor(b.scaled(1000))
	later := drawFor(b.scaled(10_000)) - warming
	b.row(
		"100,000 ids a second, store latency 50 ms: calls that waited",
		fmt.Sprintf("%d in the first second, %d in the next 10", warming, later),
	)
}

// manyBizzes uses a store in memory, whose rows count against us.
func manyBizzes(b *bench) {
	count := b.scaled(10_000)
	gen, names := b.generator(core.NewMemoryStore(), core.Config{}), make([]string, count)
	for i := range names {
		names[i] = fmt.Sprint("tenant-", i)
	}
	heap, running := liveHeap(), runtime.NumGoroutine()
	for _, name := range names {
		must(gen.Segment(name).Next(context.Background()))
	}
	time.Sleep(100 * time.Millisecond) // for the last fetch to return
	each, extra := (liveHeap()-heap)/float64(count), max(runtime.NumGoroutine()-running, 0)
	b.row("10,000 bizzes: bytes for each", digits(each))
	b.row("10,000 bizzes: goroutines while idle", fmt.Sprint(extra))

	find := func(n int) {
		for i := range n {
			gen.Segment(names[i%count])
		}
	}
	results := b.alternate(11, shared(1, b.scaled(2_000_000), find), shared(2, b.scaled(2_000_000), find))
	b.row("10,000 bizzes: time to find one", fmt.Sprintf("%s at 1 goroutine, %s at 2", results[0], results[1]))
}

func liveHeap() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}
