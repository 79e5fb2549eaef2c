package adapter

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math"
	"strconv"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/leafdao"
	"github.com/idgen/idgen/schema"
)

// KeyColumn is a table's integer key, as the ORM quotes its names.
type KeyColumn struct{ Table, Column string }

// AdoptFrom reads the column's highest value on conn, the statement's own
// connection, and makes all later ids higher. settled tells whether that may be
// remembered: nothing learnt inside a SQLite transaction is.
func (q *Sequence) AdoptFrom(ctx context.Context, conn leafdao.Tx, inTx bool, key KeyColumn) (settled bool, err error) {
	if q.source.closed.Load() {
		return false, nil // Fill reports it
	}
	ctx, cancel := context.WithTimeout(ctx, q.source.Generator.Config().WaitTimeout)
	defer cancel()
	provisional := inTx && q.source.Dialect == schema.SQLite
	if provisional {
		// If a SQLite transaction reads before it writes, the write fails with no
		// busy wait whenever another connection is writing.
		_, err = conn.ExecContext(ctx, "UPDATE "+key.Table+" SET "+key.Column+" = "+key.Column+" WHERE 0")
	}
	var highest sql.NullString
	if err == nil {
		err = scanOne(ctx, conn, "SELECT MAX("+key.Column+") FROM "+key.Table, &highest)
	}
	err = q.adopt(highest.String, err)
	return err == nil && !provisional, err
}

func scanOne(ctx context.Context, conn leafdao.Tx, query string, dest *sql.NullString) error {
	rows, err := conn.QueryContext(ctx, query)
	if err != nil {
		return err
	}
	if rows.Next() {
		err = rows.Scan(dest)
	}
	return errors.Join(err, rows.Err(), rows.Close())
}

// Adopts tells whether, as a primary key, the field must start above its table's highest key.
func (q *Sequence) Adopts() bool { return q.source.adopting && q.segment != nil && !q.IsText() }

// adopt makes all later ids higher than highest, which is MAX of the key column as
// text ("" for an empty table), or explains readErr, the failure to read it.
func (q *Sequence) adopt(highest string, readErr error) error {
	if readErr != nil {
		return fmt.Errorf("%s: %w: reading the table's highest key (SkipAdoption turns this off): %w", q.Name, core.ErrUnavailable, readErr)
	}
	n, err := strconv.ParseInt(cmp.Or(highest, "0"), 10, 64) // saturates
	switch {
	case n == math.MaxInt64:
		return fmt.Errorf("%s: %w: the table's highest key is %s", q.Name, core.ErrExhausted, highest)
	case err != nil && !errors.Is(err, strconv.ErrRange):
		return fmt.Errorf("%s: %w: the table's highest key, %q, is not an integer; set SkipAdoption and use start", q.Name, core.ErrInvalidRow, highest)
	}
	q.source.Generator.Segment(q.biz, core.Start(max(n, 0)+1))
	return nil
}
