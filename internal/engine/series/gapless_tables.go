package series

import (
	"context"

	"github.com/idgen/idgen/core/store"
)

// RecordTables tells the store of this gapless series which tables draw from its biz, or from others.
// tentative is set if a rollback of the caller's transaction would undo that.
func (s *Series) RecordTables(ctx context.Context, tables []store.GaplessTable) (tentative bool, err error) {
	st, err := s.asGapless()
	if err != nil {
		return false, err
	}
	err = st.callStore(ctx, s.spec.Biz, func(ctx context.Context) (err error) {
		tentative, err = st.store.RecordGaplessTables(ctx, tables)
		return err
	})
	return tentative, err
}

// RecordedTables returns the tables that any process has given to [Series.RecordTables].
func (s *Series) RecordedTables(ctx context.Context) (tables []string, err error) {
	st, err := s.asGapless()
	if err != nil {
		return nil, err
	}
	err = st.callStore(ctx, s.spec.Biz, func(ctx context.Context) (err error) {
		tables, err = st.store.GaplessTables(ctx, s.spec.Biz)
		return err
	})
	return tables, err
}
