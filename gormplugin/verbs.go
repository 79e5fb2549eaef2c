package gormplugin

// These are what can be done with a number apart from a create. The adapter does the work.

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"gorm.io/gorm"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/gormplugin/internal/batch"
	"github.com/idgen/idgen/gormplugin/internal/statement"
	"github.com/idgen/idgen/internal/model/adapter"
	"github.com/idgen/idgen/internal/model/tagged"
)

// Assign gives a stored row that has no number the next one, and puts it in the struct. That is how a draft with a
// deferred field is issued. rows is a pointer to a struct, or a slice, which is numbered in order. field names a
// segment or gapless field beside the key, as Go or its column does.
//
//	err := ids.Assign(tx, &invoice, "Number")
//
// The stored row decides, under its lock. One that has a number keeps it, so a retry or a double click is safe. The
// scope and the format's fields are read from it, and a struct that holds other values for them is an error. An empty
// at field is set to the present. For a row that an update on db would not find, the error matches both
// [gorm.ErrRecordNotFound] and [core.ErrUnknownRow].
//
// It starts its statement as db.Model does, so a hook may call it with its tx. It joins db's transaction, or opens one,
// which calls may share with [Config].GroupAssign. It runs no hooks, leaves UpdatedAt alone, and writes the field even
// under <-:create.
func (p *Plugin) Assign(db *gorm.DB, rows any, field string) error {
	return p.onField("Assign", db, rows, field, func(c *fieldCall) error {
		return c.issue([]*tagged.Field{c.column}, c.assign)
	})
}

func (c *fieldCall) assign(where string, args []any) ([][]adapter.Issued, error) {
	var issued []adapter.Issued
	call := adapter.Assignment{Statement: *c.statement(c.withoutOwnTimes()), Field: c.column, Where: where, Args: args}
	served, err := c.model.Shared.AssignInGroup(c.ctx, call, func(ctx context.Context) error {
		c.ctx, c.db.Statement.Context = ctx, ctx
		return c.inTransaction(func() (err error) {
			issued, err = c.model.Shared.Assign(ctx, c.statement(c.withoutOwnTimes()), c.column, where, args...)
			return err
		})
	})
	if served != nil {
		issued = []adapter.Issued{served.Issued}
	}
	return [][]adapter.Issued{issued}, err
}

// Reassign moves a stored row to the counter that the struct's per and at fields name. It writes those fields and
// a new number in one statement, and puts the number in the struct. The old number is not issued again. A row that is
// at that counter already keeps its number, and an empty at field keeps the stored time. In all else it is like
// [Plugin.Assign].
//
//	ticket.Project = "OPS"
//	err := ids.Reassign(tx, &ticket, "Key")
//
// If the move would take another of the row's numbers to another counter, it fails with [core.ErrNumberChange].
// Name that field too, as in "Key+Serial".
func (p *Plugin) Reassign(db *gorm.DB, rows any, field string) error {
	names := strings.Split(field, "+")
	return p.onField("Reassign", db, rows, names[0], func(c *fieldCall) error {
		fields := make([]*tagged.Field, len(names))
		for i, name := range names {
			var err error
			if fields[i], err = c.model.Shared.Numbered(name); err != nil {
				return err
			}
		}
		// A struct that has no field for a column leaves that as it is stored.
		moved := slices.DeleteFunc(adapter.Movable(fields...), func(i int) bool { return c.model.Fields[i].Path == nil })
		return c.issue(fields, func(where string, args []any) (issued [][]adapter.Issued, err error) {
			err = c.inTransaction(func() (err error) {
				issued, err = c.model.Shared.Reassign(c.ctx, c.statement(c.withoutOwnTimes()), fields, moved, where, args...)
				return err
			})
			return issued, err
		})
	})
}

// Peek returns the text that a row like this one would get now in a gapless field.
// It writes and locks nothing, so another row may get that number first.
func (p *Plugin) Peek(db *gorm.DB, row any, field string) (text string, err error) {
	err = p.onField("Peek", db, row, field, func(c *fieldCall) (err error) {
		text, err = c.model.Shared.Peek(c.ctx, c.statement(c.withDefaults()), c.column)
		return err
	})
	return text, err
}

// SetNext makes n the next number of the gapless counter that row belongs to, upward or downward. It fails with
// [core.ErrNumberChange] if a stored row of that counter, soft-deleted or not, has n or more.
// It joins db's transaction, or opens one.
func (p *Plugin) SetNext(db *gorm.DB, row any, field string, n int64) error {
	return p.onField("SetNext", db, row, field, func(c *fieldCall) error {
		return c.inTransaction(func() error {
			return c.model.Shared.SetNext(c.ctx, c.statement(c.withDefaults()), c.column, n)
		})
	})
}

// Audit checks each counter of a gapless field for missing and repeated numbers, for texts that the tag cannot read,
// and for being ahead of or behind its rows. Soft-deleted rows count. It reads one snapshot, and blocks no writer.
// A Where on db narrows it to the counters that have a matching row.
//
//	audit, err := ids.Audit(db.Where("tenant_id = ?", 7), &Invoice{}, "Number")
func (p *Plugin) Audit(db *gorm.DB, model any, field string) (audit core.Audit, err error) {
	if db != nil && db.Config != nil {
		db = statement.Start(db).Unscoped()
	}
	err = p.onField("Audit", db, model, field, func(c *fieldCall) (err error) {
		where, args := statement.Conditions(c.db.Statement)
		audit, err = c.model.Shared.Audit(c.ctx, c.statement(batch.Blank(0)), c.column, where, args)
		return err
	})
	return audit, err
}

