// Package ledger records the ids that processes were given, and finds duplicates among them.
package ledger

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"os"
	"slices"
)

// Kind says what an [Entry] records.
type Kind int64

// The ids of Orders are segment ids; those of Items and Events are snowflakes. Numbers, and the gapless Invoices
// and Drafts, count for each tenant. The released writer records its ids too, so new kinds go at the end.
const (
	Segments Kind = iota
	Snowflakes
	Orders
	Items
	Events
	Numbers
	Invoices
	Drafts
)

// Entry is Count consecutive ids that were drawn directly, or one committed row.
type Entry struct {
	Kind         Kind
	First, Count int64
	// Owner tells who was given the ids. A row has it as its note.
	Owner int64
}

const entrySize = 32

// Runs packs ids into as few entries as keep their order.
func Runs(kind Kind, owner int64, ids []int64) []Entry {
	var runs []Entry
	for i, id := range ids {
		if i > 0 && id == ids[i-1]+1 {
			runs[len(runs)-1].Count++
		} else {
			runs = append(runs, Entry{Kind: kind, First: id, Count: 1, Owner: owner})
		}
	}
	return runs
}

// Append adds entries to file with one unbuffered write, so that they survive a kill -9.
func Append(file *os.File, entries []Entry) error {
	data := make([]byte, 0, entrySize*len(entries))
	for _, e := range entries {
		for _, field := range [...]int64{int64(e.Kind), e.First, e.Count, e.Owner} {
			data = binary.LittleEndian.AppendUint64(data, uint64(field))
		}
	}
	_, err := file.Write(data)
	return err
}

// Read returns a file's entries, but for a last one that a kill cut short.
func Read(path string) ([]Entry, error) {
	data, err := os.ReadFile(path)
	entries := make([]Entry, 0, len(data)/entrySize)
	for ; len(data) >= entrySize; data = data[entrySize:] {
		field := func(i int) int64 { return int64(binary.LittleEndian.Uint64(data[8*i:])) }
		entries = append(entries, Entry{Kind: Kind(field(0)), First: field(1), Count: field(2), Owner: field(3)})
	}
	return entries, err
}

// Distinct sorts entries and returns how many ids they hold. It fails if two share an id.
func Distinct(entries []Entry) (int64, error) {
	sortByFirst(entries)
	var total int64
	for i, e := range entries {
		if i > 0 && e.First-entries[i-1].First < entries[i-1].Count {
			return 0, fmt.Errorf("id %d was issued twice: to %#x and to %#x", e.First, entries[i-1].Owner, e.Owner)
		}
		total += e.Count
	}
	return total, nil
}

// Repeats sorts entries and returns how many of their ids an earlier entry has too.
func Repeats(entries []Entry) (repeats int64) {
	sortByFirst(entries)
	var seenBelow int64
	for _, e := range entries {
		end := e.First + e.Count
		repeats += max(0, min(end, seenBelow)-e.First)
		seenBelow = max(seenBelow, end)
	}
	return repeats
}

func sortByFirst(entries []Entry) {
	slices.SortFunc(entries, func(a, b Entry) int { return cmp.Compare(a.First, b.First) })
}
