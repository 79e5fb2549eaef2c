//go:build ignore

// This program generates the client.
package main

import (
	"log"

	"entgo.io/ent/entc"
	"entgo.io/ent/entc/gen"

	"github.com/idgen/idgen/enthook/entcgen"
)

func main() {
	config := &gen.Config{Features: []gen.Feature{gen.FeatureUpsert}}
	if err := entc.Generate("./schema", config, entc.Extensions(entcgen.Extension{})); err != nil {
		log.Fatal(err)
	}
}
