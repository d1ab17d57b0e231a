package browser_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/deploy/test/harness"
)

type arguments = map[string]any

// A story is one person and their assistant, on a tenant whose writes can be spoilt.
type story struct {
	t         *testing.T
	person    *tab
	assistant harness.Client
	// onWrite sees each write first, and returns the status to answer with, or 0 to let it through.
	onWrite *atomic.Pointer[func(path string) int]
}

const configPath = "/api/config/namespaces/staging/"

// putSite replaces a load balancer as someone in XC's console would. The first twelve
// are a team's, and share a firewall.
func (l lab) putSite(t *testing.T, i int, description string) {
	t.Helper()
	name := fmt.Sprintf("storefront-%03d", i)
	team, firewall := "web", `"disable_waf":{}`
	if i < 12 {
		team, firewall = "pay", `"app_firewall":{"namespace":"staging","name":"storefronts"}`
	}
	l.tenant.Send(t, http.MethodPut, configPath+"http_loadbalancers/"+name, fmt.Sprintf(
		`{"metadata":{"name":%[1]q,"namespace":"staging","description":%[2]q,"labels":{"team":%[3]q,"app":"storefront"}},"spec":{"domains":["%[1]s.example.com"],"http":{"port":80},%[4]s}}`,
		name, description, team, firewall))
}

// states takes plans through each of their states, and shows the largest kinds of plan.
func (l lab) states(t *testing.T) {
	l.tenant.Send(t, http.MethodPost, configPath+"app_firewalls", `{"metadata":{"name":"storefronts","namespace":"staging"},"spec":{"blocking":{}}}`)
	l.tenant.Send(t, http.MethodPost, configPath+"ip_prefix_sets", `{"metadata":{"name":"feed","namespace":"staging"},"spec":{"ipv4_prefixes":[{"ipv4_prefix":"192.0.2.1/32"}]}}`)
	for i := range 200 {
		l.putSite(t, i, "")
	}
	s := story{t: t, person: newTab(l.browser, t), onWrite: new(atomic.Pointer[func(string) int])}
	l.tenant = l.tenant.Behind(t, s.intercept)
	settings := l.settings(t.TempDir(), "F5XC_API_TOKEN="+harness.Token)
	s.person.enrol(l.start(t, settings, "passkey", "add").link())
	s.assistant = l.connect(t, settings)

	s.shared()
	s.largest()
	s.appliedAndReverted()
	s.stopped()

	s.review(s.blockForTeam("203.0.113.15"))
	l.putSite(t, 7, "Changed in the console")
	s.person.approve()
	s.person.see("storefront-007 changed after the plan was made", "stale")
	s.person.look("stale")

	s.person.press("main > div > p > a")
	s.person.see("Partly applied", "overview")
	s.person.look("list")

	s.assistant = l.connect(t, append(settings, "F5XC_MCP_PLAN_TTL_S=20"))
	s.review(s.blockForTeam("203.0.113.16"))
	s.person.see("Its time ran out", "expired")
	s.person.look("expired")
}

// connect starts a server for a client that has neither forms nor links.
func (l lab) connect(t *testing.T, settings []string) harness.Client {
	t.Helper()
	client := mcp.NewClient(&mcp.Implementation{Name: "browser-test", Version: "1"}, nil)
	session, err := client.Connect(t.Context(), &mcp.CommandTransport{Command: l.command(t, settings)}, nil)
	harness.Check(t, err)
	t.Cleanup(func() { _ = session.Close() })
	return harness.Client{ClientSession: session}
}

func (s story) intercept(w http.ResponseWriter, r *http.Request) bool {
	onWrite := s.onWrite.Load()
	if onWrite == nil || r.Method != http.MethodPut {
		return false
	}
	status := (*onWrite)(r.URL.Path)
	if status != 0 {
		http.Error(w, http.StatusText(status), status)
	}
	return status != 0
}

// atSite has answer decide on the writes to one site.
func (s story) atSite(name string, answer func() int) {
	onWrite := func(path string) int {
		if strings.HasSuffix(path, name) {
			return answer()
		}
		return 0
	}
	s.onWrite.Store(&onWrite)
}

