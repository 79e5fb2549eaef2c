package core

import (
	"slices"

	"github.com/idgen/idgen/internal/coreapi/link"
)

// The module's other packages reach these through internal/coreapi.
func init() {
	link.Core = link.Funcs[Generator, Store, Series, Tag, Row]{
		AddTables:      (*Generator).addTables,
		CountCollision: func(g *Generator) { g.collisions.Add(1) },
		Stored:         (*Series).stored,
		Reserved:       (*Series).reserved,
		Raise:          (*Series).raise,
		Span:           (*Series).span,
		ReadStored:     (*Series).readStored,
		ShowsPeriod:    func(s *Series) bool { return s.tag.Reset != "" && s.format.ShowsDate() },
		ReadGapless:    (*Series).readGapless,
		Stores:         func(g *Generator) []Store { return slices.Collect(layers(g.store)) },
		Like:           (*Series).like,
	}
}
