package sim

import (
	"net/http"
	"slices"
	"sync"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
)

// Request is one request that the tenant received.
type Request struct {
	Op     catalog.Op // empty if the path is none of the catalog's
	Method string
	URL    string // path and query
	Token  string
	Body   []byte
	Before []byte // for a Replace, the {metadata, spec} that was stored when it arrived

	OverLimit bool // it was over the tenant's APILimit, so it got 429 and had no effect
}

// writes reports whether the request is a write. One outside the catalog is, unless it is a GET,
// so that a stray DELETE cannot pass for a read.
func (r *Request) writes() bool {
	if r.Op == "" {
		return r.Method != http.MethodGet
	}
	return r.Op.Writes()
}

// A journal lists the requests that the tenant received, for tests to inspect.
type journal struct {
	mu       sync.Mutex
	requests []Request
}

func (t *Tenant) addToJournal(c call) {
	t.mu.RLock()
	defer t.mu.RUnlock()
	if t.options.NoRecording {
		return
	}
	if c.Method == http.MethodPut {
		for kind, objects := range t.in(c.namespace).objects {
			o := objects[c.name]
			if o != nil && kind.Replace() == c.Op {
				c.Before = encode(o.form())
			}
		}
	}
	t.journal.mu.Lock()
	defer t.journal.mu.Unlock()
	t.journal.requests = append(t.journal.requests, *c.Request)
}

// Requests returns every request received, in order of arrival.
func (t *Tenant) Requests() []Request {
	t.journal.mu.Lock()
	defer t.journal.mu.Unlock()
	return slices.Clone(t.journal.requests)
}

// Refused returns how many of the requests received were over the tenant's [APILimit].
func (t *Tenant) Refused() int {
	return len(slices.DeleteFunc(t.Requests(), func(r Request) bool { return !r.OverLimit }))
}

// Writes returns every write request received, refused ones included.
func (t *Tenant) Writes() []Request {
	return slices.DeleteFunc(t.Requests(), func(r Request) bool { return !r.writes() })
}

// ResetRequests forgets the requests received so far.
func (t *Tenant) ResetRequests() {
	t.journal.mu.Lock()
	defer t.journal.mu.Unlock()
	t.journal.requests = nil
}
