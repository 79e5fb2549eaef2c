package entcode

import (
	"reflect"
	"strings"

	"entgo.io/ent/dialect"

	"github.com/idgen/idgen/enthook/internal/sqltext"
)

// Reference is a column that holds the ids of an entity.
type Reference struct {
	// Table is quoted, with its schema if the client names one. Column is bare.
	Table, Column string
	// Node is the struct of the entity that it refers to.
	Node reflect.Type
}

// References returns the columns behind the model's edges, in whichever table they are. They
// include keys, where an edge is followed from one. Each is read off the edge's query, which is one of
//
//	SELECT … FROM items WHERE order_id = ?
//	SELECT … FROM tags JOIN (SELECT tag_id FROM post_tags WHERE post_id = ?) …
//
// The column after WHERE holds this model's id, and the one that the inner query selects holds the neighbour's.
func (m Model) References(drv dialect.Driver) (found []Reference) {
	edges, ok := m.Node.FieldByName("Edges")
	key, keyed := m.Node.FieldByName(KeyField)
	if !ok || !keyed || edges.Type.Kind() != reflect.Struct || key.Type.Kind() == reflect.Pointer {
		return nil
	}
	node := reflect.New(m.Node) // its edges' queries ask its driver for the dialect
	driver := node.Elem().FieldByName("driver")
	if !driver.IsValid() || driver.Type() != reflect.TypeFor[dialect.Driver]() {
		return nil
	}
	exposed(driver).Set(reflect.ValueOf(drv))
	for i := range edges.Type.NumField() {
		edge := edges.Type.Field(i)
		follow := m.client.MethodByName("Query" + edge.Name)
		if !follow.IsValid() || follow.Type().NumIn() != 1 || follow.Type().In(0) != reflect.PointerTo(m.Node) {
			continue
		}
		query, err := record(follow.Call([]reflect.Value{node})[0], drv)
		if err != nil {
			continue // such a client cannot follow the edge either
		}
		_, inner, nested := strings.Cut(query, "(SELECT ")
		if nested {
			query = inner
		}
		selected, from, _ := strings.Cut(query, " FROM ")
		table, rest := sqltext.CutName(from)
		if filter, _ := sqltext.CutName(strings.TrimPrefix(rest, " WHERE ")); filter != "" {
			found = append(found, Reference{table, sqltext.BareName(filter), m.Node})
		}
		if column, _ := sqltext.CutName(selected); nested && column != "" {
			found = append(found, Reference{table, sqltext.BareName(column), nodeOf(edge.Type)})
		}
	}
	return found
}

// nodeOf returns Item for *Item and []*Item.
func nodeOf(t reflect.Type) reflect.Type {
	for t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice {
		t = t.Elem()
	}
	return t
}
