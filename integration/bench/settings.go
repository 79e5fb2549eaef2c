package main

import (
	"context"
	"fmt"
	"time"

	entschema "entgo.io/ent/dialect/sql/schema"

	"github.com/idgen/idgen/gormplugin"
	"github.com/idgen/idgen/integration/entdb/shapes"
	"github.com/idgen/idgen/integration/entdb/shapes/migrate"
	entquote "github.com/idgen/idgen/integration/entdb/shapes/quote"
	_ "github.com/idgen/idgen/integration/entdb/shapes/runtime" // the entities' defaults
	enttab "github.com/idgen/idgen/integration/entdb/shapes/tab"
)

// GORM's models of ent's Tab and Quote.
type (
	tab struct {
		ID, Tenant            int64
		Zone, Period, Pattern string
		Fiscal                int
		IssuedAt              *time.Time
		Seq                   *int64  `idgen:"gapless,deferred,biz=tab,per=Tenant,at=IssuedAt,zone=@Zone,reset=@Period,fiscal=@Fiscal"` //nolint:lll // a tag cannot be split
		Number                *string `idgen:"text,of=Seq,format=@Pattern"`
	}
	quote struct {
		ID, Tenant int64
		Prefix     string
		IssuedAt   *time.Time
		Number     *string `idgen:"gapless,deferred,biz=quote,per=Tenant,at=IssuedAt,zone=UTC,reset=year,fiscal=4,format={Prefix}-{yy}/{yy+1}-{n}"` //nolint:lll // a tag cannot be split
	}
)

// shapes makes some tables of ent's larger client.
func (s *site) shapes(tables ...*entschema.Table) *shapes.Client {
	check(migrate.Create(context.Background(), migrate.NewSchema(s.entDriver(s.nearby)), tables))
	client := shapes.NewClient(shapes.Driver(s.farEnt()))
	s.atEnd(client.Close)
	return client
}

// settings gives both models the same series: a fiscal year from April, in the text Q-26/27-1.
func settings(b *bench) {
	b.costTable("Assign with the zone, the period and the pattern from the row", "With a fixed tag")
	b.eachSite(func(s *site) {
		ctx, client := context.Background(), s.shapes(migrate.TabsTable, migrate.QuotesTable)
		db, ids := s.farGORM(gormplugin.Config{})
		for _, run := range []struct{ drafts, rounds int }{{1, 41}, {1000, 5}} {
			count := s.scaled(run.drafts)
			assigning := func(table, columns, values string, assign func(keys []int64) error) job {
				values = fmt.Sprint("'#', ", s.newTenant(), values)
				return func() func() {
					keys := s.store(table, "slug, tenant"+columns, values, count)
					return func() { check(assign(keys)) }
				}
			}
			compare := func(through string, tabs, quotes func(keys []int64) error) {
				costs := s.costs(run.rounds,
					assigning("tabs", ", zone, period, fiscal, pattern", ", 'UTC', 'year', 4, 'Q-{yy}/{yy+1}-{n}'", tabs),
					assigning("quotes", "", "", quotes))
				s.costRow(fmt.Sprint(count, " drafts"), through, costs[0], costs[1])
			}
			compare("GORM", func(keys []int64) error {
				return ids.Assign(db, each(keys, func(key int64) tab { return tab{ID: key} }), "Seq")
			}, func(keys []int64) error {
				return ids.Assign(db, each(keys, func(key int64) quote { return quote{ID: key} }), "Number")
			})
			compare("ent", func(keys []int64) error {
				return client.Tab.Update().Where(enttab.IDGTE(int(keys[0]))).AssignSeq().Exec(ctx)
			}, func(keys []int64) error {
				return client.Quote.Update().Where(entquote.IDGTE(int(keys[0]))).AssignNumber().Exec(ctx)
			})
		}
	})
}

func each[From, To any](items []From, convert func(From) To) []To {
	converted := make([]To, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}
