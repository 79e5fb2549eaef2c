package gormplugin

// A struct keeps what a transaction wrote into it, also if that is rolled back, and nothing tells the plugin of a
// rollback. When the application runs the transaction again, such a number would look like an import that does not
// say so. So the plugin remembers which numbers and times it gave to which rows, and takes those for its own.

import (
	"hash/maphash"
	"reflect"
	"time"

	"gorm.io/gorm"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/gormplugin/internal/batch"
	"github.com/idgen/idgen/internal/bounded"
	"github.com/idgen/idgen/internal/model/adapter"
	"github.com/idgen/idgen/internal/model/tagged"
)

// maxGiven bounds the memory at about 5 MB, of which half is certain to be kept: a row takes one
// entry for a number, one for its time and one for each text.
// A number that has been forgotten is refused, like any that the application has set.
const maxGiven = 1 << 18

// givenValues has the hashes of what the plugin has lately written into structs.
type givenValues struct {
	seed   maphash.Seed
	hashes *bounded.Map[uint64, struct{}]
}

func newGivenValues() givenValues {
	return givenValues{maphash.MakeSeed(), bounded.NewMap[uint64, struct{}](maxGiven)}
}

// givenRows is givenValues for the rows of one statement.
type givenRows struct {
	givenValues
	model *batch.Model
	rows  *batch.Batch
	table string
}

func (p *Plugin) givenTo(stmt *gorm.Statement, m *model, rows *batch.Batch) givenRows {
	return givenRows{p.given, &m.Model, rows, m.tableOf(stmt).Quoted}
}

// hash stands for a row's number, or with a time for that number having come with that time.
func (g givenRows) hash(col *tagged.Field, row int, at time.Time) uint64 {
	var h maphash.Hash
	h.SetSeed(g.seed)
	add := func(text string) { _, _ = h.WriteString(text); _ = h.WriteByte(0) }
	add(g.table)
	add(col.DBName)
	add(g.rows.Text(g.model.FieldOf(col), row))
	for _, key := range g.model.Keys {
		add(g.rows.Text(g.model.Fields[key], row))
	}
	maphash.WriteComparable(&h, at.UnixMilli())
	return h.Sum64()
}

// note remembers the number that a row now has in col, and its time if the plugin has dated it.
func (g givenRows) note(col *tagged.Field, row int, dated bool) {
	g.hashes.Put(g.hash(col, row, time.Time{}), struct{}{})
	if dated {
		g.hashes.Put(g.hash(col, row, g.timeOf(col, row)), struct{}{})
	}
}

// gave tells whether the plugin gave a row the number that it has in col, and also the time that it has.
func (g givenRows) gave(col *tagged.Field, row int) (number, at bool) {
	if tagged.IsEmpty(g.rows.Value(g.model.FieldOf(col), row)) {
		return false, false
	}
	if _, number = g.hashes.Get(g.hash(col, row, time.Time{})); number && !g.timeOf(col, row).IsZero() {
		_, at = g.hashes.Get(g.hash(col, row, g.timeOf(col, row)))
	}
	return number, at
}

func (g givenRows) timeOf(col *tagged.Field, row int) time.Time {
	if f := g.model.TimeOf(col); f.Field != nil {
		return adapter.TimeOf(g.rows.Value(f, row))
	}
	return time.Time{}
}

func (c *create) given() givenRows { return c.plugin.givenTo(c.db.Statement, c.model, &c.Batch) }

// dropOwnValues empties the numbers and times that an earlier try has left in rows which are about to be inserted.
func (c *create) dropOwnValues() {
	if core.IsImport(c.db.Statement.Context) {
		return
	}
	type place struct {
		field batch.Field
		row   int
	}
	var own []place // two numbers may share a time, so all are found before any is emptied
	given := c.given()
	for _, col := range c.Model.Tagged {
		for row := 0; col.InTransaction() && row < c.Batch.Size; row++ {
			number, at := given.gave(col, row)
			if number {
				own = append(own, place{c.Model.FieldOf(col), row})
			}
			if at {
				own = append(own, place{c.Model.TimeOf(col), row})
			}
		}
	}
	for _, p := range own {
		c.Batch.Set(p.field, p.row, reflect.Value{})
	}
}

// noteOwnValues follows the INSERT, since the database may be the one to give the rows their keys.
func (c *create) noteOwnValues(numbers *adapter.Gapless) {
	given := c.given()
	for _, col := range c.Model.Tagged {
		for row, v := range numbers.Drawn(col) {
			if !v.IsZero() {
				given.note(col, row, c.LacksTime(col, row))
			}
		}
	}
}

// withoutOwnTimes returns a verb's rows with no time where the plugin has set it, so that the stored one counts.
func (c *fieldCall) withoutOwnTimes() adapter.Rows {
	return ownTimesHidden{c.rows, c.plugin.givenTo(c.db.Statement, c.model, &c.rows.Batch)}
}

type ownTimesHidden struct {
	*batch.Rows
	given givenRows
}

func (h ownTimesHidden) Get(row, column int) reflect.Value {
	for _, col := range h.Model.Tagged {
		if at, named := col.TimeColumn(); named && at == column {
			if _, own := h.given.gave(col, row); own {
				return reflect.Value{}
			}
		}
	}
	return h.Rows.Get(row, column)
}
