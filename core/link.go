package core

import "github.com/idgen/idgen/internal/coreapi/link"

// The module's other packages reach these through internal/coreapi.
func init() {
	link.Core = link.Funcs[Generator, Series, Tag, Row]{
		AddTables:      (*Generator).addTables,
		CountCollision: func(g *Generator) { g.collisions.Add(1) },
		Stored:         (*Series).stored,
		Reserved:       (*Series).Highest,
		Raise:          (*Series).raise,
		Span:           (*Series).Span,
		ReadStored:     (*Series).readStored,
		ShowsPeriod:    func(s *Series) bool { return s.tag.Reset != "" && s.format.ShowsDate() },
		ReadGapless:    (*Series).readGapless,
		Like:           (*Series).Like,
	}
}
