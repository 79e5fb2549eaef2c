// Package ent is the quickstart's generated ent client.
package ent

//go:generate go tool ent generate ./schema
