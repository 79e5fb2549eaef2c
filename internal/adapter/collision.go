package adapter

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/internal/tagged"
	"github.com/idgen/idgen/leafdao"
	"github.com/idgen/idgen/schema"
)

// A row that idgen never saw may hold a number that is in hand. The INSERT that draws
// that number fails. Nothing can be looked up then, since on PostgreSQL the transaction
// is aborted. So the failure is kept as a doubt, and the next create resolves it first.

// firstBlindJump is how far a counter moves past rows that no query can see.
const firstBlindJump = 100_000

// Failed is told of every INSERT that failed, before [FieldFiller.TakeBack]. An adapter
// that has stopped an upsert from taking another row passes an error that wraps [ErrTaken].
func (d *FieldFiller) Failed(st *Statement, drawn []tagged.Value, err error) {
	t := d.model.tables.route(st).table.Load()
	if t == nil {
		return
	}
	if t.missing {
		d.model.tables.forget(st) // the next create may come after a migration
	}
	if !errors.Is(err, ErrTaken) && !isDuplicate(err) {
		return
	}
	var indexes []uniqueIndex
	if known := t.indexes.Load(); known != nil {
		indexes = *known
	}
	if columns := violatedColumns(err, indexes); columns != nil && !slices.Contains(columns, strings.ToLower(d.DBName)) {
		return // an ordinary duplicate, such as an e-mail address
	}
	groups, _ := d.groupRows(st, func(row int) bool { return !drawn[row].IsZero() }) // Fill has read the same rows
	for _, g := range groups {
		for i := range g.members {
			g.members[i].value = drawn[g.members[i].index]
		}
	}
	if len(groups) > 0 {
		t.doubts.add(&doubt{drawer: d, err: err, groups: groups, allDrawn: !slices.ContainsFunc(drawn, tagged.Value.IsZero)})
	}
}

// judge tells from the error alone whether the duplicate can have been in the drawer's column, and whether it must have been.
func (d *FieldFiller) judge(ctx context.Context, st *Statement, t *table, doubt *doubt) (possible, certain bool, err error) {
	indexes, err := d.model.readIndexes(ctx, st, t)
	if columns := violatedColumns(doubt.err, indexes); columns != nil {
		possible = slices.Contains(columns, strings.ToLower(d.DBName))
		return possible, possible && doubt.allDrawn && !doubt.hasOtherCause(), d.named(err)
	}
	// The guard of an upsert does not say which column it was.
	taken := errors.Is(doubt.err, ErrTaken)
	return d.isUnique(indexes) || taken, taken && d.Key && len(d.model.Fillers) == 1 && !doubt.hasOtherCause(), d.named(err)
}

// resolve looks whether other rows have a doubt's values, and if so moves the counter
// past them. It returns the highest number that it found, or 0.
func (d *FieldFiller) resolve(ctx context.Context, st *Statement, t *table, open *doubtList, doubt *doubt) (int64, error) {
	possible, certain, err := d.judge(ctx, st, t, doubt)
	if err != nil {
		return 0, err
	}
	if !possible || d.model.source.dialect.indexes == nil {
		open.replace(doubt, nil)
		return 0, nil
	}
	var met map[*group]findings
	highest, err := d.model.survey(ctx, st, t, survey{
		key: surveyKey{doubt: doubt},
		read: func(ctx context.Context, conn leafdao.Tx) (err error) {
			met, err = d.findTaken(ctx, conn, t, doubt)
			return err
		},
		apply: func(ctx context.Context) (highest int64, err error) {
			if !slices.Contains(open.of(d), doubt) {
				return 0, nil // another caller came first
			}
			// SQLite hides no rows: there the row has gone, or was another table's.
			if len(met) == 0 && certain && d.model.source.Dialect != schema.SQLite {
				for i := range doubt.groups {
					g := &doubt.groups[i]
					met[g] = findings{highest: d.guessHighest(t, g)}
				}
			}
			for g, found := range met {
				if err := d.passRows(ctx, t, g.Row, found); err != nil {
					return 0, err
				}
				highest = max(highest, found.highest)
			}
			open.replace(doubt, nil)
			return highest, nil
		},
	})
	if errors.Is(err, core.ErrRefused) {
		open.replace(doubt, nil) // an account that may only insert must still be able to
		return 0, nil
	}
	return highest, d.named(err)
}

// findTaken returns the doubt's groups in which the table has one of the drawn values.
func (d *FieldFiller) findTaken(ctx context.Context, conn leafdao.Tx, t *table, doubt *doubt) (map[*group]findings, error) {
	met := map[*group]findings{}
	for i := range doubt.groups {
		g := &doubt.groups[i]
		values := make([]tagged.Value, len(g.members))
		for i, m := range g.members {
			values[i] = m.value
		}
		taken, err := d.takenAmong(ctx, conn, t, g.scope, values)
		if err != nil {
			return nil, err
		}
		switch {
		case len(taken) == 0:
		case d.isSnowflake() || d.Tag.Scramble != 0: // their neighbours say nothing of the next one
			met[g] = findings{}
		default:
			if met[g], err = d.readHighest(ctx, conn, t, g.scope); err != nil {
				return nil, err
			}
		}
	}
	return met, nil
}

// blindJump is a move of a counter past rows that no query can see, as under row-level security.
type blindJump struct {
	counter  string
	to, size int64
}

// guessHighest guesses how far the hidden rows reach that g has met. A failure soon after
// a jump makes the next one ten times as long, so that a few creates fail rather than all.
func (d *FieldFiller) guessHighest(t *table, g *group) int64 {
	if d.isSnowflake() || d.Tag.Scramble != 0 {
		return 0
	}
	met, size := g.members[len(g.members)-1].value.Number, int64(firstBlindJump)
	switch last := d.lastJump.Load(); {
	case last == nil || last.counter != g.counter:
	case met <= last.to:
		return last.to // it was drawn before that jump, and so tells nothing new
	case met-last.to <= last.size:
		size = max(size, 10*last.size)
	}
	for ; size > 0; size /= 10 {
		if d.leavesRoom(t, g.Row, met+size) {
			d.lastJump.Store(&blindJump{g.counter, met + size, size})
			return met + size
		}
	}
	return 0
}

// passRows moves a counter past the rows that it has collided with, and reports the collision.
func (d *FieldFiller) passRows(ctx context.Context, t *table, row core.Row, found findings) error {
	d.noteFindings(t, row, found)
	target := found.highest
	// The rest of the range in hand goes too: whoever wrote those rows may be working through it.
	if held := d.series.Highest(row); target > 0 && d.model.source.skipAdoption {
		target = min(target, held)
	} else if target > 0 && d.leavesRoom(t, row, held) {
		target = max(target, held)
	}
	if d.Tag.Scramble != 0 {
		t.scattered.Store(true)
	}
	d.warnOfCollision(t, found.highest)
	return d.series.Collided(ctx, row, target)
}

func (d *FieldFiller) warnOfCollision(t *table, highest int64) {
	causes := "an import or raw SQL that gave its own ids; an insert that left the key to auto-increment; " +
		"a second counter for this table, which naming the biz in the tag prevents; a restore of idgen's tables"
	switch {
	case d.isSnowflake():
		causes = "another generator with its own worker table, as with a plugin for each of several databases; a restore of idgen's tables"
	case t.rowSecurity:
		causes += "; rows that row-level security hides, for which set start or run idgen raise"
	}
	d.model.source.log().Warn("idgen: a create failed because another row had its new id; later ids are past that row",
		"field", d.Name, "table", t.name, "biz", d.biz, "highest", highest, "likely_causes", causes)
}
