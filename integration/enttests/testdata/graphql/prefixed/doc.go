// Package prefixed is a GraphQL server with string keys whose prefix tells their type.
package prefixed
