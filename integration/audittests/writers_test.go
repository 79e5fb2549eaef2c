package audittests

import (
	"database/sql"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/integration/dbtest"
	"github.com/idgen/idgen/internal/model/audit"
	"github.com/idgen/idgen/internal/sqldialect"
	"github.com/idgen/idgen/leafdao"
)

// twoTables makes two tables that draw from one counter for each tenant.
func twoTables(b *books) audit.Request {
	b.exec("CREATE TABLE invoices (tenant INT, number VARCHAR(20))", "CREATE TABLE credits (tenant INT, number BIGINT)")
	req := audit.Request{
		Table:   b.table("invoices", "gapless,biz=docs,per=tenant,prefix=INV-"),
		Sharers: []audit.Table{b.table("credits", "gapless,biz=docs,per=tenant")},
	}
	require.NoError(b.t, b.store.PrepareGapless(b.t.Context()))
	return req
}

// issue draws a number for a new row, and then commits or rolls back.
func (b *books) issue(table audit.Table, tenant string, end func(*sql.Tx) error) error {
	tx, err := b.db.Begin()
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()
	series := (*core.Series)(table.Field.Series)
	text, err := series.NextText(leafdao.WithTx(b.t.Context(), tx), core.Row{Per: []core.Value{{Text: tenant}}})
	if err != nil {
		return err
	}
	if _, err := tx.Exec(b.dialect.Bind("INSERT INTO "+table.Name+" VALUES (?, ?)"), tenant, text); err != nil {
		return err
	}
	return end(tx)
}

// The commits also show that an audit blocks no writer: it waits for each of them.
func TestCommitsBetweenAnAuditsStatementsAreNoFinding(t *testing.T) {
	dbtest.Each(t, dbtest.Shared(), func(t *testing.T, d dbtest.Database) {
		b := openBooks(t, d)
		req := twoTables(b)
		write := func(string) {
			require.NoError(t, b.issue(req.Table, "1", (*sql.Tx).Commit))
			require.NoError(t, b.issue(req.Sharers[0], "1", (*sql.Tx).Commit))
		}
		findings := func(conn sqldialect.Conn) []core.Finding {
			result, err := b.run(watched{conn, write}, req)
			require.NoError(t, err)
			require.Len(t, result.Counters, 1)
			return result.Findings
		}
		check := func(want []core.Finding) {
			require.NoError(t, b.inSnapshot(func(conn sqldialect.Conn) error {
				require.Equal(t, want, findings(conn), "in a snapshot")
				return nil
			}))
			if !b.dialect.SingleWriter {
				tx, err := b.db.BeginTx(t.Context(), &sql.TxOptions{Isolation: sql.LevelReadCommitted})
				require.NoError(t, err)
				defer func() { _ = tx.Rollback() }()
				require.Equal(t, want, findings(tx), "at READ COMMITTED")
			}
		}
		write("")
		check(nil)
		b.exec("DELETE FROM credits WHERE number = 2")
		check([]core.Finding{{Kind: core.FindingMissing, Counter: "docs,,1", First: 2, Last: 2}})
	})
}

func TestAnOpenTransactionIsNeitherSeenNorWaitedFor(t *testing.T) {
	dbtest.Each(t, dbtest.Shared(), func(t *testing.T, d dbtest.Database) {
		b := openBooks(t, d)
		req := twoTables(b)
		require.NoError(t, b.issue(req.Table, "1", (*sql.Tx).Commit))
		require.NoError(t, b.issue(req.Table, "1", func(tx *sql.Tx) error {
			require.Equal(t, "OK: 1 numbered row in 1 counter", b.audit(req).String())
			own, err := b.run(tx, req)
			require.Equal(t, "OK: 2 numbered rows in 1 counter", own.String())
			return err
		}))
	})
}

func TestNothingIsFoundWhileWritersRun(t *testing.T) {
	dbtest.Each(t, dbtest.Shared(), func(t *testing.T, d dbtest.Database) {
		b := openBooks(t, d)
		req := twoTables(b)
		var writers sync.WaitGroup
		defer writers.Wait()
		const each = 60
		for _, table := range []audit.Table{req.Table, req.Table, req.Sharers[0]} {
			writers.Go(func() {
				for i := range each {
					tenant := string(rune('1' + i%4))
					assert.NoError(t, b.issue(table, tenant, (*sql.Tx).Rollback))
					assert.NoError(t, b.issue(table, tenant, (*sql.Tx).Commit))
				}
			})
		}
		for rows := int64(0); rows < 3*each && !t.Failed(); {
			result := b.audit(req)
			require.True(t, result.OK(), result)
			rows = 0
			for _, c := range result.Counters {
				rows += c.Rows
			}
		}
	})
}
