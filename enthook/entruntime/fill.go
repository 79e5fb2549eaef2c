package entruntime

import (
	"context"
	"fmt"
	"reflect"
	"time"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/internal/model/tagged"
)

// Fill gives entities that are not stored yet the values of the named tagged columns, or of all, and inserts nothing.
func Fill[Node any](
	ctx context.Context, r *Runtime, client Client, table string, nodes []*Node, columns []string,
) error {
	c, e, err := r.begin(client, table)
	if err != nil {
		return err
	}
	fields, err := e.model.FieldsNamed(columns)
	if err != nil || len(nodes) == 0 {
		return err
	}
	rows, seen := entities{entity: e}, map[*Node]bool{nil: true}
	for _, node := range nodes {
		if seen[node] {
			return e.named(fmt.Errorf("%w: an entity is nil, or is listed twice", core.ErrUnsupported))
		}
		seen[node], rows.nodes = true, append(rows.nodes, node)
	}
	if err := c.introduceSharers(ctx, e); err != nil {
		return err
	}
	st := c.statement(ctx, table, rows)
	return e.model.FillOnly(ctx, &st, fields)
}

// entities is [adapter.Rows] for pointers to an entity's struct.
type entities struct {
	entity *entity
	nodes  []any
}

func (n entities) Len() int { return len(n.nodes) }

func (n entities) Get(row, column int) reflect.Value {
	if field := n.entity.fieldIn(n.nodes[row], column); !n.entity.Columns[column].Optional || !field.IsZero() {
		return field
	}
	return reflect.Value{} // ent reads NULL as zero
}

func (n entities) Set(row, column int, v tagged.Value) error {
	v.Store(n.entity.fieldIn(n.nodes[row], column))
	return nil
}

func (n entities) SetTime(row, column int, at time.Time) {
	n.entity.store(n.nodes[row], column, n.entity.timeAs(column, at))
}
