// Package ent is the example's generated client.
package ent

//go:generate go tool ent generate --feature sql/upsert ./schema
