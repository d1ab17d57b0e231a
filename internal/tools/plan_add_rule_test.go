package tools_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/servertest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/slowtest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
)

const addRule = "plan_add_rule"

func visitTo(site, path string) sim.Visit { return sim.Visit{LoadBalancer: site, Path: path} }

func withHeader(name, value string) sim.Visit {
	return sim.Visit{LoadBalancer: "web", Headers: http.Header{name: {value}}}
}

//proves:custom-default-deny lowering: The first custom rule of a site does not make XC deny the rest of its traffic
func TestACustomRuleIsTriedThenEnforcedThenRemoved(t *testing.T) {
	t.Parallel()
	b := newBench(t, `"no_service_policies": {}`)
	b.site("prod", "other", "")
	admin, home := visitTo("web", "/admin/users"), visitTo("web", "/")
	b.Tenant.Send("prod", admin, home)

	trial := b.OK(addRule, onWeb("action", "log", "path", "/admin/*", "name", "admin"))
	b.codes(trial)
	b.has(trial.Get("summary"), `Logs, and does not block, requests to paths starting "/admin/" on "web.example.com"`)
	b.has(trial.Get("warnings"), "If it were enforced: It would have stopped 1 request from 1 client")
	b.has(b.apply(trial).Get(`steps.#(control=="trial_rule")`), "admin")
	b.stops(false, admin, home)
	b.Tenant.Send("prod", sim.Visit{LoadBalancer: "web", Path: "/admin/keys"})
	holds(t, reviewed(b.OK(exceptionsTool, onWeb()), "admin"), "use.state", "used")

	enforced := b.OK(addRule, servertest.Args{"action": "deny", "name": "admin"})
	b.codes(enforced, "stops_ordinary_clients")
	b.is(b.apply(enforced).Get("verdict"), "blocked")
	b.stops(true, admin)
	b.stops(false, home, visitTo("other", "/admin/users"))
	b.Fail(addRule, onWeb("action", "deny", "path", "/admin/*", "name", "admin"), fault.NoChange)

	removal := makeCall(t, b.Server, reviewed(b.OK(exceptionsTool, onWeb()), "admin").Get("remove"))
	b.is(removal.Get("risk"), "high")
	b.apply(removal)
	b.stops(false, admin, home)
	b.undo(removal)
	b.stops(true, admin)
}

func TestRevertingTheFirstCustomRuleKeepsLaterOnesInForce(t *testing.T) {
	t.Parallel()
	b := newBench(t, "")
	first := b.Change(addRule, onWeb("action", "deny", "path", "/a"))
	b.Change(addRule, onWeb("action", "deny", "path", "/b"))
	b.has(b.Change("plan_revert", servertest.PlanID(first)).Get("warnings"), "stays in force")
	b.stops(false, visitTo("web", "/a"))
	b.stops(true, visitTo("web", "/b"))
}

func TestARuleThatIsPutBackInADetachedPolicyIsSaidToDoNothing(t *testing.T) {
	t.Parallel()
	b := newBench(t, `"no_service_policies": {}`)
	b.Change(addRule, onWeb("action", "deny", "path", "/a", "name", "a"))
	removal := b.Change(removeTool, onWeb("rules", "a"))
	b.Change("plan_attach_service_policy", onWeb("name", "mcp-rules", "detach", true))
	b.has(b.OK("plan_revert", servertest.PlanID(removal)).Get("warnings"), "its rules do nothing")
}

func TestAChallengeBecomesADenial(t *testing.T) {
	t.Parallel()
	b := newBench(t, "")
	login := sim.Visit{LoadBalancer: "web", Method: "POST", Path: "/login"}
	planned := b.Change(addRule, onWeb("action", "challenge", "path", "/login", "method", "POST", "name", "login"))
	b.has(planned.Get("summary"), `Challenges POST "/login"`)
	if !b.Tenant.Decide("prod", login).Challenged || b.Tenant.Decide("prod", visitTo("web", "/login")).Challenged {
		t.Error("want only the POST to be challenged")
	}
	b.Change(addRule, servertest.Args{"action": "deny", "name": "login"})
	b.stops(true, login)
	b.is(b.web().Get("policy_based_challenge"), "")
}

//proves:custom-rule-values secrets: A header's value that lets requests in is treated as a password, even in a custom rule
func TestTheValuesOfACustomRule(t *testing.T) {
	t.Parallel()
	b := newBench(t, "")
	b.Change(addRule, onWeb("action", "deny", "user_agent", "sqlmap"))
	planned := b.Change(addRule, onWeb("action", "deny", "header", "X-Api-Version: *jndi*"))
	b.has(planned.Get("summary"), `"*jndi*" in header "x-api-version"`)
	b.stops(true, withHeader("X-Api-Version", "${JNDI:ldap}"), sim.Visit{UserAgent: "SQLMap/1.7"})
	b.stops(false, withHeader("X-Api-Version", "2"))
	b.Fail(addRule, onWeb("action", "allow", "header", "X-Partner: open-sesame"), fault.SecretFieldRefused)

	b.Tenant.Put(catalog.ServicePolicy, "prod", "partners", `{"rule_list": {"rules": [{"metadata": {"name": "a", "description": "Custom rule."},
		"spec": {"action": "ALLOW", "waf_action": {"none": {}}, "headers": [{"name": "x-partner", "item": {"exact_values": ["open-sesame"]}}]}}]}}`)
	shown := b.OK("get_object", servertest.Args{"kind": "service_policy", "namespace": "prod", "name": "partners"})
	if strings.Contains(shown.Raw, "open-sesame") {
		t.Errorf("the value is shown: %s", shown)
	}
}

