package writer

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/idgen/idgen/integration/faults/ledger"
	"github.com/idgen/idgen/schema"
)

// InvoicesTable makes the table for [Spec.Invoices]. Its unique index hides no repeated number, since a writer ends
// at the first duplicate key.
const InvoicesTable = "CREATE TABLE invoices (id BIGINT PRIMARY KEY, tenant BIGINT NOT NULL, number BIGINT NOT NULL, " +
	"note VARCHAR(255) NOT NULL, UNIQUE (tenant, number), " +
	"CONSTRAINT " + noteCheck + " CHECK (note <> '" + refusedNote + "'))"

const (
	noteCheck   = "note_allowed"
	refusedNote = "refused"
	// Undone is the note of the invoices that are rolled back.
	Undone = "undone"
)

type invoice struct {
	ID     int64 `idgen:"snowflake"`
	Tenant int64
	Number int64 `idgen:"gapless,biz=invoice,per=Tenant"`
	Note   string
}

// NumberEntry is how the ledger records the committed number of an invoice or a draft.
func NumberEntry(kind ledger.Kind, id, tenant, number int64) ledger.Entry {
	return ledger.Entry{Kind: kind, First: tenant<<32 | number, Count: 1, Owner: id}
}

// invoiceStore writes invoices through one of the ORMs.
type invoiceStore interface {
	// create inserts the rows with one statement, and sets their ids and numbers.
	create(ctx context.Context, rows ...*invoice) error
	createDraft(tenant int64) error
	// assign gives stored drafts their numbers.
	assign(ctx context.Context, drafts []*draft) error
	// transaction is a savepoint if the store is in a transaction already.
	transaction(work func(invoiceStore) error) error
}

// scenario is one way to write invoices. It returns those that it committed.
type scenario func(s invoiceStore, tenant int64) ([]*invoice, error)

func (p *process) gaplessTasks(s invoiceStore, pool *sql.DB) []task {
	tasks := []task{p.invoicing(s), p.invoicing(s)}
	if p.Drafts {
		tasks = append(tasks, p.issuing(s, pool))
	}
	return tasks
}

// invoicing returns the task that takes the scenarios in turn.
func (p *process) invoicing(s invoiceStore) task {
	scenarios := []scenario{
		createOne, createAcrossTenants, retryAfterRollback, rollBackToSavepoint, p.carryOnAfterFailure,
		carryOnAfterDeadline,
	}
	turn := rand.IntN(len(scenarios))
	return func(int64) error {
		turn++
		tenant := currentTenant()
		var committed []*invoice
		err := p.retryDeadlocks(func() (err error) {
			committed, err = scenarios[turn%len(scenarios)](s, tenant)
			return err
		})
		if err != nil {
			return err
		}
		for _, row := range committed {
			p.record(NumberEntry(ledger.Invoices, row.ID, row.Tenant, row.Number))
		}
		return nil
	}
}

// currentTenant returns one of a few. They change as time passes, so that writers keep racing for new counters.
func currentTenant() int64 { return 2 + time.Now().Unix()/4%(1<<20) + rand.Int64N(8) }

// retryDeadlocks runs a deadlock's victim again, as an application would.
func (p *process) retryDeadlocks(work func() error) error {
	for {
		if err := work(); !deadlock(err) {
			return err
		}
		p.update(func(r *Report) { r.Deadlocks++ })
	}
}

// shortDeadline returns a context that ends at a random moment of a write, or after it.
func shortDeadline() (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.Background(), rand.N(200*time.Microsecond<<rand.IntN(7)))
}

func createOne(s invoiceStore, tenant int64) ([]*invoice, error) {
	row := &invoice{Tenant: tenant}
	return []*invoice{row}, s.create(context.Background(), row)
}

func createAcrossTenants(s invoiceStore, tenant int64) ([]*invoice, error) {
	rows := []*invoice{{Tenant: tenant - 1}, {Tenant: tenant}, {Tenant: tenant + 1}, {Tenant: tenant}}
	if rand.IntN(2) == 0 {
		slices.Reverse(rows)
	}
	return rows, s.create(context.Background(), rows...)
}

// undo creates row and rolls it back.
func undo(s invoiceStore, row *invoice) error {
	row.Note = Undone
	return rolledBack(s, func(s invoiceStore) error { return s.create(context.Background(), row) })
}

// rolledBack does work in a transaction or behind a savepoint, and rolls it back.
func rolledBack(s invoiceStore, work func(invoiceStore) error) error {
	changedMind := errors.New("changed my mind")
	err := s.transaction(func(s invoiceStore) error {
		if err := work(s); err != nil {
			return err
		}
		return changedMind
	})
	if err == changedMind { //nolint:errorlint // with another error joined to it, the rollback failed
		return nil
	}
	return err
}

// retryAfterRollback creates a struct again that still has the number of its first try.
func retryAfterRollback(s invoiceStore, tenant int64) ([]*invoice, error) {
	row := &invoice{Tenant: tenant}
	if err := undo(s, row); err != nil {
		return nil, err
	}
	row.Note = "second try"
	return []*invoice{row}, s.create(context.Background(), row)
}

// around does something between two creates of one transaction.
func around(s invoiceStore, tenant int64, between func(invoiceStore) error) ([]*invoice, error) {
	first, last := &invoice{Tenant: tenant}, &invoice{Tenant: tenant}
	return []*invoice{first, last}, s.transaction(func(s invoiceStore) error {
		if err := s.create(context.Background(), first); err != nil {
			return err
		}
		if err := between(s); err != nil {
			return err
		}
		return s.create(context.Background(), last)
	})
}

func rollBackToSavepoint(s invoiceStore, tenant int64) ([]*invoice, error) {
	return around(s, tenant, func(s invoiceStore) error { return undo(s, &invoice{Tenant: tenant}) })
}

func (p *process) carryOnAfterFailure(s invoiceStore, tenant int64) ([]*invoice, error) {
	fail := func(s invoiceStore) error {
		return s.create(context.Background(), &invoice{Tenant: tenant}, &invoice{Tenant: tenant, Note: refusedNote})
	}
	return around(s, tenant, func(s invoiceStore) (err error) {
		if p.Database.Dialect == schema.Postgres { // there a failure ends the transaction, unless it has a savepoint
			err = s.transaction(fail)
		} else {
			err = fail(s)
		}
		if err == nil {
			must(fmt.Errorf("the database took the note %q", refusedNote))
		}
		if strings.Contains(err.Error(), noteCheck) {
			return nil
		}
		return err
	})
}

// carryOnAfterDeadline gives one create of a transaction a deadline of its own, and ignores its error.
func carryOnAfterDeadline(s invoiceStore, tenant int64) ([]*invoice, error) {
	var inTime []*invoice
	others, err := around(s, tenant, func(s invoiceStore) error {
		ctx, cancel := shortDeadline()
		defer cancel()
		if row := (&invoice{Tenant: tenant}); s.create(ctx, row) == nil {
			inTime = append(inTime, row)
		}
		return nil
	})
	return append(others, inTime...), err
}
