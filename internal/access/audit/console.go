package audit

import (
	"bytes"
	"errors"
	"io"
	"sync"
	"time"
)

// stallTimeout is how long a [Console] waits for its reader.
const stallTimeout = 2 * time.Second

// ErrStalled is what a [Console] fails with while nobody reads it.
var ErrStalled = errors.New("nobody is reading stderr")

// A Console is stderr, made safe against a host that never reads it. A write that the
// pipe does not take fails, where it would hang the server and outlast any signal.
type Console struct {
	out io.Writer

	mu sync.Mutex
	// pending receives the result of the write that is under way. It is nil if there is none.
	pending chan error
}

// NewConsole returns a Console that writes to out.
func NewConsole(out io.Writer) *Console { return &Console{out: out} }

// Write waits up to [stallTimeout] for the reader. After one such timeout it fails at once,
// until the reader has taken the text that was left waiting.
func (c *Console) Write(text []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	stillStalled := c.pending != nil && len(c.pending) == 0
	if stillStalled {
		return 0, ErrStalled
	}
	pending := make(chan error, 1)
	own := bytes.Clone(text)
	c.pending = pending
	go func() {
		_, err := c.out.Write(own)
		pending <- err
	}()
	select {
	case err := <-pending:
		c.pending = nil
		if err != nil {
			return 0, err
		}
		return len(text), nil
	case <-time.After(stallTimeout):
		return 0, ErrStalled
	}
}

// An Overflow keeps in a file the lines that stderr does not take. It is for a trail
// that normally has no file, so it creates the file only when a write to stderr fails. A [Log] serialises the calls
// to it.
type Overflow struct {
	Stderr  io.Writer
	Options FileOptions

	file *File
}

func (o *Overflow) Write(line []byte) (int, error) {
	n, err := o.Stderr.Write(line)
	if err == nil {
		return n, nil
	}
	if o.file == nil {
		var openErr error
		o.file, openErr = OpenFile(o.Options)
		if openErr != nil {
			return 0, errors.Join(err, openErr)
		}
	}
	return o.file.Write(line)
}

// Close closes the file, if there is one.
func (o *Overflow) Close() error {
	if o.file == nil {
		return nil
	}
	return o.file.Close()
}
