package adapter

import (
	"context"
	"database/sql"
	"slices"
	"strings"

	"github.com/idgen/idgen/internal/tagged"
	"github.com/idgen/idgen/leafdao"
)

// The rows that a scrambled value has collided with are scattered, so no move of the
// counter gets past them. From then on, values are looked up before they are used.

const (
	// probeSize is the most values in one query.
	probeSize = 500
	// maxLookAhead bounds the values that are drawn at a time in search of free ones.
	maxLookAhead = 64 * probeSize
)

// drawFree fills numbers with ones that the table does not have. While it finds only
// taken ones it draws ever more at a time, so that a long run of them takes few queries.
func (d *FieldFiller) drawFree(ctx context.Context, st *Statement, t *table, s scope, numbers []int64) error {
	for ahead := 0; len(numbers) > 0; ahead = min(2*ahead+1, maxLookAhead) {
		candidates := make([]int64, len(numbers)+ahead)
		if err := d.drawUnchecked(ctx, st, t, s, candidates); err != nil {
			return err
		}
		values := make([]tagged.Value, len(candidates))
		for i, n := range candidates {
			values[i] = d.encode(s.Row, n)
		}
		var taken map[int64]bool
		err := d.model.onOwnConn(ctx, st, func(ctx context.Context, conn leafdao.Tx) (err error) {
			taken, err = d.takenAmong(ctx, conn, t, s, values)
			return err
		})
		if err != nil {
			return d.named(readError("looking for new values in "+t.name, err))
		}
		numbers = numbers[copy(numbers, slices.DeleteFunc(candidates, func(n int64) bool { return taken[n] })):]
	}
	return nil
}

// takenAmong returns the numbers of those values that rows of scope s have.
func (d *FieldFiller) takenAmong(ctx context.Context, conn leafdao.Tx, t *table, s scope, values []tagged.Value) (map[int64]bool, error) {
	taken := map[int64]bool{}
	for chunk := range slices.Chunk(values, probeSize) {
		w := d.whereScope(s)
		list := make([]string, len(chunk))
		for i, v := range chunk {
			list[i] = v.String()
			if d.IsText() {
				list[i] = w.bind(v.Text)
			}
		}
		w.add(d.Quoted + " IN (" + strings.Join(list, ", ") + ")")
		err := eachRow(ctx, conn, "SELECT "+d.Quoted+" FROM "+t.name+w.String(), w.args, func(rows *sql.Rows) error {
			var text string
			row := s.Row
			err := rows.Scan(&text)
			taken[d.decodeText(text, &row)] = true
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	return taken, nil
}
