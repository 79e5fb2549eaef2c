package entruntime

import (
	"context"
	"strings"

	entsql "entgo.io/ent/dialect/sql"

	"github.com/idgen/idgen/internal/model/adapter"
)

// mayShareTx tells whether the update is for [adapter.Model.AssignInGroup]: it does nothing but assign one row's
// number, and any session of the pool would do. A wrapper or a variable may prepare the session for this caller.
func (u *update) mayShareTx(ctx context.Context, verbs []verb) bool {
	_, plain := u.driver.Driver.(*entsql.Driver)
	return u.source.Groups() && u.one && len(verbs) == 1 && !verbs[0].moves && u.spec.Node.ID != nil &&
		plain && u.ent == u.driver && !u.inTx() && varsOf(ctx) == nil && !u.writesRows()
}

// assignInGroup lets a group number the row and read its entity, or else calls alone.
func (u *update) assignInGroup(ctx context.Context, v verb, alone func(context.Context) error) error {
	e, node := u.entity, u.spec.Node
	if err := u.introduceSharers(ctx, e); err != nil {
		return err
	}
	call := adapter.Assignment{Statement: u.statement(ctx, e.Table, e.keyedRows([]any{node.ID.Value}, nil))}
	call.Statement.Conn, call.Field = u.driver.pool, e.fieldNamed(v.column)
	if u.spec.Predicate != nil {
		query := u.builder.Select().From(u.builder.Table(node.Table).Schema(node.Schema)).WithContext(ctx)
		u.spec.Predicate(query)
		call.Where, call.Args = u.conditionOf(query)
	}
	quoted := make([]string, len(node.Columns))
	for i, column := range node.Columns {
		quoted[i] = u.quote(column)
	}
	scanValues := u.spec.ScanValues
	call.Load, call.Places = strings.Join(quoted, ", "), func() ([]any, error) { return scanValues(node.Columns) }
	served, err := e.model.AssignInGroup(ctx, call, alone)
	if served == nil {
		return err
	}
	return u.spec.Assign(node.Columns, served.Loaded)
}
