package overflow

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// fakeDriver makes connections that can do nothing but close.
type fakeDriver struct {
	driver.Driver
	onDial  func(context.Context)
	refuse  func() error
	onClose func()
}

type fakeConn struct {
	driver.Conn
	onClose func()
}

type fakeConnector struct{ fakeDriver }

func (c fakeConnector) Driver() driver.Driver { return c.fakeDriver }

func (c fakeConnector) Connect(ctx context.Context) (driver.Conn, error) {
	if c.onDial != nil {
		c.onDial(ctx)
	}
	if c.refuse != nil {
		if err := c.refuse(); err != nil {
			return nil, err
		}
	}
	return &fakeConn{onClose: c.onClose}, nil
}

func (c *fakeConn) Close() error {
	if c.onClose != nil {
		c.onClose()
	}
	return nil
}

// fullPool returns a pool of one, whose connection is in use.
func fullPool(t *testing.T, d fakeDriver) *sql.DB {
	db := sql.OpenDB(fakeConnector{d})
	db.SetMaxOpenConns(1)
	held, err := db.Conn(t.Context())
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, errors.Join(held.Close(), db.Close())) })
	return db
}

func TestThePoolHasDecidedOnceItHasAskedForDone(t *testing.T) {
	db := fullPool(t, fakeDriver{})
	for range 1000 {
		r := newConnRequest(t.Context(), db)
		require.True(t, r.ask(), "the request is already counted as waiting")
		r.end()
	}
}

func TestOnlyADiallerReadsTheDeadline(t *testing.T) {
	db := fullPool(t, fakeDriver{onDial: func(ctx context.Context) { ctx.Deadline() }})
	r := newConnRequest(t.Context(), db)
	defer r.end()
	require.True(t, r.ask())
	require.False(t, r.wait(queuePatience))
	assert.False(t, r.latest.dialled.Load())

	db.SetMaxOpenConns(2)
	require.False(t, r.wait(queuePatience), "a higher limit wakes nobody in the queue")
	require.False(t, r.ask())
	<-r.decided
	assert.True(t, r.latest.dialled.Load())
}

func TestALowerLimitSparesADialAndClosesItsConnectionLater(t *testing.T) {
	dialling := make(chan struct{}, 1)
	dialling <- struct{}{} // for the pool's first connection
	db := fullPool(t, fakeDriver{onDial: func(context.Context) { <-dialling }})
	r := newConnRequest(t.Context(), db)
	defer r.end()
	db.SetMaxOpenConns(2)
	require.False(t, r.ask())
	db.SetMaxOpenConns(1)
	close(dialling)
	<-r.decided
	require.NoError(t, r.err)
	assert.Equal(t, 2, db.Stats().OpenConnections)
	require.NoError(t, r.conn.Close())
	assert.Equal(t, 1, db.Stats().OpenConnections)
}

func TestThePoolMarksAConnectionThatItHasLent(t *testing.T) {
	db := sql.OpenDB(fakeConnector{})
	defer func() { assert.NoError(t, db.Close()) }()
	for _, want := range []bool{false, true, true} {
		conn, err := db.Conn(t.Context())
		require.NoError(t, err)
		assert.Equal(t, want, WasUsed(conn))
		require.NoError(t, conn.Close())
	}
}
