package adopt

import (
	"cmp"
	"log/slog"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/internal/bounded"
	"github.com/idgen/idgen/internal/flight"
	"github.com/idgen/idgen/internal/model/tagged"
	"github.com/idgen/idgen/internal/sqldialect"
	"github.com/idgen/idgen/leafdao"
)

const (
	// maxAvoided bounds a field's avoided numbers at a few megabytes. If one is forgotten and then drawn, the unique
	// index refuses it, and one create fails.
	maxAvoided = 1 << 19
	// maxRemembered bounds the counters whose collisions and late scans are remembered. To forget one costs one more
	// collision, or one more read.
	maxRemembered = 4096
)

// Column is a tagged field in one table.
type Column struct {
	*tagged.Field
	Table *Table
	// Fault is nil, or why no number may be drawn for the column.
	Fault error
	// lacksIndex is set if the only fault is a missing unique index.
	lacksIndex bool

	adopter *Adopter
	// warnAbove is the number above which a warning says that the field is running out of ids.
	warnAbove int64
	field     *fieldState
	*columnState
}

// fieldState is what a process learns of a field. It holds for all the tables that the model's rows go to.
type fieldState struct {
	// avoided are numbers that rows have, and that the counter was not raised past, such as strays. A draw leaves them
	// out. Nearly always there are none, and anyAvoided then spares it the look-up.
	avoided    *bounded.Map[int64, struct{}]
	anyAvoided atomic.Bool

	warnedOfLimit, warnedOfStray, warnedOfRefusal atomic.Bool
}

func newFieldState() *fieldState {
	return &fieldState{avoided: bounded.NewMap[int64, struct{}](maxAvoided)}
}

// columnState is what a process learns of a column. It outlasts a new reading of the catalog, which makes a new Column.
type columnState struct {
	// adopted is set once [Column.Adopt] has done its work, and hasDrawn after the first draw.
	adopted, hasDrawn atomic.Bool
	// adoptedIn is the SQLite transaction in which Adopt has run, while a rollback could still undo its work.
	adoptedIn atomic.Pointer[leafdao.Tx]
	// recorded is set once the store is known to have a lasting record of the table.
	recorded atomic.Bool
	// mustLookUp is set once the table is known to hold scrambled values that the counter may yet issue. Each new one is
	// then looked up first; see [Column.DrawFree].
	mustLookUp atomic.Bool
	// collided has, by counter, the lowest number drawn by an INSERT that has collided.
	collided    *bounded.Map[string, int64]
	anyCollided atomic.Bool
	// scans are the reads that are running in the background, by counter. lateScans has the results of those that
	// ended after their callers had stopped waiting.
	scans     flight.Group[string, scanResult]
	lateScans *bounded.Map[string, lateScan]
}

func newColumnState() *columnState {
	return &columnState{
		collided: bounded.NewMap[string, int64](maxRemembered), lateScans: bounded.NewMap[string, lateScan](maxRemembered),
	}
}

func (t *Table) newColumn(position int) *Column {
	ts := t.tables
	c := &Column{
		Field: ts.fields[position].In(t.Name, t.Stored), Table: t,
		adopter: ts.adopter, field: ts.fieldStates[position], columnState: t.columns[position],
	}
	// Only a plain counter warns at three quarters. Snowflakes and scrambled numbers are that high from the start.
	if c.warnAbove = c.Limit(); c.Biz != "" && c.Tag.Scramble == 0 {
		c.warnAbove -= c.warnAbove / 4
	}
	return c
}

// CheckDrawn returns an error unless the field and the column hold v, and warns once when they near their end.
func (c *Column) CheckDrawn(v tagged.Value) error {
	if v.Number <= c.warnAbove && v.Text == "" {
		return nil
	}
	if err := c.CheckFit(v); err != nil {
		return cmp.Or(c.Fault, err)
	}
	if v.Number > c.warnAbove && !c.field.warnedOfLimit.Swap(true) {
		c.warn("idgen: a field has used three quarters of its ids; widen it and its column",
			"type", c.Type.String(), "id", v.Number, "limit", c.Limit())
	}
	return nil
}

func (c *Column) isNamed(column string) bool { return strings.EqualFold(column, c.DBName) }

// uniqueIndexes returns the unique indexes that have the column. If the catalog could not be read, it goes by those
// that the model declares.
func (c *Column) uniqueIndexes() []sqldialect.Index {
	indexes := c.Table.Indexes
	if !c.Table.isDescribed() {
		indexes = c.Table.tables.declared.Indexes()
	}
	lacks := func(index sqldialect.Index) bool { return !index.Unique || !index.Has(c.DBName) }
	return slices.DeleteFunc(slices.Clone(indexes), lacks)
}

// reserved returns the highest number that this generator has reserved of row's counter.
func (c *Column) reserved(row core.Row) int64 { return c.Series.Reserved(row) }

func (c *Column) warn(message string, args ...any) {
	logger := cmp.Or(c.adopter.cfg.Generator.Config().Logger, slog.Default())
	logger.Warn(message, append([]any{"field", c.Name, "table", c.Table.Name, "biz", c.Biz}, args...)...)
}
