package enthook

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"entgo.io/ent"
	entsql "entgo.io/ent/dialect/sql"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/enthook/internal/entcode"
	"github.com/idgen/idgen/internal/model/adapter"
	"github.com/idgen/idgen/internal/model/tagged"
)

// Client is a generated *ent.Client. A method that is given the Client() of a transaction joins that transaction.
type Client = interface{ Use(...ent.Hook) }

// Assign gives a stored row that has no number in field the next one, and puts it in the entity. rows is an entity,
// such as an *ent.Invoice, or a slice of them, which are numbered in order. field is named as in Go or as its column.
//
// The stored row decides: one that has a number keeps it, so a second call is safe. An empty [At] field is set to the
// present. Assign writes SQL of its own, so no hook or privacy rule sees it.
func (d *Driver) Assign(ctx context.Context, client Client, rows any, field string) error {
	return d.issue(ctx, client, rows, field, func(t *target) ([]adapter.Issued, error) {
		return t.entity.model.Assign(ctx, &t.statement, t.filler, "")
	})
}

// Reassign moves a stored row to another counter. In one statement it writes the entity's [Per] and [At] fields,
// and a new number from their counter. Its arguments are those of [Driver.Assign].
func (d *Driver) Reassign(ctx context.Context, client Client, rows any, field string) error {
	return d.issue(ctx, client, rows, field, func(t *target) ([]adapter.Issued, error) {
		issued, err := t.entity.model.Reassign(ctx, &t.statement, []*tagged.Field{t.filler}, adapter.Movable(t.filler), "")
		return slices.Concat(issued...), err
	})
}

// Peek returns the gapless number that a row like this entity would get now. It writes and locks nothing.
// The entity need not be stored, and a zero in an Optional field that is not Nillable counts as NULL.
func (d *Driver) Peek(ctx context.Context, client Client, row any, field string) (string, error) {
	t, err := d.targetOf(ctx, client, row, field)
	if err != nil {
		return "", err
	}
	return t.entity.model.Peek(ctx, &t.statement, t.filler)
}

// SetNext makes n the next number of the gapless counter of a row like this entity, as [Driver.Peek] reads it.
// It fails with [core.ErrNumberChange] if a stored row has n or more.
func (d *Driver) SetNext(ctx context.Context, client Client, row any, field string, n int64) error {
	t, err := d.targetOf(ctx, client, row, field)
	if err != nil {
		return err
	}
	return t.inTransaction(ctx, d, func() error { return t.entity.model.SetNext(ctx, &t.statement, t.filler, n) })
}

// Audit looks for missing and repeated numbers in a gapless field. Only the type of entity matters, so pass the likes
// of &ent.Invoice{}. Predicates narrow it to the counters of the rows that match. No interceptor or privacy rule hides
// a row from it.
func (d *Driver) Audit(
	ctx context.Context, client Client, entity any, field string, where ...func(*entsql.Selector),
) (core.Audit, error) {
	t, err := d.targetOf(ctx, client, entity, field)
	if err != nil {
		return core.Audit{}, err
	}
	condition, args, err := d.conditionOf(ctx, t, where)
	if err != nil {
		return core.Audit{}, fmt.Errorf("%s: %w: %w", t.filler.Name, core.ErrUnsupported, err)
	}
	return t.entity.model.Audit(ctx, &t.statement, t.filler, condition, args)
}

// conditionOf returns the SQL of predicates, with no keyword.
func (d *Driver) conditionOf(ctx context.Context, t *target, where []func(*entsql.Selector)) (string, []any, error) {
	builder := entsql.Dialect(d.Dialect())
	selector := builder.Select().From(builder.Table(t.entity.table).Schema(t.schema)).WithContext(ctx)
	unnarrowed, _ := selector.Query()
	for _, predicate := range where {
		if predicate == nil {
			return "", nil, errors.New("a predicate is nil")
		}
		predicate(selector)
	}
	query, args := selector.Query()
	condition, narrowed := strings.CutPrefix(query, unnarrowed+" WHERE ")
	switch {
	case query == unnarrowed:
		return "", nil, selector.Err()
	case !narrowed:
		return "", nil, errors.New("a predicate does more than add a condition; use a subquery in place of a join")
	}
	return condition, args, selector.Err()
}

