package entruntime

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	entsql "entgo.io/ent/dialect/sql"
	"entgo.io/ent/dialect/sql/sqlgraph"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/internal/model/tagged"
	"github.com/idgen/idgen/internal/sqldialect"
)

// A row that idgen never saw may hold a value that has just been drawn, and an upsert would take that row for its
// own. No read beforehand can rule this out, so the statement itself is made to fail when it meets such a row.
// It fails likewise if it would move a numbered row to another scope.

// addGuard completes the statement's conflict options.
func (u *upsert) addGuard(ctx context.Context) error {
	failures := slices.Clone(u.moves)
	u.drawnKeys = map[*tagged.Field][][]string{}
	for _, f := range u.entity.fields {
		if !slices.ContainsFunc(u.drawnOf(f), isDrawn) {
			continue
		}
		keys, err := u.keysWith(ctx, f)
		if err != nil {
			return err
		}
		if len(keys) > 0 {
			u.drawnKeys[f], failures = keys, append(failures, u.metByDrawn(f, keys))
		}
	}
	host := u.host()
	guard := func(otherwise string) expr {
		failure := sqldialect.AnyOf(failures)
		failure.SQL = u.dialect.FailIf(failure.SQL, otherwise, u.dialect.Incoming(host.Quoted))
		return failure
	}
	options := slices.Clip(u.conflict)
	switch {
	case u.dialect.UpsertMeetsAnyKey:
		// The first assignment sees the row as it was stored. No later one replaces it, since its name is quoted.
		value := host.Quoted
		if u.reportsKey() {
			value = u.dialect.AsInsertID(value)
		}
		first := entsql.ResolveWith(func(set *entsql.UpdateSet) { set.Set(host.Quoted, querier(guard(value))) })
		options = slices.Insert(options, 0, first)
	case len(failures) > 0 && u.assigned[host.Index].kind != cleared:
		value, isAmended := u.amended[host.Index]
		if !isAmended {
			value = u.given(host.Index)
		}
		u.amended[host.Index] = caseWhen(guard("TRUE"), value, sqlOf(u.stored(host.Quoted)))
	case len(failures) > 0:
		return host.Named(fmt.Errorf("%w: an upsert that draws values cannot clear this field", core.ErrUnsupported))
	}
	options = append(options, u.assign())
	u.conflict = options
	return nil
}

// host returns the field whose assignment carries the guard.
func (u *upsert) host() *tagged.Field {
	if u.entity.key != nil {
		return u.entity.key
	}
	return u.entity.fields[0]
}

// reportsKey tells whether a database with no RETURNING can report the tagged key of the row that the upsert meets.
func (u *upsert) reportsKey() bool {
	return u.entity.key != nil && u.Len() == 1 && !u.entity.key.IsText()
}

// keysWith returns the keys on which a value of f can meet a row, each with f's column first. If the numbers start
// again in each period, yesterday's row may rightly have today's value, so only the table's own indexes count.
func (u *upsert) keysWith(ctx context.Context, f *tagged.Field) (keys [][]string, err error) {
	if !f.IsScoped() {
		return [][]string{{f.DBName}}, nil
	}
	unique, err := u.uniqueKeys(ctx)
	for _, key := range unique {
		if slices.ContainsFunc(key, func(column string) bool { return strings.EqualFold(column, f.DBName) }) {
			keys = append(keys, startingWith(f.DBName, key))
		}
	}
	if keys == nil && !f.Resets() {
		keys = append(keys, scopeKey(f))
	}
	return keys, err
}

func (u *upsert) drawnRows(f *tagged.Field) []int {
	drawn := u.drawnOf(f)
	return u.rowsWhere(func(row int) bool { return isDrawn(drawn[row]) })
}

// metByDrawn returns the condition that the stored row agrees in one of the keys with a new row that has drawn f.
func (u *upsert) metByDrawn(f *tagged.Field, keys [][]string) expr {
	agreements := make([]expr, len(keys))
	for i, key := range keys {
		terms := make([]string, len(key))
		for j, name := range key {
			terms[j] = u.dialect.Same(u.stored(u.quote(name)), u.dialect.Incoming(u.quote(name)))
		}
		agreements[i] = sqlOf(strings.Join(terms, " AND "))
	}
	if rows := u.drawnRows(f); len(rows) < u.Len() { // a preset is meant to meet its row
		return sqlOf(sqldialect.AnyOf(agreements), " AND ", u.matching(rows, scopeKey(f), u.dialect.Incoming))
	}
	return sqldialect.AnyOf(agreements)
}

// holdsDrawn returns the condition for the stored rows that have one of the drawn values.
func (u *upsert) holdsDrawn() expr {
	var matches []expr
	for _, f := range u.entity.fields {
		for _, key := range u.drawnKeys[f] {
			matches = append(matches, u.matching(u.drawnRows(f), key, unqualified))
		}
	}
	return sqldialect.AnyOf(matches)
}

// lookUp returns a column of the stored rows that meet a condition, which may end with further clauses.
func (u *upsert) lookUp(ctx context.Context, column string, condition expr) ([]any, error) {
	text, args := u.render(sqlOf(u.dialect.PrimaryHint, "SELECT ", column, " FROM ", u.statement.Table,
		" WHERE ", condition))
	return u.queryColumn(ctx, entsql.Expr(text, args...))
}

