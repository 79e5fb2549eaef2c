package adapter

import (
	"cmp"
	"context"

	"github.com/idgen/idgen/internal/model/adopt"
	"github.com/idgen/idgen/internal/model/tagged"
)

// LockKeys locks the rows that meet a condition, and returns their keys in order. It is for a model with a tag and a
// key of one column. st must be in a transaction. where may be "", and its placeholders count from 1.
func (m *Model) LockKeys(ctx context.Context, st *Statement, where string, args []any) (keys []any, err error) {
	w, err := m.writerFor(ctx, st, m.Fields[0])
	if err != nil {
		return nil, err
	}
	key := tagged.Keys(m.columns)[0]
	where = cmp.Or(where, always.SQL) + " ORDER BY " + m.columns[key].Quoted
	err = w.lockInTime(ctx, adopt.Selection{Columns: []int{key}, Where: where, Args: args}, func(get tagged.Getter) error {
		keys = append(keys, get(key).Interface())
		return nil
	})
	return keys, w.Named(err)
}
