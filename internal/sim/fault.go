package sim

import (
	"cmp"
	"context"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
)

// Fault makes the tenant misbehave on the requests that it matches.
//
// Faults are consulted in the order of injection, up to the first that spoils
// the reply; those after it do not count the request. None counts a request that
// is over the tenant's [APILimit].
type Fault struct {
	Op        catalog.Op // empty matches any
	Namespace string     // empty matches any
	Skip      int        // matching requests to let through first
	Times     int        // requests to affect after those; 0 means all

	Before func()        // runs first, with the tenant unlocked
	Delay  time.Duration // waited out before the request is handled, or after it with Apply
	Header http.Header   // added to the reply

	Status   int    // reply with this instead, by default with an error body
	Body     string // reply with this instead, by default with status 200
	Drop     bool   // close the connection instead of replying
	Truncate bool   // close the connection halfway through the reply
	Apply    bool   // handle the request all the same: the write takes effect, and the reply is lost
}

// Inject puts f into effect until remove is called.
func (t *Tenant) Inject(f Fault) (remove func()) {
	a := &armedFault{Fault: f}
	t.faults.mu.Lock()
	defer t.faults.mu.Unlock()
	t.faults.armed = append(t.faults.armed, a)
	return func() {
		t.faults.mu.Lock()
		defer t.faults.mu.Unlock()
		t.faults.armed = slices.DeleteFunc(t.faults.armed, func(b *armedFault) bool { return b == a })
	}
}

type faults struct {
	mu    sync.Mutex
	armed []*armedFault
}

type armedFault struct {
	Fault
	seen int
}

// A script is the combined effect of the faults that match one request.
type script struct {
	Fault // the last one that matched, with the delays and headers of all
	hooks []func()
}

// scriptFor counts a request against the faults, and returns what they do to it.
func (fs *faults) scriptFor(op catalog.Op, namespace string) script {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	var s script
	for _, f := range fs.armed {
		if cmp.Or(f.Op, op) != op || cmp.Or(f.Namespace, namespace) != namespace {
			continue
		}
		f.seen++
		usedUp := f.Times > 0 && f.seen > f.Skip+f.Times
		if f.seen <= f.Skip || usedUp {
			continue
		}
		s.add(f.Fault)
		if f.Status != 0 || f.Body != "" || f.Drop || f.Truncate {
			break
		}
	}
	return s
}

func (s *script) add(f Fault) {
	if f.Before != nil {
		s.hooks = append(s.hooks, f.Before)
	}
	header := http.Header{}
	maps.Copy(header, s.Header)
	for name, values := range f.Header {
		header[http.CanonicalHeaderKey(name)] = slices.Clone(values)
	}
	f.Header = header
	f.Delay += s.Delay
	f.Apply = f.Apply || s.Apply
	s.Fault = f
}

// play replies to a request as the script says. answer gives the reply that it would have had.
func (s script) play(ctx context.Context, w http.ResponseWriter, answer func() reply) {
	for _, hook := range s.hooks {
		hook()
	}
	answer = sync.OnceValue(answer)
	if s.Apply {
		answer()
	}
	if !sleep(ctx, s.Delay) || s.Drop {
		panic(http.ErrAbortHandler)
	}
	var r reply
	switch {
	case s.Body != "":
		r = reply{cmp.Or(s.Status, http.StatusOK), []byte(s.Body)}
	case s.Status != 0:
		r = refuse(s.Status, "%s", http.StatusText(s.Status)).reply()
	default:
		r = answer()
	}
	maps.Copy(w.Header(), s.Header)
	if !s.Truncate {
		r.send(w)
		return
	}
	w.Header().Set("Content-Length", strconv.Itoa(len(r.body)))
	reply{r.status, r.body[:len(r.body)/2]}.send(w)
	_ = http.NewResponseController(w).Flush() // the in-process transport has nothing to flush
	panic(http.ErrAbortHandler)
}

// sleep reports whether the client was still there after d.
func sleep(ctx context.Context, d time.Duration) bool {
	if d <= 0 {
		return true
	}
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
