// Package entcgen is the extension that makes ent generate a client which fills ids and numbers:
//
//	err := entc.Generate("./schema", &gen.Config{}, entc.Extensions(entcgen.Extension{}))
//
// Generation fails for a bad tag, for a number that has no unique index, and for a version of ent whose code the
// extension does not recognise. Only the program that generates the client imports this package.
package entcgen

import (
	_ "embed"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"entgo.io/ent/entc"
	"entgo.io/ent/entc/gen"
)

// Extension implements [entc.Extension]. The zero value is ready for use.
type Extension struct {
	entc.DefaultExtension
	// SkipTables keeps the extension from writing idgen_tables.go into the schema's package. That file declares idgen's
	// own tables, which the atlas command would otherwise plan to drop.
	SkipTables bool
}

//go:embed idgen.tmpl
var templateText string

// Templates adds the file idgen.go to the client, and a few fields to ent's own types.
func (Extension) Templates() []*gen.Template {
	return []*gen.Template{gen.MustParse(gen.NewTemplate("idgen").Parse(templateText))}
}

// Hooks checks the tags before ent generates its code, and connects that code to idgen afterwards.
func (x Extension) Hooks() []gen.Hook {
	return []gen.Hook{func(next gen.Generator) gen.Generator {
		return gen.GenerateFunc(func(g *gen.Graph) error {
			removeOwnTables(g)
			entities, err := describe(g)
			if err != nil {
				return fmt.Errorf("idgen: %w", err)
			}
			if err := next.Generate(g); err != nil {
				return err
			}
			if err := connect(g.Target, entities); err != nil {
				// Without this file the client does not compile, which is better than one that fills nothing.
				return errors.Join(err, os.Remove(filepath.Join(g.Target, "idgen.go")))
			}
			return writeOwnTables(g, x.SkipTables)
		})
	}}
}
