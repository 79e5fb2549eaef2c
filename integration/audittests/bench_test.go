package audittests

import (
	"database/sql"
	"fmt"
	"math/rand/v2"
	"runtime"
	"runtime/metrics"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/integration/dbtest"
	"github.com/idgen/idgen/internal/model/audit"
	"github.com/idgen/idgen/internal/sqldialect"
)

// benchCase is two years of invoices.
type benchCase struct {
	name    string
	tenants int
	// items complete the tag.
	items    string
	shuffled bool
}

var benchCases = []benchCase{
	{name: "tenants", tenants: 500, items: "format=INV-{yyyy}-{n},width=6"},
	{name: "shuffled", tenants: 1, items: "format=INV-{yyyy}-{n},width=6", shuffled: true},
	{name: "luhn", tenants: 500, items: "format={yyyy}{n}{luhn},width=6"},
	{name: "at", tenants: 500, items: "at=issued,zone=Europe/Berlin"},
}

// BenchmarkAudit reports an audit's time as a multiple of a plain SELECT of the same columns, and its peak heap.
//
//	go test -run '^$' -bench Audit -benchtime 3x ./integration/audittests
func BenchmarkAudit(b *testing.B) {
	for _, engine := range append(dbtest.Servers(), dbtest.SQLite) {
		for _, c := range benchCases {
			for _, rows := range []int{100_000, 1_000_000} {
				b.Run(fmt.Sprintf("%s/%s/%d", engine.Name, c.name, rows), func(b *testing.B) {
					benchmarkAudit(b, openBooks(b, engine.Create(b)), c, rows)
				})
			}
		}
	}
}

func benchmarkAudit(b *testing.B, books *books, c benchCase, count int) {
	req := fillInvoices(books, c, count)
	var plain, audited time.Duration
	var heap uint64
	for b.Loop() {
		start := time.Now()
		require.NoError(b, selectPlain(books, req.Table))
		plain += time.Since(start)

		stop := watchHeap()
		start = time.Now()
		result := books.audit(req)
		audited += time.Since(start)
		heap = max(heap, stop())
		require.Equal(b, fmt.Sprintf("OK: %d numbered rows in %d counters", count, 2*c.tenants), result.String())
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(audited)/float64(b.N*count), "ns/row")
	b.ReportMetric(float64(audited)/float64(plain), "x-select")
	b.ReportMetric(float64(heap)/1e6, "MB-heap")
}

func fillInvoices(books *books, c benchCase, count int) audit.Request {
	books.exec("CREATE TABLE invoices (tenant BIGINT, issued " + books.timeType + ", number VARCHAR(20))")
	table, each := books.table("invoices", "gapless,biz=invoice,per=tenant,reset=year,"+c.items), count/c.tenants/2
	rows := make([][]any, 0, count)
	for year := 2026; year <= 2027; year++ {
		for i := range each * c.tenants {
			tenant, n := i%c.tenants, int64(i/c.tenants+1)
			row := core.Row{Per: []core.Value{{Text: fmt.Sprint(tenant)}}, At: time.Date(year, 1, 1, 0, 0, i, 0, time.UTC)}
			rows = append(rows, []any{tenant, row.At, table.Field.Series.Text(row, n)})
			if n == int64(each) {
				books.setCounter(table.Field.Series.Counter(row), 1, n)
			}
		}
	}
	if c.shuffled {
		rand.New(rand.NewPCG(1, 1)).Shuffle(count, func(i, j int) { rows[i], rows[j] = rows[j], rows[i] })
	}
	books.insert("invoices", rows)
	return audit.Request{Table: table}
}

// selectPlain reads the columns that an audit of table needs.
func selectPlain(books *books, table audit.Table) error {
	columns, dest := "number, tenant", []any{new(string), new(int64)}
	if table.Field.Tag.At != "" {
		columns, dest = columns+", issued", append(dest, new(time.Time))
	}
	scan := func(rows *sql.Rows) error { return rows.Scan(dest...) }
	return sqldialect.EachRow(books.t.Context(), books.db, "SELECT "+columns+" FROM invoices", nil, scan)
}

// watchHeap samples the heap, garbage included, until stop returns its peak.
func watchHeap() (stop func() uint64) {
	runtime.GC()
	peak := make(chan uint64)
	go func() {
		sample := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
		for most := uint64(0); ; {
			metrics.Read(sample)
			most = max(most, sample[0].Value.Uint64())
			select {
			case peak <- most:
				return
			case <-time.After(2 * time.Millisecond):
			}
		}
	}()
	return func() uint64 { return <-peak }
}
