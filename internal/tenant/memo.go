package tenant

import (
	"sync"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fanout"
)

// A memo reads each key once, however many ask for it at the same time. It remembers
// errors too. The zero value is ready to use.
type memo[K comparable, V any] struct {
	mu    sync.Mutex
	reads map[K]func() (V, error)
}

// get returns the key's value, and calls read if nobody has asked for it before.
func (m *memo[K, V]) get(key K, read func() (V, error)) (V, error) {
	readOne := func([]K) ([]V, error) {
		value, err := read()
		return []V{value}, err
	}
	return m.promise([]K{key}, readOne)[0]()
}

// promise returns a function for each key, which gives its value. The keys that nobody
// has asked for before are read together: read gets them, and returns a value for each.
func (m *memo[K, V]) promise(keys []K, read func(fresh []K) ([]V, error)) []func() (V, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.reads == nil {
		m.reads = map[K]func() (V, error){}
	}
	var fresh []K
	readFresh := fanout.Once(func() ([]V, error) { return read(fresh) })
	promises := make([]func() (V, error), len(keys))
	for i, key := range keys {
		if m.reads[key] == nil {
			m.reads[key] = element(readFresh, len(fresh))
			fresh = append(fresh, key)
		}
		promises[i] = m.reads[key]
	}
	return promises
}

// element returns a function that gives one of the values that all gives.
func element[V any](all func() ([]V, error), i int) func() (V, error) {
	return func() (V, error) {
		values, err := all()
		if i >= len(values) { // the read failed as a whole
			var zero V
			return zero, err
		}
		return values[i], err
	}
}

// has reports whether the key has been read, or is being read.
func (m *memo[K, V]) has(key K) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.reads[key] != nil
}

// put gives a key its value, unless it has been read or is being read. It never waits.
func (m *memo[K, V]) put(key K, value V) {
	m.promise([]K{key}, func([]K) ([]V, error) { return []V{value}, nil })
}
