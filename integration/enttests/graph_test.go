package enttests

import (
	"testing"

	"entgo.io/ent"
	sqlschema "entgo.io/ent/dialect/sql/schema"
	"entgo.io/ent/entc/gen"
	"entgo.io/ent/entc/load"
	"github.com/stretchr/testify/require"
)

// graphOf runs the first half of ent's code generation, which reads and checks the schemas. It writes no code.
func graphOf(schemas ...ent.Interface) (*gen.Graph, error) {
	var loaded []*load.Schema
	for _, s := range schemas {
		text, err := load.MarshalSchema(s)
		if err != nil {
			return nil, err
		}
		one, err := load.UnmarshalSchema(text)
		if err != nil {
			return nil, err
		}
		loaded = append(loaded, one)
	}
	storage, err := gen.NewStorage("sql")
	if err != nil {
		return nil, err
	}
	return gen.NewGraph(&gen.Config{Package: "example.com/app/ent", Storage: storage}, loaded...)
}

// tablesOf returns what the generated package migrate would have as Tables.
func tablesOf(t testing.TB, schemas ...ent.Interface) []*sqlschema.Table {
	t.Helper()
	graph, err := graphOf(schemas...)
	require.NoError(t, err)
	tables, err := graph.Tables()
	require.NoError(t, err)
	return tables
}
