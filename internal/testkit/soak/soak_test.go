// Package soak_test holds the server to its promises under a load that lasts:
//
//	go test ./internal/testkit/soak -v -soak 10m -timeout 20m
package soak_test

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"
	"golang.org/x/sync/errgroup"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/servertest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/slowtest"
)

var length = flag.Duration("soak", 6*time.Second, "how long the load lasts")

const (
	users = 500
	// Each user pauses for up to this long before a job.
	maxPause = 2 * time.Second
	// On a machine too busy to keep up, users queue here rather than time out.
	maxJobsAtOnce = 64
	// However slow the machine, the load lasts for the calls that fill an audit file.
	minCalls = 3300

	// The server may gain this much after the first round, however long the load lasts.
	heapSlack, goroutineSlack = 2 << 20, 10
)

type soak struct {
	t      *testing.T
	tenant *tenant
	server *process
	users  []*user
	// Strangers make up tokens. The litterer is a user who abandons sessions.
	strangers, litterer *flood
}

func TestTheServerStaysSteady(t *testing.T) {
	slowtest.Skip(t)
	trail := t.TempDir()
	s := start(t, trail)
	rounds := max(3, int(*length/(30*time.Second)))
	each := *length / time.Duration(rounds)

	s.round(each)
	warm := s.rest(func(footprint) bool { return true })
	t.Logf("warm: %+v, %+v", s.total(), warm)
	for n := 2; (n <= rounds || s.total().calls < minCalls) && !t.Failed(); n++ {
		callsBefore := s.total().calls
		cpuBefore := s.server.footprint(t).CPU
		s.round(each)
		sum := s.total()
		calls := sum.calls - callsBefore
		cpuMillis := float64((s.server.footprint(t).CPU - cpuBefore).Milliseconds())
		flat := func(f footprint) bool {
			return f.Goroutines <= warm.Goroutines+goroutineSlack && f.Heap <= warm.Heap+heapSlack
		}
		now := s.rest(flat)
		t.Logf("round %d: %d calls at %.2f ms of CPU each; %+v, %+v", n, calls, cpuMillis/float64(calls), sum, now)
		if !flat(now) {
			t.Errorf("the server grew from %+v to %+v", warm, now)
		}
	}

	sum := s.total()
	t.Logf("the tenant spoiled %d of %d requests; made-up tokens got %v, abandoned sessions %v",
		s.tenant.spoiled.Load(), s.tenant.requests.Load(), s.strangers.statuses, s.litterer.statuses)
	if sent := s.tenant.writes.Load(); sum.applied == 0 || sent < sum.applied || sent > sum.confirmed {
		t.Errorf("the tenant received %d writes for %+v", sent, sum)
	}
	if sum.failed == 0 || s.strangers.statuses[http.StatusTooManyRequests] == 0 {
		t.Error("the load was too gentle: no call met a fault, or the budget for unknown tokens never ran out")
	}
	if s.strangers.statuses[http.StatusOK] > 0 {
		t.Error("a made-up token was let in")
	}
	s.checkTrail(trail)
}

