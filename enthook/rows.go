package enthook

import (
	"bytes"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"

	entsql "entgo.io/ent/dialect/sql"

	"github.com/idgen/idgen/core"
)

// readRows is the rows of a query that has ended. As an [entsql.ColumnScanner] it shows
// ent their first column, which is all that ent asks of an INSERT.
type readRows struct {
	source entsql.Rows
	// values has width values for each row.
	values []driver.Value
	width  int
	// next is the row after the one that Scan reads.
	next int
	// ifSingle, if it is set, makes the error for a create that turns out to be no bulk.
	ifSingle func() error
	err      error
}

// collector appends each value that is scanned into it.
type collector readRows

func (c *collector) Scan(value any) error {
	if borrowed, ok := value.([]byte); ok {
		value = bytes.Clone(borrowed)
	}
	c.values = append(c.values, value)
	return nil
}

func (r *readRows) readAll() (err error) {
	into := make([]any, r.width)
	for i := range into {
		into[i] = (*collector)(r)
	}
	for err == nil && r.source.Next() {
		err = r.source.Scan(into...)
	}
	if err == nil {
		err = r.source.Err()
	}
	if closeErr := r.source.Close(); err == nil {
		return closeErr
	}
	return err
}

func (r *readRows) len() int { return len(r.values) / r.width }

func (r *readRows) at(row, column int) driver.Value { return r.values[row*r.width+column] }

// count tells how often each value is in a column, which is f's.
func (r *readRows) count(column int, f *taggedField) map[scalar]int {
	counts := make(map[scalar]int, r.len())
	for row := range r.len() {
		counts[f.scanned(r.at(row, column))]++
	}
	return counts
}

// Columns is asked for only by a create that is no bulk.
func (r *readRows) Columns() ([]string, error) {
	if r.ifSingle != nil {
		r.err = r.ifSingle()
	}
	return []string{keyName}, nil
}

func (r *readRows) Next() bool {
	r.next++
	return r.next <= r.len() && r.err == nil
}

func (r *readRows) Err() error { return r.err }

// Scan takes the destinations that ent has for a key.
func (r *readRows) Scan(dest ...any) error {
	value := r.at(r.next-1, 0)
	switch dest := dest[0].(type) {
	case sql.Scanner:
		return dest.Scan(value)
	case *driver.Value:
		*dest = value
		return nil
	case *int64:
		if n, ok := value.(int64); ok {
			*dest = n
			return nil
		}
		var n sql.NullInt64
		err := n.Scan(value)
		*dest = n.Int64
		return err
	}
	return fmt.Errorf("%w: ent reads a key into a %T", core.ErrUnsupported, dest[0])
}

func (*readRows) Close() error                            { return nil }
func (*readRows) NextResultSet() bool                     { return false }
func (*readRows) ColumnTypes() ([]*sql.ColumnType, error) { return nil, errors.ErrUnsupported }
