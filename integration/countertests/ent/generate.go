// Package ent is a generated client whose entities differ only in the tags of their numbers.
package ent

//go:generate go run entc.go
