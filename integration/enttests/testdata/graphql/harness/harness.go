// Package harness has what the tests of both servers share.
package harness

import (
	"bytes"
	"database/sql"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"testing"

	"entgo.io/ent/dialect"
	entsql "entgo.io/ent/dialect/sql"
	"github.com/99designs/gqlgen/graphql"
	"github.com/99designs/gqlgen/graphql/handler"
	"github.com/99designs/gqlgen/graphql/handler/transport"
	_ "github.com/glebarez/go-sqlite"
	"github.com/stretchr/testify/require"
)

// Driver returns a driver on an empty database.
func Driver(t *testing.T) dialect.Driver {
	db, err := sql.Open("sqlite", ":memory:?_pragma=foreign_keys(1)")
	require.NoError(t, err)
	db.SetMaxOpenConns(1)
	return entsql.OpenDB(dialect.SQLite, db)
}

// Client sends a query over HTTP, and decodes its data. An id that is a JSON number does not decode into a string.
type Client func(query string, variables map[string]any, data any)

// Serve starts a server on the loopback interface.
func Serve(t *testing.T, schema graphql.ExecutableSchema) Client {
	h := handler.New(schema)
	h.AddTransport(transport.POST{})
	server := httptest.NewServer(h)
	t.Cleanup(server.Close)
	return func(query string, variables map[string]any, data any) {
		t.Helper()
		body, err := json.Marshal(map[string]any{"query": query, "variables": variables})
		require.NoError(t, err)
		res, err := http.Post(server.URL, "application/json", bytes.NewReader(body))
		require.NoError(t, err)
		defer res.Body.Close()
		reply := struct {
			Data   any
			Errors []any
		}{Data: data}
		require.NoError(t, json.NewDecoder(res.Body).Decode(&reply))
		require.Empty(t, reply.Errors)
	}
}

// OrderIDs pages through all the orders, five at a time.
func (c Client) OrderIDs() (ids []string) {
	for after, more := any(nil), true; more; {
		var page struct {
			Orders struct {
				Edges    []struct{ Node struct{ ID string } }
				PageInfo struct {
					EndCursor   string
					HasNextPage bool
				}
			}
		}
		c(`query($after: Cursor) {
			orders(first: 5, after: $after) { edges { node { id } } pageInfo { endCursor hasNextPage } }
		}`,
			map[string]any{"after": after}, &page)
		for _, edge := range page.Orders.Edges {
			ids = append(ids, edge.Node.ID)
		}
		after, more = page.Orders.PageInfo.EndCursor, page.Orders.PageInfo.HasNextPage
	}
	return ids
}

// Node is what node(id:) returns. Trace is set for an order.
type Node struct {
	Type      string `json:"__typename"`
	ID, Trace string
}

// Node looks up an id.
func (c Client) Node(id string) Node {
	var found struct{ Node Node }
	c(`query($id: ID!) { node(id: $id) { __typename id ... on Order { trace } } }`, map[string]any{"id": id}, &found)
	return found.Node
}
