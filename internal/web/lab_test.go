package web_test

import (
	"net/netip"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/secret"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/service"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/pagetest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/servertest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tools"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

const origin, secops, oncall = "https://waap.example.com", "secops@example.com", "oncall@example.com"

type (
	args   = servertest.Args
	fields = pagetest.Fields
)

// A lab is one server, of perhaps several on a tenant.
type lab struct {
	*servertest.Server
	t *testing.T
}

// sample has the sample company's objects. Its only recent traffic is one visitor's, which
// is enough to measure a block.
func sample() *sim.Tenant {
	tenant := lastYear().Fork()
	addVisitor(tenant, "shop")
	return tenant
}

var lastYear = sync.OnceValue(func() *sim.Tenant { return sim.Sample(time.Now().AddDate(-1, 0, 0)) })

func addVisitor(tenant *sim.Tenant, site string) {
	for _, path := range []string{"/", "/products", "/cart"} {
		tenant.AddRecords(sim.AccessLogs, "prod", sim.Visit{LoadBalancer: site, Path: path}.AccessLog())
	}
}

// shared starts a server over HTTP, with the page.
func shared(t *testing.T, tenant *sim.Tenant, options ...servertest.Option) lab {
	t.Helper()
	page := func(s *servertest.Setup) { s.Pairing, s.PublicURL = servertest.HTTPModern, origin }
	return lab{servertest.New(t, tenant, append([]servertest.Option{page}, options...)...), t}
}

func second(when string, approvers ...string) servertest.Option {
	return func(s *servertest.Setup) { s.SecondApproval, s.Approvers = when, strings.Join(approvers, ",") }
}

func caller(token string) service.Caller { return service.Remote(secret.New(token), netip.Addr{}) }

func (l lab) link(token string, change service.KeyChange) string {
	l.t.Helper()
	ring, err := l.Service.PasskeyLink(l.t.Context(), caller(token), change)
	if err != nil {
		l.t.Fatal(err)
	}
	return ring.Link
}

func (l lab) browser() *pagetest.Browser { return pagetest.New(l.t, origin, l.URL) }

func (l lab) enrol(token string) *pagetest.Browser {
	l.t.Helper()
	return l.browser().Enrol(l.link(token, service.KeyChange{}))
}

// risky plans a change that is high risk, and routine one that is not.
func (l lab) risky() string {
	l.t.Helper()
	return l.planned("high", l.OK("plan_set_waf_mode", args{"load_balancer": "shop.example.com", "mode": "monitoring"}))
}

func (l lab) routine(reason string) string {
	l.t.Helper()
	return l.planned("standard", l.OK("plan_block_client", args{"load_balancer": "shop.example.com", "client": "203.0.113.77", "ttl": "1d", "reason": reason}))
}

func (l lab) planned(risk string, proposal gjson.Result) string {
	l.t.Helper()
	if proposal.Get("risk").Str != risk {
		l.t.Fatalf("the plan's risk is not %s: %s", risk, proposal.Raw)
	}
	return proposal.Get("plan_id").Str
}

// submit is the first call of apply_plan, which does not wait.
func (l lab) submit(id string) string {
	l.t.Helper()
	l.Fail(tools.ApplyPlan, args{"plan_id": id}, fault.ApprovalPending)
	return id
}

// unapplied calls apply_plan as a client that has declined the link, so that it does not
// wait, and wants no write.
func (l lab) unapplied(id string, want fault.Code) {
	l.t.Helper()
	_, err := l.Service.Call(l.t.Context(), service.Request{
		Caller: caller(sim.Token), Tool: tools.ApplyPlan, Arguments: object.Encode(args{"plan_id": id}),
		Confirmation: service.Confirmation{Answer: &plan.Answer{Action: "decline"}},
	})
	if !fault.Is(err, want) {
		l.t.Errorf("got %v, want %s", err, want)
	}
	l.NoWrites()
}

// applied wants the plan to make the tenant's one write.
func (l lab) applied(id string) {
	l.t.Helper()
	l.NoWrites()
	l.OK(tools.ApplyPlan, args{"plan_id": id})
	if writes := l.Tenant.Writes(); len(writes) != 1 {
		l.t.Fatalf("the tenant got %d writes", len(writes))
	}
}

func refused(t *testing.T, reply gjson.Result, want fault.Code) {
	t.Helper()
	if reply.Get("code").Str != string(want) {
		t.Errorf("got %s, want %s", reply.Raw, want)
	}
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from: %s", part, text)
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
