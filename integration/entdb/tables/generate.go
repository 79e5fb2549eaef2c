// Package tables is a generated client whose schema embeds idgen's own tables.
package tables

//go:generate go tool ent generate ./schema
