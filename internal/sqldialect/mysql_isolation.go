package sqldialect

import (
	"context"
	"crypto/rand"
	"time"
)

// innodbCacheLife is a little longer than InnoDB keeps its list of transactions.
const innodbCacheLife = 150 * time.Millisecond

// ReadsCommitted tells whether tx is certain not to see the unfinished writes of others. MySQL's variables show only
// the session's isolation, and not one that was chosen for this transaction. InnoDB's list of transactions has that,
// but only an account with the right PROCESS may read it.
func (d *Dialect) ReadsCommitted(ctx context.Context, tx Conn) bool {
	if !d.MayReadUncommitted {
		return true
	}
	for range 4 {
		// A list from the cache may show this session's previous transaction. A fresh one shows this very query.
		query := "SELECT trx_isolation_level FROM information_schema.innodb_trx " +
			"WHERE trx_mysql_thread_id = CONNECTION_ID() AND trx_query LIKE '%" + rand.Text() + "%'"
		var level string
		if err := ScanRow(ctx, tx, query, nil, &level); err != nil || level != "" {
			return err == nil && level != "READ UNCOMMITTED"
		}
		time.Sleep(innodbCacheLife)
	}
	return false
}
