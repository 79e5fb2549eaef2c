package gormplugin

// CreateInBatches shows us one batch at a time. So a row of a later batch may come with
// the very id that an earlier batch has drawn, and an upsert would then put it in that row's
// place. GORM does not say that two statements belong together. But its batches are
// parts of one slice, so each starts in memory where the one before it ended.

import (
	"fmt"
	"reflect"
	"sync"
	"time"

	"gorm.io/gorm"

	"github.com/idgen/idgen/internal/adapter"
)

// sequelPatience is how long the caller's slice is kept for a batch that may follow.
const sequelPatience = 10 * time.Second

// earlierRows are the rows that got values in the batches so far.
type earlierRows map[drawnValue]batchRow

type drawnValue struct {
	column int
	text   string
}

type batchRow struct {
	batch *batch
	row   int
}

// sequels has the upserts that may be continued, by the address at which their next batch would start.
type sequels struct{ waiting sync.Map }

type sequel struct {
	earlier earlierRows
	expiry  *time.Timer
}

// sliceOf returns the rows of a statement that may be one of the batches of CreateInBatches.
func (c *create) sliceOf() (rows reflect.Value, ok bool) {
	rows = reflect.Indirect(reflect.ValueOf(c.db.Statement.Dest))
	return rows, rows.Kind() == reflect.Slice && !savesAssociation(c.db.Statement)
}

// takeEarlier returns the rows of the batches that c continues, or nil.
func (c *create) takeEarlier() earlierRows {
	rows, ok := c.sliceOf()
	if !ok {
		return nil
	}
	found, _ := c.model.sequels.waiting.LoadAndDelete(rows.Pointer())
	s, _ := found.(*sequel)
	if s == nil {
		return nil
	}
	s.expiry.Stop()
	return s.earlier
}

// checkEarlier fails if a row comes with a value that was drawn for another row of an earlier batch.
func (c *create) checkEarlier(earlier earlierRows) error {
	for i, col := range c.model.columns {
		for row := 0; len(earlier) > 0 && row < c.batch.size; row++ {
			value := c.batch.text(col.field, row)
			other, taken := earlier[drawnValue{i, value}]
			if !taken || other.batch.address(other.row) == c.batch.address(row) || other.batch.text(col.field, other.row) != value {
				continue
			}
			if c.st.InTx { // that row is rolled back too, and a second try must not find the id twice
				other.batch.store(col.field, other.row, adapter.Value{})
			}
			return fmt.Errorf("%s: a row comes with %s, which a new row of an earlier batch has just been given; "+
				"put the rows that have ids first: %w", col.Name, value, gorm.ErrDuplicatedKey)
		}
	}
	return nil
}

// awaitSequel keeps the rows that have drawn values, if their slice goes on after this batch.
func (c *create) awaitSequel(earlier earlierRows) {
	rows, ok := c.sliceOf()
	if !ok || rows.Cap() == rows.Len() {
		return
	}
	if earlier == nil {
		earlier = earlierRows{}
	}
	for i, col := range c.model.columns {
		repeats := col.Tag.Per != "" || col.Tag.Reset != "" // in another scope, by design
		for row := 0; !repeats && row < c.batch.size; row++ {
			if c.generated(i, row) {
				earlier[drawnValue{i, c.drawn[i][row].String()}] = batchRow{&c.batch, row}
			}
		}
	}
	if len(earlier) == 0 {
		return
	}
	waiting, next, s := &c.model.sequels.waiting, rows.Slice(rows.Len(), rows.Cap()).Pointer(), &sequel{earlier: earlier}
	s.expiry = time.AfterFunc(sequelPatience, func() { waiting.CompareAndDelete(next, s) })
	waiting.Store(next, s)
}