// issue runs a verb that numbers fields of stored rows, and puts the results in the structs.
func (c *fieldCall) issue(
	fields []*tagged.Field, run func(where string, args []any) ([][]adapter.Issued, error),
) error {
	b := &c.rows.Batch
	if b.Size == 0 {
		return nil
	}
	for _, col := range fields {
		if !b.Row(0).CanSet() || c.model.FieldOf(col).Path == nil {
			return fmt.Errorf("%s: %w: the number cannot be written to a %s; pass a pointer to a struct that has the field",
				col.Name, core.ErrUnsupported, b.Structs.Type())
		}
	}
	issued, err := run(statement.Conditions(c.db.Statement))
	if errors.Is(err, adapter.ErrNoMatch) {
		return fmt.Errorf("%w (%w)", err, gorm.ErrRecordNotFound)
	}
	if err != nil {
		return err
	}
	given := c.plugin.givenTo(c.db.Statement, c.model, b)
	for i, col := range fields {
		for row, result := range issued[i] {
			b.Set(c.model.FieldOf(col), row, result.Value.As(col.ScalarType()))
			if !result.At.IsZero() {
				b.SetTime(c.model.TimeOf(col), row, result.At)
			}
			if result.Drawn {
				given.note(col, row, result.Dated)
			}
			for i, text := range col.Texts {
				if f := c.model.FieldOf(text); f.Path != nil {
					b.Set(f, row, result.Texts[i].As(text.ScalarType()))
				}
				if result.Drawn {
					given.note(text, row, false)
				}
			}
		}
	}
	return nil
}

// fieldCall is one call of a verb.
type fieldCall struct {
	plugin *Plugin
	ctx    context.Context
	db     *gorm.DB
	model  *model
	column *tagged.Field
	rows   *batch.Rows
	// ownTx is set if the verb has begun its transaction itself.
	ownTx bool
}

func (p *Plugin) onField(verb string, db *gorm.DB, rows any, field string, work func(*fieldCall) error) error {
	c, err := p.onRows(verb, db, rows)
	if err != nil {
		return err
	}
	if c.column, err = c.model.Shared.Numbered(field); err != nil {
		return err
	}
	return work(c)
}

// onRows checks a verb's arguments, and returns its call with no column yet.
func (p *Plugin) onRows(verb string, db *gorm.DB, rows any) (*fieldCall, error) {
	if _, err := p.installed(verb); err != nil {
		return nil, err
	}
	switch {
	case db == nil || db.Config == nil || db.Plugins[pluginName] != gorm.Plugin(p):
		return nil, fmt.Errorf("%w: %s needs a gorm.DB that uses this plugin", core.ErrInvalidConfig, verb)
	case db.Error != nil:
		return nil, db.Error
	case db.DryRun:
		return nil, fmt.Errorf("%w: %s has no dry run", core.ErrUnsupported, verb)
	}
	s, err := parse(db, rows)
	if err != nil {
		return nil, err
	}
	if db, err = statement.AsUpdateOf(db, s); err != nil {
		return nil, err
	}
	c := &fieldCall{plugin: p, ctx: db.Statement.Context, db: db, model: p.modelFor(db.Statement)}
	if c.model.err != nil {
		return nil, c.model.err
	}
	if len(c.model.Fields) == 0 {
		return nil, fmt.Errorf("%T: %w: it has no fields", rows, core.ErrInvalidTag)
	}
	b := structsOf(s, reflect.ValueOf(rows))
	if !b.Structs.IsValid() {
		return nil, fmt.Errorf("%s: %w: %s needs a struct or a slice of them, none of which is nil",
			s.Name, core.ErrUnsupported, verb)
	}
	c.rows = batch.NewRows(&c.model.Model, b)
	return c, nil
}

func (c *fieldCall) statement(rows adapter.Rows) *adapter.Statement {
	st := c.plugin.statementOn(c.db.Statement, c.model.tableOf(c.db.Statement).Quoted, rows)
	st.OwnTx = c.ownTx
	return &st
}

func (c *fieldCall) inTransaction(work func() error) error {
	if err := c.model.Shared.PrepareGapless(c.ctx); err != nil {
		return c.column.Named(err)
	}
	_, wasHeld := statement.Conn(c.db.Statement)
	statement.InTransaction(c.db, func() bool {
		_, held := statement.Conn(c.db.Statement)
		c.ownTx = held && !wasHeld
		c.db.Error = work()
		return c.db.Error == nil
	})
	return c.db.Error
}

// withDefaults returns the rows as a create would store them, so that both name the same counter.
func (c *fieldCall) withDefaults() adapter.Rows { return defaulted{c.rows, c.db.NowFunc} }

type defaulted struct {
	*batch.Rows
	now func() time.Time
}

func (d defaulted) Get(row, column int) reflect.Value {
	switch f := d.Model.Fields[column]; {
	case !d.Batch.Lacks(f, row):
	case f.DefaultValueInterface != nil:
		return reflect.ValueOf(f.DefaultValueInterface)
	case f.AutoCreateTime > 0 || f.AutoUpdateTime > 0:
		return reflect.ValueOf(d.now())
	}
	return d.Rows.Get(row, column)
}
