package leafdao

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/schema"
)

// table is one of our tables under its configured name.
type table struct {
	name, quoted string
	ddl          []string
}

// nameTables checks the configured names.
func (s *Store) nameTables() error {
	taken := map[string]bool{}
	for _, c := range []struct {
		field **table
		kind  schema.Table
		name  string
	}{
		{&s.counters, s.format.table, s.cfg.SegmentTable},
		{&s.workers, schema.Worker, s.cfg.WorkerTable},
		{&s.gapless, schema.Gapless, s.cfg.GaplessTable},
		{&s.keys, schema.Key, s.cfg.KeyTable},
	} {
		t := &table{name: cmp.Or(strings.TrimSpace(c.name), string(c.kind))}
		var err error
		if t.quoted, err = schema.QuoteTable(s.cfg.Dialect, t.name); err == nil {
			t.ddl, err = schema.DDL(s.cfg.Dialect, c.kind, t.name)
		}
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

// sessionIn returns a session for statements on t inside the caller's transaction.
func (s *Store) sessionIn(_ context.Context, tx Tx, t *table) (session, error) {
	return s.session(tx, t.quoted), nil
}
