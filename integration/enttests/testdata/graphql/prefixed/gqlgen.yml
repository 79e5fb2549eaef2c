schema: [ent.graphql]
exec: {filename: generated.go, package: prefixed}
skip_mod_tidy: true
skip_validation: true
autobind: [example.com/shop/prefixed/ent]
models:
  ID:
    model: [github.com/99designs/gqlgen/graphql.ID]
  Node:
    model: [example.com/shop/prefixed/ent.Noder]
