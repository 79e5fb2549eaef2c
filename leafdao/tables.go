package leafdao

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/internal/sqldialect"
	"github.com/idgen/idgen/schema"
)

// ownTable is one of the store's tables.
type ownTable struct {
	// name is as configured: bare, or schema.bare.
	name, schema, bare string
	// quoted is name as ddl has it.
	quoted string
	ddl    []string
	// used is set once a call has found the table. If it is missing later, writes were lost.
	used atomic.Bool
}

func (s *Store) bareNames() []string {
	return []string{s.counters.bare, s.workers.bare, s.gapless.bare, s.keys.bare}
}

// nameTables checks the configured names.
func (s *Store) nameTables() error {
	taken := map[string]bool{}
	for _, c := range []struct {
		field **ownTable
		kind  schema.Table
		name  string
	}{
		{&s.counters, s.format.table, s.cfg.SegmentTable},
		{&s.workers, schema.Worker, s.cfg.WorkerTable},
		{&s.gapless, schema.Gapless, s.cfg.GaplessTable},
		{&s.keys, schema.Key, s.cfg.KeyTable},
	} {
		t, err := newOwnTable(s.cfg.Dialect, c.kind, cmp.Or(strings.TrimSpace(c.name), string(c.kind)))
		if err != nil {
			return fmt.Errorf("%w: %w", core.ErrInvalidConfig, err)
		}
		if taken[strings.ToLower(t.name)] {
			return fmt.Errorf("%w: two tables are named %q", core.ErrInvalidConfig, t.name)
		}
		taken[strings.ToLower(t.name)] = true
		*c.field = t
	}
	return nil
}

func newOwnTable(d schema.Dialect, kind schema.Table, name string) (t *ownTable, err error) {
	t = &ownTable{name: name, bare: name}
	if schemaName, bare, qualified := strings.Cut(name, "."); qualified {
		t.schema, t.bare = schemaName, bare
	}
	if t.quoted, err = schema.QuoteTable(d, name); err == nil {
		t.ddl, err = schema.DDL(d, kind, name)
	}
	return t, err
}

// qualify returns the name by which every session finds t. srv is nil for SQLite.
func (s *Store) qualify(srv *server, t *ownTable) (string, error) {
	if srv == nil {
		return t.quoted, nil
	}
	home := srv.schemaOf(t)
	if home == "" {
		s.server.Store(nil) // the schema may be there next time
		return "", refusal("a new connection has no one schema or database for it to be in; "+
			"name one that exists in the DSN, or in the table's name, such as \"app.%s\"", t.bare)
	}
	return s.dialect.Quote(home) + "." + s.dialect.Quote(t.bare), nil
}

// on returns q for statements about t.
func (s *Store) on(q querier, t *ownTable) (_ querier, err error) {
	q.table = t.quoted
	if q.call != nil {
		q.table, err = s.qualify(q.call.server, t)
	}
	return q, err
}

// querierIn returns a querier for statements on t inside the caller's transaction, and the server.
func (s *Store) querierIn(ctx context.Context, tx Tx, t *ownTable) (querier, *server, error) {
	srv, err := s.locatedServer(ctx)
	if err != nil {
		return querier{}, nil, err
	}
	name, err := s.qualify(srv, t)
	return s.querier(tx, name), srv, err
}

// createTable returns the work of making t, which a statement has found missing.
func (s *Store) createTable(t *ownTable, wasUsed bool) work {
	return func(ctx context.Context, q querier) error {
		// IF NOT EXISTS would hide that another table has the index's name, and on
		// SQLite it would leave the caller's transaction holding a read lock.
		ddl := make([]string, len(t.ddl))
		for i, text := range t.ddl {
			ddl[i] = strings.Replace(strings.Replace(text, " IF NOT EXISTS", "", 1), t.quoted, q.table, 1)
		}
		var elsewhere []string
		name := t.name
		if q.call != nil {
			name = q.call.server.schemaOf(t) + "." + t.bare
			ddl = []string{strings.Join(ddl, ";\n")} // one message is one transaction
			var err error
			if elsewhere, err = s.checkCreation(ctx, q, t, ddl[0]); err != nil {
				return err
			}
		}
		err := q.do(ctx, ddl...)
		if err == nil && q.call != nil {
			err = q.do(ctx, s.dialect.Store.CommitIfOpen)
		}
		if (err == nil || s.is(err, sqldialect.Duplicate, sqldialect.TableExists)) && wasUsed && t.used.Swap(false) {
			s.tablesRecreated.Add(1)
			s.log(slog.LevelWarn, "idgen: a table that was in use is gone, and is made again; "+
				"ids that it recorded may be issued twice", "table", name)
		}
		if err != nil {
			return fmt.Errorf("it is missing, and creating it failed: %w", err)
		}
		s.log(slog.LevelInfo, "idgen: created a table", "table", name)
		if len(elsewhere) > 0 {
			s.log(slog.LevelWarn, "idgen: another schema has a table of the same name, and the two issue the same ids; "+
				"if they serve one application, put one schema in the table's name in leafdao.Config",
				"table", name, "others", strings.Join(elsewhere[:min(len(elsewhere), 3)], ", "))
		}
		return nil
	}
}

// checkCreation refuses to create t where that would do harm. It returns the other
// schemas that have such a table, unless the configuration has chosen one.
func (s *Store) checkCreation(ctx context.Context, q querier, t *ownTable, ddl string) (elsewhere []string, err error) {
	hazard, err := s.dialect.Store.DDLHazard(ctx, q.tx, q.table)
	if err != nil {
		return nil, err
	}
	if hazard != "" {
		return nil, refusal("it is missing, and %s. \"idgen ddl\" prints the statement: %s",
			hazard, strings.Join(strings.Fields(ddl), " "))
	}
	if t.schema != "" {
		return nil, nil
	}
	srv := q.call.server
	err = q.onPrimary(ctx, func() (err error) {
		elsewhere, err = s.dialect.SchemasWithTable(ctx, q.tx, t.bare)
		return err
	})
	elsewhere = slices.DeleteFunc(elsewhere, func(name string) bool { return name == srv.schemaOf(t) })
	if slices.ContainsFunc(elsewhere, func(name string) bool { return slices.Contains(srv.SearchPath, name) }) {
		s.server.Store(nil)
		return nil, errMoved
	}
	return elsewhere, err
}
