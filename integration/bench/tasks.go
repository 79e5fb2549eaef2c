package main

import (
	"database/sql"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

func monthEnd(b *bench) {
	b.costTable("Assign of many drafts in one call", "By hand")
	b.eachSite(func(s *site) {
		all := s.books(false)
		for _, run := range []struct{ drafts, rounds int }{{10, 11}, {1000, 5}, {10_000, 3}, {100_000, 1}} {
			if run.drafts > 10_000 && s.name != s.Name {
				continue // at this size round trips hardly count, so one DSN for each server is enough
			}
			count := s.scaled(run.drafts)
			s.compare(fmt.Sprint(count, " drafts"), run.rounds, all, func(b books) job {
				tenant := s.newTenant()
				return func() func() {
					keys := s.storeDrafts(tenant, count)
					return func() { b.assignAll(tenant, keys) }
				}
			})
		}
	})
}

func tenants(b *bench) {
	b.costTable("One batch with an invoice for each of many tenants", "By hand")
	b.eachSite(func(s *site) {
		all := s.books(false)
		for _, count := range []int{s.scaled(10) + 1, s.scaled(100) + 1} {
			s.compare(fmt.Sprint(count, " new tenants"), 2, all, func(b books) job {
				return func() func() { return func() { b.create(s.fresh(count)...) } }
			})
			s.compare(fmt.Sprint(count, " known tenants"), 3, all, func(b books) job {
				known := s.fresh(count)
				return func() func() { return func() { b.create(known...) } }
			})
		}
	})
}

func gaplessImports(b *bench) {
	b.costTable("Importing a new tenant's numbered invoices", "By hand")
	b.eachSite(func(s *site) {
		all := s.books(false)
		for _, count := range []int{s.scaled(10), s.scaled(5000)} {
			s.compare(fmt.Sprint(count, " invoices"), 5, all, func(b books) job {
				return func() func() { return func() { b.importInvoices(s.fresh(1)[0], count) } }
			})
		}
	})
}

// storeInvoices returns a new tenant who has count invoices.
func (s *site) storeInvoices(through books, count int) (tenant int64) {
	tenant = s.newTenant()
	s.store("invoices", "tenant, number", fmt.Sprintf("%d, # - %d", tenant, s.last.Load()), count-1)
	through.create(tenant)
	return tenant
}

func reads(b *bench) {
	b.costTable("Peek and Audit, beside a plain SELECT of the counter or the numbers", "By hand")
	b.eachSite(func(s *site) {
		all := s.books(false)
		for _, run := range []struct{ invoices, rounds int }{{100, 11}, {100_000, 3}} {
			count := s.scaled(run.invoices)
			tenant := s.storeInvoices(all[1], count)
			s.compare(fmt.Sprint("Peek, ", count, " invoices"), 21, all, func(b books) job {
				return func() func() { return func() { b.peek(tenant) } }
			})
			s.compare(fmt.Sprint("Audit, ", count, " invoices"), run.rounds, all, func(b books) job {
				return func() func() { return func() { b.audit(tenant) } }
			})
		}
	})
}

// command counts the start of the process too, which the SQL by hand does not have.
func command(b *bench) {
	dir := must(os.MkdirTemp("", "idgen-bench-"))
	b.atEnd(func() error { return os.RemoveAll(dir) })
	run := func(program string, args ...string) {
		if output, err := exec.Command(program, args...).CombinedOutput(); err != nil {
			check(fmt.Errorf("%s %s: %w: %s", program, args[0], err, output))
		}
	}
	program := filepath.Join(dir, "idgen.exe")
	run("go", "build", "-o", program, "github.com/idgen/idgen/cmd/idgen")

	b.costTable("The command, beside one plain SELECT on a new connection", "By hand")
	b.eachSite(func(s *site) {
		compare := func(name, query string, args ...string) {
			costs := s.costs(3, func() func() {
				return func() { run(program, append(args, "--dsn", s.DSN)...) }
			}, func() func() {
				return func() {
					db := must(sql.Open(s.Driver, s.DSN))
					s.query(db, []any{new(any), new(any)}, query)
					check(db.Close())
				}
			})
			s.costRow(name, "idgen "+args[0], costs[0], costs[1])
		}
		through, stored := s.books(false)[1], 0
		const counters = "SELECT counter, last_number FROM id_gapless"
		for _, count := range []int{s.scaled(100), s.scaled(50_000)} {
			s.storeInvoices(through, count)
			stored += count
			compare(fmt.Sprint(stored, " invoices"), "SELECT tenant, number FROM invoices",
				"audit", "invoices", "number", "--tag", "gapless,biz=invoice,per=Tenant")
		}
		compare("2 counters", counters, "status")
		compare("a segment's ids", counters, "next", "--new", "--biz", "order", "-n", "1000")
	})
}
