package traffic

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
)

// A scene collects the requests of one kind. A kind says who sends what, and the
// stand-in signatures decide what trips.
type scene struct {
	site     *Site
	random   *rand.Rand
	label    Label
	requests []*request
}

// visitors returns up to n of the log's own people, at random.
func (s *scene) visitors(n int) []*client {
	people := slices.Clone(s.site.people)
	s.random.Shuffle(len(people), func(i, j int) { people[i], people[j] = people[j], people[i] })
	return people[:min(n, len(people))]
}

// strangers returns n clients that the log does not have, from unrelated networks.
// With no agent, each has a browser's.
func (s *scene) strangers(n int, agent string) []*client {
	clients := make([]*client, n)
	for i := range clients {
		address := fmt.Sprintf("198.%d.%d.%d", 18+s.random.IntN(2), s.random.IntN(256), 150+s.random.IntN(100))
		if s.random.IntN(4) == 0 {
			address = fmt.Sprintf("2001:db8:%x::%x", 0x8000+s.random.IntN(0x4000), 1+s.random.IntN(0xfffe))
		}
		clients[i] = newClient(address, cmp.Or(agent, pick(s.random, browsers...)))
	}
	return clients
}

// servers returns n clients in one network, as a company's machines are.
func (s *scene) servers(n int, agent string) []*client {
	first := 1 + s.random.IntN(200)
	clients := make([]*client, n)
	for i := range clients {
		clients[i] = newClient(fmt.Sprintf("203.0.113.%d", first+i), agent)
	}
	return clients
}

// period is when requests are planted: the log's last six days, less two hours in
// which the last sessions can end.
func (s *scene) period() (start time.Time, length time.Duration) {
	length = min(s.site.End.Sub(s.site.Start), 6*24*time.Hour)
	return s.site.End.Add(-length), length - 2*time.Hour
}

// every returns times at a fixed step over the whole period.
func (s *scene) every(step time.Duration) []time.Time {
	start, length := s.period()
	var times []time.Time
	for offset := time.Duration(s.random.Int64N(int64(step))); offset < length; offset += step {
		times = append(times, start.Add(offset))
	}
	return times
}

// arrive starts a session: for one of the log's people, just after one of their own
// requests if the period has any, and otherwise at any time.
func (s *scene) arrive(c *client) *session {
	start, length := s.period()
	times := slices.DeleteFunc(slices.Clone(c.times), func(t time.Time) bool {
		return t.Before(start) || t.After(start.Add(length))
	})
	if len(times) > 0 {
		return s.arriveAt(c, pick(s.random, times...))
	}
	return s.arriveAt(c, start.Add(time.Duration(s.random.Int64N(int64(length)))))
}

func (s *scene) arriveAt(c *client, when time.Time) *session {
	return &session{scene: s, client: c, clock: when, maxPause: 40 * time.Second}
}

// page returns a path that the site serves, the popular ones most often.
func (s *scene) page() string { return pick(s.random, s.site.pages...) }

func (s *scene) oneOf(choices ...string) string { return pick(s.random, choices...) }

func (s *scene) oneIn(n int) bool { return s.random.IntN(n) == 0 }

// number returns one from low to high, both included.
func (s *scene) number(low, high int) int { return low + s.random.IntN(high-low+1) }

// token returns n random letters and digits.
func (s *scene) token(n int) string {
	const alphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"
	text := make([]byte, n)
	for i := range text {
		text[i] = alphabet[s.random.IntN(len(alphabet))]
	}
	return string(text)
}

// A session is the requests that one client sends in a row.
type session struct {
	scene    *scene
	client   *client
	clock    time.Time
	maxPause time.Duration
}

// quickly makes the session as fast as a program.
func (s *session) quickly() *session {
	s.maxPause = 600 * time.Millisecond
	return s
}

// send adds a request, which the origin answers with 200 unless it is told otherwise.
func (s *session) send(method, path string) *request {
	s.clock = s.clock.Add(time.Duration(s.scene.random.Int64N(int64(s.maxPause))))
	r := &request{Visit: s.client.template, label: s.scene.label}
	r.Time = s.clock
	r.Method = method
	r.Path = path
	r.Headers = http.Header{}
	r.Signatures = detectInPath(path)
	s.scene.requests = append(s.scene.requests, r)
	return r
}

func (s *session) get(path string) *request  { return s.send(http.MethodGet, path) }
func (s *session) post(path string) *request { return s.send(http.MethodPost, path) }

// browse asks for n of the site's own paths.
func (s *session) browse(n int) []*request {
	requests := make([]*request, n)
	for i := range requests {
		requests[i] = s.get(s.scene.page())
	}
	return requests
}

// A request is a visit that is being written. Each method adds to it and returns it.
type request struct {
	sim.Visit
	label Label
}

func (r *request) inspect(context, input string) *request {
	r.Signatures = append(r.Signatures, detect(context, input, valueSignatures)...)
	return r
}

// field adds a parameter of a form or of a JSON body, which XC does not log.
func (r *request) field(name, value string) *request {
	return r.inspect("parameter ("+name+")", name+"="+value)
}

func (r *request) query(name, value string) *request {
	r.Query = strings.TrimPrefix(r.Query+"&"+name+"="+url.QueryEscape(value), "&")
	return r.field(name, value)
}

func (r *request) cookie(name, value string) *request {
	r.Headers.Set("Cookie", name+"="+url.QueryEscape(value))
	return r.inspect("cookie ("+name+")", value)
}

func (r *request) header(name, value string) *request {
	r.Headers.Set(name, value)
	if name == "User-Agent" {
		r.UserAgent = value
	}
	return r.inspect("header ("+strings.ToLower(name)+")", value)
}

// body adds one that the WAF does not take apart.
func (r *request) body(contentType, text string) *request {
	r.Headers.Set("Content-Type", contentType)
	return r.inspect("body", text)
}

func (r *request) violation(name, context string) *request {
	r.Violations = append(r.Violations, sim.Violation{Name: name, Context: context})
	return r
}

func (r *request) host(name string) *request {
	r.Domain = name
	return r
}

func (r *request) answered(status int) *request {
	r.Status = status
	return r
}

// hostile labels an attack that is mixed into a legitimate kind.
func (r *request) hostile() {
	r.label = Attack
}

// inspectWith looks at an input with signatures that only some kinds need.
func (r *request) inspectWith(context, input string, signatures ...signature) *request {
	r.Signatures = append(r.Signatures, detect(context, input, signatures)...)
	return r
}

// masked puts asterisks in place of the values that tripped so far, as XC does for a sensitive input.
func (r *request) masked() *request {
	for i := range r.Signatures {
		r.Signatures[i].Match = strings.Repeat("*", len(r.Signatures[i].Match))
		r.Signatures[i].Value = strings.Repeat("*", len(r.Signatures[i].Value))
	}
	return r
}

// momentInLast returns a time in the last part of the period, which has the given length.
func (s *scene) momentInLast(part time.Duration) time.Time {
	start, length := s.period()
	return start.Add(length - time.Duration(s.random.Int64N(int64(min(part, length)))))
}

// burstStart returns a time from which something of the given length fits into the period.
func (s *scene) burstStart(burst time.Duration) time.Time {
	start, length := s.period()
	return start.Add(time.Duration(s.random.Int64N(int64(length - burst))))
}

// unquoted leaves the values that tripped so far out of the event.
func (r *request) unquoted() *request {
	for i := range r.Signatures {
		r.Signatures[i].Match = ""
		r.Signatures[i].Value = ""
	}
	return r
}
