package enthook

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	entsql "entgo.io/ent/dialect/sql"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/enthook/internal/entcode"
	"github.com/idgen/idgen/enthook/internal/insertsql"
)

// upsert is an INSERT that may have met existing rows, which keep their own keys.
type upsert struct {
	*creation
	tx   *transaction
	args []any // the supplied keys, one for each row
	// keys are the same as text. They are copies, since ent scans into an argument that is a pointer.
	keys []string
}

func (r route) newUpsert(in insertsql.Statement, c *creation) (upsert, error) {
	u := upsert{creation: c, tx: r.tx, args: in.Values(c.entity.key.name)}
	if u.args == nil {
		return u, fmt.Errorf("%s: %w: the upsert does not bind a key for each row", c.entity.name, core.ErrUnknownRow)
	}
	for _, arg := range u.args {
		u.keys = append(u.keys, keyText(reflect.ValueOf(arg)))
	}
	return u, nil
}

// settle records the stored key of each row, if every row's is known.
func (u upsert) settle(stored []string) {
	for i, key := range stored {
		if key != u.keys[i] {
			u.entity.stored.put(u.keys[i], key)
		}
	}
}

// settleAmong is for when the database tells only which of the keys it holds. The
// rest become unknown, and then no edge is written. skipped means that ent has
// been given fewer keys than rows.
func (u upsert) settleAmong(held []string, skipped bool) {
	doubtful := skipped
	isHeld := make(map[string]bool, len(held))
	for _, key := range held {
		isHeld[key] = true
	}
	for _, supplied := range u.keys {
		if !isHeld[supplied] {
			u.entity.stored.put(supplied, "")
			doubtful = true
		} else if skipped {
			u.entity.stored.put(supplied, supplied) // ent may have given it a neighbour's
		}
	}
	if doubtful && u.tx != nil {
		u.tx.doubtful.Store(u.creation)
	}
}

func (r route) upsertMySQL(ctx context.Context, in insertsql.Statement, c *creation, res *sql.Result) error {
	u, err := r.newUpsert(in, c)
	if err != nil {
		return err
	}
	if len(u.keys) == 1 && !c.entity.key.IsText() {
		return r.upsertOneMySQL(ctx, in, u, res)
	}
	if err := r.conn.Exec(ctx, in.Text, in.Args, nil); err != nil {
		return err
	}
	// The count of affected rows cannot tell two inserts from an update and an unchanged row.
	key := c.entity.place.Column
	var rows entsql.Rows
	var held []string
	err = r.conn.Query(ctx, "SELECT "+key+" FROM "+in.Table+" WHERE "+key+" IN (?"+strings.Repeat(", ?", len(u.keys)-1)+")", u.args, &rows)
	if err == nil {
		err = errors.Join(entsql.ScanSlice(rows, &held), rows.Close())
	}
	if err != nil {
		return fmt.Errorf("%s: %w: reading the keys back after the upsert: %w", c.entity.name, core.ErrUnknownRow, err)
	}
	u.settleAmong(held, false)
	*res = keepIDs{}
	return nil
}

// upsertOneMySQL has the server report the key of the row that the INSERT meets.
func (r route) upsertOneMySQL(ctx context.Context, in insertsql.Statement, u upsert, res *sql.Result) error {
	// LAST_INSERT_ID is unsigned, so assigning its result would damage a negative key.
	key := u.entity.place.Column
	if err := r.conn.Exec(ctx, in.Text+", "+key+" = IF(LAST_INSERT_ID("+key+"), "+key+", "+key+")", in.Args, res); err != nil {
		return err
	}
	id, idErr := (*res).LastInsertId()
	affected, err := (*res).RowsAffected()
	if err = errors.Join(idErr, err); err != nil {
		return fmt.Errorf("%s: %w: %w", u.entity.name, core.ErrUnknownRow, err)
	}
	if id == 0 && affected == 1 { // inserted, into a column that is not AUTO_INCREMENT
		id = keyBits(u.keys[0])
	}
	u.settle([]string{strconv.FormatInt(id, 10)})
	*res = oneRow(id)
	return nil
}

