package adapter

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/internal/model/tagged"
	"github.com/idgen/idgen/internal/sqldialect"
)

// Guard is what one UPDATE assigns in place of its own values, so that its rows keep their numbers. The database
// works an assignment out for exactly the rows that it writes, under their locks, whatever chooses those rows.
// A SELECT before the UPDATE could see others.
type Guard struct {
	model   *Model
	update  *Update
	columns map[int]*guardedColumn
	// refusing are the fields for whose sake the statement may fail.
	refusing []*tagged.Field
	raised   *Gapless
}

// guardedColumn has conditions on the stored row.
type guardedColumn struct {
	// Where one of failIf holds, the statement fails. Where one of keepIf does, the column stays as it is.
	failIf, keepIf []sqldialect.Expr
}

// Guard returns the guard of u, and keeps the numbers that u may write from being issued. The caller assigns what
// [Guard.Value] says, and passes a failure of the UPDATE to [Guard.Failed].
//
// Assignments to tagged columns must come last: on MySQL an assignment sees what earlier ones have written.
func (m *Model) Guard(ctx context.Context, u *Update) (*Guard, error) {
	if m.source.InMemory {
		return m.Unchecked(u), nil
	}
	table, err := m.tableOf(ctx, &u.Statement)
	if err != nil {
		return nil, err
	}
	g, importing := m.newGuard(u), core.IsImport(ctx)
	for _, f := range table.Tagged {
		if err := g.keep(f.Field, importing); err != nil {
			return nil, err
		}
		if m.source.dialect.Known && !importing {
			if err := g.refuse(f.Field); err != nil {
				return nil, err
			}
		}
	}
	g.raised, err = m.followNumbers(ctx, u, table)
	return g, err
}

// Unchecked is [Model.Guard] for a dry run or a mock. It calls no database, refuses nothing, and erases nothing.
func (m *Model) Unchecked(u *Update) *Guard {
	g := m.newGuard(u)
	for _, f := range m.Fields {
		_ = g.keep(f, false) // only a number of our own is read
	}
	return g
}

func (m *Model) newGuard(u *Update) *Guard {
	return &Guard{model: m, update: u, columns: map[int]*guardedColumn{}}
}

// Value returns what to assign to column in place of value, which may be anything that the ORM can write.
// It is the last of the result's Args.
func (g *Guard) Value(column int, value any) (_ sqldialect.Expr, guarded bool) {
	c := g.columns[column]
	if c == nil {
		return sqldialect.Expr{}, false
	}
	name, keeps := g.nameOf(column), sqldialect.AnyOf(c.keepIf)
	if len(c.failIf) > 0 {
		fails := sqldialect.AnyOf(c.failIf)
		keeps.SQL, keeps.Args = g.model.source.dialect.FailIf(fails.SQL, keeps.SQL, name), append(fails.Args, keeps.Args...)
	}
	// The column also gives the placeholder its type.
	return sqldialect.Expr{
		SQL: "CASE WHEN " + keeps.SQL + " THEN " + name + " ELSE ? END", Args: append(keeps.Args, value),
	}, true
}

// Failed returns the error for the caller of an UPDATE that failed with err, which wraps the driver's own.
func (g *Guard) Failed(ctx context.Context, err error) error {
	if len(g.refusing) > 0 && g.model.source.dialect.GuardFired(err) {
		err = fmt.Errorf("%w (a guard stops the statement by provoking this error: %w)", g.refusal(), err)
	}
	return g.raised.Undo(ctx, err)
}

// refusal names all that the guard watches, since the database does not tell which part has failed.
func (g *Guard) refusal() error {
	var fields, columns []string
	for _, f := range g.refusing {
		fields = append(fields, f.Name)
	}
	for column := range g.model.columns {
		if c := g.columns[column]; c != nil && len(c.failIf) > 0 {
			columns = append(columns, g.model.columns[column].Name)
		}
	}
	return refuseChange(strings.Join(fields, " or "), "writing %s would change a stored row's number, or could take it "+
		"to another counter; leave that as it is, use Reassign to move the row with a new number",
		strings.Join(columns, " or "))
}

