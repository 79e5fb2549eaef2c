package writer

import (
	"cmp"
	"context"
	"database/sql"
	"math/rand/v2"
	"sync"
	"time"

	entdraft "github.com/idgen/idgen/integration/entdb/ent/draft"
	"github.com/idgen/idgen/integration/faults/ledger"
	"github.com/idgen/idgen/schema"
)

// DraftsTable makes the table for [Spec.Drafts].
func DraftsTable(dialect schema.Dialect) string {
	instant := map[schema.Dialect]string{schema.MySQL: "DATETIME(6)", schema.Postgres: "TIMESTAMPTZ"}[dialect]
	return "CREATE TABLE drafts (id BIGINT PRIMARY KEY, tenant BIGINT NOT NULL, number BIGINT, " +
		"note VARCHAR(255) NOT NULL, issued_at " + instant + ", UNIQUE (tenant, number))"
}

type draft struct {
	ID       int64 `idgen:"snowflake"`
	Tenant   int64
	Number   *int64 `idgen:"gapless,biz=draft,deferred,per=Tenant"`
	Note     string
	IssuedAt *time.Time
}

func (s gormInvoices) createDraft(tenant int64) error {
	return s.db.Create(&draft{Tenant: tenant}).Error
}

func (s gormInvoices) assign(ctx context.Context, drafts []*draft) error {
	return s.ids.Assign(s.db.WithContext(ctx), drafts, "Number")
}

func (s entInvoices) createDraft(tenant int64) error {
	return s.client.Draft.Create().SetTenant(tenant).Exec(context.Background())
}

func (s entInvoices) assign(ctx context.Context, drafts []*draft) error {
	if len(drafts) == 1 {
		issued, err := s.client.Draft.UpdateOneID(drafts[0].ID).AssignNumber().Save(ctx)
		if err == nil {
			drafts[0].Number = issued.Number
		}
		return err
	}
	ids := make([]int64, len(drafts))
	for i, d := range drafts {
		ids[i] = d.ID
	}
	if err := s.client.Draft.Update().Where(entdraft.IDIn(ids...)).AssignNumber().Exec(ctx); err != nil {
		return err
	}
	for _, d := range drafts { // unlike a query, this sees past the transaction's snapshot
		issued, err := s.client.Draft.UpdateOneID(d.ID).AssignNumber().Save(context.WithoutCancel(ctx))
		if err != nil {
			return err
		}
		d.Number = issued.Number
	}
	return nil
}

// issuing returns the task that adds a draft and issues the oldest ones, which all writers go for at once.
func (p *process) issuing(s invoiceStore, pool *sql.DB) task {
	ways := []func(invoiceStore, []*draft) error{
		issue, issueInGroups, issueInGroups, issueAfterRollback, issueAfterSavepoint, issueAfterDeadline,
	}
	return func(int64) error {
		if err := s.createDraft(currentTenant()); err != nil {
			return err
		}
		drafts, err := oldestDrafts(pool)
		if err != nil || len(drafts) == 0 {
			return err
		}
		rand.Shuffle(len(drafts), func(i, j int) { drafts[i], drafts[j] = drafts[j], drafts[i] })
		if err := p.retryDeadlocks(func() error { return ways[rand.IntN(len(ways))](s, drafts) }); err != nil {
			return err
		}
		for _, d := range drafts {
			p.record(NumberEntry(ledger.Drafts, d.ID, d.Tenant, *d.Number))
		}
		return nil
	}
}

func oldestDrafts(pool *sql.DB) (drafts []*draft, err error) {
	rows, err := pool.Query("SELECT id, tenant FROM drafts WHERE number IS NULL ORDER BY id LIMIT 4")
	if err != nil {
		return nil, err
	}
	defer func() { _ = rows.Close() }()
	for rows.Next() {
		d := &draft{}
		if err := rows.Scan(&d.ID, &d.Tenant); err != nil {
			return nil, err
		}
		drafts = append(drafts, d)
	}
	return drafts, rows.Err()
}

func issue(s invoiceStore, drafts []*draft) error { return s.assign(context.Background(), drafts) }

// issueInGroups has a caller for each draft, all at once. The first has a deadline, and then tries again.
func issueInGroups(s invoiceStore, drafts []*draft) error {
	errs := make([]error, len(drafts))
	var callers sync.WaitGroup
	for i := range drafts {
		callers.Go(func() {
			if i == 0 {
				ctx, cancel := shortDeadline()
				defer cancel()
				_ = s.assign(ctx, drafts[:1])
			}
			errs[i] = issue(s, drafts[i:i+1])
		})
	}
	callers.Wait()
	return cmp.Or(errs...)
}

// issueAfterRollback issues structs that still have the numbers of a first try, which went in another order.
func issueAfterRollback(s invoiceStore, drafts []*draft) error {
	if err := rolledBack(s, func(s invoiceStore) error { return issue(s, drafts) }); err != nil {
		return err
	}
	drafts[0], drafts[len(drafts)-1] = drafts[len(drafts)-1], drafts[0]
	return issue(s, drafts)
}

func issueAfterSavepoint(s invoiceStore, drafts []*draft) error {
	return s.transaction(func(s invoiceStore) error { return issueAfterRollback(s, drafts) })
}

// issueAfterDeadline tries again in the same transaction, whatever became of a first try with a deadline.
func issueAfterDeadline(s invoiceStore, drafts []*draft) error {
	return s.transaction(func(s invoiceStore) error {
		ctx, cancel := shortDeadline()
		defer cancel()
		_ = s.assign(ctx, drafts)
		return issue(s, drafts)
	})
}