// oneRow is a result from which ent takes this id, in a single create and in a bulk of one.
type oneRow int64

func (id oneRow) LastInsertId() (int64, error) { return int64(id), nil }
func (oneRow) RowsAffected() (int64, error)    { return 1, nil }

// upsertReturning is for PostgreSQL and SQLite, where ent gives the nth returned key
// to the nth row. That is right unless DO NOTHING or a WHERE has skipped one.
func (r route) upsertReturning(ctx context.Context, in insertsql.Statement, c *creation, rows *entsql.Rows) error {
	u, err := r.newUpsert(in, c)
	if err == nil {
		err = r.conn.Query(ctx, in.Text, in.Args, rows)
	}
	if err == nil {
		rows.ColumnScanner = &returnedKeys{ColumnScanner: rows.ColumnScanner, upsert: u}
	}
	return err
}

// returnedKeys watches ent read the keys of an upsert.
type returnedKeys struct {
	entsql.ColumnScanner
	upsert upsert
	keys   []string
	// single is set for a create that is no bulk: only there does ent ask for the columns.
	single bool
	err    error
}

func (r *returnedKeys) Columns() ([]string, error) {
	r.single = true
	return r.ColumnScanner.Columns()
}

func (r *returnedKeys) Next() bool {
	if r.ColumnScanner.Next() {
		var key string
		r.err = r.Scan(&key)
		r.keys = append(r.keys, key)
		return r.err == nil
	}
	switch {
	case r.Err() != nil:
	case len(r.keys) == len(r.upsert.keys):
		r.upsert.settle(r.keys)
	case r.single && len(r.upsert.keys) == 1:
		// ent's own error here is sql.ErrNoRows, by which callers know a conflict.
		r.err = fmt.Errorf("%s: %w: the upsert skipped its row; Ignore, unlike DoNothing, returns the stored id: %w",
			r.upsert.entity.name, core.ErrUnknownRow, sql.ErrNoRows)
	default:
		r.upsert.settleAmong(r.keys, true)
	}
	return false
}

func (r *returnedKeys) Err() error {
	if r.err != nil {
		return r.err
	}
	return r.ColumnScanner.Err()
}

// corrections carries stored keys from the driver to the hooks of a bulk's rows,
// of which only the last shares a context with the INSERT. ent itself leaves a
// supplied id in the entities of a bulk, whatever the database returned.
type corrections struct {
	pending atomic.Int64
	// stored maps a supplied key to the row's, or to "" if that is unknown.
	stored sync.Map
}

func (c *corrections) put(supplied, stored string) {
	if _, replaced := c.stored.Swap(supplied, stored); !replaced {
		c.pending.Add(1)
	}
}

// take removes the entry of a row that has been saved or has failed. given is the key as the hook left it.
func (c *corrections) take(given reflect.Value, m entcode.Mutation) (stored string, found bool) {
	if c.pending.Load() == 0 {
		return "", false
	}
	entry, found := c.stored.LoadAndDelete(keyText(given))
	if found {
		c.pending.Add(-1)
	} else if _, stale := c.stored.LoadAndDelete(keyText(m.Key())); stale { // a later hook chose another key
		c.pending.Add(-1)
	}
	stored, _ = entry.(string)
	return stored, found
}

// setKey writes a key from keyText, or zero for "".
func setKey(key reflect.Value, text string) {
	switch {
	case key.CanInt():
		key.SetInt(keyBits(text))
	case key.CanUint():
		key.SetUint(uint64(keyBits(text)))
	default:
		key.SetString(text)
	}
}

// keyBits reads a signed or unsigned integer key into the int64 in which ent carries both.
func keyBits(text string) int64 {
	if n, err := strconv.ParseUint(text, 10, 64); err == nil {
		return int64(n)
	}
	n, _ := strconv.ParseInt(text, 10, 64)
	return n
}

// keyText writes a key as the database does, so that keys of any Go type can be compared.
func keyText(key reflect.Value) string {
	switch key = reflect.Indirect(key); {
	case key.CanInt():
		return strconv.FormatInt(key.Int(), 10)
	case key.CanUint():
		return strconv.FormatUint(key.Uint(), 10)
	}
	return key.String()
}
