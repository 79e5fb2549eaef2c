package overflow

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"reflect"
)

// UnusedConn is [Conn] for a connection that nobody has used, so that it has no
// session state but what the DSN and the connect hooks gave it.
//
// The pool hands out its idle connections before it dials, so they are set aside
// meanwhile. Where there is no room for one more, one of them is closed instead.
func UnusedConn(ctx context.Context, db *sql.DB, opts Options) (conn *sql.Conn, release func(), err error) {
	var aside []loan
	defer func() {
		for _, l := range aside {
			l.release()
		}
	}()
	patience, madeRoom := queuePatience, false
	for {
		l, err := borrow(ctx, db, opts, patience)
		switch stats := db.Stats(); {
		case err != nil && (len(aside) == 0 || madeRoom || ctx.Err() != nil):
			return nil, nil, err
		case err != nil: // the server may be at its own limit
			Discard(aside[0].conn)
			madeRoom = true
		case !WasUsed(l.conn):
			return l.conn, l.release, nil
		case l.gate != nil: // others need the slot
			l.release()
		case opts.Strict && stats.MaxOpenConnections > 0 && stats.OpenConnections >= stats.MaxOpenConnections:
			Discard(l.conn)
		default:
			aside = append(aside, l)
		}
		if !opts.Strict {
			// From here on the queue would give only used connections, and a full pool is our own doing.
			patience, opts.OnOverflow = 0, nil
		}
	}
}

// WasUsed tells whether conn has been lent before. database/sql has no call for
// that, so this reads the flag by which it decides to reset a connection's session.
func WasUsed(conn *sql.Conn) bool {
	pooled := reflect.Indirect(reflect.ValueOf(conn).Elem().FieldByName("dc"))
	if pooled.Kind() != reflect.Struct {
		return false
	}
	flag := pooled.FieldByName("needReset")
	return flag.Kind() == reflect.Bool && flag.Bool()
}

// Discard closes conn rather than let the pool use it again. It must still be released.
func Discard(conn *sql.Conn) {
	_ = conn.Raw(func(any) error { return driver.ErrBadConn })
}
