package adapter

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/internal/tagged"
	"github.com/idgen/idgen/leafdao"
)

// table is one reading of the database's catalog. It does not change.
type table struct {
	// name is quoted, and has its schema if the catalog told that.
	name string
	// server tells the database server apart from others. It is "" if the catalog is unknown.
	server string
	// missing is set if the catalog has no such table.
	missing bool
	// rowSecurity is set if what a query sees depends on the session.
	rowSecurity bool
	// columns is keyed by lower-case name. A column that is not there is taken to hold anything.
	columns map[string]columnType
	// faults has for each drawer nil, or why its column cannot be used.
	faults []error
	// roomy has for each drawer the highest integer that fits with no need of a warning.
	roomy []int64
	// doubts is the same for every session that reaches the table, since the next create may be anyone's.
	doubts *doubtList

	*tableState
}

func (t *table) column(c *tagged.Column) columnType { return t.columns[strings.ToLower(c.DBName)] }

// tableState is what a process learns of a real table, under whichever names statements reach it.
type tableState struct {
	// adopted tells for each drawer whether its counter is known to be above the table's rows.
	adopted []atomic.Bool
	// adoptedIn has for each drawer the last SQLite transaction to read the table. What it saw may be rolled back.
	adoptedIn []atomic.Pointer[leafdao.Tx]
	indexes   atomic.Pointer[[]uniqueIndex]
	// scattered is set once a scrambled value has collided with a row.
	scattered atomic.Bool

	mu sync.Mutex
	// surveys are those under way in the background.
	surveys map[surveyKey]*surveyRun
}

// route is a name by which statements reach a table.
type route struct {
	key   routeKey
	table atomic.Pointer[table] // nil until it is read
	// varies is set once the name has led to a second table, as it does when something
	// that we cannot see sets each tenant's search_path. Every create then looks it up.
	varies atomic.Bool
}

type routeKey struct{ table, tenant string }

// maxRoutes bounds the memory of an application whose session variables change with
// every request. A route that is dropped costs one more reading of the catalog.
const maxRoutes = 20_000

// tables are all that a model's rows have gone to.
type tables struct {
	// latest spares a model with one table the lock.
	latest atomic.Pointer[route]

	mu     sync.Mutex
	routes map[routeKey]*route
	states map[routeKey]*tableState
	doubts map[routeKey]*doubtList
}

func (ts *tables) route(st *Statement) *route {
	key := routeKey{st.Table, st.Tenant}
	if r := ts.latest.Load(); r != nil && r.key == key {
		return r
	}
	ts.mu.Lock()
	defer ts.mu.Unlock()
	r := entry(&ts.routes, key, func() *route { return &route{key: key} })
	ts.latest.Store(r)
	return r
}

// entry returns what m has for key, after adding it if need be.
func entry[V any](m *map[routeKey]*V, key routeKey, create func() *V) *V {
	if found := (*m)[key]; found != nil {
		return found
	}
	if *m == nil || len(*m) >= maxRoutes {
		*m = map[routeKey]*V{}
	}
	(*m)[key] = create()
	return (*m)[key]
}

// forget makes the next statement read the catalog again.
func (ts *tables) forget(st *Statement) { ts.route(st).table.Store(nil) }

// readTable asks the catalog about the statement's table.
func (m *Model) readTable(ctx context.Context, st *Statement) (*table, error) {
	if err := m.PrepareGapless(ctx); err != nil {
		return nil, err
	}
	t, err := m.describe(ctx, st)
	if err != nil {
		return nil, err
	}
	key := routeKey{table: t.server + " " + t.name}
	if t.server == "" {
		key.tenant = st.Tenant // nothing else tells one tenant's table from another's
	}
	m.tables.mu.Lock()
	t.doubts = entry(&m.tables.doubts, key, func() *doubtList { return new(doubtList) })
	if t.rowSecurity {
		key.tenant = st.Tenant // each sees other rows
	}
	t.tableState = entry(&m.tables.states, key, func() *tableState {
		return &tableState{adopted: make([]atomic.Bool, len(m.Fillers)), adoptedIn: make([]atomic.Pointer[leafdao.Tx], len(m.Fillers))}
	})
	m.tables.mu.Unlock()

	t.faults, t.roomy = make([]error, len(m.Fillers)), make([]int64, len(m.Fillers))
	for i, d := range m.Fillers {
		t.roomy[i] = d.warningLevel(t)
		if d.adopts() && !t.missing {
			m.source.sharers.note(d, t)
		}
		t.faults[i] = d.checkColumn(t)
		if t.faults[i] == nil && d.Tag.Base == 62 {
			if t.faults[i], err = d.checkCollation(ctx, st, t); err != nil {
				return nil, err
			}
		}
	}
	return t, nil
}

// tableOf returns the statement's table. It calls the database only the first time, or with refresh.
func (m *Model) tableOf(ctx context.Context, st *Statement, r *route, refresh bool) (*table, error) {
	known := r.table.Load()
	if known != nil && !refresh && !r.varies.Load() {
		return known, nil
	}
	t, err := m.readTable(ctx, st)
	if err != nil {
		return nil, err
	}
	if known != nil && known.server != "" && t.server != "" && known.name != t.name {
		r.varies.Store(true)
	}
	r.table.Store(t)
	return t, nil
}

// prepareTable returns the statement's table. If values are to be drawn, it first
// checks the column, and moves the counter past rows that idgen did not number.
// moved is the highest number that such a row was found to have, or 0.
func (d *FieldFiller) prepareTable(ctx context.Context, st *Statement, drawing bool) (t *table, moved int64, err error) {
	m := d.model
	if drawing && m.source.closed.Load() {
		return nil, 0, d.named(core.ErrClosed)
	}
	r := m.tables.route(st)
	if t, err = m.tableOf(ctx, st, r, false); err != nil || !drawing {
		return t, 0, d.named(err)
	}
	open := t.doubts
	doubts := open.of(d)
	if len(doubts) > 0 && !d.IsGapless() {
		// The failure may be the first sign that the name leads to another table now.
		if t, err = m.tableOf(ctx, st, r, true); err != nil {
			return nil, 0, d.named(err)
		}
	}
	if t.missing && d.adoptsAtStart() {
		if st.Tentative {
			return t, 0, nil
		}
		if t, err = m.tableOf(ctx, st, r, true); err != nil {
			return nil, 0, d.named(err)
		}
		if t.missing {
			return nil, 0, fmt.Errorf("%s: %w: table %s does not exist; if its rows go to other tables, set SkipAdoption and start",
				d.Name, core.ErrRefused, t.name)
		}
	}
	if fault := t.faults[d.position]; fault != nil && !st.Tentative {
		m.tables.forget(st) // the cure is to alter the column, so it has to be read again
		return nil, 0, fault
	}
	if d.IsGapless() {
		return t, 0, nil // its counters move only in the order of their locks
	}
	if moved, err = d.adoptAtStart(ctx, st, t); err != nil {
		return nil, 0, err
	}
	for _, doubt := range doubts {
		highest, err := d.resolve(ctx, st, t, open, doubt)
		if err != nil {
			return nil, 0, err
		}
		moved = max(moved, highest)
	}
	return t, moved, nil
}

// bareName returns the last part of a table's name, without its quotes.
func bareName(quoted string) string {
	parts := namePart.FindAllString(leadingName.FindString(quoted), -1)
	if len(parts) == 0 {
		return quoted
	}
	return strings.Trim(parts[len(parts)-1], "`\"")
}
