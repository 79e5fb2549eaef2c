package enthook

import (
	"encoding/json"

	"entgo.io/ent/schema"
)

// graphQL is entgql.Skip(entgql.SkipMutationCreateInput, entgql.SkipMutationUpdateInput), with no import of entgql.
// It keeps the clients of an API from setting a generated field.
type graphQL struct {
	// others is the field's own annotations of entgql, merged.
	others schema.Annotation
}

const skipMutationInputs = 1<<4 | 1<<5

func (graphQL) Name() string { return "EntGQL" }

// Merge implements [schema.Merger].
func (g graphQL) Merge(other schema.Annotation) schema.Annotation {
	if merger, ok := g.others.(schema.Merger); ok {
		other = merger.Merge(other)
	}
	return graphQL{other}
}

// MarshalJSON writes what entgql reads.
func (g graphQL) MarshalJSON() ([]byte, error) {
	fields := map[string]any{}
	if g.others != nil {
		text, err := json.Marshal(g.others)
		if err == nil {
			err = json.Unmarshal(text, &fields)
		}
		if err != nil {
			return nil, err
		}
	}
	skip, _ := fields["Skip"].(float64)
	fields["Skip"] = int(skip) | skipMutationInputs
	return json.Marshal(fields)
}
