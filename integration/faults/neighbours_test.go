package faults

import (
	"database/sql"
	"errors"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/integration/dbtest"
	"github.com/idgen/idgen/integration/faults/ledger"
	"github.com/idgen/idgen/leafdao"
)

// neighbour is another program's way to reserve ids from the row "order".
type neighbour struct {
	format       leafdao.Format
	update, read string
	// below is how far the last id that it owns is below max_id.
	below int64
}

func (n neighbour) reserve(db *sql.DB) (ledger.Entry, error) {
	tx, err := db.Begin()
	if err != nil {
		return ledger.Entry{}, err
	}
	var maxID, step int64
	if _, err = tx.Exec(n.update); err == nil {
		err = tx.QueryRow(n.read).Scan(&maxID, &step)
	}
	if err != nil {
		return ledger.Entry{}, errors.Join(err, tx.Rollback())
	}
	return ledger.Entry{First: maxID - n.below - step + 1, Count: step}, tx.Commit()
}

func TestSharingARowWithAnotherProgram(t *testing.T) {
	t.Parallel()
	const step, rounds = 7, 40
	for name, n := range map[string]neighbour{
		"the Java procedure": {
			leafdao.IDSegment,
			"UPDATE id_segment SET max_id = max_id + step, version = version + 1 WHERE business_type = 'order'",
			"SELECT max_id, step FROM id_segment WHERE business_type = 'order'", 0,
		},
		"Leaf": {
			leafdao.LeafAlloc,
			"UPDATE leaf_alloc SET max_id = max_id + step WHERE biz_tag = 'order'",
			"SELECT max_id, step FROM leaf_alloc WHERE biz_tag = 'order'", 1,
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dbtest.Each(t, dbtest.Shared(), func(t *testing.T, d dbtest.Database) {
				store, err := leafdao.New(d.Open(t), leafdao.Config{Dialect: d.Dialect, Format: n.format})
				require.NoError(t, err)
				orders := generatorOn(t, store, core.Config{MaxStep: 3 * step}).Segment("order", core.Step(step))
				theirPool := d.Open(t)

				// Each round races the two, so that their ranges have many boundaries.
				require.NoError(t, orders.Warm(t.Context()))
				var entries []ledger.Entry
				for range rounds {
					ours := make([]int64, 4*step)
					var drawing sync.WaitGroup
					drawing.Go(func() { assert.NoError(t, orders.Fill(t.Context(), ours)) })
					theirs, err := n.reserve(theirPool)
					drawing.Wait()
					require.NoError(t, err)
					entries = append(append(entries, theirs), ledger.Runs(ledger.Segments, 1, ours)...)
				}
				assert.EqualValues(t, 5*step*rounds, distinct(t, entries))
				assert.EqualValues(t, 1, entries[0].First)
				boundaries := 0
				for i, e := range entries[1:] {
					if before := entries[i]; before.Owner != e.Owner && before.First+before.Count == e.First {
						boundaries++
					}
				}
				assert.Greater(t, boundaries, rounds/2, "ranges of the two that touch")
			})
		})
	}
}