type issueFunc = func(*target) ([]adapter.Issued, error)

func (d *Driver) issue(ctx context.Context, client Client, rows any, field string, verb issueFunc) error {
	t, err := d.targetOf(ctx, client, rows, field)
	if err != nil || t.Len() == 0 {
		return err
	}
	var issued []adapter.Issued
	err = t.inTransaction(ctx, d, func() (err error) {
		issued, err = verb(t)
		return err
	})
	for row := 0; err == nil && row < len(issued); row++ {
		issued[row].Value.Store(t.field(row, t.filler.Index))
		if at, named := t.filler.TimeColumn(); named && !issued[row].At.IsZero() {
			err = storeTime(t.field(row, at), issued[row].At)
		}
	}
	return err
}

// target is the entities and the field that a verb was given. It is an [adapter.Rows], for reading.
type target struct {
	entity *entity
	filler *tagged.Field
	// nodes are the entities' structs.
	nodes     []reflect.Value
	schema    string
	statement adapter.Statement
}

func (d *Driver) targetOf(ctx context.Context, client Client, rows any, field string) (*target, error) {
	node, nodes, err := nodesOf(rows)
	if err != nil {
		return nil, err
	}
	m, found := entcode.ModelOfNode(client, node)
	if !found {
		return nil, fmt.Errorf("%w: %T is no generated *ent.Client that has the entity %s", core.ErrInvalidConfig, client,
			node)
	}
	t := &target{entity: d.entityOf(m.Blank), nodes: nodes}
	switch {
	case t.entity == nil:
		return nil, fmt.Errorf("%s.%s: %w: the entity has no idgen tag", node.Name(), field, core.ErrInvalidTag)
	case t.entity.broken != nil:
		return nil, t.entity.broken
	}
	if t.filler, err = t.entity.model.Numbered(field); err != nil {
		return nil, err
	}
	blank := t.entity.offsets.Of(m.Blank)
	err = d.statementFor(ctx, t.entity, blank, &t.statement)
	t.statement.Rows, t.schema = t, blank.Schema()
	return t, err
}

// nodesOf takes a pointer to a struct, or a slice of those. It returns the struct's type, and the structs.
func nodesOf(rows any) (node reflect.Type, nodes []reflect.Value, err error) {
	typ, list := reflect.TypeOf(rows), []reflect.Value{reflect.ValueOf(rows)}
	if typ != nil && typ.Kind() == reflect.Slice {
		typ, list = typ.Elem(), nil
		for _, row := range reflect.ValueOf(rows).Seq2() {
			list = append(list, row)
		}
	}
	if typ == nil || typ.Kind() != reflect.Pointer || typ.Elem().Kind() != reflect.Struct {
		return nil, nil, fmt.Errorf("%w: pass an entity such as *ent.Invoice, or a slice of them, not %T",
			core.ErrUnsupported, rows)
	}
	if slices.ContainsFunc(list, reflect.Value.IsNil) {
		return nil, nil, fmt.Errorf("%s: %w: an entity is nil", typ.Elem().Name(), core.ErrUnsupported)
	}
	for _, row := range list {
		nodes = append(nodes, row.Elem())
	}
	return typ.Elem(), nodes, nil
}

// inTransaction runs work with the statement in the caller's transaction, or else in one of its own.
func (t *target) inTransaction(ctx context.Context, d *Driver, work func() error) error {
	if t.statement.InTx {
		return work()
	}
	return d.route.inTransaction(ctx, t.entity, func(r *route) error {
		t.statement.Conn, t.statement.InTx = r.statementOn(ctx).Conn, true
		return work()
	})
}

func (t *target) field(row, column int) reflect.Value {
	return t.nodes[row].FieldByIndex(t.entity.inNode[column])
}

func (t *target) Len() int { return len(t.nodes) }

func (t *target) Get(row, column int) reflect.Value {
	if field := t.field(row, column); !t.entity.columns[column].Optional || !field.IsZero() {
		return field
	}
	return reflect.Value{} // ent reads NULL as zero
}

func (*target) Set(int, int, tagged.Value) error { return nil }

func (*target) SetTime(int, int, time.Time) {}
