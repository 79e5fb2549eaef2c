package series

import "context"

// RecordTable tells the store that table draws from this gapless series.
// tentative is set if a rollback of the caller's transaction would undo that.
func (s *Series) RecordTable(ctx context.Context, table string) (tentative bool, err error) {
	st, err := s.asGapless()
	if err != nil {
		return false, err
	}
	err = st.callStore(ctx, s.spec.Biz, func(ctx context.Context) (err error) {
		tentative, err = st.store.RecordGaplessTable(ctx, s.spec.Biz, table)
		return err
	})
	return tentative, err
}

// RecordedTables returns the tables that any process has given to [Series.RecordTable].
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
