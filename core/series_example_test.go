package core_test

import (
	"context"
	"fmt"
	"time"

	"github.com/idgen/idgen/core"
)

// Each tenant's invoices are numbered from 1 in each year. On a database, a gapless
// number is drawn with the context leafdao.WithTx(ctx, tx).
func ExampleGenerator_Series() {
	gen, _ := core.New(core.NewMemoryStore(), core.Config{})
	defer func() { _ = gen.Close() }()
	tag, _ := core.ParseTag("gapless,biz=invoice,per=Tenant,reset=year,format={Tenant}-{yyyy}-{n},width=4")
	invoices, _ := gen.Series(tag)

	issued := time.Date(2027, time.March, 9, 0, 0, 0, 0, time.UTC)
	for _, tenant := range []string{"ACME", "ACME", "ZETA"} {
		fmt.Println(invoices.NextText(context.Background(), core.Row{Per: []core.Value{{Text: tenant}}, At: issued}))
	}
	// Output:
	// ACME-2027-0001 <nil>
	// ACME-2027-0002 <nil>
	// ZETA-2027-0001 <nil>
}

func ExampleSeries_Count() {
	ctx := context.Background()
	gen, _ := core.New(core.NewMemoryStore(), core.Config{})
	defer func() { _ = gen.Close() }()
	public, _ := gen.Series(core.Tag{Strategy: core.StrategySegment, Biz: "public", Scramble: 10})

	for range 2 {
		n, _ := public.Next(ctx, core.Row{}) // such as 7304918265
		count, _ := public.Count(ctx, core.Row{}, n)
		fmt.Println(len(fmt.Sprint(n)), "digits, count", count)
	}
	// Output:
	// 10 digits, count 1
	// 10 digits, count 2
}

func ExampleTag_Parse() {
	tag, _ := core.ParseTag("segment,format=CARD-{n}{check}")
	fmt.Println(tag.Parse("card-79927398713"))
	fmt.Println(tag.Parse("CARD-79927398731"))
	// Output:
	// 7992739871 <nil>
	// 0 idgen: invalid id "CARD-79927398731": its check digit is wrong
}

func ExampleTag_Canonical() {
	tag, _ := core.ParseTag("gapless,reset=year,format=INV-{yyyy}-{n},width=6")
	fmt.Println(tag.Canonical("#inv 2024 42"))
	// Output: INV-2024-000042 <nil>
}
