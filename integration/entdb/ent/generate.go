// Package ent is a generated client of orders and events, for tests and benchmarks.
package ent

//go:generate go run entc.go
