package numbertests

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/integration/dbtest"
	"github.com/idgen/idgen/schema"
)

type drawFunc func(ctx context.Context, tx *sql.Tx, tenant string) (int64, error)

// byHand is what an application would write without idgen, for counters that exist.
func byHand(p *process) drawFunc {
	return func(ctx context.Context, tx *sql.Tx, tenant string) (n int64, err error) {
		if p.dialect != schema.MySQL {
			err = tx.QueryRowContext(ctx, p.bind("UPDATE counters SET n = n + 1 WHERE tenant = ? RETURNING n"), tenant).Scan(&n)
			return n, err
		}
		res, err := tx.ExecContext(ctx, "UPDATE counters SET n = LAST_INSERT_ID(n + 1) WHERE tenant = ?", tenant)
		if err != nil {
			return 0, err
		}
		return res.LastInsertId()
	}
}

func bySeries(s *core.Series) drawFunc {
	return func(ctx context.Context, _ *sql.Tx, tenant string) (int64, error) { return s.Next(ctx, scope(tenant)) }
}

func createInvoice(p *process, draw drawFunc, tenant string) error {
	return invoicer{process: p}.transact(sql.LevelDefault, func(ctx context.Context, tx *sql.Tx) (bool, error) {
		n, err := draw(ctx, tx, tenant)
		if err == nil {
			_, err = tx.Exec(p.bind("INSERT INTO invoices VALUES (?, ?)"), tenant, n)
		}
		return true, err
	})
}

// BenchmarkGaplessCreate takes turns between idgen and a hand-written UPDATE and
// INSERT, so that both meet the same machine, and reports the ratio of their times.
func BenchmarkGaplessCreate(b *testing.B) {
	for _, engine := range append(dbtest.Servers(), dbtest.SQLite) {
		b.Run(engine.Name, func(b *testing.B) {
			p := start(b, engine.Create(b), core.Config{})
			dbtest.Exec(b, p.db, invoiceTable, "CREATE TABLE counters (tenant VARCHAR(20) PRIMARY KEY, n BIGINT NOT NULL)",
				"INSERT INTO counters VALUES ('hand', 0)")
			timed := func(draw drawFunc, tenant string) float64 {
				began := time.Now()
				if err := createInvoice(p, draw, tenant); err != nil {
					b.Fatal(err)
				}
				return time.Since(began).Seconds()
			}
			ours, theirs := bySeries(p.series(b, invoiceTag)), byHand(p)
			timed(ours, "ours")
			var oursTook, theirsTook float64
			for b.Loop() {
				oursTook += timed(ours, "ours")
				theirsTook += timed(theirs, "hand")
			}
			b.ReportMetric(oursTook/theirsTook, "x-by-hand")
		})
	}
}

// BenchmarkGaplessScopes has 8 writers share more and more counters.
func BenchmarkGaplessScopes(b *testing.B) {
	for _, engine := range dbtest.Servers() {
		for _, scopes := range []int{1, 2, fleetSize} {
			b.Run(fmt.Sprint(engine.Name, "/scopes=", scopes), func(b *testing.B) {
				p := start(b, engine.Create(b), core.Config{})
				p.db.SetMaxIdleConns(fleetSize)
				dbtest.Exec(b, p.db, invoiceTable)
				draw := bySeries(p.series(b, invoiceTag))
				write := func(creates int) {
					var begun atomic.Int64
					var writers sync.WaitGroup
					errs := make([]error, fleetSize)
					for i := range errs {
						writers.Go(func() {
							for errs[i] == nil && begun.Add(1) <= int64(creates) {
								errs[i] = createInvoice(p, draw, fmt.Sprint(i%scopes))
							}
						})
					}
					writers.Wait()
					if err := errors.Join(errs...); err != nil {
						b.Fatal(err)
					}
				}
				write(4 * fleetSize)
				b.ResetTimer()
				write(b.N)
			})
		}
	}
}
