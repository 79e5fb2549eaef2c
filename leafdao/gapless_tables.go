package leafdao

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strings"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/core/store"
	"github.com/idgen/idgen/internal/sqldialect"
)

// This file keeps the record of which tables draw from each gapless biz.

const (
	// bizPrefix starts the names of these records. Like firstPrefix, it starts no counter's name.
	bizPrefix = "#biz,"
	// maxRecordedBiz is how many characters of a biz leave room for any table's name.
	maxRecordedBiz = 100

	// A record has one of these values. It is never deleted, since an account may lack that right.
	tableForgotten, tableDraws = 0, 1
)

// tablesOf returns what the names of biz's records have before the table's name.
func tablesOf(biz string) string { return fmt.Sprintf("%s%.*s,table,", bizPrefix, maxRecordedBiz, biz) }

// RecordGaplessTables implements [store.Store]. It writes in the transaction given to [WithTx] on SQLite, and on MySQL
// if that transaction's own locks are in the way; see [Store.commitCounter].
func (s *Store) RecordGaplessTables(ctx context.Context, tables []store.GaplessTable) (tentative bool, err error) {
	var lacking []string
	put := func(ctx context.Context, q querier) (err error) {
		for i := 0; i < len(lacking) && err == nil; i++ {
			err = s.putGapless(ctx, q, lacking[i], tableDraws)
		}
		return err
	}
	tx, gaveUp := sqldialect.TxOf(ctx), false
	err = s.write(ctx, s.gapless, func(ctx context.Context, q querier) (err error) {
		if lacking, err = lackingRecords(ctx, q, tables); len(lacking) == 0 || err != nil {
			return err
		}
		if tx == nil || !s.dialect.LocksGaps {
			return put(ctx, q)
		}
		gaveUp, err = briefly(ctx, func(ctx context.Context) error { return put(ctx, q) })
		return err
	})
	if !gaveUp || ctx.Err() != nil {
		return len(lacking) > 0 && tx != nil && s.dialect.SingleWriter, err
	}
	q, _, err := s.querierIn(ctx, tx, s.gapless)
	if err == nil {
		err = put(ctx, q)
	}
	return true, s.explainGapless(err)
}

// lackingRecords returns the names of the rows that have yet to say that one of tables draws from its biz.
func lackingRecords(ctx context.Context, q querier, tables []store.GaplessTable) ([]string, error) {
	names := make([]string, len(tables))
	for i, t := range tables {
		names[i] = tablesOf(t.Biz) + t.Name
	}
	draws := map[string]bool{}
	err := q.eachNamed(ctx, "counter", names, "last_number", func(rows *sql.Rows) error {
		var place, value int64
		err := rows.Scan(&place, &value)
		draws[names[place]] = value == tableDraws
		return err
	})
	return slices.DeleteFunc(names, func(name string) bool { return draws[name] }), err
}

// GaplessTables implements [store.Store]. It reads as [Store.GaplessCounters] does.
func (s *Store) GaplessTables(ctx context.Context, biz string) (tables []string, err error) {
	// The bounds differ in a letter, so that they enclose the records under any collation, and the index finds them.
	prefix := tablesOf(biz)
	stem := strings.TrimSuffix(prefix, "e,")
	rows, err := s.gaplessRowsWhere(ctx, statement{"counter > ? AND counter < ?", []any{stem + "e", stem + "f"}})
	for _, row := range rows {
		if table, ours := strings.CutPrefix(row.Name, prefix); ours && row.Last == tableDraws {
			tables = append(tables, table)
		}
	}
	return tables, err
}

// ForgetGaplessTable records that a table no longer draws from biz, as after it was renamed or dropped. A process
// that starts later and draws for that table records it again.
func (s *Store) ForgetGaplessTable(ctx context.Context, biz, table string) error {
	tables, err := s.GaplessTables(ctx, biz)
	if err != nil {
		return err
	}
	if !slices.Contains(tables, table) {
		return fmt.Errorf("%w: the tables that draw from biz %q are %q, and not %q", core.ErrInvalidBiz, biz, tables, table)
	}
	return s.write(ctx, s.gapless, func(ctx context.Context, q querier) error {
		return setGapless(ctx, q, tablesOf(biz)+table, tableForgotten)
	})
}
