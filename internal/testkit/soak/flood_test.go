package soak_test

import (
	"context"
	"crypto/rand"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/mcpserver"
)

const initialize = `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"flood","version":"1"}}}`

// burstSize requests go at once, so that on a slow machine too a flood outruns the
// budget for unknown tokens.
const burstSize = 32

// A flood asks for sessions and never comes back to them.
type flood struct {
	t         *testing.T
	url       string
	token     func() string
	transport http.Transport

	mu       sync.Mutex
	statuses map[int]uint64
}

func newFlood(t *testing.T, url string, token func() string) *flood {
	return &flood{t: t, url: url, token: token, transport: http.Transport{MaxIdleConnsPerHost: burstSize}, statuses: map[int]uint64{}}
}

func madeUpToken() string { return "made-up-" + rand.Text() }

// until floods until the server has answered n times with status.
func (f *flood) until(status int, n uint64) {
	for tries := 0; f.statuses[status] < n && !f.t.Failed(); tries++ {
		if f.burst(); tries > users {
			f.t.Errorf("a flood got %v, and too few of %d", f.statuses, status)
		}
	}
}

// during pauses longer the longer a burst took, to leave a slow machine's users some time.
func (f *flood) during(ctx context.Context, pause time.Duration) {
	for ctx.Err() == nil {
		started := time.Now()
		f.burst()
		select {
		case <-time.After(max(pause, 3*time.Since(started))):
		case <-ctx.Done():
		}
	}
	f.transport.CloseIdleConnections()
}

func (f *flood) burst() {
	var requests sync.WaitGroup
	for range burstSize {
		requests.Go(f.once)
	}
	requests.Wait()
}

func (f *flood) once() {
	req, _ := http.NewRequestWithContext(f.t.Context(), http.MethodPost, f.url, strings.NewReader(initialize)) // the users have tried the URL
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("Accept", "application/json, text/event-stream")
	req.Header.Set(mcpserver.TokenHeader, f.token())
	resp, err := f.transport.RoundTrip(req)
	if err != nil {
		f.t.Errorf("flooding: %v", err)
		return
	}
	drain(resp)
	f.mu.Lock()
	defer f.mu.Unlock()
	f.statuses[resp.StatusCode]++
}