func (s story) plan(tool string, with arguments) harness.Plan {
	s.t.Helper()
	return planned(s.t, s.assistant, tool, with)
}

func (s story) blockForTeam(client string) harness.Plan {
	s.t.Helper()
	return s.plan("plan_block_client", arguments{"namespace": "staging", "load_balancer": "team=pay", "client": client, "ttl": "1d", "reason": "Card testing from München"})
}

// review submits a plan, and opens its page.
func (s story) review(plan harness.Plan) {
	s.t.Helper()
	err := s.assistant.Apply(s.t, plan)
	harness.WantRefusal(s.t, err, "approval_pending")
	s.person.review(linkPattern.FindString(err.Error()))
}

func (s story) approve(plan harness.Plan) {
	s.t.Helper()
	s.review(plan)
	s.person.approve()
	s.person.see("when the assistant next calls", "review")
}

// shared shows a change to a firewall that many sites use, and one that is tuned.
func (s story) shared() {
	block := s.blockForTeam("203.0.113.10")
	s.review(s.plan("plan_set_waf_mode", arguments{"namespace": "staging", "name": "storefronts", "mode": "monitoring", "add_to": block}))
	s.person.see("It reaches 12 load balancers", "review")
	s.person.look("shared-firewall")

	s.review(s.plan("plan_tune_firewall", arguments{"namespace": "prod", "load_balancer": "api", "then_block": true}))
	s.person.see("spec.blocking", "review")
	s.person.see("let through, as they are today", "review")
	s.person.look("tuned-firewall")
}

func (s story) largest() {
	s.review(s.plan("plan_block_client", arguments{"namespace": "staging", "load_balancer": "app=storefront", "client": "203.0.113.11", "ttl": "1d"}))
	s.person.see("It reaches 200 load balancers", "review")
	s.person.see("storefront-199", "review")
	s.person.look("200-sites")

	var prefixes []string
	for i := range 1000 {
		prefixes = append(prefixes, fmt.Sprintf("198.18.%d.%d/32", i/100, 2*(i%100)))
	}
	s.review(s.plan("plan_update_ip_prefix_set", arguments{"namespace": "staging", "name": "feed", "add": prefixes}))
	s.person.see("198.18.9.198/32", "review")
	s.person.look("1000-prefixes")
}

func (s story) appliedAndReverted() {
	block := s.blockForTeam("203.0.113.12")
	s.approve(block)
	resume := make(chan struct{})
	s.atSite("storefront-004", func() int {
		select {
		case <-resume:
		case <-s.t.Context().Done():
		}
		return 0
	})
	applied := make(chan error, 1)
	go func() { applied <- s.assistant.Apply(s.t, block) }()
	s.person.see("4 of 12 objects changed so far", "applying")
	s.person.look("applying")
	close(resume)
	harness.Check(s.t, <-applied)
	s.person.see("ask your assistant to revert", "applied")
	s.person.look("applied-to-12")
	link := s.person.peek("location.href")

	revert := s.assistant.PlanRevert(s.t, block)
	s.approve(revert)
	harness.Check(s.t, s.assistant.Apply(s.t, revert))
	s.person.open(link)
	s.person.see("Reverted by "+string(revert), "reverted")
	s.person.look("reverted")
}

// stopped shows the plans that XC stops.
func (s story) stopped() {
	for i, c := range []struct {
		picture, site string
		status        int
		screen, text  string
	}{
		{"failed", "storefront-000", http.StatusForbidden, "failed", "Nothing was changed"},
		{"partly-applied", "storefront-004", http.StatusForbidden, "partly_applied", "4 of 12 objects changed"},
		{"unknown-outcome", "storefront-000", http.StatusGatewayTimeout, "partly_applied", "XC may have changed 1"},
	} {
		block := s.blockForTeam(fmt.Sprint("203.0.113.2", i))
		s.approve(block)
		s.atSite(c.site, func() int { return c.status })
		if s.assistant.Apply(s.t, block) == nil {
			s.t.Fatalf("%s: the plan was applied", c.picture)
		}
		s.person.see(c.text, c.screen)
		s.person.look(c.picture)
	}
	s.onWrite.Store(nil)
}
