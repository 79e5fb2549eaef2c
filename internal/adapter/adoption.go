package adapter

import (
	"context"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/leafdao"
)

// Adoption starts a counter above the numbers that its table already has.
//
// An integer key is read once by each process, since an index usually gives its highest
// value at once. Any other column may take a scan, so it is read only when its counter is new.

// adopts tells whether the counter may follow the table. Scrambled values say nothing of their counter.
func (d *FieldFiller) adopts() bool {
	source := d.model.source
	return !source.skipAdoption && !source.InMemory && !d.isSnowflake() && d.Tag.Scramble == 0
}

func (d *FieldFiller) adoptsAtStart() bool {
	return d.adopts() && d.Key && !d.IsText() && !d.isScoped() && !d.IsGapless()
}

// adoptAtStart returns the table's highest key if it had to be read now, and otherwise 0.
func (d *FieldFiller) adoptAtStart(ctx context.Context, st *Statement, t *table) (int64, error) {
	adopted, adoptedIn := &t.adopted[d.position], &t.adoptedIn[d.position]
	if adopted.Load() || !d.adoptsAtStart() {
		return 0, nil
	}
	provisional := d.model.source.reservesInTx(st)
	if last := adoptedIn.Load(); provisional && last != nil && *last == st.Conn {
		return 0, nil
	}
	conn, job := st.Conn, d.adoption(t, scope{})
	read, apply := job.read, job.apply
	job.read = func(ctx context.Context, conn leafdao.Tx) error {
		if adopted.Load() { // by a survey that ended since the check above
			return nil
		}
		return read(ctx, conn)
	}
	job.apply = func(ctx context.Context) (int64, error) {
		highest, err := apply(ctx)
		if err == nil && provisional {
			adoptedIn.Store(&conn)
		} else if err == nil {
			adopted.Store(true)
		}
		return highest, err
	}
	highest, err := d.model.survey(ctx, st, t, job)
	if st.Tentative && isMissingTable(err) {
		return 0, nil
	}
	return highest, d.named(err)
}

// isFirstNumber tells whether n shows that a counter which is not adopted at the start has just been made.
func (d *FieldFiller) isFirstNumber(n int64) bool {
	shards := max(d.Tag.Shards, 1)
	return n < max(d.Tag.Start, 1)+2*shards-1 && d.adopts() && !d.adoptsAtStart()
}

// adoptNewCounter moves the counter past the scope's rows in every table that shares it, and returns their highest number.
func (d *FieldFiller) adoptNewCounter(ctx context.Context, st *Statement, t *table, s scope) (highest int64, err error) {
	for _, sharer := range d.sharers(t) {
		n, err := sharer.drawer.adoptIfUnique(ctx, sharer.statement(st), sharer.table, s)
		if err != nil {
			return 0, err
		}
		highest = max(highest, n)
	}
	return highest, nil
}

// adoptIfUnique leaves a column with no unique index alone: reading it could scan the table for each new scope.
func (d *FieldFiller) adoptIfUnique(ctx context.Context, st *Statement, t *table, s scope) (int64, error) {
	if t.missing || d.model.source.dialect.indexes == nil {
		return 0, nil
	}
	indexes := t.indexes.Load()
	if indexes == nil {
		read, err := d.model.readIndexes(ctx, st, t)
		if err != nil {
			return 0, d.named(err)
		}
		indexes = &read
	}
	if !d.isUnique(*indexes) {
		return 0, nil
	}
	highest, err := d.model.survey(ctx, st, t, d.adoption(t, s))
	if isMissingTable(err) {
		return 0, nil // a hook may pick another, or else the INSERT reports it
	}
	return highest, d.named(err)
}

// adoption is the survey that moves the counter of s past the table's rows.
func (d *FieldFiller) adoption(t *table, s scope) survey {
	var found findings
	var inHand int64
	return survey{
		key: surveyKey{drawer: d, counter: s.counter},
		read: func(ctx context.Context, conn leafdao.Tx) (err error) {
			found, err = d.readHighest(ctx, conn, t, s)
			// The highest row may be a peer's, which moves nothing, while others lie in the range in hand.
			if held := d.series.Highest(s.Row); err == nil && 0 < held && held < found.highest && d.adoptsAtStart() {
				inHand, err = d.readMax(ctx, conn, t, held)
			}
			return err
		},
		apply: func(ctx context.Context) (int64, error) {
			d.noteFindings(t, s.Row, found)
			if found.highest == 0 {
				return 0, nil
			}
			return found.highest, d.series.Skip(ctx, s.Row, inHand, found.highest)
		},
	}
}

// noteFindings comes before the counter follows what was found.
func (d *FieldFiller) noteFindings(t *table, row core.Row, found findings) {
	d.setAside(t, found.strays)
	if found.highest > maxSafeInteger && max(d.series.Highest(row), d.Tag.Start) <= maxSafeInteger {
		d.model.source.log().Warn("idgen: a table's numbers are above 2^53, where JavaScript rounds them, and new ones go on from there",
			"field", d.Name, "table", t.name, "biz", d.biz, "highest", found.highest)
	}
}
