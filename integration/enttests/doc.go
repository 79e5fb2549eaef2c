// Package enttests tests package enthook with generated code on real databases.
package enttests
