package sim

import (
	"slices"
	"strings"
	"sync"
	"unique"
)

// A cell is a record's values for one key, each followed by cellSeparator. Equal cells
// are one pointer, so a search need look at each distinct cell only once.
type cell = unique.Handle[string]

const cellSeparator = "\x1f\x00"

// column returns a function that gives f of a record's values for key. It calls f once
// for all the records with the same values, and is not safe for concurrent use.
func column[T any](key string, f func(found []string) T) func(*record) T {
	valueOfCopy := varying[key]
	slot := slotOf(key)
	ofCopies := map[string]T{}
	ofCells := map[cell]T{}
	return func(r *record) T {
		if r.own != nil && valueOfCopy != nil {
			value := valueOfCopy(r)
			result, known := ofCopies[value]
			if !known {
				result = f([]string{value})
				ofCopies[value] = result
			}
			return result
		}
		c := r.body.cell(key, slot)
		result, known := ofCells[c]
		if !known {
			result = f(valuesOf(c))
			ofCells[c] = result
		}
		return result
	}
}

// cell returns the body's values for a key, and caches them in the key's slot. If two
// searches do that at once, one entry may be lost, and is then worked out again.
func (b *body) cell(key string, slot int) cell {
	var cached []cell
	if cells := b.cells.Load(); cells != nil {
		cached = *cells
	}
	if slot < len(cached) && cached[slot] != (cell{}) {
		return cached[slot]
	}
	cells := make([]cell, max(len(cached), slot+1))
	copy(cells, cached)
	cells[slot] = unique.Make(strings.Join(append(valuesIn(b.doc(), key), ""), cellSeparator))
	b.cells.Store(&cells)
	return cells[slot]
}

func valuesOf(c cell) []string {
	if c.Value() == "" {
		return nil
	}
	return strings.Split(strings.TrimSuffix(c.Value(), cellSeparator), cellSeparator)
}

// searched lists the keys that any tenant has been searched by.
var searched struct {
	mu   sync.Mutex
	keys []string
}

// slotOf gives each key a small number of its own.
func slotOf(key string) int {
	searched.mu.Lock()
	defer searched.mu.Unlock()
	if !slices.Contains(searched.keys, key) {
		searched.keys = append(searched.keys, key)
	}
	return slices.Index(searched.keys, key)
}