// send runs the upsert, and finds out which rows it has written.
func (u *upsert) send(ctx context.Context) error {
	returning := ""
	if u.specs[0].ID == nil && len(u.entity.fields) > 0 {
		returning = u.host().DBName
	}
	sent, nodes := &observed{Driver: u.ent}, u.nodes(returning)
	err := u.insert(ctx, sent, nodes)
	u.keys = make([]any, u.Len())
	switch skipped := u.single && errors.Is(err, sql.ErrNoRows); {
	case err != nil && !skipped:
		return u.explainGuard(ctx, err)
	case sent.result == nil:
		return u.readReturned(ctx, nodes, sent.count(), err)
	case u.entity.key != nil:
		return u.readUnreturned(ctx, sent.result)
	}
	for row := 0; row < len(nodes) && nodes[row].ID != nil; row++ {
		u.keys[row] = nodes[row].ID.Value // as in plain ent
	}
	return nil
}

// explainGuard adds to the database's complaint about the guard what has happened.
func (u *upsert) explainGuard(ctx context.Context, err error) error {
	if len(u.drawnKeys)+len(u.moves) == 0 || !u.dialect.GuardFired(err) {
		return err
	}
	taken := len(u.moves) == 0
	if !taken && len(u.drawnKeys) > 0 { // this finds nothing if the transaction is over
		found, _ := u.lookUp(ctx, "1", sqlOf(u.holdsDrawn(), " LIMIT 1", u.dialect.ForUpdate))
		taken = len(found) > 0
	}
	if taken {
		return u.entity.named(fmt.Errorf("%w: %w", core.ErrIDTaken, err))
	}
	f := u.entity.dependents(func(f *tagged.Field) bool { return f.Tag.Per != "" || f.Tag.At != "" })[0]
	return f.Named(fmt.Errorf("%w: the upsert would change the scope of a row that has a number, or clear its time; "+
		"leave that out of what it updates, use Reassign%s to move the row, or write with core.WithImport(ctx): %w",
		core.ErrNumberChange, f.Aliases[0], err))
}

// readReturned takes the keys from the first count of nodes, to which sqlgraph has given the returned ones in order.
// Those belong to other rows if DO NOTHING or a WHERE has skipped one. noRows is a single create's error for that.
func (u *upsert) readReturned(ctx context.Context, nodes []*sqlgraph.CreateSpec, count int, noRows error) error {
	returned := make([]any, min(count, len(nodes)))
	for row := range returned {
		returned[row] = nodes[row].ID.Value
	}
	if count == u.Len() {
		u.keys = returned
		return nil
	}
	if len(u.drawnKeys) > 0 { // the guard does not see a row that is skipped
		column, strangers := u.quote(nodes[0].ID.Column), u.holdsDrawn()
		if count > 0 {
			strangers = sqlOf(strangers, " AND ", column, " NOT IN ", listOf(returned))
		}
		switch found, err := u.lookUp(ctx, "1", sqlOf(strangers, " LIMIT 1")); {
		case err != nil:
			return u.entity.named(fmt.Errorf("%w: finding out why the upsert skipped a row: %w", core.ErrUnknownRow, err))
		case len(found) > 0:
			return u.entity.named(fmt.Errorf("%w: the upsert skipped a new row for that reason, and wrote %d others",
				core.ErrIDTaken, count))
		}
	}
	if noRows == nil || u.entity.key == nil {
		u.keepHeld(returned)
		return noRows
	}
	// Callers know a conflict by sql.ErrNoRows.
	return u.entity.named(fmt.Errorf("%w: the upsert skipped its row; Ignore, unlike DoNothing, returns the stored id: %w",
		core.ErrUnknownRow, noRows))
}

// readUnreturned finds the tagged keys in a database with no RETURNING.
func (u *upsert) readUnreturned(ctx context.Context, result sql.Result) error {
	key := u.entity.key
	if u.reportsKey() {
		id, idErr := result.LastInsertId()
		affected, err := result.RowsAffected()
		if err = errors.Join(idErr, err); err != nil {
			return u.entity.named(fmt.Errorf("%w: %w", core.ErrUnknownRow, err))
		}
		if u.keys[0] = (tagged.Value{Number: id}).As(key.Type).Interface(); id == 0 && affected == 1 {
			u.keys[0] = u.value(0, key.DBName) // inserted, into a column that is not AUTO_INCREMENT
		}
		return nil
	}
	if u.rows[0].Node == nil {
		return nil // nobody asks for the ids of an edge's rows
	}
	// The count of affected rows cannot tell two inserts from an update and an unchanged row.
	sent := u.matching(u.rowsWhere(func(int) bool { return true }), []string{key.DBName}, unqualified)
	if !u.inTx() {
		sent = sqlOf(sent, u.dialect.ForUpdate) // or a proxy could send it to a replica
	}
	held, err := u.lookUp(ctx, key.Quoted, sent)
	if err != nil {
		return u.entity.named(fmt.Errorf("%w: reading the keys back after the upsert: %w", core.ErrUnknownRow, err))
	}
	u.keepHeld(held)
	return nil
}

// keepHeld is for when the database tells only which of the tagged keys it holds. The others stay unknown.
func (u *upsert) keepHeld(held []any) {
	key := u.entity.key
	if key == nil {
		return
	}
	text := func(value any) string { return strings.TrimRight(key.AsGiven(reflect.ValueOf(value)).String(), " ") }
	isHeld := make(map[string]bool, len(held))
	for _, value := range held {
		isHeld[text(value)] = true
	}
	for row := range u.keys {
		if sent := u.value(row, key.DBName); isHeld[text(sent)] {
			u.keys[row] = sent
		}
	}
}

// correctKeys leaves in each entity the key of its stored row, or zero if that is unknown.
// As in plain ent, a caller's own key stays in the entities of a bulk.
func (u *upsert) correctKeys() {
	key := u.entity.key
	for row := 0; key != nil && row < u.Len(); row++ {
		if isDrawn(u.drawnOf(key)[row]) || u.single && u.keys[row] != nil {
			u.put(row, key.Index, key.AsGiven(reflect.ValueOf(u.keys[row])).As(key.Type).Interface())
		}
	}
}
