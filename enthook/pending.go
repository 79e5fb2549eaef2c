package enthook

import (
	"fmt"
	"strings"
	"sync"

	"entgo.io/ent"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/internal/tagged"
)

// Of a bulk's rows, only the last shares a context with the INSERT. So the driver finds
// each row's create by the value that the hook wrote, which no other create has drawn.

// cell is a value that the hook wrote into one field of one row.
type cell struct {
	creation *creation
	field    *taggedField
	// next is another cell of the same row.
	next  *cell
	value tagged.Value
	// inputs are the fields that a key was drawn for, if it reads its row.
	inputs *[]ent.Value
	// stored is set if the row has another value than the hook's. It is zero if that is unknown.
	stored *scalar
	// standIn is set if value only keeps the place of a number that is drawn at the INSERT.
	standIn bool

	// The rest is guarded by the mutex of field.pending.

	// contested is set if another row has value as its preset.
	contested bool
	// claim is the number of the last INSERT to bind value, or 0.
	claim uint32
}

// isHeld tells whether the mutation still has the value. A later hook may have replaced it.
func (c *cell) isHeld() bool { return c.value.IsIn(c.field.valueIn(c.creation.mutation)) }

// pending is the cells of one field, for the creates that are under way.
type pending struct {
	mu    sync.Mutex
	cells map[int64]*cell // by the hash of their value
	// claims and standIns count the INSERTs and the stand-ins so far.
	claims   uint32
	standIns int64
}

func (p *pending) add(c *cell) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.put(c)
}

func (p *pending) put(c *cell) {
	if p.cells == nil {
		p.cells = map[int64]*cell{}
	}
	p.cells[scalarOfValue(c.value).hash()] = c
}

func (p *pending) get(value scalar) *cell {
	if c := p.cells[value.hash()]; c != nil && scalarOfValue(c.value) == value {
		return c
	}
	return nil
}

func (p *pending) remove(c *cell) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.cells, scalarOfValue(c.value).hash())
}

// find returns the cell that has value, or nil, and tells whether an INSERT has bound it.
func (p *pending) find(value scalar) (c *cell, claimed bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	c = p.get(value)
	return c, c != nil && c.claim != 0
}

// notePreset keeps the row of by, whose caller gave it value, from being taken for a row that drew that value.
func (p *pending) notePreset(value scalar, by *creation) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch c := p.get(value); {
	case c == nil:
	case c.claim != 0: // its row has been sent, and this one means that row
		delete(p.cells, value.hash())
	case !by.runsInside(c.creation):
		c.contested = true
	}
}

func (c *creation) runsInside(other *creation) bool {
	for c = c.outer; c != nil && c != other; {
		c = c.outer
	}
	return c != nil
}

// claim sets cells[row] to the cell of each of the INSERT's rows. It stays nil for a preset.
func (p *pending) claim(in *insertion, f *taggedField, cells []*cell) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.claims = max(p.claims+1, 1)
	if in.Len() == 1 { // the context tells the row
		for c := in.creation.cells; c != nil; c = c.next {
			if c.field.Name == f.Name && c.value.IsIn(in.Get(0, f.Index)) {
				cells[0], c.claim = c, p.claims
				return nil
			}
		}
		return checkNoStandIn(f, scalarOf(in.Get(0, f.Index)))
	}
	for row := range cells {
		value := scalarOf(in.Get(row, f.Index))
		switch c := p.get(value); {
		case c == nil:
			if err := checkNoStandIn(f, value); err != nil {
				return err
			}
		case c.claim == p.claims && c.contested && !c.standIn:
			// The hook saw this preset after it had drawn for the earlier row, which will now get another value.
			c.contested = false
		case c.claim == p.claims:
			return errContested(c)
		case c.contested || c.isHeld() && !in.creation.runsInside(c.creation):
			cells[row], c.claim = c, p.claims
		}
	}
	for row, c := range cells {
		if c != nil && c.contested { // by a row of another INSERT, and this may be either of the two
			if cells[row] = nil; c.standIn || in.sql.IsUpsert() {
				return errContested(c)
			}
		}
	}
	return nil
}

func errContested(c *cell) error {
	return fmt.Errorf("%s: %w: one row has drawn %s while another was given it, and nothing was written; save the bulk again",
		c.field.Name, core.ErrUnknownRow, c.value)
}

// checkNoStandIn stops a text that a hook has made out of a stand-in.
func checkNoStandIn(f *taggedField, value scalar) error {
	if f.ReadsRow() && strings.Contains(value.text, standInMark) {
		return errStandInChanged(f)
	}
	return nil
}
