package statement

import (
	"database/sql"
	"errors"

	"gorm.io/gorm"
)

// Conn returns what the statement will run on, which dbresolver has by now made
// the primary. held tells whether that is a transaction or a single connection.
// Our SQL stays out of GORM's cache of prepared statements.
func Conn(stmt *gorm.Statement) (conn gorm.ConnPool, held bool) {
	for conn = stmt.ConnPool; ; {
		switch c := conn.(type) {
		case *gorm.PreparedStmtDB:
			conn = c.ConnPool
		case *gorm.PreparedStmtTX:
			conn = c.Tx
		case gorm.TxCommitter, *sql.Conn:
			return conn, true
		default:
			return conn, false
		}
	}
}

// RollBack rolls conn back, if it is a transaction.
func RollBack(conn gorm.ConnPool) error {
	if tx, ok := conn.(gorm.TxCommitter); ok {
		return tx.Rollback()
	}
	return nil
}

// InTransaction runs work in the statement's transaction, or in a new one if it has none, as
// with SkipDefaultTransaction. work leaves its error in db. Both tell whether rows were stored.
func InTransaction(db *gorm.DB, work func() (stored bool)) (stored bool) {
	conn, _ := Conn(db.Statement)
	if _, open := conn.(gorm.TxCommitter); open {
		return work()
	}
	tx := db.Begin()
	if errors.Is(tx.Error, gorm.ErrInvalidTransaction) {
		return work() // as GORM does with a pool that has no transactions; a gapless draw then refuses
	}
	if db.AddError(tx.Error) != nil {
		return false
	}
	pool := db.Statement.ConnPool
	db.Statement.ConnPool = tx.Statement.ConnPool
	defer func() {
		db.Statement.ConnPool = pool
		if !stored { // also after a panic
			tx.Rollback()
		}
	}()
	return work() && db.Error == nil && db.AddError(tx.Commit().Error) == nil
}

func beganTransaction(db *gorm.DB) bool {
	_, began := db.InstanceGet("gorm:started_transaction")
	return began
}

// InCallersTransaction tells whether the statement is one of the caller's own, in a transaction that was open already.
func InCallersTransaction(db *gorm.DB) bool {
	_, open := db.Statement.ConnPool.(gorm.TxCommitter)
	return open && !beganTransaction(db) && !SavesAssociation(db.Statement)
}

// RollBackOnPanic runs step. If that panics it rolls back GORM's default transaction, which GORM would leave open.
func RollBackOnPanic(db *gorm.DB, step func(*gorm.DB)) {
	returned := false
	defer func() {
		if !returned && beganTransaction(db) {
			_ = RollBack(db.Statement.ConnPool)
		}
	}()
	step(db)
	returned = true
}
