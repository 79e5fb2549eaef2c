package main

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/internal/dbtest"
	"github.com/idgen/idgen/leafdao"
)

func TestRaiseNeverLowers(t *testing.T) {
	eachDatabase(t, func(t *testing.T, s shell, d dbtest.Database) {
		require.Equal(t, "order: raised from 0 to 100 (the counter was new or unused)\n", s.ok(t, "raise", "order", "100"))
		require.Equal(t, "order: raised from 100 to 9007199254740993\n", s.ok(t, "raise", " order\r", "9007199254740993"))
		for _, lower := range []string{"9007199254740993", "5", "0"} {
			require.Equal(t, "order: already at 9007199254740993; not changed\n", s.ok(t, "raise", "order", lower))
			require.EqualValues(t, 9007199254740993, dbtest.Value[int64](t, d.Open(t), "SELECT max_id FROM id_segment"))
		}
		require.JSONEq(t, `{"biz":"order","before":"9007199254740993","after":"9007199254740993","raised":false}`,
			s.ok(t, "raise", "order", "5", "--json"))

		id, err := application(t, d, leafdao.Config{}, core.Config{}).Segment("order").Next(t.Context())
		require.NoError(t, err)
		require.EqualValues(t, 9007199254740994, id)
	})
}

func TestLeafsTableIsNotOverlooked(t *testing.T) {
	eachDatabase(t, func(t *testing.T, s shell, d dbtest.Database) {
		require.JSONEq(t, `{"biz":"order","before":"0","after":"100","raised":true}`,
			s.ok(t, "raise", "order", "100", "--format", "leaf", "--json"))
		require.EqualValues(t, 101, dbtest.Value[int64](t, d.Open(t), "SELECT max_id FROM leaf_alloc"))

		s.fails(t, "give --format leaf", "raise", "order", "200")
		s.fails(t, "give --format leaf", "next", "--biz", "order")
		require.Contains(t, s.run(t, "status").stderr, "give --format leaf")
		require.Equal(t, []string{"leaf_alloc"}, tableNames(t, d))

		require.Equal(t, "101\n", s.ok(t, "next", "--biz", "order", "--format", "leaf"))
		require.Equal(t, "1\n", s.ok(t, "next", "--new", "--biz", "order", "--format", "segment"))
		require.Equal(t, "1\n", s.ok(t, "next", "--new", "--biz", "invoice"))
	})
}

func TestNoCreate(t *testing.T) {
	eachDatabase(t, func(t *testing.T, s shell, d dbtest.Database) {
		if d.Engine == dbtest.SQLite {
			s.fails(t, "does not exist", "raise", "order", "5", "--no-create")
			require.NoFileExists(t, sqliteFile(d))
		}
		dbtest.Exec(t, d.Open(t), "CREATE TABLE orders (id BIGINT)")
		s.fails(t, "--no-create is set, so create it with the output of 'idgen ddl'", "raise", "order", "5", "--no-create")
		s.ok(t, "raise", "order", "5")
		s.fails(t, "has no row", "raise", "ordre", "9", "--no-create")
		s.fails(t, "has no row", "next", "--biz", "ordre", "--no-create")
		require.Equal(t, "6\n", s.ok(t, "next", "--biz", "order", "--no-create"))
	})
}
