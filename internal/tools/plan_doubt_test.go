package tools_test

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/servertest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
)

const overAWeek = 8 * 24 * time.Hour

// lastWritten dates the last write of an object in prod.
func (b bench) lastWritten(kind catalog.Kind, name string, ago time.Duration) {
	b.Tenant.EditAs("someone", time.Now().Add(-ago), kind, "prod", name, func(sim.Doc) {})
}

func TestAShortTrialOfAPIValidationIsNoEvidence(t *testing.T) {
	t.Parallel()
	for _, row := range []struct {
		siteAge, definitionAge time.Duration
		want                   string
	}{
		{overAWeek, overAWeek, `["measured",[]]`},
		{time.Minute, overAWeek, `["partial",["impact_not_measured"]]`},
		{overAWeek, time.Hour, `["partial",["impact_not_measured"]]`},
	} {
		b := newBench(t, "", servertest.InProcess)
		b.Tenant.Put("api_definition", "prod", "orders", `{}`)
		b.putSite(catalog.HTTPLoadBalancer, "web", reportingAPI)
		b.lastWritten(catalog.HTTPLoadBalancer, "web", row.siteAge)
		b.lastWritten("api_definition", "orders", row.definitionAge)
		b.is(b.OK("plan_fix_finding", onWeb("finding", "api-validation-off")).Get("[impact.status,risk_codes]"), row.want)
	}
}

func TestAQuietTrialOfACustomRuleIsNoEvidence(t *testing.T) {
	t.Parallel()
	b := newBench(t, `"no_service_policies": {}`)
	b.Tenant.Send("prod", sim.Visit{LoadBalancer: "web", Path: "/orders", Time: time.Now().Add(-time.Hour)})
	b.Change(addRule, onWeb("action", "log", "name", "debug", "header", "X-Debug"))
	b.Change(addRule, onWeb("action", "log", "name", "orders", "path", "/orders"))

	b.is(reviewed(b.OK(exceptionsTool, onWeb()), "debug").Get("use.state"), "unknown")
	b.codes(b.OK(addRule, onWeb("action", "deny", "name", "debug")), "impact_not_measured")
	b.codes(b.OK(addRule, onWeb("action", "deny", "name", "orders")), "stops_ordinary_clients")
}

//proves:custom-rule-doubt overwrite: A custom rule is not changed for one site while others that have it may be unseen
func TestASharedCustomRuleStaysWhileItsOtherSitesCannotBeFound(t *testing.T) {
	t.Parallel()
	b := newBench(t, "")
	b.site("prod", "other", "")
	b.Change(addRule, onWeb("load_balancer", "web,other", "action", "deny", "path", "/.env", "name", "both"))
	b.Change(addRule, onWeb("action", "deny", "path", "/.git", "name", "own"))
	b.Tenant.Inject(sim.Fault{Op: catalog.HTTPLoadBalancer.List(), Status: http.StatusForbidden})

	b.says(b.Fail(removeTool, onWeb("rules", "both"), fault.Conflict), "could not all be read")
	b.says(b.Fail(addRule, onWeb("action", "log", "name", "both"), fault.Conflict), "could not all be read")

	// Only a site with the same domain could share this rule.
	b.has(b.OK(removeTool, onWeb("rules", "own")).Get("risk_codes"), "users_unknown")
	b.has(b.OK(addRule, onWeb("action", "log", "path", "/new")).Get("risk_codes"), "users_unknown")
}

func TestAURLInPlaceOfAPathKeepsItsHost(t *testing.T) {
	t.Parallel()
	b := newBench(t, "")
	b.site("prod", "other", "")
	b.Tenant.Put(catalog.HTTPLoadBalancer, "prod", "two", `{"domains": ["two.example.com", "admin.example.com"], "https_auto_cert": {}}`)
	for tool, arguments := range map[string][]any{
		addRule:               {"action", "deny"},
		"plan_set_rate_limit": {"limit", 10, "per", "minute"},
	} {
		call := func(sites, path string) servertest.Args {
			return onWeb(append([]any{"load_balancer", sites, "path", path}, arguments...)...)
		}
		clean := b.OK(tool, call("web", "/login")).Get("summary").String()
		b.is(b.OK(tool, call("web", "HTTPS://Web.example.com:443/login")).Get("summary"), clean)

		b.says(b.Fail(tool, call("web", "https://other.example.com/login"), fault.InvalidArgument), "prod/web does not serve", "other.example.com")
		b.says(b.Fail(tool, call("*", "https://web.example.com/login"), fault.InvalidArgument), "does not serve")
		b.says(b.Fail(tool, call("two", "https://admin.example.com/login"), fault.InvalidArgument), "two.example.com too")
		b.Fail(tool, call("web", "//web.example.com/login"), fault.InvalidArgument)
	}

	b.says(b.Fail(removeTool, onWeb("rules", "POST https://web.example.com/login"), fault.InvalidArgument), "URL")
	for member, value := range map[string]string{"path_prefix": "https://web.example.com/login", "path_regex": "^https://web.example.com/login$"} {
		rule := sim.Doc{member: value, "waf_skip_processing": sim.Doc{}}
		b.says(b.Fail("plan_add_waf_exclusion_rule", onWeb("rule", rule), fault.InvalidArgument), "URL")
	}
}

func TestTheFirstCustomRuleForTenNamespacesFitsAForm(t *testing.T) {
	t.Parallel()
	var namespaces []string
	for i := range 10 {
		namespaces = append(namespaces, fmt.Sprint("team-", i))
	}
	b := newBench(t, "", servertest.Namespaces(namespaces...))
	for _, namespace := range namespaces {
		b.site(namespace, "site-"+namespace, "")
	}
	b.Change(addRule, servertest.Args{"action": "deny", "path": "/.env", "load_balancer": "*"})
	for _, namespace := range namespaces {
		site := "site-" + namespace
		if !b.Tenant.Decide(namespace, visitTo(site, "/.env")).Blocked() || b.Tenant.Decide(namespace, visitTo(site, "/")).Blocked() {
			t.Errorf("in %s, want only /.env to be blocked", namespace)
		}
	}
}

func TestACleanUpLeavesAPolicyThatItWouldEmpty(t *testing.T) {
	t.Parallel()
	b := newBench(t, expiredBlock+`, "waf_exclusion": {"waf_exclusion_policy": {"name": "spent"}}`)
	b.Tenant.Put(catalog.WAFExclusionPolicy, "prod", "spent", `{"waf_exclusion_rules": [
		{"metadata": {"name": "past"}, "path_prefix": "/a", "waf_skip_processing": {}, "expiration_timestamp": "1999-01-01T00:00:00Z"}]}`)
	cleanUp := onWeb("load_balancer", "*", "expired", true)
	b.has(b.Change(removeTool, cleanUp).Get("warnings"), "prod/spent", "empty exclusion policy")
	b.says(b.Fail(removeTool, cleanUp, fault.Conflict), "empty policy")
}
