// Command generate writes the ent client and the GraphQL schema of the server in the current directory.
package main

import (
	"log"

	"entgo.io/contrib/entgql"
	"entgo.io/ent/entc"
	"entgo.io/ent/entc/gen"

	"github.com/idgen/idgen/enthook/entcgen"
)

func main() {
	extension, err := entgql.NewExtension(entgql.WithSchemaGenerator(), entgql.WithSchemaPath("ent.graphql"),
		entgql.WithConfigPath("gqlgen.yml"))
	if err == nil {
		err = entc.Generate("./ent/schema", &gen.Config{}, entc.Extensions(extension, entcgen.Extension{}))
	}
	if err != nil {
		log.Fatal(err)
	}
}
