package leafdao

import (
	"context"
	"database/sql"
	"slices"
	"time"

	"github.com/idgen/idgen/internal/overflow"
)

// maxOldSessions bounds the search for a new session behind a second pool.
const maxOldSessions = 64

// server is what the store finds out once about the server behind its pool.
type server struct {
	// searchPath is where a new connection looks for tables; it creates them in the first.
	searchPath []string
	// homes has the schema of each table that exists, by the table's name.
	homes map[string]string
	// pathSetWithin is the age of the session if a SET gave it searchPath, and else 0.
	pathSetWithin time.Duration

	// identity is an expression that names the primary. It is "" if there is none.
	identity string
	// replaysStatements is set if replicas run each write again. There identity has
	// another value, so no write may depend on it.
	replaysStatements bool
	// A write is made durable by having it return durableResult, or by beforeWrite,
	// which starts a transaction. Either may be empty.
	durableResult, beforeWrite string
}

// schemaOf returns "" if t has no schema to be in.
func (srv *server) schemaOf(t *table) string {
	switch {
	case t.schema != "":
		return t.schema
	case srv.homes[t.bare] != "":
		return srv.homes[t.bare]
	case len(srv.searchPath) > 0:
		return srv.searchPath[0]
	}
	return ""
}

// locatedServer returns what is known of the server. That is nil for SQLite.
func (s *Store) locatedServer(ctx context.Context) (*server, error) {
	if srv := s.server.Load(); srv != nil || s.dialect.embedded {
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
	if srv = s.server.Load(); srv == nil && !s.dialect.embedded {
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
		srv, err := s.dialect.inspect(ctx, s.session(conn, ""), s.tables())
		if err != nil {
			overflow.Discard(conn)
			release()
			return nil, nil, nil, err
		}
		if old == 0 {
			firstPath = srv.searchPath
		}
		pathsAgree = pathsAgree && slices.Equal(firstPath, srv.searchPath)
		if srv.pathSetWithin <= time.Since(asked) || old == maxOldSessions && pathsAgree {
			return conn, release, &srv, nil
		}
		if old == maxOldSessions {
			return conn, release, &server{identity: srv.identity, durableResult: srv.durableResult, beforeWrite: srv.beforeWrite}, nil
		}
		s.endServerSession(ctx, conn)
		release()
	}
}

// withoutValues hides a caller's values from connect hooks, which may choose a tenant by them.
type withoutValues struct{ context.Context }

func (withoutValues) Value(any) any { return nil }

// identityChanged inspects the server again, and tells whether its identity is now to
// be read in another way, as after it has joined or left a cluster.
func (s *Store) identityChanged(ctx context.Context, q session) (bool, error) {
	now, err := s.dialect.inspect(ctx, q, s.tables())
	if err != nil || now.identity == "" || now.identity == q.call.server.identity {
		return false, err
	}
	now.searchPath, now.homes = q.call.server.searchPath, q.call.server.homes
	q.call.server = &now
	s.server.Store(&now)
	return true, nil
}
