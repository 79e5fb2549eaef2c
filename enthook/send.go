package enthook

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/enthook/internal/sqltext"
)

// send runs the filled statement, and gives ent an outcome from which it takes the right ids.
func (in *insertion) send(ctx context.Context) error {
	keyed, reportsID := in.entity.key != nil && in.creation != nil, in.driver.dialect.ReportsInsertID
	switch upsert := in.sql.Conflict != nil; {
	case upsert && !reportsID:
		return in.upsertReturning(ctx)
	case upsert && keyed && in.result != nil:
		return in.upsertWithInsertID(ctx)
	case in.rows != nil:
		// ent keeps the keys that it has if none come back. A mock may expect ent's own SQL.
		if keyed && !in.ownsArgs && !in.driver.source.InMemory {
			in.sql.Returning = ""
		}
		// The rows are read here, since a driver may report the INSERT's failure only then.
		query, args := in.sql.Query()
		returned, err := in.queryAll(ctx, 1, query, args)
		in.rows.ColumnScanner = returned
		return err
	}
	err := in.exec(ctx)
	if err == nil && keyed && reportsID && in.result != nil {
		*in.result = keepIDs{}
	}
	return err
}

func (in *insertion) exec(ctx context.Context) error {
	query, args := in.givenText, in.givenArgs
	if in.ownsArgs || in.sql.Conflict != nil {
		query, args = in.sql.Query()
	}
	if in.result == nil {
		return in.conn.Exec(ctx, query, args, nil)
	}
	return in.conn.Exec(ctx, query, args, in.result)
}

// queryAll runs a query for width columns, and reads all its rows.
func (in *insertion) queryAll(ctx context.Context, width int, query string, args []any) (*readRows, error) {
	read := &readRows{width: width, values: make([]driver.Value, 0, width*in.Len())}
	if err := in.conn.Query(ctx, query, args, &read.source); err != nil {
		return read, err
	}
	return read, read.readAll()
}

// lookUp is queryAll for a query of one column, whose text has markers.
func (in *insertion) lookUp(ctx context.Context, text string) (*readRows, error) {
	query, args := in.sql.Render(in.driver.dialect.PrimaryHint + text)
	return in.queryAll(ctx, 1, query, args)
}

// keepIDs is a result that makes ent keep the ids it has. ent gives row i of a
// bulk the id LastInsertId()+i, for as many rows as were affected.
type keepIDs struct{}

func (keepIDs) LastInsertId() (int64, error) { return 0, nil }
func (keepIDs) RowsAffected() (int64, error) { return 0, nil }

// oneRow is a result from which ent takes this id, in a single create and in a bulk of one.
type oneRow int64

func (id oneRow) LastInsertId() (int64, error) { return int64(id), nil }
func (oneRow) RowsAffected() (int64, error)    { return 1, nil }

// key returns the key that the statement gives a row.
func (in *insertion) key(row int) scalar { return scalarOf(in.Get(row, in.entity.key.Index)) }

// noteStoredKey leaves a caller's own key in the entities of a bulk, as ent does.
func (in *insertion) noteStoredKey(row int, stored scalar) {
	if filled := in.filledOf(in.entity.key)[row]; filled != nil && stored != in.key(row) {
		filled.stored = new(scalar)
		*filled.stored = stored
	}
}

// noteHeldKeys is for when the database tells only which of the keys it holds.
// The others become unknown, and then no edge is written.
func (in *insertion) noteHeldKeys(held map[scalar]int, idsUnknown bool) {
	for row := range in.Len() {
		if held[in.key(row)] == 0 {
			in.noteStoredKey(row, scalar{})
			idsUnknown = true
		}
	}
	if idsUnknown && in.tx != nil {
		in.tx.idsUnknown.Store(in.creation)
	}
}

// upsertWithInsertID is for a database with no RETURNING.
func (in *insertion) upsertWithInsertID(ctx context.Context) error {
	key := in.entity.key
	if in.Len() == 1 && !key.IsText() {
		return in.upsertOneWithInsertID(ctx)
	}
	if err := in.exec(ctx); err != nil {
		return err
	}
	// The count of affected rows cannot tell two inserts from an update and an unchanged row.
	keys := make([]scalar, in.Len())
	for row := range keys {
		keys[row] = in.key(row)
	}
	query := "SELECT " + key.Quoted + " FROM " + in.sql.Table + " WHERE " + key.Quoted + " IN " + in.listOf(key, keys)
	if !in.statement.InTx {
		query += in.driver.dialect.ForUpdate // or a proxy could send it to a replica
	}
	held, err := in.lookUp(ctx, query)
	if err != nil {
		return fmt.Errorf("%s: %w: reading the keys back after the upsert: %w", in.entity.name, core.ErrUnknownRow, err)
	}
	in.noteHeldKeys(held.count(0, key), false)
	*in.result = keepIDs{}
	return nil
}

// upsertOneWithInsertID has the server report the key of the row that the INSERT meets.
func (in *insertion) upsertOneWithInsertID(ctx context.Context) error {
	key, conflict := in.entity.key.Quoted, in.sql.Conflict
	conflict.Set = append(conflict.Set, sqltext.Assignment{Target: key, Value: in.driver.dialect.AsInsertID(key)})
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
	in.noteStoredKey(0, scalar{number: id})
	*in.result = oneRow(id)
	return nil
}

// upsertReturning is for a database where ent gives the nth returned key to the nth row.
// That is right unless DO NOTHING or a WHERE has skipped one.
func (in *insertion) upsertReturning(ctx context.Context) error {
	width := len(in.guards.returned)
	if in.rows != nil {
		width++ // ent's own column, the key, comes first
	}
	if width == 0 {
		return in.exec(ctx)
	}
	query, args := in.sql.Query()
	returned, err := in.queryAll(ctx, width, query, args)
	if err != nil {
		return err
	}
	if err := in.checkSkipped(ctx, returned); err != nil {
		return err
	}
	if in.result != nil {
		*in.result = driver.RowsAffected(returned.len())
	}
	if in.rows == nil {
		return nil
	}
	in.rows.ColumnScanner = returned
	switch key := in.entity.key; {
	case key == nil:
	case returned.len() == in.Len():
		for row := range in.Len() {
			in.noteStoredKey(row, key.scanned(returned.at(row, 0)))
		}
	default:
		in.noteHeldKeys(returned.count(0, key), true)
		in.rows.ColumnScanner = in.suppliedKeys()
	}
	return nil
}

// suppliedKeys gives each row its own key back, or ent would hand out its neighbours'.
// A single create has to fail instead.
func (in *insertion) suppliedKeys() *readRows {
	name, tx := in.entity.name, in.tx
	supplied := &readRows{width: 1, ifSingle: func() error {
		if tx != nil {
			tx.idsUnknown.Store(nil) // no edges will follow
		}
		// ent's own error here is sql.ErrNoRows, by which callers know a conflict.
		return fmt.Errorf("%s: %w: the upsert skipped its row; Ignore, unlike DoNothing, returns the stored id: %w",
			name, core.ErrUnknownRow, sql.ErrNoRows)
	}}
	for row := range in.Len() {
		supplied.values = append(supplied.values, in.key(row).driverValue())
	}
	return supplied
}
