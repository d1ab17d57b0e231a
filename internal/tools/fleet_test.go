package tools_test

import (
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/servertest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
)

func listsOfLoadBalancers(s *servertest.Server) (n int) {
	defer s.Tenant.ResetRequests()
	for _, r := range s.Tenant.Requests() {
		if r.Op == catalog.HTTPLoadBalancer.List() {
			n++
		}
	}
	return n
}

func TestANextPageIsNotReadAgainButAFirstOneIs(t *testing.T) {
	t.Parallel()
	for tool, args := range map[string]servertest.Args{auditTool: {}, "list_certificate_expiry": {}, "list_objects": {"kind": "http_loadbalancer"}} {
		s := company(t)
		deny(s, catalog.HTTPLoadBalancer.List(), "staging")
		args["limit"] = 1
		first := s.OK(tool, args)
		lists := listsOfLoadBalancers(s)

		args["cursor"] = first.Get("next_cursor").Str
		next := s.OK(tool, args)
		holds(t, next, "total", first.Get("total").Raw, "incomplete.#.namespace", `["staging"]`)
		if n := listsOfLoadBalancers(s); n > 0 || next.Get("items.0").Raw == first.Get("items.0").Raw {
			t.Errorf("%s: the next page took %d lists, and has %s", tool, n, next.Get("items.0"))
		}
		delete(args, "cursor")
		if s.OK(tool, args); listsOfLoadBalancers(s) != lists {
			t.Errorf("%s: a first page was not read afresh", tool)
		}
	}
}

func TestACursorShowsNothingThatAnotherUserRead(t *testing.T) {
	t.Parallel()
	s := company(t, servertest.Over(servertest.HTTPModern))
	cursor := s.OK(auditTool, servertest.Args{"limit": 1}).Get("next_cursor").Str
	s.Tenant.AddUser("second-token", sim.User{Email: "second@example.com"})
	s.Tenant.Inject(sim.Fault{Op: catalog.HTTPLoadBalancer.List(), Status: http.StatusForbidden})
	s.Connect("second-token").Fail(auditTool, servertest.Args{"cursor": cursor}, fault.UpstreamForbidden)
	s.OK(auditTool, servertest.Args{"cursor": cursor})
}

func TestManyAuditsAtOnceTakeTurns(t *testing.T) {
	t.Parallel()
	s := company(t)
	var open, most atomic.Int32
	s.Tenant.Inject(sim.Fault{Op: catalog.HTTPLoadBalancer.List(), Before: func() {
		if n := open.Add(1); n > most.Load() {
			most.Store(n)
		}
		time.Sleep(20 * time.Millisecond)
		open.Add(-1)
	}})
	var all sync.WaitGroup
	for i := range 20 {
		all.Go(func() { holds(t, s.OK(auditTool, servertest.Args{"namespace": "prod", "limit": i + 1}), "total", "4") })
	}
	if all.Wait(); most.Load() > 4 {
		t.Errorf("%d ran at once", most.Load())
	}
}