func TestCustomRulesThatAreRefused(t *testing.T) {
	t.Parallel()
	b := newBench(t, `"js_challenge": {"cookie_expiry": 60, "js_script_delay": 1000}`)
	b.Tenant.Put(catalog.HTTPLoadBalancer, "prod", "twin", `{"domains": ["web.example.com"], "https_auto_cert": {}}`)
	for _, c := range []struct {
		args servertest.Args
		code fault.Code
		says []string
	}{
		{onWeb("action", "deny"), fault.InvalidArgument, []string{"nothing to match"}},
		{onWeb("action", "deny", "header", ": x", "query", "a=1&b=2", "ttl", "soon"), fault.InvalidArgument, []string{"header", "query", "ttl"}},
		{onWeb("action", "deny", "user_agent", "*"), fault.InvalidArgument, []string{"every request"}},
		{servertest.Args{"action": "deny", "path": "/a"}, fault.InvalidArgument, []string{"load_balancer is required"}},
		{servertest.Args{"action": "deny", "name": "unknown"}, fault.NotFound, []string{"unknown"}},
		{onWeb("action", "deny", "path", "/a"), fault.Conflict, []string{"prod/twin serves one of the same domains"}},
		{onWeb("action", "challenge", "path", "/a"), fault.Conflict, []string{"challenge"}},
	} {
		b.says(b.Fail(addRule, c.args, c.code), c.says...)
	}
}

func TestACustomRuleOnACDN(t *testing.T) {
	t.Parallel()
	b := bench{withCDN(t), t}
	planned := b.OK(addRule, servertest.Args{"action": "deny", "path": "/.env", "load_balancer": "static", "name": "env"})
	b.has(planned.Get("summary"), "CDN load balancer prod/static")
	b.apply(planned)
	holds(t, b.OK("trace_request", servertest.Args{"url": "https://static.example.com/.env"}), "verdict", "blocked")
	holds(t, b.OK("trace_request", servertest.Args{"url": "https://shop.example.com/.env"}), "verdict", "allowed")

	rule := reviewed(b.OK(exceptionsTool, onLB("static")), "env")
	holds(t, rule, "use.state", "unknown", "remove.arguments.load_balancer", "cdn:static")
	b.apply(makeCall(t, b.Server, rule.Get("remove")))
	holds(t, b.OK("trace_request", servertest.Args{"url": "https://static.example.com/.env"}), "verdict", "allowed")
}

func TestARuleForAFleetIsOneWriteForEachNamespace(t *testing.T) {
	slowtest.Skip(t)
	t.Parallel()
	const namespaces, sitesInEach = 10, 20
	var teams []string
	for n := range namespaces {
		teams = append(teams, fmt.Sprint("team-", n))
	}
	tenant := sim.New()
	tenant.AddNamespace(teams...)
	b := bench{serve(t, tenant, servertest.Namespaces(teams...)), t}
	for n := range namespaces {
		for s := range sitesInEach {
			// Half of the sites follow their namespace's list.
			b.site(fmt.Sprint("team-", n), fmt.Sprintf("site-%d-%d", n, s), []string{"", `"no_service_policies": {}`}[s%2])
		}
	}
	for _, team := range teams {
		b.Change(addRule, servertest.Args{"action": "deny", "path": "/.git/*", "load_balancer": "*", "namespace": team})
	}
	before := len(b.Tenant.Writes())

	planned := b.Change(addRule, servertest.Args{"action": "deny", "path": "/.env", "load_balancer": "*"})
	b.has(planned.Get("summary"), "200 load balancers")
	if writes := len(b.Tenant.Writes()) - before; writes != namespaces {
		t.Errorf("%d writes, want %d", writes, namespaces)
	}
	for _, site := range []string{"site-9-18", "site-9-19"} {
		if !b.Tenant.Decide("team-9", visitTo(site, "/.env")).Blocked() || b.Tenant.Decide("team-9", visitTo(site, "/")).Blocked() {
			t.Errorf("%s does not deny just the one path", site)
		}
	}
}

func TestAPartnerThatAGeoPolicyDeniesIsLetIn(t *testing.T) {
	t.Parallel()
	b := newBench(t, `"active_service_policies": {"policies": [{"name": "geo"}]}`)
	b.Tenant.Put(catalog.ServicePolicy, "prod", "geo", `{"deny_list": {"country_list": ["COUNTRY_BR"], "default_action_allow": {}}}`)
	const id = "11111111-2222-3333-4444-555555555555"
	partner := sim.Visit{ID: id, LoadBalancer: "web", ClientIP: "203.0.113.8", Country: "BR"}
	b.Tenant.Send("prod", partner)

	const advice = "plan_add_rule with action allow, client 203.0.113.8 and load_balancer prod/web"
	b.has(b.OK("explain_request", servertest.Args{"request_id": id}).Get("next"), advice)
	b.has(b.OK("investigate_client", servertest.Args{"ip": partner.ClientIP}).Get("next"), advice)
	b.has(b.OK("plan_trust_client", blockFor(partner.ClientIP, "1h")).Get("warnings"), "plan_add_rule with action allow")

	b.Change(addRule, servertest.Args{"action": "allow", "client": partner.ClientIP, "load_balancer": "prod/web"})
	b.stops(false, partner)
	partner.Signatures = injection
	b.stops(true, partner, sim.Visit{ClientIP: "203.0.113.9", Country: "BR"})
}
