// Package shapes is a generated client with every shape of id, and with the features that affect ids.
package shapes

//go:generate go run entc.go
