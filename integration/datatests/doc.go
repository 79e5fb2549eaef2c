// Package datatests shows how the GORM plugin meets tables that already have rows, and rows that other code writes.
package datatests
