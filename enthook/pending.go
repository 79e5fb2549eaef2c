package enthook

import (
	"fmt"
	"reflect"
	"strconv"
	"sync"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/internal/model/tagged"
)

// Of a bulk's rows, only the last shares a context with the INSERT. So the driver finds
// each row's create by the value that the hook wrote, which no other create has.

// filledValue is a value that the hook wrote into one field of one row.
type filledValue struct {
	creation *creation
	field    *taggedField
	// next is another of the same row.
	next  *filledValue
	value tagged.Value
	// inputs describes the fields that value was drawn for. Rows of other scopes may have the same value.
	inputs string
	// standIn is set if value only gets the field past ent's validators, and the number is drawn at the INSERT.
	// given is what the caller had put there.
	standIn bool
	given   reflect.Value
	// stored is set if the row has another value than the hook's. It is zero if that is unknown.
	stored *scalar

	// The rest is guarded by the mutex of field.pending.

	// contested is set if another row has value as its preset.
	contested bool
	// claim is the number of the last INSERT to bind value, or 0.
	claim uint32
}

// isHeld tells whether the mutation still has the value. A later hook may have replaced it.
func (v *filledValue) isHeld() bool { return v.value.IsIn(v.field.valueIn(v.creation.mutation)) }

// pending is the values of one field, for the creates that are under way. Its maps are keyed by hashes.
type pending struct {
	mu     sync.Mutex
	filled map[int64]*filledValue
	// presets counts the rows that came with each value.
	presets map[int64]int
	// claims and standIns count the INSERTs and the stand-ins so far.
	claims   uint32
	standIns int64
}

func hashOf(value scalar, inputs string) int64 { return value.hash() ^ scalar{text: inputs}.hash() }

func (p *pending) get(value scalar, inputs string) *filledValue {
	if v := p.filled[hashOf(value, inputs)]; v != nil && scalarOfValue(v.value) == value && v.inputs == inputs {
		return v
	}
	return nil
}

// add lists a value with its create and with its field, whose mutex is held.
func (c *creation) add(v filledValue) {
	added := &c.first
	if c.filled != nil {
		added = new(filledValue)
	}
	*added = v
	added.creation, added.next, c.filled = c, c.filled, added
	v.field.pending.filled[hashOf(scalarOfValue(v.value), v.inputs)] = added
}

func (p *pending) remove(v *filledValue) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.filled, hashOf(scalarOfValue(v.value), v.inputs))
}

// noteDrawn reports false if a row that is under way has value as its preset.
func (c *creation) noteDrawn(f *taggedField, value tagged.Value, inputs string) bool {
	p := &f.pending
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.presets[scalarOfValue(value).hash()] > 0 {
		return false
	}
	c.add(filledValue{field: f, value: value, inputs: inputs})
	return true
}

// notePreset keeps value from being drawn, and c's row from being taken for one that has drawn it.
func (c *creation) notePreset(f *taggedField, value scalar) {
	c.presets = append(c.presets, preset{f, value})
	p := &f.pending
	p.mu.Lock()
	defer p.mu.Unlock()
	p.presets[value.hash()]++
	switch v := p.get(value, ""); {
	case v == nil:
	case v.claim != 0: // its row has been sent, and this one means that row
		delete(p.filled, value.hash())
	case !c.runsInside(v.creation):
		v.contested = true
	}
}

func (p *pending) removePreset(value scalar) {
	p.mu.Lock()
	defer p.mu.Unlock()
	hash := value.hash()
	if count := p.presets[hash]; count > 1 {
		p.presets[hash] = count - 1
	} else {
		delete(p.presets, hash)
	}
}

const (
	// standInMark starts the stand-in of a string field. It is short, for the sake of MaxLen.
	standInMark = "\uFFFD?"
	// maxStandIns bounds the rows of one entity that wait for their INSERT.
	maxStandIns = 1 << 20
)

// writeStandIn gives f a value that no other row has now. An integer's is near the top of its type.
func (c *creation) writeStandIn(f *taggedField, given reflect.Value) error {
	top := int64(1<<63 - 1)
	if !f.IsText() {
		top >>= 64 - f.ScalarType().Bits()
	}
	room, p := min(top/2, maxStandIns), &f.pending
	p.mu.Lock()
	defer p.mu.Unlock()
	for range room {
		p.standIns = p.standIns%room + 1
		value := tagged.Value{Number: top - p.standIns}
		if f.IsText() {
			value.Text = standInMark + strconv.FormatInt(p.standIns, 36)
		}
		if p.get(scalarOfValue(value), "") == nil {
			c.add(filledValue{field: f, value: value, standIn: true, given: given})
			return f.setIn(c.mutation, value)
		}
	}
	return fmt.Errorf("%s: %w: too many rows wait for a number of type %s; save smaller bulks, or widen the field",
		f.Name, core.ErrUnsupported, f.Type)
}

// claim sets rows[i] to what the hook wrote into f in the INSERT's row i. It stays nil for a preset.
func (p *pending) claim(in *insertion, f *taggedField, rows []*filledValue) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.claims = max(p.claims+1, 1)
	for row := range rows {
		value := scalarOf(in.Get(row, f.Index))
		v := p.find(in, f, row, value)
		switch {
		case v == nil:
			if f.ReadsRow() && value != (scalar{}) && p.presets[value.hash()] == 0 {
				return errChangedLate(f)
			}
		case len(rows) == 1:
			rows[row], v.claim = v, p.claims
			return nil
		case v.claim == p.claims && v.contested && !v.standIn:
			// The hook saw this preset after it had drawn for the earlier row, which will now get another value.
			v.contested = false
		case v.claim == p.claims:
			return errContested(v)
		case v.contested || v.isHeld() && !in.creation.runsInside(v.creation):
			rows[row], v.claim = v, p.claims
		}
	}
	for row, v := range rows {
		if v != nil && v.contested { // by a row of another INSERT, and this may be either of the two
			if rows[row] = nil; v.standIn || in.sql.Conflict != nil {
				return errContested(v)
			}
		}
	}
	return nil
}

// find returns what the hook has written with this value, for a row like this one.
func (p *pending) find(in *insertion, f *taggedField, row int, value scalar) *filledValue {
	var v *filledValue
	if in.Len() == 1 { // the context tells the row
		v = in.creation.filledIn(f)
	} else if v = p.get(value, ""); v == nil && f.ReadsRow() {
		return p.get(value, f.inputsIn(in, row))
	}
	if v == nil || scalarOfValue(v.value) != value || !v.standIn && v.inputs != f.inputsIn(in, row) {
		return nil
	}
	return v
}

func errContested(v *filledValue) error {
	return fmt.Errorf("%s: %w: one row has drawn %s while another was given it, and nothing was written",
		v.field.Name, core.ErrIDTaken, v.value)
}
