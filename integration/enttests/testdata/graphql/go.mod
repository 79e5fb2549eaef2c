module example.com/shop

go 1.25.0

require (
	entgo.io/contrib v0.7.0
	entgo.io/ent v0.14.6
	github.com/99designs/gqlgen v0.17.68
	github.com/glebarez/go-sqlite v1.23.0
	github.com/idgen/idgen v0.0.0
	github.com/stretchr/testify v1.12.1
	golang.org/x/tools v0.47.0
)
