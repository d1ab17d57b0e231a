package soak_test

import (
	"context"
	"crypto/rand"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/server"
)

const initialize = `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"flood","version":"1"}}}`

// A flood asks for sessions and never comes back to them.
type flood struct {
	t         *testing.T
	url       string
	token     func() string
	transport http.Transport
	statuses  map[int]int
}

func newFlood(t *testing.T, url string, token func() string) *flood {
	return &flood{t: t, url: url, token: token, statuses: map[int]int{}}
}

func madeUpToken() string { return "made-up-" + rand.Text() }

// until floods until the server has answered n times with status.
func (f *flood) until(status, n int) {
	for tries := 0; f.statuses[status] < n && !f.t.Failed(); tries++ {
		if f.once(); tries > 100*users {
			f.t.Errorf("a flood got %v, and too few of %d", f.statuses, status)
		}
	}
}

func (f *flood) during(ctx context.Context, pause time.Duration) {
	for tick := time.Tick(pause); ctx.Err() == nil; <-tick {
		f.once()
	}
}

func (f *flood) once() {
	req, _ := http.NewRequestWithContext(f.t.Context(), http.MethodPost, f.url, strings.NewReader(initialize)) // the users have tried the URL
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("Accept", "application/json, text/event-stream")
	req.Header.Set(server.TokenHeader, f.token())
	resp, err := f.transport.RoundTrip(req)
	if err != nil {
		f.t.Errorf("flooding: %v", err)
		return
	}
	drain(resp)
	f.statuses[resp.StatusCode]++
}
