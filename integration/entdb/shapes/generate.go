// Package shapes is a generated client with every shape of id, and with the features that affect ids.
package shapes

//go:generate go tool ent generate --feature sql/upsert,sql/execquery,sql/schemaconfig,sql/modifier ./schema
