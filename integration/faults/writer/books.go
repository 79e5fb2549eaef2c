package writer

import (
	"context"
	"errors"

	"gorm.io/gorm"

	"github.com/idgen/idgen/integration/entdb/ent"
)

type gormBooks struct{ db *gorm.DB }

func (b gormBooks) create(ctx context.Context, rows ...*invoice) error {
	if len(rows) == 1 {
		return b.db.WithContext(ctx).Create(rows[0]).Error
	}
	return b.db.WithContext(ctx).Create(rows).Error
}

func (b gormBooks) transaction(work func(books) error) error {
	return b.db.Transaction(func(tx *gorm.DB) error { return work(gormBooks{tx}) })
}

type entBooks struct {
	client *ent.Client
	inTx   bool
}

func (b entBooks) create(ctx context.Context, rows ...*invoice) error {
	builders := make([]*ent.InvoiceCreate, len(rows))
	for i, row := range rows {
		builders[i] = b.client.Invoice.Create().SetTenant(row.Tenant).SetNote(row.Note)
		if row.ID != 0 {
			builders[i].SetID(row.ID)
		}
		if row.Number != 0 {
			builders[i].SetNumber(row.Number)
		}
	}
	created, err := b.save(ctx, builders)
	for i, row := range created {
		rows[i].ID, rows[i].Number = row.ID, row.Number
	}
	return err
}

func (b entBooks) save(ctx context.Context, builders []*ent.InvoiceCreate) ([]*ent.Invoice, error) {
	if len(builders) > 1 {
		return b.client.Invoice.CreateBulk(builders...).Save(ctx)
	}
	created, err := builders[0].Save(ctx)
	if err != nil {
		return nil, err
	}
	return []*ent.Invoice{created}, nil
}

func (b entBooks) transaction(work func(books) error) error {
	if b.inTx {
		return b.savepoint(work)
	}
	tx, err := b.client.Tx(context.Background())
	if err != nil {
		return err
	}
	if err := work(entBooks{tx.Client(), true}); err != nil {
		return undone(err, tx.Rollback())
	}
	return tx.Commit()
}

func (b entBooks) savepoint(work func(books) error) error {
	exec := func(statement string) error {
		_, err := b.client.ExecContext(context.Background(), statement)
		return err
	}
	if err := exec("SAVEPOINT attempt"); err != nil {
		return err
	}
	if err := work(b); err != nil {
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