// keep adds the conditions under which f and its time stay as they are stored.
func (g *Guard) keep(f *tagged.Field, importing bool) error {
	set := g.update.Set
	number, writesNumber := set[f.Index]
	clears := writesNumber && IsEmptyConstant(number)
	if clears && !importing { // a draft's NULL must not become "" or 0
		g.keepIf(f.Index, always)
	}
	at, named := f.TimeColumn()
	when, writesTime := set[at]
	switch datedWith := g.update.DatedWith[f.Index]; {
	case !named || !writesTime || clears && importing:
	case IsEmptyConstant(when):
		g.keepIf(at, g.isNumbered(f))
	case !datedWith.IsZero():
		same, err := g.holds(f, f.Index, datedWith.As(f.ScalarType()))
		g.keepIf(at, sqldialect.Compose("NOT (%s)", same))
		return err
	}
	return nil
}

var always = sqldialect.Expr{SQL: "1 = 1"}

// refuse adds the conditions under which the update would change f, or take it to another counter.
func (g *Guard) refuse(f *tagged.Field) error {
	set := g.update.Set
	at, named := f.TimeColumn()
	if named && !isComputed(set[at]) { // a draft must not store a time that would give it the wrong date later
		if _, err := f.TimeIn(set[at]); err != nil {
			return err
		}
	}
	switch number, written := set[f.Index]; {
	case !written:
	case IsEmptyConstant(number):
		g.failIf(f, f.Index, g.isNumbered(f))
	case isComputed(number) && f.Biz != "":
		return refuseExpression(f, f.Index)
	case f.IsFixed():
		same, err := g.holds(f, f.Index, number)
		if err != nil {
			return err
		}
		g.failIf(f, f.Index, sqldialect.Compose("NOT (%s)", same))
	}
	for _, column := range writtenOf(f, set) {
		if column == f.Index || g.model.readsToCompare(f, column) {
			continue
		}
		moves := g.isNumbered(f)
		if !isComputed(set[column]) {
			stays, err := g.keepsCounter(f, column, set[column])
			if err != nil {
				return err
			}
			moves = sqldialect.Compose("%s AND NOT (%s)", moves, stays)
		}
		g.failIf(f, column, moves)
	}
	return nil
}

// keepsCounter is the condition that the stored row has the same counter of f once value is in column.
func (g *Guard) keepsCounter(f *tagged.Field, column int, value reflect.Value) (sqldialect.Expr, error) {
	if at, _ := f.TimeColumn(); column == at {
		return g.inPeriodOf(f, value)
	}
	return g.holds(f, column, value)
}

// inPeriodOf is the condition that the stored row's time is in the period of value, or that it has none.
func (g *Guard) inPeriodOf(f *tagged.Field, value reflect.Value) (sqldialect.Expr, error) {
	t, err := f.TimeIn(value)
	from, to := f.Series.Span(core.Row{At: t})
	at, _ := f.TimeColumn()
	return sqldialect.Expr{
		// Go's zero time is in the year 1.
		SQL:  fmt.Sprintf("%[1]s IS NULL OR EXTRACT(YEAR FROM %[1]s) <= 1 OR %[1]s >= ? AND %[1]s < ?", g.nameOf(at)),
		Args: []any{f.ToSend(from), f.ToSend(to)},
	}, err
}

// holds is the condition that the stored row has value in column.
func (g *Guard) holds(f *tagged.Field, column int, value reflect.Value) (sqldialect.Expr, error) {
	sent, err := tagged.SentForm(value)
	if err != nil {
		return sqldialect.Expr{}, fmt.Errorf("%s: %w: %s needs a plain value: %w",
			f.Name, core.ErrUnsupported, f.Columns[column].Name, err)
	}
	return g.model.source.dialect.Holds(f.StoredAs(column), g.nameOf(column), sent), nil
}

// isNumbered is the condition that the stored row has a value in f.
func (g *Guard) isNumbered(f *tagged.Field) sqldialect.Expr {
	if f.StoresText() {
		return sqldialect.Expr{SQL: g.nameOf(f.Index) + " <> ''"}
	}
	return sqldialect.Expr{SQL: g.nameOf(f.Index) + " <> 0"}
}

func (g *Guard) nameOf(column int) string { return g.update.Qualifier + g.model.columns[column].Quoted }

func (g *Guard) keepIf(column int, condition sqldialect.Expr) {
	c := g.guarded(column)
	c.keepIf = append(c.keepIf, condition)
}

func (g *Guard) failIf(f *tagged.Field, column int, condition sqldialect.Expr) {
	c := g.guarded(column)
	c.failIf = append(c.failIf, condition)
	if !slices.Contains(g.refusing, f) {
		g.refusing = append(g.refusing, f)
	}
}

func (g *Guard) guarded(column int) *guardedColumn {
	if g.columns[column] == nil {
		g.columns[column] = &guardedColumn{}
	}
	return g.columns[column]
}
