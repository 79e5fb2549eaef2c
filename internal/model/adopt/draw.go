package adopt

import (
	"context"
	"slices"

	"github.com/idgen/idgen/internal/model/tagged"
	"github.com/idgen/idgen/internal/sqldialect"
)

// maxLookAhead bounds the values that are drawn at a time in search of free ones.
const maxLookAhead = 64 * maxListed

// Avoid keeps this process from issuing numbers, without moving a counter.
func (c *Column) Avoid(numbers []int64) {
	for _, n := range numbers {
		c.field.avoided.Put(n, struct{}{})
		c.field.anyAvoided.Store(true)
	}
}

func (c *Column) isAvoided(n int64) bool {
	_, avoided := c.field.avoided.Get(n)
	return avoided
}

// Draw fills numbers from the counter of s, and leaves out those that are avoided.
func (c *Column) Draw(ctx context.Context, st *Statement, s tagged.Scope, numbers []int64) error {
	ctx, call := c.InTx(ctx, st), c.Call(st, s)
	for len(numbers) > 0 {
		if err := c.Series.Fill(ctx, call, numbers); err != nil {
			return err
		}
		if !c.field.anyAvoided.Load() {
			break
		}
		numbers = numbers[len(slices.DeleteFunc(numbers, c.isAvoided)):]
	}
	if !c.hasDrawn.Load() {
		c.hasDrawn.Store(true)
	}
	return nil
}

// DrawFree is [Column.Draw] for scrambled numbers. Those lie all over their range, so no move of the counter gets past
// the rows that have them. Once the table is known to hold numbers that may yet be drawn, DrawFree looks each new one
// up, and drops it if it is taken. It draws more in each round, so that a long run of taken ones costs few queries.
func (c *Column) DrawFree(ctx context.Context, st *Statement, s tagged.Scope, numbers []int64) error {
	if err := c.Draw(ctx, st, s, numbers); err != nil || !c.mustLookUp.Load() {
		return err
	}
	candidates := slices.Clone(numbers)
	for ahead := 0; ; ahead = min(2*ahead+1, maxLookAhead) {
		values := make([]tagged.Value, len(candidates))
		for i, n := range candidates {
			values[i] = c.Encode(s.Row, n)
		}
		var stored []tagged.Value
		err := c.adopter.onOwnConn(ctx, st, c.Quoted, func(ctx context.Context, conn sqldialect.Conn) (err error) {
			stored, err = c.held(ctx, conn, c.Table.Name, c.whereScope(s), values)
			return err
		})
		if err != nil {
			return c.adopter.readError("looking for new values in "+c.Table.Name, err)
		}
		for _, free := range without(values, stored) {
			if numbers[0], numbers = free.Number, numbers[1:]; len(numbers) == 0 {
				return nil
			}
		}
		candidates = make([]int64, len(numbers)+ahead)
		if err := c.Draw(ctx, st, s, candidates); err != nil {
			return err
		}
	}
}
