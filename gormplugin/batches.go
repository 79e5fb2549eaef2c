package gormplugin

// CreateInBatches shows us one batch at a time. So a row of a later batch may come with
// the very id that an earlier batch has drawn, and an upsert would then put it in that row's
// place. GORM does not say that two statements belong together. But its batches run in one
// transaction, and are parts of one slice, so each starts in memory where the one before it ended.

import (
	"fmt"
	"reflect"
	"sync"
	"time"

	"gorm.io/gorm"

	"github.com/idgen/idgen/gormplugin/internal/batch"
	"github.com/idgen/idgen/gormplugin/internal/statement"
	"github.com/idgen/idgen/gormplugin/internal/upsert"
	"github.com/idgen/idgen/internal/model/tagged"
)

// nextBatchTimeout is how long the caller's slice is kept for a batch that may follow.
const nextBatchTimeout = 10 * time.Second

// earlierRows are the rows that got values in the batches so far.
type earlierRows map[drawnValue]batchRow

type drawnValue struct {
	column int
	text   string
}

type batchRow struct {
	batch *batch.Batch
	row   int
}

// awaitedBatches has an awaitedBatch for each batchStart.
type awaitedBatches struct{ waiting sync.Map }

// batchStart is a transaction, and the address of a batch's first row.
type batchStart struct {
	tx      gorm.ConnPool
	address uintptr
}

type awaitedBatch struct {
	earlier earlierRows
	expiry  *time.Timer
}

// joinEarlierBatches checks an upsert against the batches that it continues, and keeps its own rows for the next.
func (c *create) joinEarlierBatches() error {
	stmt := c.db.Statement
	rows := reflect.Indirect(reflect.ValueOf(stmt.Dest))
	tx, _ := statement.Conn(stmt)
	if rows.Kind() != reflect.Slice || !statement.MayBeOneOfBatches(c.db) || !isPointer(tx) {
		return nil
	}
	earlier := c.model.awaitedBatches.take(batchStart{tx, rows.Pointer()})
	if err := c.checkEarlier(earlier); err != nil || rows.Cap() == rows.Len() {
		return err
	}
	if earlier = c.addDrawnRows(earlier); len(earlier) > 0 {
		c.model.awaitedBatches.await(batchStart{tx, rows.Slice(rows.Len(), rows.Cap()).Pointer()}, earlier)
	}
	return nil
}

func (a *awaitedBatches) await(start batchStart, earlier earlierRows) {
	next := &awaitedBatch{earlier: earlier}
	next.expiry = time.AfterFunc(nextBatchTimeout, func() { a.waiting.CompareAndDelete(start, next) })
	a.waiting.Store(start, next)
}

// take returns the rows of the batches that end at start, or nil.
func (a *awaitedBatches) take(start batchStart) earlierRows {
	found, _ := a.waiting.LoadAndDelete(start)
	next, _ := found.(*awaitedBatch)
	if next == nil {
		return nil
	}
	next.expiry.Stop()
	return next.earlier
}

// checkEarlier fails if a row comes with a value that was drawn for another row of an earlier batch.
func (c *create) checkEarlier(earlier earlierRows) error {
	for i, col := range c.model.Tagged {
		for row := 0; len(earlier) > 0 && row < c.Batch.Size; row++ {
			value := c.Batch.Text(c.Model.FieldOf(col), row)
			other, taken := earlier[drawnValue{i, value}]
			if !taken || other.batch.Address(other.row) == c.Batch.Address(row) ||
				other.batch.Text(c.Model.FieldOf(col), other.row) != value {
				continue
			}
			// That row is rolled back too, and a second try must not find the id twice.
			other.batch.Store(c.Model.FieldOf(col), other.row, tagged.Value{})
			return fmt.Errorf("%s: a row comes with %s, which a new row of an earlier batch has just been given; "+
				"put the rows that have ids first: %w", col.Name, value, upsert.ErrTaken)
		}
	}
	return nil
}

func (c *create) addDrawnRows(earlier earlierRows) earlierRows {
	if earlier == nil {
		earlier = earlierRows{}
	}
	sent := c.Batch
	if sent.Maps == nil {
		sent.Structs = sent.Structs.Slice(0, sent.Size) // RETURNING may shorten the caller's slice
	}
	for i, col := range c.model.Tagged {
		// A scoped number repeats in other scopes.
		for row := 0; !col.IsScoped() && row < sent.Size; row++ {
			if c.HoldsDrawn(i, row) {
				earlier[drawnValue{i, c.Drawn[i][row].String()}] = batchRow{&sent, row}
			}
		}
	}
	return earlier
}
