// Package statement has what the plugin relies on in the inside of a gorm.Statement: its clauses, its selection
// of columns, its connection and its transaction.
//
// What it changes in a statement, it puts back, since a caller may run one twice. It imports GORM, core
// and sqldialect.
package statement

import "gorm.io/gorm"

// Selection is a statement's Select and Omit.
type Selection struct {
	columns    map[string]bool
	restricted bool
}

// SelectionOf returns the selection of a create.
func SelectionOf(stmt *gorm.Statement) (s Selection) {
	if len(stmt.Selects)+len(stmt.Omits) > 0 {
		s.columns, s.restricted = stmt.SelectAndOmitColumns(true, false)
	}
	return s
}

// Omits tells whether the caller named a column in Omit.
func (s Selection) Omits(name string) bool {
	selected, named := s.columns[name]
	return named && !selected
}

// Includes tells whether GORM writes the named column or association.
func (s Selection) Includes(name string) bool {
	selected, named := s.columns[name]
	return selected || !named && !s.restricted
}
