package enthook

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"strings"

	"github.com/idgen/idgen/core"
)

// send runs the filled statement, and gives ent an outcome from which it takes the right ids.
func (in *insertion) send(ctx context.Context) error {
	switch upsert, keyed := in.sql.IsUpsert(), in.entity.key != nil && in.creation != nil; {
	case upsert && in.driver.mysql:
		in.guardMySQL()
		if keyed && in.result != nil {
			return in.explainGuard(in.upsertMySQL(ctx))
		}
		return in.explainGuard(in.exec(ctx))
	case upsert:
		return in.explainGuard(in.upsertReturning(ctx))
	case in.rows != nil:
		// ent keeps the keys that it has if none come back, as it does for a single create. A mock may expect ent's own SQL.
		if keyed && !in.ownsArgs && !in.driver.source.InMemory {
			in.sql.ReturnNothing()
		}
		// The rows are read here, since a driver may report the INSERT's failure only then.
		returned, err := in.queryAll(ctx, 1, in.sql.Text, in.sql.Args)
		in.rows.ColumnScanner = returned
		return err
	default:
		err := in.exec(ctx)
		if err == nil && keyed && in.result != nil && in.driver.mysql {
			*in.result = keepIDs{}
		}
		return err
	}
}

func (in *insertion) exec(ctx context.Context) error {
	args := in.givenArgs
	if in.ownsArgs || in.sql.IsUpsert() {
		args = in.sql.Args
	}
	if in.result == nil {
		return in.conn.Exec(ctx, in.sql.Text, args, nil)
	}
	return in.conn.Exec(ctx, in.sql.Text, args, in.result)
}

// keepIDs is a result that makes ent keep the ids it has. On MySQL ent gives row i
// of a bulk the id LastInsertId()+i, for as many rows as were affected.
type keepIDs struct{}

func (keepIDs) LastInsertId() (int64, error) { return 0, nil }
func (keepIDs) RowsAffected() (int64, error) { return 0, nil }

// oneRow is a result from which ent takes this id, in a single create and in a bulk of one.
type oneRow int64

func (id oneRow) LastInsertId() (int64, error) { return int64(id), nil }
func (oneRow) RowsAffected() (int64, error)    { return 1, nil }

// key returns the key that the statement gives a row.
func (in *insertion) key(row int) scalar { return scalarOf(in.Get(row, in.entity.key.Index)) }

// settle notes the stored key of a row. ent leaves a caller's own key in the entities of a bulk, and so do we.
func (in *insertion) settle(row int, stored scalar) {
	if cell := in.cellsOf(in.entity.key)[row]; cell != nil && stored != in.key(row) {
		cell.stored = new(scalar)
		*cell.stored = stored
	}
}

// settleAmong is for when the database tells only which of the keys it holds. The
// others become unknown, and then no edge is written.
func (in *insertion) settleAmong(held map[scalar]int, doubtful bool) {
	for row := range in.Len() {
		if held[in.key(row)] == 0 {
			in.settle(row, scalar{})
			doubtful = true
		}
	}
	if doubtful && in.tx != nil {
		in.tx.doubtful.Store(in.creation)
	}
}

func (in *insertion) upsertMySQL(ctx context.Context) error {
	key := in.entity.key
	if in.Len() == 1 && !key.IsText() {
		return in.upsertOneMySQL(ctx)
	}
	if err := in.exec(ctx); err != nil {
		return err
	}
	// The count of affected rows cannot tell two inserts from an update and an unchanged row.
	keys := make([]any, in.Len())
	for row := range keys {
		keys[row] = in.sql.Args[in.sql.Arg(row, in.places[key.Index])]
	}
	query := "SELECT " + key.Quoted + " FROM " + in.sql.Table + " WHERE " + key.Quoted + " IN (?" + strings.Repeat(", ?", len(keys)-1) + ")"
	if !in.statement.InTx {
		query += " FOR UPDATE" // or a proxy could send it to a replica
	}
	held, err := in.queryAll(ctx, 1, query, keys)
	if err != nil {
		return fmt.Errorf("%s: %w: reading the keys back after the upsert: %w", in.entity.name, core.ErrUnknownRow, err)
	}
	in.settleAmong(held.count(0, key), false)
	*in.result = keepIDs{}
	return nil
}

// upsertOneMySQL has the server report the key of the row that the INSERT meets.
func (in *insertion) upsertOneMySQL(ctx context.Context) error {
	// LAST_INSERT_ID is unsigned, so assigning its result would damage a negative key.
	key := in.entity.key.Quoted
	in.sql.AssignLast(key + " = IF(LAST_INSERT_ID(" + key + "), " + key + ", " + key + ")")
	if err := in.exec(ctx); err != nil {
		return err
	}
	id, idErr := (*in.result).LastInsertId()
	affected, err := (*in.result).RowsAffected()
	if err = errors.Join(idErr, err); err != nil {
		return fmt.Errorf("%s: %w: %w", in.entity.name, core.ErrUnknownRow, err)
	}
	if id == 0 && affected == 1 { // inserted, into a column that is not AUTO_INCREMENT
		id = in.key(0).number
	}
	in.settle(0, scalar{number: id})
	*in.result = oneRow(id)
	return nil
}

// upsertReturning is for PostgreSQL and SQLite, where ent gives the nth returned key
// to the nth row. That is right unless DO NOTHING or a WHERE has skipped one.
func (in *insertion) upsertReturning(ctx context.Context) error {
	watched := in.guardReturning()
	if in.rows == nil && len(watched) == 0 {
		return in.exec(ctx)
	}
	width := len(watched)
	if in.rows != nil {
		width++ // ent's own column, the key, comes first
	}
	returned, err := in.queryAll(ctx, width, in.sql.Text, in.sql.Args)
	if err != nil {
		return err
	}
	if err := in.checkSkipped(ctx, watched, returned); err != nil {
		return err
	}
	if in.result != nil {
		*in.result = driver.RowsAffected(returned.len())
	}
	if in.rows == nil {
		return nil
	}
	in.rows.ColumnScanner = returned
	key := in.entity.key
	switch {
	case key == nil:
	case returned.len() == in.Len():
		for row := range in.Len() {
			in.settle(row, key.scanned(returned.at(row, 0)))
		}
	default:
		in.settleAmong(returned.count(0, key), true)
		in.rows.ColumnScanner = in.suppliedKeys()
	}
	return nil
}

// suppliedKeys gives each row its own key back, or ent would hand out its neighbours'. A single create has to fail instead.
func (in *insertion) suppliedKeys() *readRows {
	name, tx := in.entity.name, in.tx
	supplied := &readRows{width: 1, ifSingle: func() error {
		if tx != nil {
			tx.doubtful.Store(nil) // no edges will follow
		}
		// ent's own error here is sql.ErrNoRows, by which callers know a conflict.
		return fmt.Errorf("%s: %w: the upsert skipped its row; Ignore, unlike DoNothing, returns the stored id: %w", name, core.ErrUnknownRow, sql.ErrNoRows)
	}}
	for row := range in.Len() {
		supplied.values = append(supplied.values, in.key(row).driverValue())
	}
	return supplied
}

// queryAll runs a query for width columns, and reads all its rows.
func (in *insertion) queryAll(ctx context.Context, width int, query string, args []any) (*readRows, error) {
	read := &readRows{width: width, values: make([]driver.Value, 0, width*in.Len())}
	if err := in.conn.Query(ctx, query, args, &read.source); err != nil {
		return read, err
	}
	return read, read.readAll()
}
