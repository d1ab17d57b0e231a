package cli

import (
	"context"
	"io"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/term"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/progress"
)

// redrawInterval is how often progress is drawn. Work that ends sooner shows no progress.
const redrawInterval = 200 * time.Millisecond

func isTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// A progressLine is the last line of a terminal, drawn over and over.
type progressLine struct {
	terminal io.Writer
	// latest is what has not been drawn yet.
	latest atomic.Pointer[progress.Update]

	mu    sync.Mutex
	width int // of the text that is on the line now
}

// follow returns a context, and draws the progress of the work that uses it until stop is called.
func (l *progressLine) follow(ctx context.Context) (_ context.Context, stop func()) {
	done := make(chan struct{})
	var drawing sync.WaitGroup
	drawing.Go(func() {
		tick := time.Tick(redrawInterval)
		for {
			select {
			case <-done:
				return
			case <-tick:
				l.draw()
			}
		}
	})
	stop = func() {
		close(done)
		drawing.Wait()
		l.replace("")
	}
	listening := progress.Listen(ctx, func(u progress.Update) { l.latest.Store(&u) })
	return listening, stop
}

func (l *progressLine) draw() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if update := l.latest.Swap(nil); update != nil {
		l.replace(update.String())
	}
}

// replace writes text over the line. It uses no escape sequence, so it works on any terminal.
func (l *progressLine) replace(text string) {
	if l.width > 0 || text != "" {
		_, _ = io.WriteString(l.terminal, "\r"+strings.Repeat(" ", l.width)+"\r"+text) // a failure to draw does no harm
	}
	l.width = len(text)
}

// erasedBy returns a writer to out that first takes the line away.
func (l *progressLine) erasedBy(out io.Writer) io.Writer { return erasingWriter{l, out} }

type erasingWriter struct {
	line *progressLine
	out  io.Writer
}

func (w erasingWriter) Write(text []byte) (int, error) {
	w.line.mu.Lock()
	defer w.line.mu.Unlock()
	w.line.latest.Store(nil)
	w.line.replace("")
	return w.out.Write(text)
}
