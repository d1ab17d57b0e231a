package tools_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"strings"
	"testing"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/servertest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/slowtest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
)

// A condition is one argument of plan_add_rule, and what a person means by it.
type condition struct {
	text  string
	holds func(sim.Visit) bool
}

// conditions has some for each argument, in a fixed order.
var conditions = []struct {
	argument string
	choices  []condition
}{
	{"path", []condition{
		{"/login", func(v sim.Visit) bool { return v.Path == "/login" }},
		{"/api/*", func(v sim.Visit) bool { return strings.HasPrefix(v.Path, "/api/") }},
		{"/api/{id}/a.b", func(v sim.Visit) bool { return v.Path == "/api/7/a.b" }},
	}},
	{"method", []condition{{"POST, PUT", func(v sim.Visit) bool { return v.Method != http.MethodGet }}}},
	{"header", []condition{
		{"X-Debug", func(v sim.Visit) bool { return v.Headers != nil }},
		{"X-Debug: *on*", func(v sim.Visit) bool { return v.Headers.Get("X-Debug") == "is ON" }},
	}},
	{"query", []condition{
		{"cmd", func(v sim.Visit) bool { return strings.HasPrefix(v.Query, "cmd=") }},
		{"cmd=ls", func(v sim.Visit) bool { return v.Query == "cmd=ls" }},
	}},
	{"user_agent", []condition{{"sqlmap", func(v sim.Visit) bool { return v.UserAgent != "" }}}},
	{"client", []condition{
		{"192.0.2.0/28", func(v sim.Visit) bool { return v.ClientIP == "192.0.2.1" }},
		{"country:NL", func(v sim.Visit) bool { return v.Country == "NL" }},
		{"192.0.2.1, AS64500, country:KP", func(v sim.Visit) bool { return v.ClientIP == "192.0.2.1" || v.ASN == 64500 || v.Country == "KP" }},
	}},
}

func randomVisit(random *rand.Rand) sim.Visit {
	return sim.Visit{
		LoadBalancer: oneOf(random, "web", "web", "other"),
		Path:         oneOf(random, "/", "/login", "/login/x", "/api/7/a.b", "/api/7/axb", "/api/7/8/a.b", "/x/api/7/a.b"),
		Method:       oneOf(random, "GET", "POST", "PUT"),
		Headers:      oneOf(random, nil, http.Header{"X-Debug": {"is ON"}}, http.Header{"X-Debug": {"off"}}),
		Query:        oneOf(random, "", "cmd=ls", "cmd=lsof", "xcmd=ls"),
		UserAgent:    oneOf(random, "", "SQLMap/1.7"),
		ClientIP:     oneOf(random, "192.0.2.1", "192.0.2.16", "203.0.113.9"),
		Country:      oneOf(random, "US", "NL", "KP"),
		ASN:          oneOf(random, 64496, 64500),
	}
}

// An outcome is what the simulated tenant does with a visit.
type outcome struct{ blocked, challenged bool }

func (b bench) outcomes(visits []sim.Visit) []outcome {
	var all []outcome
	for _, visit := range visits {
		decision := b.Tenant.Decide("prod", visit)
		all = append(all, outcome{decision.Blocked(), decision.Challenged && !decision.Blocked()})
	}
	return all
}

func (b bench) decides(step string, visits []sim.Visit, want []outcome) {
	b.t.Helper()
	for i, got := range b.outcomes(visits) {
		if got != want[i] {
			b.t.Fatalf("%s: got %+v, want %+v, for %+v", step, got, want[i], visits[i])
		}
	}
}

// randomPolicies makes two sites, each with no policy, its own list, or the namespace's.
func randomPolicies(t *testing.T, random *rand.Rand) bench {
	b := newBench(t, "")
	b.Tenant.Put(catalog.ServicePolicy, "prod", "geo", `{"deny_list": {"country_list": ["COUNTRY_KP"], "default_action_allow": {}}}`)
	b.Tenant.Put(catalog.ServicePolicy, "prod", "office", `{"allow_list": {"prefix_list": {"prefixes": ["192.0.2.0/24"]}, "default_action_next_policy": {}}}`)
	if name := oneOf(random, "", "geo", "office"); name != "" {
		b.Tenant.SetActivePolicies("prod", name)
	}
	for _, site := range []string{"web", "other"} {
		b.site("prod", site, oneOf(random, "", `"no_service_policies": {}`,
			`"active_service_policies": {"policies": [{"name": "geo"}]}`, `"active_service_policies": {"policies": [{"name": "office"}]}`))
	}
	return b
}

// randomRule returns the arguments for a rule, and the test for the visits that it is meant for.
func randomRule(random *rand.Rand) (servertest.Args, func(sim.Visit) bool) {
	args := servertest.Args{"name": "random", "namespace": "prod", "load_balancer": oneOf(random, "web", "web", "*")}
	args["action"] = oneOf(random, "deny", "allow", "challenge", "log")
	chosen := map[string]condition{}
	for range 1 + random.IntN(3) {
		c := oneOf(random, conditions...)
		// A value in a header that lets requests in would be a password.
		if c.argument == "header" && args["action"] == "allow" {
			c.choices = c.choices[:1]
		}
		chosen[c.argument] = oneOf(random, c.choices...)
		args[c.argument] = chosen[c.argument].text
	}
	return args, func(v sim.Visit) bool {
		for c := range maps.Values(chosen) {
			if !c.holds(v) {
				return false
			}
		}
		return args["load_balancer"] == "*" || v.LoadBalancer == "web"
	}
}

func TestACustomRuleChangesExactlyTheRequestsThatItMatches(t *testing.T) {
	slowtest.Skip(t)
	t.Parallel()
	for seed := range uint64(40) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(seed, 22))
			b := randomPolicies(t, random)
			args, matches := randomRule(random)
			t.Log(args)
			visits := make([]sim.Visit, 300)
			for i := range visits {
				visits[i] = randomVisit(random)
			}

			before := b.outcomes(visits)
			var after []outcome
			for i, want := range before {
				if matches(visits[i]) {
					want = map[any]outcome{"deny": {blocked: true}, "allow": {}, "challenge": {want.blocked, !want.blocked}, "log": want}[args["action"]]
				}
				after = append(after, want)
			}

			added := b.Change(addRule, args)
			b.decides("added", visits, after)
			if seed%2 == 0 {
				b.Change("plan_revert", servertest.PlanID(added))
				b.decides("reverted", visits, before)
				return
			}
			removed := b.Change(removeTool, servertest.Args{"namespace": "prod", "load_balancer": args["load_balancer"], "rules": "random"})
			b.decides("removed", visits, before)
			b.Change("plan_revert", servertest.PlanID(removed))
			b.decides("restored", visits, after)
		})
	}
}
