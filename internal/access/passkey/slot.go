package passkey

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"github.com/gofrs/flock"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/disk"
)

// A Slot holds one document that several processes may change.
type Slot interface {
	// Load returns nil if the slot is empty.
	Load(ctx context.Context) ([]byte, error)
	// Swap stores next, provided that the slot still holds previous.
	Swap(ctx context.Context, previous, next []byte) (bool, error)
}

// A File is a [Slot] at a path.
type File string

// Load implements [Slot].
func (f File) Load(context.Context) ([]byte, error) {
	data, err := os.ReadFile(string(f))
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) { // as when the home is /dev/null
		return nil, nil
	}
	return data, err
}

// Swap implements [Slot].
func (f File) Swap(ctx context.Context, previous, next []byte) (bool, error) {
	if err := os.MkdirAll(filepath.Dir(string(f)), 0o700); err != nil {
		return false, err
	}
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	lock := flock.New(string(f) + ".lock")
	if _, err := lock.TryLockContext(ctx, 10*time.Millisecond); err != nil {
		return false, err
	}
	defer func() { _ = lock.Unlock() }() // if this fails, the lock ends with the process
	current, err := f.Load(ctx)
	if err != nil || !bytes.Equal(current, previous) {
		return false, err
	}
	return true, disk.Replace(string(f), next)
}

// WithSpare is a [Slot] that keeps its document in a second place too, and falls back on
// that when the first is empty.
type WithSpare struct {
	Main  Slot
	Spare Slot
}

// Load implements [Slot]. It also fills an empty spare, since the document may not change for months.
func (w WithSpare) Load(ctx context.Context) ([]byte, error) {
	data, err := w.Main.Load(ctx)
	if err != nil {
		return nil, err
	}
	spare, spareErr := w.Spare.Load(ctx)
	//guard:passkeys-spare data == nil => false
	if data == nil {
		return spare, spareErr
	}
	if spare == nil && spareErr == nil {
		_, _ = w.Spare.Swap(ctx, nil, data) // if it fails, the next load tries again
	}
	return data, nil
}

// Swap implements [Slot]. A spare that cannot be written, as in a read-only home folder, does not fail it.
func (w WithSpare) Swap(ctx context.Context, previous, next []byte) (bool, error) {
	current, err := w.Main.Load(ctx)
	if err != nil {
		return false, err
	}
	if current == nil {
		previous = nil // it came from the spare
	}
	swapped, err := w.Main.Swap(ctx, previous, next)
	if swapped && err == nil {
		spare, _ := w.Spare.Load(ctx)
		_, _ = w.Spare.Swap(ctx, spare, next)
	}
	return swapped, err
}

// Memory is a [Slot] that ends with the process. Its zero value is empty.
type Memory struct {
	mu   sync.Mutex
	data []byte
}

// Load implements [Slot].
func (m *Memory) Load(context.Context) ([]byte, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.data, nil
}

// Swap implements [Slot].
func (m *Memory) Swap(_ context.Context, previous, next []byte) (bool, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if !bytes.Equal(m.data, previous) {
		return false, nil
	}
	m.data = next
	return true, nil
}
