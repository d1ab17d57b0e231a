package tools_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/servertest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
)

func TestACustomRuleThatShutsASiteIsHighRiskWhoeverItsClientsAre(t *testing.T) {
	t.Parallel()
	b := newBench(t, "")
	b.site("prod", "landing", `"no_service_policies": {}`)
	for i := range 20 {
		b.Tenant.Send("prod", sim.Visit{LoadBalancer: "landing", Path: "/", ClientIP: fmt.Sprint("203.0.113.", i+1)})
	}
	b.codes(b.OK(addRule, onWeb("load_balancer", "landing", "action", "deny", "path", "/*")), "blocks_network", "stops_ordinary_clients")
	b.codes(b.OK(addRule, onWeb("load_balancer", "landing", "action", "log", "path", "/*")))
}

func TestACustomRuleThatWakesAnAllowRuleIsHighRisk(t *testing.T) {
	t.Parallel()
	b := newBench(t, "")
	b.Change(addRule, onWeb("load_balancer", "*", "action", "allow", "client", "203.0.113.8", "name", "partner"))
	b.Change(addRule, onWeb("load_balancer", "*", "action", "deny", "path", "/.env", "name", "env"))
	b.Tenant.Put(catalog.ServicePolicy, "prod", "geo", `{"deny_list": {"country_list": ["COUNTRY_BR"], "default_action_allow": {}}}`)
	b.putWeb(`"active_service_policies": {"policies": [{"name": "geo"}]}`)

	// The policy has the rule already, so only the load balancer changes.
	planned := b.OK(addRule, onWeb("action", "deny", "path", "/.env", "name", "env"))
	b.codes(planned, "allows_requests")
	b.has(planned.Get("warnings"), `"partner" starts to apply`)
}

func TestACustomRuleKeepsWhatTheConsoleGaveIt(t *testing.T) {
	t.Parallel()
	b := newBench(t, `"policy_based_challenge": {"no_challenge": {}, "rule_list": {"rules": [
		{"metadata": {"name": "scoped"}, "spec": {"enable_javascript_challenge": {}, "domain_matcher": {"exact_values": ["admin.example.com"]}}},
		{"metadata": {"name": "signup"}, "spec": {"enable_captcha_challenge": {}, "path": {"exact_values": ["/signup"]}}}]}}`)
	b.says(b.Fail(addRule, onWeb("action", "deny", "name", "scoped"), fault.Conflict), "domains")
	b.says(b.Fail(addRule, onWeb("action", "challenge", "name", "scoped", "ttl", "1h"), fault.Conflict), "domains")

	b.Change(addRule, onWeb("action", "challenge", "name", "signup", "ttl", "1h"))
	b.is(b.web().Get("policy_based_challenge.rule_list.rules.1.spec.enable_captcha_challenge"), "{}")
}

func TestACustomRuleMatchesWhatWasTyped(t *testing.T) {
	t.Parallel()
	b := newBench(t, "")
	b.Change(addRule, onWeb("action", "deny", "query", "user=%2A"))
	b.stops(true, sim.Visit{Path: "/", Query: "user=%2A"})
	b.stops(false, sim.Visit{Path: "/", Query: "user=anna"})

	b.Change(addRule, onWeb("action", "deny", "path", "/users/{id}/files/*"))
	b.stops(true, visitTo("web", "/users/1/files/a"), visitTo("web", "/users/1/files/a%0Ab"))

	for _, path := range []string{"/cgi-bin/.%2e/*", "/a//b", "/a/."} {
		b.says(b.Fail(addRule, onWeb("action", "deny", "path", path), fault.InvalidArgument), "never match")
	}
	b.OK(addRule, onWeb("action", "deny", "path", "/.*"))
}

func TestACustomRuleThatGrowsInAFullPolicyStaysBeforeItsEnd(t *testing.T) {
	t.Parallel()
	b := newBench(t, `"active_service_policies": {"policies": [{"name": "mcp-rules"}, {"name": "rest"}]}`)
	const entry = `{"metadata": {"name": "%s"}, "spec": {"action": "%s", "waf_action": {"none": {}}%s}}`
	var entries []string
	for i := range 254 {
		entries = append(entries, fmt.Sprintf(entry, fmt.Sprint("old-", i), "DENY", `, "expiration_timestamp": "2020-01-01T00:00:00Z"`))
	}
	entries = append(entries, fmt.Sprintf(entry, "grows", "DENY", `, "path": {"exact_values": ["/a"]}`), fmt.Sprintf(entry, "mcp-end", "NEXT_POLICY", ""))
	b.Tenant.Put(catalog.ServicePolicy, "prod", "mcp-rules", `{"rule_list": {"rules": [`+strings.Join(entries, ",")+`]}}`)
	b.Tenant.Put(catalog.ServicePolicy, "prod", "rest", `{"allow_all_requests": {}}`)

	b.Change(addRule, onWeb("action", "deny", "name", "grows", "client", "203.0.113.8, AS64500, country:BR"))
	b.stops(true, sim.Visit{ClientIP: "203.0.113.9", Country: "BR"})
}

func TestOnlyCustomRulesOfTheSameSiteAreSaidToCompete(t *testing.T) {
	t.Parallel()
	b := newBench(t, "")
	b.site("prod", "other", "")
	b.Change(addRule, onWeb("action", "allow", "client", "192.0.2.50", "name", "partner"))
	for site, want := range map[string]bool{"web": true, "other": false, "*": true} {
		warnings := b.OK(addRule, servertest.Args{"action": "deny", "path": "/a", "load_balancer": site}).Get("warnings").Raw
		if strings.Contains(warnings, "partner") != want {
			t.Errorf("on %s, want a warning of the partner's rule: %t; got %s", site, want, warnings)
		}
	}
}

func TestRemovingACustomRuleSparesTheSitesThatWereNotNamed(t *testing.T) {
	t.Parallel()
	b := newBench(t, "")
	b.site("prod", "other", `"no_service_policies": {}`)
	b.Change(addRule, onWeb("load_balancer", "web,other", "action", "deny", "path", "/.env", "name", "patch"))
	b.Fail("plan_remove_rules", onWeb("rules", "patch"), fault.Conflict)
	b.OK("plan_remove_rules", onWeb("load_balancer", "web,other", "rules", "patch"))
}

func TestAnEscapedStarIsNoWildcard(t *testing.T) {
	t.Parallel()
	b := newBench(t, "")
	b.Fail(addRule, onWeb("action", "deny", "path", "/api/%2A"), fault.InvalidArgument)
}
