package writer

import (
	"context"
	"errors"

	"gorm.io/gorm"

	"github.com/idgen/idgen/gormplugin"
	"github.com/idgen/idgen/integration/entdb/ent"
)

type gormInvoices struct {
	db  *gorm.DB
	ids *gormplugin.Plugin
}

func (s gormInvoices) create(ctx context.Context, rows ...*invoice) error {
	if len(rows) == 1 {
		return s.db.WithContext(ctx).Create(rows[0]).Error
	}
	return s.db.WithContext(ctx).Create(rows).Error
}

func (s gormInvoices) transaction(work func(invoiceStore) error) error {
	return s.db.Transaction(func(tx *gorm.DB) error { return work(gormInvoices{tx, s.ids}) })
}

type entInvoices struct {
	client *ent.Client
	inTx   bool
}

func (s entInvoices) create(ctx context.Context, rows ...*invoice) error {
	builders := make([]*ent.InvoiceCreate, len(rows))
	for i, row := range rows {
		builders[i] = s.client.Invoice.Create().SetTenant(row.Tenant).SetNote(row.Note)
		if row.ID != 0 {
			builders[i].SetID(row.ID)
		}
		if row.Number != 0 {
			builders[i].SetNumber(row.Number)
		}
	}
	created, err := s.save(ctx, builders)
	for i, row := range created {
		rows[i].ID, rows[i].Number = row.ID, row.Number
	}
	return err
}

func (s entInvoices) save(ctx context.Context, builders []*ent.InvoiceCreate) ([]*ent.Invoice, error) {
	if len(builders) > 1 {
		return s.client.Invoice.CreateBulk(builders...).Save(ctx)
	}
	created, err := builders[0].Save(ctx)
	if err != nil {
		return nil, err
	}
	return []*ent.Invoice{created}, nil
}

func (s entInvoices) transaction(work func(invoiceStore) error) error {
	if s.inTx {
		return s.savepoint(work)
	}
	tx, err := s.client.Tx(context.Background())
	if err != nil {
		return err
	}
	if err := work(entInvoices{tx.Client(), true}); err != nil {
		return undone(err, tx.Rollback())
	}
	return tx.Commit()
}

func (s entInvoices) savepoint(work func(invoiceStore) error) error {
	exec := func(statement string) error {
		_, err := s.client.ExecContext(context.Background(), statement)
		return err
	}
	if err := exec("SAVEPOINT attempt"); err != nil {
		return err
	}
	if err := work(s); err != nil {
		return undone(err, exec("ROLLBACK TO SAVEPOINT attempt"))
	}
	return nil
}

// undone returns cause itself if the rollback succeeded.
func undone(cause, rollback error) error {
	if rollback == nil {
		return cause
	}
	return errors.Join(cause, rollback)
}
