package prefixed

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/shop/harness"
	"example.com/shop/prefixed/ent"
	"example.com/shop/prefixed/ent/order"
	"example.com/shop/prefixed/ent/user"
)

type resolver struct {
	QueryResolver
	client *ent.Client
}

func (r resolver) Query() QueryResolver { return r }

func (r resolver) Node(ctx context.Context, id string) (ent.Noder, error) {
	return r.client.Noder(ctx, id, ent.WithNodeType(func(_ context.Context, id string) (string, error) {
		prefix, _, _ := strings.Cut(id, "_")
		return map[string]string{"order": order.Table, "user": user.Table}[prefix], nil
	}))
}

func (r resolver) Orders(
	ctx context.Context, after *ent.Cursor, first *int, before *ent.Cursor, last *int,
) (*ent.OrderConnection, error) {
	return r.client.Order.Query().Paginate(ctx, after, first, before, last)
}

func TestServer(t *testing.T) {
	ctx, client := t.Context(), ent.NewClient(ent.Driver(harness.Driver(t)))
	defer func() { require.NoError(t, client.Close()) }()
	require.NoError(t, client.Schema.Create(ctx))
	api := harness.Serve(t, NewExecutableSchema(Config{Resolvers: resolver{client: client}}))

	var ids []string
	for range 12 {
		created := client.Order.Create().SetInput(ent.CreateOrderInput{}).SaveX(ctx)
		id := fmt.Sprint(created.ID)
		assert.Equal(t, harness.Node{Type: "Order", ID: id, Trace: fmt.Sprint(created.Trace)}, api.Node(id))
		ids = append(ids, id)
	}
	assert.Equal(t, ids, api.OrderIDs())
	id := fmt.Sprint(client.User.Create().SaveX(ctx).ID)
	assert.Equal(t, harness.Node{Type: "User", ID: id}, api.Node(id))

	schema, err := os.ReadFile("ent.graphql")
	require.NoError(t, err)
	assert.NotRegexp(t, "IDSegment|IDKey", string(schema))
	assert.Regexp(t, `input CreateOrderInput \{\s+note: String\s+}`, string(schema))
}
