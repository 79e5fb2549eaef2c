package entcgen

import (
	"fmt"
	"go/format"
	"os"
	"path/filepath"
	"regexp"

	"github.com/idgen/idgen/core"
)

// ent's templates have no extension point around a create's call of sqlgraph. So the calls are replaced in the files
// that ent has written, by those of the methods in idgen.tmpl. Overriding a template would instead freeze a copy of it.

// edit replaces text that must occur exactly once in a generated file.
type edit struct {
	// what names the text for an error.
	what        string
	pattern     *regexp.Regexp
	replacement string
}

func call(function, method string) edit {
	return edit{
		"call of sqlgraph." + function,
		regexp.MustCompile(`sqlgraph\.` + function + `\(ctx, (\w+)\.driver, (\w+)\)`),
		"${1}." + method,
	}
}

// requirement removes the check that a field is set. Its validators still see a value that the caller gives.
func requirement(field string) edit {
	return edit{
		fmt.Sprintf("check for the required field %q", field),
		regexp.MustCompile(`if _, ok := \w+\.mutation\.\w+\(\); !ok \{\s*return &ValidationError\{Name: "` +
			regexp.QuoteMeta(field) + `",.*\s*\}\n`),
		"",
	}
}

// connect makes the entities' builders go through idgen.
func connect(dir string, entities []*entity) error {
	for _, e := range entities {
		creates := []edit{call("CreateNode", "idCreate(ctx, ${2}, _node)"), call("BatchCreate", "idCreate(ctx, ${2}, nodes)")}
		for _, f := range e.filledLate() {
			if f != e.ID && !f.Optional && len(f.RequiredFor()) > 0 {
				creates = append(creates, requirement(f.Name))
			}
		}
		if err := rewrite(filepath.Join(dir, e.PackageDir()+"_create.go"), creates...); err != nil {
			return err
		}
		err := rewrite(filepath.Join(dir, e.PackageDir()+"_update.go"),
			call("UpdateNode", "idUpdate(ctx, ${2}, _node)"), call("UpdateNodes", "idUpdate(ctx, ${2})"))
		if err != nil {
			return err
		}
	}
	return nil
}

func rewrite(path string, edits ...edit) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return unrecognised(err.Error())
	}
	for _, e := range edits {
		if found := len(e.pattern.FindAllIndex(text, -1)); found != 1 {
			return unrecognised(fmt.Sprintf("%s should have one %s, and has %d", path, e.what, found))
		}
		text = e.pattern.ReplaceAll(text, []byte(e.replacement))
	}
	if text, err = format.Source(text); err != nil {
		return unrecognised(err.Error())
	}
	return os.WriteFile(path, text, 0o644)
}

func unrecognised(detail string) error {
	return fmt.Errorf("idgen: %w: ent's generated code is not as in v0.14: %s; use a version of ent that idgen is "+
		"tested with, and override none of ent's templates for creates and updates", core.ErrUnsupported, detail)
}