// start signs every user in, fills what the floods can fill, and starts the storm.
func start(t *testing.T, trail string) *soak {
	t.Helper()
	s := &soak{t: t, tenant: startTenant(t)}
	s.server = startServer(t, append(s.tenant.settings(),
		"F5XC_MCP_MODE=write", "F5XC_MCP_ENABLE_WRITES=true", "F5XC_MCP_TIMEOUT_S=2", "F5XC_MCP_STATE_DIR="+t.TempDir(),
		"F5XC_MCP_AUDIT_LOG="+filepath.Join(trail, "audit.log"), "F5XC_MCP_AUDIT_MAX_SIZE_MB=1",
		"F5XC_MCP_RATE_PER_MINUTE=1000", "F5XC_MCP_GLOBAL_RATE_PER_MINUTE=1000000", "F5XC_MCP_LOOP_THRESHOLD=1000",
		// Plans that the storm left unapplied lapse within a round or two.
		"F5XC_MCP_PLAN_TTL_S=60",
		// Tokens are checked again and again, while the flood has spent the budget for unknown ones.
		"F5XC_MCP_IDENTITY_CACHE_TTL_S=3", fmt.Sprint("F5XC_MCP_AUTH_RATE_PER_MINUTE=", users+50),
	)...)

	var signingIn errgroup.Group
	signingIn.SetLimit(8)
	for i := range users {
		u := &user{t: t, tenant: s.tenant, name: fmt.Sprintf("user-%03d", i)}
		u.token, s.users = s.tenant.enrol(u.name), append(s.users, u)
		era := []servertest.Pairing{servertest.HTTPModern, servertest.HTTPOlder}[i%2]
		signingIn.Go(func() error { return u.connect(s.server.url, era.Protocol) })
	}
	must(t, signingIn.Wait())

	token := s.tenant.enrol("litterer")
	s.litterer, s.strangers = newFlood(t, s.server.url, func() string { return token }), newFlood(t, s.server.url, madeUpToken)
	s.litterer.until(http.StatusOK, 50)
	s.strangers.until(http.StatusTooManyRequests, 1)
	clear(s.strangers.statuses)
	s.tenant.stormy.Store(true)
	return s
}

// round has everyone work for d, and for as long as it takes each to succeed once.
func (s *soak) round(d time.Duration) {
	ctx, stop := context.WithCancel(s.t.Context())
	var floods, working sync.WaitGroup
	floods.Go(func() { s.strangers.during(ctx, 150*time.Millisecond) })
	floods.Go(func() { s.litterer.during(ctx, 1500*time.Millisecond) })
	end, jobs := time.Now().Add(d), make(chan struct{}, maxJobsAtOnce)
	for _, u := range s.users {
		working.Go(func() {
			for served := false; !s.t.Failed(); {
				pause := rand.N(maxPause)
				if time.Until(end) > pause {
					time.Sleep(pause)
				} else if served {
					return
				}
				jobs <- struct{}{}
				served = u.act() || served
				<-jobs
			}
		})
	}
	working.Wait()
	stop()
	floods.Wait()
}

// rest hangs up every connection, keeping the sessions, and measures the server
// once its goroutines have stopped falling. It gets 20 s to send its spans and be flat.
func (s *soak) rest(flat func(footprint) bool) footprint {
	for _, u := range s.users {
		u.transport.CloseIdleConnections()
	}
	last := s.server.footprint(s.t)
	for range 100 {
		time.Sleep(200 * time.Millisecond)
		previous := last
		last = s.server.footprint(s.t)
		if last.Goroutines >= previous.Goroutines && flat(last) {
			break
		}
	}
	return last
}

type tally struct{ calls, failed, confirmed, applied uint64 }

func (s *soak) total() (sum tally) {
	for _, u := range s.users {
		sum.calls += u.calls.Load()
		sum.failed += u.failed.Load()
		sum.confirmed += u.confirmed.Load()
		sum.applied += u.applied.Load()
	}
	return sum
}

// checkTrail wants one tool_call line for each user's every call, and no gap.
func (s *soak) checkTrail(dir string) {
	files, err := filepath.Glob(filepath.Join(dir, "audit*.log")) // backups sort by age, before the live file
	must(s.t, err)
	seq, calls := int64(0), map[string]uint64{}
	for _, file := range files {
		data, err := os.ReadFile(file)
		must(s.t, err)
		for text := range strings.Lines(string(data)) {
			line := gjson.Parse(text)
			if seq++; !gjson.Valid(text) || line.Get("seq").Int() != seq || strings.Contains(text, tokenPrefix) {
				s.t.Fatalf("line %d of the trail, in %s, is: %s", seq, file, text)
			}
			if line.Get("event").Str == "tool_call" {
				calls[line.Get("user").Str]++
			}
		}
	}
	s.t.Logf("the trail has %d lines in %d files", seq, len(files))
	if len(files) < 2 || len(calls) != users {
		s.t.Errorf("the trail never rotated, or names %d users", len(calls))
	}
	for _, u := range s.users {
		if calls[u.name] != u.calls.Load() {
			s.t.Errorf("%s made %d calls, and has %d lines", u.name, u.calls.Load(), calls[u.name])
		}
	}
}
