package adapter

import (
	"context"
	"database/sql"
	"errors"
	"reflect"
	"slices"
	"time"

	"github.com/idgen/idgen/internal/model/tagged"
	"github.com/idgen/idgen/internal/sqldialect"
)

// serve is an Assign of all the members' rows, in tx. It waits for no row, and for just one counter. So it makes nobody
// wait for a lock that they would not have needed alone.
func (g *group) serve(ctx context.Context, tx *sql.Tx, st *Statement) error {
	members := g.seal()
	ctx, cancel := context.WithDeadline(ctx, g.deadline)
	defer cancel()
	var given, numbered storedRows
	for _, m := range members {
		given = append(given, m.given)
	}
	st.Rows = given
	is := &issuing{model: g.key.model, st: st}
	if err := is.prepare(ctx, []*tagged.Field{g.key.field}); err != nil {
		return err
	}
	w := is.fields[0].writer
	rows, err := w.lockFound(ctx, is.columnsToRead(), condition{g.call.Where, g.call.Args}, skipLocked)
	if err != nil {
		return err
	}
	if members = g.choose(ctx, is, members, rows); members == nil {
		return nil
	}
	given = nil
	for _, m := range members {
		given, numbered = append(given, m.given), append(numbered, m.stored)
	}
	st.Rows = given
	if err := is.number(ctx, slices.Clone(numbered)); err != nil {
		return err
	}
	loaded, err := g.load(ctx, w, numbered)
	if err != nil {
		return err
	}
	served := make([]Served, len(members))
	for i, issued := range is.results(g.key.field, numbered) {
		served[i] = Served{issued, loaded[i]}
	}
	return g.commit(tx, members, served)
}

// choose sends off alone the members whose rows are locked, missing, listed twice or faulty, and returns the others.
// It returns nil if the transaction has to end, for them to form new groups.
func (g *group) choose(ctx context.Context, is *issuing, members []*member, rows []*storedRow) (chosen []*member) {
	regroup := false
	for i, m := range members {
		var counter string
		usable := rows[i].fields != nil && rows[i].first == i
		if usable {
			var err error
			counter, err = is.fields[0].counterOf(rows[i].get)
			usable = err == nil && is.plan(ctx, rows[i], m.given.get) == nil && rows[i].numbered
		}
		if !usable {
			// The lock on a missing row would keep out INSERTs for as long as the group waits for its counter.
			regroup = regroup || rows[i].fields == nil && g.dialect.LocksGaps
			g.tell(m, verdict{})
			continue
		}
		m.stored, m.counter = rows[i], counter
		chosen = append(chosen, m)
		regroup = regroup || counter != chosen[0].counter
	}
	if regroup {
		sendBack(chosen)
		return nil
	}
	return chosen
}

func sendBack(members []*member) {
	for _, m := range members {
		m.verdict = verdict{again: true, counter: m.counter}
	}
}

// load returns for each row the columns that the callers have asked for.
func (g *group) load(ctx context.Context, w writer, rows storedRows) ([][]any, error) {
	loaded := make([][]any, len(rows))
	if g.call.Load == "" {
		return loaded, nil
	}
	q, key := w.newKeyedSQL(), make([]reflect.Value, len(w.Columns))
	var keyPlaces []any
	q.write("SELECT ")
	for _, column := range tagged.Keys(w.Columns) {
		key[column] = reflect.New(tagged.ScalarType(w.Columns[column].Type))
		keyPlaces = append(keyPlaces, key[column].Interface())
		q.write(w.Columns[column].Quoted, ", ")
	}
	q.write(g.call.Load, " FROM ", w.st.Table, " WHERE ")
	q.matchAny(rows)
	byKey := map[string][]any{}
	err := sqldialect.EachRow(ctx, w.st.Conn, q.String(), q.args, func(found *sql.Rows) error {
		places, err := g.call.Places()
		if err == nil {
			err = found.Scan(slices.Concat(keyPlaces, places)...)
		}
		if err != nil {
			return err
		}
		name, _, err := w.keyOf(func(column int) reflect.Value { return key[column] })
		byKey[name] = places
		return err
	})
	for i := 0; err == nil && i < len(rows); i++ {
		if loaded[i] = byKey[rows[i].name]; loaded[i] == nil {
			err = errors.New("a numbered row has gone")
		}
	}
	return loaded, err
}

// commit ends the transaction, unless a member has left: a call that has failed before the commit numbers no row.
func (g *group) commit(tx *sql.Tx, members []*member, served []Served) error {
	if len(g.seal()) < len(members) {
		sendBack(members)
		return nil
	}
	tellAll := func(unsure bool) {
		for i, m := range members {
			g.tell(m, verdict{served: &served[i], unsure: unsure})
		}
	}
	// If no answer comes, the callers must still have the time to look for themselves.
	silence := time.AfterFunc(g.timeout/4, func() {
		tellAll(true)
		g.cancel()
	})
	defer silence.Stop()
	err := tx.Commit()
	tellAll(err != nil)
	return err
}
