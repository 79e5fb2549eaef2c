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

	"github.com/idgen/idgen/gormplugin/internal/batch"
	"github.com/idgen/idgen/gormplugin/internal/statement"
	"github.com/idgen/idgen/internal/tagged"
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
	batch *batch.Batch
	row   int
}

// sequels has the upserts that may be continued, by the address at which their next batch would start.
type sequels struct{ waiting sync.Map }

type sequel struct {
	earlier earlierRows
	expiry  *time.Timer
}

// joinEarlierBatches checks an upsert against the batches that it continues, and keeps its own rows for the next.
func (c *create) joinEarlierBatches() error {
	rows := reflect.Indirect(reflect.ValueOf(c.db.Statement.Dest))
	if rows.Kind() != reflect.Slice || statement.SavesAssociation(c.db.Statement) {
		return nil
	}
	earlier := c.model.sequels.take(rows.Pointer())
	if err := c.checkEarlier(earlier); err != nil || rows.Cap() == rows.Len() {
		return err
	}
	if earlier = c.addDrawnRows(earlier); len(earlier) > 0 {
		c.model.sequels.await(rows.Slice(rows.Len(), rows.Cap()).Pointer(), earlier)
	}
	return nil
}

func (s *sequels) await(address uintptr, earlier earlierRows) {
	next := &sequel{earlier: earlier}
	next.expiry = time.AfterFunc(sequelPatience, func() { s.waiting.CompareAndDelete(address, next) })
	s.waiting.Store(address, next)
}

// take returns the rows of the batches that end at address, or nil.
func (s *sequels) take(address uintptr) earlierRows {
	found, _ := s.waiting.LoadAndDelete(address)
	next, _ := found.(*sequel)
	if next == nil {
		return nil
	}
	next.expiry.Stop()
	return next.earlier
}

// checkEarlier fails if a row comes with a value that was drawn for another row of an earlier batch.
func (c *create) checkEarlier(earlier earlierRows) error {
	for i, col := range c.model.Columns {
		for row := 0; len(earlier) > 0 && row < c.Batch.Size; row++ {
			value := c.Batch.Text(col.Field, row)
			other, taken := earlier[drawnValue{i, value}]
			if !taken || other.batch.Address(other.row) == c.Batch.Address(row) || other.batch.Text(col.Field, other.row) != value {
				continue
			}
			if c.st.InTx { // that row is rolled back too, and a second try must not find the id twice
				other.batch.Store(col.Field, other.row, tagged.Value{})
			}
			return fmt.Errorf("%s: a row comes with %s, which a new row of an earlier batch has just been given; "+
				"put the rows that have ids first: %w", col.Name, value, gorm.ErrDuplicatedKey)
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
	for i, col := range c.model.Columns {
		repeats := col.Tag.Per != "" || col.Tag.Reset != "" // in another scope, by design
		for row := 0; !repeats && row < sent.Size; row++ {
			if c.HoldsDrawn(i, row) {
				earlier[drawnValue{i, c.Drawn[i][row].String()}] = batchRow{&sent, row}
			}
		}
	}
	return earlier
}
