// Package numeric is a GraphQL server with snowflakes in int keys.
package numeric
