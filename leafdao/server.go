package leafdao

import (
	"context"
	"database/sql"
	"slices"
	"time"

	"github.com/idgen/idgen/internal/overflow"
	"github.com/idgen/idgen/internal/sqldialect"
)

// maxOldSessions bounds the search for a new session behind a second pool.
const maxOldSessions = 64

// server is what the store finds out once about the server behind its pool.
type server struct{ sqldialect.Server }

// schemaOf returns "" if t has no schema to be in.
func (srv *server) schemaOf(t *ownTable) string {
	switch {
	case t.schema != "":
		return t.schema
	case srv.Homes[t.bare] != "":
		return srv.Homes[t.bare]
	case len(srv.SearchPath) > 0:
		return srv.SearchPath[0]
	}
	return ""
}

// locatedServer returns what is known of the server. That is nil for SQLite.
func (s *Store) locatedServer(ctx context.Context) (*server, error) {
	if srv := s.server.Load(); srv != nil || s.dialect.SingleWriter {
		return srv, nil
	}
	_, release, srv, err := s.locatedConn(ctx)
	if err != nil {
		return nil, classifiedError{s.explain(err)}
	}
	release()
	return srv, nil
}

// locatedConn is conn, with what is known of the server. That is nil for SQLite.
func (s *Store) locatedConn(ctx context.Context) (conn *sql.Conn, release func(), srv *server, err error) {
	if srv = s.server.Load(); srv == nil && !s.dialect.SingleWriter {
		select {
		case s.locating <- struct{}{}:
		case <-ctx.Done():
			return nil, nil, nil, ctx.Err()
		}
		if srv = s.server.Load(); srv == nil {
			defer func() { <-s.locating }()
			conn, release, srv, err = s.locate(ctx)
			s.server.Store(srv)
			return conn, release, srv, err
		}
		<-s.locating
	}
	conn, release, err = s.conn(ctx)
	return conn, release, srv, err
}

// locate inspects the server through a new connection. On a used one, a SET
// search_path or USE that was left behind would lead to a second set of tables.
//
// Behind pgxpool or PgBouncer a new connection may be an old session. If a SET gave
// that its path, only a new session shows whether the SET was a connect hook's.
func (s *Store) locate(ctx context.Context) (*sql.Conn, func(), *server, error) {
	var firstPath []string
	pathsAgree := true
	for old := 0; ; old++ {
		asked := time.Now()
		conn, release, err := s.serverConn(withoutValues{ctx}, overflow.UnusedConn)
		if err != nil {
			return nil, nil, nil, err
		}
		srv, err := s.inspect(ctx, conn)
		if err != nil {
			overflow.Discard(conn)
			release()
			return nil, nil, nil, err
		}
		if old == 0 {
			firstPath = srv.SearchPath
		}
		pathsAgree = pathsAgree && slices.Equal(firstPath, srv.SearchPath)
		if srv.PathSetWithin <= time.Since(asked) || old == maxOldSessions && pathsAgree {
			return conn, release, &srv, nil
		}
		if old == maxOldSessions {
			srv.SearchPath, srv.Homes = nil, nil
			return conn, release, &srv, nil
		}
		s.endServerSession(ctx, conn)
		release()
	}
}

func (s *Store) inspect(ctx context.Context, conn sqldialect.Conn) (server, error) {
	srv, err := s.dialect.Store.Inspect(ctx, s.dialect.OnPrimary(conn), s.bareNames())
	return server{srv}, err
}

// withoutValues hides a caller's values from connect hooks, which may choose a tenant by them.
type withoutValues struct{ context.Context }

func (withoutValues) Value(any) any { return nil }

// identityChanged inspects the server again, and tells whether its identity is now to
// be read in another way, as after it has joined or left a cluster.
func (s *Store) identityChanged(ctx context.Context, q querier) (bool, error) {
	now, err := s.inspect(ctx, q.tx)
	if err != nil || now.Identity == "" || now.Identity == q.call.server.Identity {
		return false, err
	}
	now.SearchPath, now.Homes = q.call.server.SearchPath, q.call.server.Homes
	q.call.server = &now
	s.server.Store(&now)
	return true, nil
}
