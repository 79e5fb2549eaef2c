package enthook

import (
	"fmt"
	"reflect"
	"slices"
	"strconv"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/internal/tagged"
)

// A number that depends on its row can be drawn only when all hooks have run, and ent
// lets nothing run between the last hook and the INSERT. So the hook writes a stand-in,
// which satisfies ent's validators, and the driver binds the number in its place.

// standInMark starts the stand-in of a string field. It is short, for the sake of MaxLen.
const standInMark = "\uFFFD?"

// maxStandIns bounds the rows of one entity that wait for their INSERT.
const maxStandIns = 1 << 20

func (c *creation) writeStandIn(f *taggedField) error {
	cell := c.newCell(f)
	cell.standIn = true
	if !f.pending.addStandIn(cell) {
		c.cells = cell.next
		return fmt.Errorf("%s: %w: too many rows wait for a number of type %s; save smaller bulks, or widen the field", f.Name, core.ErrUnsupported, f.Type)
	}
	return f.setIn(c.mutation, cell.value)
}

// addStandIn gives c a stand-in that no other row has now. An integer's is near the top of its type.
func (p *pending) addStandIn(c *cell) bool {
	top := int64(1<<63 - 1)
	if !c.field.IsText() {
		top >>= 64 - c.field.ScalarType().Bits()
	}
	room := min(top/2, maxStandIns)
	p.mu.Lock()
	defer p.mu.Unlock()
	for range room {
		p.standIns = p.standIns%room + 1
		if c.value.Number = top - p.standIns; c.field.IsText() {
			c.value.Text = standInMark + strconv.FormatInt(p.standIns, 36)
		}
		if p.get(scalarOfValue(c.value)) == nil {
			p.put(c)
			return true
		}
	}
	return false
}

func errStandInChanged(f *taggedField) error {
	return fmt.Errorf("%s: %w: its number is drawn at the INSERT, but a hook or a ValueScanner has changed the field; "+
		"leave it alone, or give it a value before the create", f.Name, core.ErrUnsupported)
}

// replaceStandIns returns the arguments of a statement that is made inside the create c,
// with the stored value in place of each stand-in. That is how edges, and the rows that
// hooks write, come to refer to the right row. A write that is too early for that is refused.
func (c *creation) replaceStandIns(args []any, writes bool) ([]any, error) {
	for ; c != nil; c = c.outer {
		for _, f := range c.entity.fields {
			// Another value could easily equal the stand-in of a narrow integer.
			if !f.ReadsRow() || !f.IsText() && f.ScalarType().Bits() < 32 {
				continue
			}
			var err error
			if args, err = c.replaceStandInsOf(f, args, writes); err != nil {
				return nil, err
			}
		}
	}
	return args, nil
}

func (c *creation) replaceStandInsOf(f *taggedField, args []any, writes bool) ([]any, error) {
	copied := false
	for i, arg := range args {
		value := tagged.Scalar(reflect.ValueOf(arg))
		if value.Kind() != f.ScalarType().Kind() {
			continue
		}
		switch cell, claimed := f.pending.find(scalarOf(value)); {
		case cell == nil || !cell.standIn:
		case claimed && cell.stored != nil:
			if !copied {
				args, copied = slices.Clone(args), true
			}
			args[i] = cell.stored.driverValue()
		case writes && cell.creation == c:
			return nil, fmt.Errorf("%s: %w: a hook writes this value before it is drawn; write after next.Mutate, "+
				"or for an id, set the fields that it depends on before idgen's hook", f.Name, core.ErrUnsupported)
		}
	}
	return args, nil
}
