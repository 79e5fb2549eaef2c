// Package ent is the example's generated client.
package ent

//go:generate go run entc.go
