package core_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"time"

	"github.com/idgen/idgen/core"
)

func ExampleGenerator_Segment() {
	gen, err := core.New(core.NewMemoryStore(), core.Config{}) // in production, a leafdao.Store
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = gen.Close() }()

	orders := gen.Segment("order", core.Start(1000))
	fmt.Println(orders.Next(context.Background()))

	ids := make([]int64, 3)
	err = orders.Fill(context.Background(), ids)
	fmt.Println(ids, err)
	// Output:
	// 1000 <nil>
	// [1001 1002 1003] <nil>
}

func ExampleGenerator_Snowflake() {
	// With no store, the caller vouches that nobody else is worker 7 of data centre 2.
	gen, err := core.New(nil, core.Config{Workers: core.PinWorker(2, 7)})
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = gen.Close() }()

	id, err := gen.Snowflake().Next(context.Background())
	if err != nil {
		log.Panic(err)
	}
	parts, err := core.DefaultLayout().Decode(id)
	fmt.Println(parts.DataCenter, parts.Worker, err)
	// Output: 2 7 <nil>
}

func ExampleLayout_Decode() {
	parts, err := core.TwitterLayout().Decode(890399407000784896)
	fmt.Println(parts.Time, parts.WorkerID, parts.Sequence, err)
	// Output: 2017-07-27 02:32:16.107 +0000 UTC 1 0 <nil>
}

func ExampleLayout_Bounds() {
	from := time.Date(2025, 1, 1, 0, 0, 0, 0, time.UTC)
	low, high, err := core.DefaultLayout().Bounds(from, from.AddDate(0, 1, 0).Add(-time.Nanosecond))
	fmt.Println("id BETWEEN", low, "AND", high, err)
	// Output: id BETWEEN 662082630451200000 AND 673316654284799999 <nil>
}

func ExampleID() {
	var event struct{ ID core.ID }
	err := json.Unmarshal([]byte(`{"ID": "662082630451204096"}`), &event)
	if err != nil {
		log.Fatal(err)
	}
	text, err := json.Marshal(event)
	fmt.Println(string(text), err)
	// Output: {"ID":"662082630451204096"} <nil>
}

func ExampleTag_Format() {
	tag, err := core.ParseTag("segment,biz=order_no,prefix=ORD-,width=8")
	fmt.Println(tag.Format(42), err)
	// Output: ORD-00000042 <nil>
}
