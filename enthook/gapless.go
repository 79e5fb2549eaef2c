package enthook

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/internal/adapter"
)

// sendGapless draws the gapless numbers and sends the INSERT in one transaction, which it opens if there is none.
func (in *insertion) sendGapless(ctx context.Context) (err error) {
	if err := in.checkGapless(ctx); err != nil {
		return err
	}
	if in.statement.InTx {
		return in.numberAndSend(ctx)
	}
	d, outside, statement := in.driver, in.route, in.statement
	tx, err := d.inner.Tx(ctx)
	if err != nil {
		return fmt.Errorf("%s: %w: starting a transaction for its gapless number: %w", in.entity.name, core.ErrUnavailable, err)
	}
	in.route = &route{driver: d, session: session{tx}}
	in.statement.Conn, in.statement.InTx = &in.session, true
	sent := false
	defer func() {
		in.route, in.statement = outside, statement
		if endErr := d.endOwnTx(ctx, tx, sent); sent {
			err = endErr
		}
	}()
	err = in.numberAndSend(ctx)
	sent = err == nil
	return err
}

// checkGapless refuses the creates that could leave a gap.
func (in *insertion) checkGapless(ctx context.Context) error {
	for _, f := range in.entity.fields {
		if !f.IsGapless() {
			continue
		}
		_, isTx := connOf(in.driver.inner).(*sql.Tx)
		switch draws := !core.IsImport(ctx) || in.addsEdges || slices.ContainsFunc(in.cellsOf(f), isStandIn); {
		case draws && in.sql.IsUpsert():
			return fmt.Errorf("%s: %w: an upsert would use up a gapless number for a row that exists; query the row, then update or create it",
				f.Name, core.ErrUnsupported)
		case in.driver.bound && !isTx:
			return fmt.Errorf("%s: %w: a gapless number needs a transaction, which ent cannot open on a single connection; give the driver a *sql.Tx or a *sql.DB",
				f.Name, core.ErrUnsupported)
		}
	}
	return nil
}

func (in *insertion) numberAndSend(ctx context.Context) error {
	numbers, err := in.entity.model.FillGapless(ctx, &in.statement, func(d *adapter.FieldFiller) bool {
		return in.addsEdges && !in.Get(0, d.Index).IsValid()
	})
	if err != nil {
		return err
	}
	if err := in.send(ctx); err != nil {
		undoErr := numbers.Undo(ctx, err)
		if undoErr != nil && in.tx != nil {
			in.tx.gap.Store(&undoErr)
		}
		if undoErr != nil {
			return errors.Join(err, undoErr)
		}
		return err
	}
	for _, f := range in.entity.fields {
		if f.IsGapless() {
			copy(in.drawnOf(f), numbers.Drawn(f.FieldFiller))
		}
	}
	return nil
}
