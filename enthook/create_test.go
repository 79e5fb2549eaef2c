package enthook

import (
	"context"
	"testing"

	"entgo.io/ent"
	"entgo.io/ent/dialect"
	entsql "entgo.io/ent/dialect/sql"
	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/core"
)

// foreign is a mutation that ent's generator did not write.
type foreign struct{ ent.Mutation }

func (*foreign) Op() ent.Op { return ent.OpCreate }

func TestUnknownGeneratedCodeIsRefused(t *testing.T) {
	drv, err := Wrap(entsql.NewDriver(dialect.MySQL, entsql.Conn{}), Config{Store: core.NewMemoryStore()})
	require.NoError(t, err)
	defer func() { require.NoError(t, drv.Generator().Close()) }()
	_, err = drv.Hook()(ent.MutateFunc(func(context.Context, ent.Mutation) (ent.Value, error) {
		t.Error("the create went ahead")
		return nil, nil
	})).Mutate(t.Context(), &foreign{})
	require.ErrorIs(t, err, core.ErrUnsupported)
}
