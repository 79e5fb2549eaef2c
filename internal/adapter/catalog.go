package adapter

import (
	"context"
	"database/sql"
	"errors"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/internal/tagged"
	"github.com/idgen/idgen/leafdao"
)

var (
	namePart = regexp.MustCompile("`[^`]+`|\"[^\"]+\"|[^\\s.`\"]+")
	// leadingName matches a table's name, with its schema and without an alias after it.
	leadingName = regexp.MustCompile(`^(?:` + namePart.String() + `)(?:\.(?:` + namePart.String() + `))*`)
)

// describe reads the catalog on the statement's own connection, since only that knows
// which table the name leads to. If the catalog refuses, as it does behind a sharding
// layer, the table is returned with no columns, and so with no limits.
func (m *Model) describe(ctx context.Context, st *Statement) (*table, error) {
	s, t := m.source, &table{name: st.Table}
	if s.InMemory || s.dialect.describe == nil {
		return t, nil
	}
	err := m.onOwnConn(ctx, st, func(ctx context.Context, conn leafdao.Tx) error {
		return s.dialect.describe(ctx, conn, leadingName.FindString(st.Table), t)
	})
	if err = readError("reading the columns of "+st.Table, err); errors.Is(err, core.ErrRefused) {
		return &table{name: st.Table}, nil
	}
	return t, err
}

// columnType is what a column can store.
type columnType struct {
	// declared is the type as the database writes it.
	declared string
	// limit is the highest whole number that it holds exactly, and length the most characters. 0 is no limit.
	limit  int64
	length int
	// computed is set if the database does not let an INSERT give a value.
	computed bool
	// foldsCase is set if it compares "a" equal to "A".
	foldsCase bool
}

func (c columnType) holds(v tagged.Value) bool {
	return (c.limit == 0 || v.Number <= c.limit) && (c.length == 0 || utf8.RuneCountInString(v.String()) <= c.length)
}

var (
	// typeText matches "int", "int(11) unsigned", "numeric(10,2)", "character varying(8)" and the like.
	typeText    = regexp.MustCompile(`^([a-z]+)[a-z ]*(?:\((\d+)(?:,(\d+))?\))?`)
	integerBits = map[string]int{"tinyint": 8, "smallint": 16, "mediumint": 24, "int": 32, "integer": 32, "bigint": 64}
	// exactBits is the width of the whole numbers that a floating-point type does not round.
	exactBits = map[string]int{"float": 24, "real": 24, "double": 53}
)

func parseColumnType(declared string) columnType {
	c := columnType{declared: declared}
	declared = strings.ToLower(declared)
	match := typeText.FindStringSubmatch(declared)
	if match == nil {
		return c
	}
	size, _ := strconv.Atoi(match[2])
	scale, _ := strconv.Atoi(match[3])
	switch name := match[1]; {
	case integerBits[name] != 0 && strings.Contains(declared, "unsigned"):
		c.limit = math.MaxInt64 >> max(63-integerBits[name], 0)
	case integerBits[name] != 0:
		c.limit = math.MaxInt64 >> (64 - integerBits[name])
	case exactBits[name] != 0:
		c.limit = 1 << exactBits[name]
	case (name == "decimal" || name == "numeric") && size > scale && size-scale <= 18:
		c.limit = powerOfTen(size-scale) - 1
	case slices.Contains([]string{"char", "varchar", "character", "binary", "varbinary"}, name):
		c.length = size
	}
	return c
}

// uniqueIndex is a primary key or another unique index.
type uniqueIndex struct {
	name    string
	columns []string // in lower case
	// foldsCase lists those that the index compares without regard to case, where that is the index's choice.
	foldsCase []string
}

// readIndexes returns the table's unique indexes, or none if the catalog refuses.
func (m *Model) readIndexes(ctx context.Context, st *Statement, t *table) ([]uniqueIndex, error) {
	s := m.source
	var indexes []uniqueIndex
	if s.InMemory || s.dialect.indexes == nil {
		return nil, nil
	}
	err := m.onOwnConn(ctx, st, func(ctx context.Context, conn leafdao.Tx) error {
		return s.dialect.indexes(ctx, conn, t, func(name, column string, foldsCase bool) {
			at := slices.IndexFunc(indexes, func(index uniqueIndex) bool { return index.name == name })
			if at < 0 {
				at, indexes = len(indexes), append(indexes, uniqueIndex{name: name})
			}
			indexes[at].columns = append(indexes[at].columns, strings.ToLower(column))
			if foldsCase {
				indexes[at].foldsCase = append(indexes[at].foldsCase, strings.ToLower(column))
			}
		})
	})
	if err = readError("reading the indexes of "+t.name, err); err != nil && !errors.Is(err, core.ErrRefused) {
		return nil, err
	}
	t.indexes.Store(&indexes)
	return indexes, nil
}

// isUnique tells whether the column is part of the primary key or of one of indexes.
func (d *FieldFiller) isUnique(indexes []uniqueIndex) bool {
	return d.Key || slices.ContainsFunc(indexes, func(index uniqueIndex) bool { return slices.Contains(index.columns, strings.ToLower(d.DBName)) })
}

// eachRow runs a query, and calls visit for each row until that fails.
func eachRow(ctx context.Context, conn leafdao.Tx, query string, args []any, visit func(*sql.Rows) error) error {
	rows, err := conn.QueryContext(ctx, query, args...)
	if err != nil {
		return err
	}
	for err == nil && rows.Next() {
		err = visit(rows)
	}
	return errors.Join(err, rows.Err(), rows.Close())
}

// scanRow runs a query that gives at most one row.
func scanRow(ctx context.Context, conn leafdao.Tx, query string, args []any, dest ...any) error {
	return eachRow(ctx, conn, query, args, func(rows *sql.Rows) error { return rows.Scan(dest...) })
}

// eachNamed is eachRow for SHOW statements, whose columns differ between versions. Names are in lower case.
func eachNamed(ctx context.Context, conn leafdao.Tx, query string, visit func(row map[string]string)) error {
	return eachRow(ctx, conn, query, nil, func(rows *sql.Rows) error {
		names, err := rows.Columns()
		if err != nil {
			return err
		}
		texts, dest := make([]sql.NullString, len(names)), make([]any, len(names))
		for i := range dest {
			dest[i] = &texts[i]
		}
		if err := rows.Scan(dest...); err != nil {
			return err
		}
		row := make(map[string]string, len(names))
		for i, name := range names {
			row[strings.ToLower(name)] = texts[i].String
		}
		visit(row)
		return nil
	})
}
