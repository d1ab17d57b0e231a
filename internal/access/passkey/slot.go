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
	defer func() { _ = lock.Unlock() }() // it ends with the process at the latest
	current, err := f.Load(ctx)
	if err != nil || !bytes.Equal(current, previous) {
		return false, err
	}
	return true, disk.Replace(string(f), next)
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
