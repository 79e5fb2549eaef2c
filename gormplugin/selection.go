package gormplugin

import "gorm.io/gorm"

// selection is a statement's Select and Omit.
type selection struct {
	columns    map[string]bool
	restricted bool
}

func selectionOf(stmt *gorm.Statement) (s selection) {
	if len(stmt.Selects)+len(stmt.Omits) > 0 {
		s.columns, s.restricted = stmt.SelectAndOmitColumns(true, false)
	}
	return s
}

// omits tells whether the caller named c in Omit.
func (s selection) omits(c *column) bool { return s.omitsColumn(c.DBName) }

func (s selection) omitsColumn(name string) bool {
	selected, named := s.columns[name]
	return named && !selected
}

// notSelected tells whether the caller's Select leaves c out.
func (s selection) notSelected(c *column) bool {
	_, named := s.columns[c.field.DBName]
	return s.restricted && !named
}

// includes tells whether GORM writes the named column or association.
func (s selection) includes(name string) bool {
	selected, named := s.columns[name]
	return selected || !named && !s.restricted
}
