schema: [ent.graphql]
exec: {filename: generated.go, package: numeric}
skip_mod_tidy: true
skip_validation: true
autobind: [example.com/shop/numeric/ent]
models:
  ID:
    model: [github.com/99designs/gqlgen/graphql.IntID]
  Node:
    model: [example.com/shop/numeric/ent.Noder]
