// Package expiring keeps small values until they expire, where every replica finds them.
// Each is called an entry, and is a passkey challenge, a sign-in or a one-time link. Losing one
// never lets anybody in.
package expiring

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// MaxPerKind bounds a [Store]. Past it, the entry that would expire first makes room.
const MaxPerKind = 10_000

// A Store keeps entries until they expire.
type Store interface {
	PutEntry(ctx context.Context, kind, id string, data []byte, until time.Time) error
	// Entry returns nil if there is none.
	Entry(ctx context.Context, kind, id string) ([]byte, error)
	// TakeEntry removes an entry, and returns it to exactly one of those who try.
	TakeEntry(ctx context.Context, kind, id string) ([]byte, error)
	EntryIDs(ctx context.Context, kind string) ([]string, error)
}

// A Kind is a name under which entries of one type are kept.
type Kind[T any] string

// Put keeps an entry, in place of any with the same id.
func (k Kind[T]) Put(ctx context.Context, s Store, id string, value T, until time.Time) error {
	return s.PutEntry(ctx, string(k), id, object.Encode(value), until)
}

// Get returns nil if there is no such entry.
func (k Kind[T]) Get(ctx context.Context, s Store, id string) (*T, error) {
	return decode[T](s.Entry(ctx, string(k), id))
}

// Take is [Kind.Get] for an entry that may be used once.
func (k Kind[T]) Take(ctx context.Context, s Store, id string) (*T, error) {
	return decode[T](s.TakeEntry(ctx, string(k), id))
}

// IDs lists the entries of this kind.
func (k Kind[T]) IDs(ctx context.Context, s Store) ([]string, error) {
	return s.EntryIDs(ctx, string(k))
}

// decode returns nil for no data.
func decode[T any](data []byte, err error) (*T, error) {
	if err != nil || data == nil {
		return nil, err
	}
	var value *T
	err = object.Decode(data, &value)
	return value, err
}

// Memory is the [Store] of a single process. Its zero value is empty.
type Memory struct {
	mu    sync.Mutex
	kinds map[string]map[string]entry
}

type entry struct {
	data  []byte
	until time.Time
}

// live returns nil once the entry has expired.
func (e entry) live() []byte {
	if time.Now().After(e.until) {
		return nil
	}
	return e.data
}

// PutEntry implements [Store].
func (m *Memory) PutEntry(_ context.Context, kind, id string, data []byte, until time.Time) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	entries := m.pruned(kind)
	if len(entries) >= MaxPerKind {
		byEnd := func(a, b string) int { return entries[a].until.Compare(entries[b].until) }
		delete(entries, slices.MinFunc(slices.Collect(maps.Keys(entries)), byEnd))
	}
	entries[id] = entry{data: data, until: until}
	return nil
}

// Entry implements [Store].
func (m *Memory) Entry(_ context.Context, kind, id string) ([]byte, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.kinds[kind][id].live(), nil
}

// TakeEntry implements [Store].
func (m *Memory) TakeEntry(_ context.Context, kind, id string) ([]byte, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	defer delete(m.kinds[kind], id)
	return m.kinds[kind][id].live(), nil
}

// EntryIDs implements [Store].
func (m *Memory) EntryIDs(_ context.Context, kind string) ([]string, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Collect(maps.Keys(m.pruned(kind))), nil
}

// pruned returns the entries of one kind, after deleting those that have expired.
func (m *Memory) pruned(kind string) map[string]entry {
	if m.kinds == nil {
		m.kinds = map[string]map[string]entry{}
	}
	if m.kinds[kind] == nil {
		m.kinds[kind] = map[string]entry{}
	}
	now := time.Now()
	maps.DeleteFunc(m.kinds[kind], func(_ string, e entry) bool { return now.After(e.until) })
	return m.kinds[kind]
}
