package tools_test

import (
	"testing"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/servertest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
)

func TestARevertSaysThatTheClientStaysBlockedOrTrusted(t *testing.T) {
	t.Parallel()
	for tool, want := range map[string]string{blockTool: "203.0.113.7 stays blocked by", trustTool: "203.0.113.7 stays trusted by"} {
		b := newBench(t, "")
		first := b.Change(tool, blockFor("203.0.113.7", "1h"))
		second := b.Change(tool, blockFor("203.0.113.0/28", "2h"))
		revert := b.OK("plan_revert", servertest.PlanID(first))
		b.has(revert.Get("warnings"), want)
		b.apply(revert)
		b.is(b.OK("plan_revert", servertest.PlanID(second)).Get("warnings"), "[]")
	}
}

func TestWhatHoldsForSomeOfAPlansObjectsSaysWhich(t *testing.T) {
	t.Parallel()
	b := newBench(t, `"service_policies_from_namespace": {}`)
	b.site("prod", "bare", `"no_service_policies": {}`)
	b.site("prod", "bare-too", `"no_service_policies": {}`)
	b.Tenant.Put(catalog.ServicePolicy, "prod", "base", `{"allow_all_requests": {}}`)
	b.Tenant.Put(catalog.ServicePolicy, "prod", "new", denyOne)
	b.Tenant.SetActivePolicies("prod", "base")

	planned := b.OK(policyTool, onWeb("name", "new", "load_balancer", "web, bare, bare-too"))
	b.has(planned.Get("risk_reasons"), "On http_loadbalancer prod/{bare, bare-too}: From then on")
	b.has(planned.Get("warnings"), "On http_loadbalancer prod/web: The load balancer gets a list of its own")
	b.apply(planned)

	// What holds for all of them, or for the plan, names none.
	b.Change(blockTool, blockFor("10.0.0.1", "2h"))
	everywhere := b.OK(blockTool, onWeb("client", "10.0.0.1, 10.0.0.2", "ttl", "1h", "load_balancer", "web, bare"))
	b.has(everywhere.Get("risk_reasons"), `"It blocks 10.0.0.2/32`, `"On http_loadbalancer prod/bare: It blocks 10.0.0.1/32`)
	b.has(everywhere.Get("warnings"), `["10.0.0.1 is already blocked`)
}

func TestBlockingACountryIsHighRiskOnAQuietSiteToo(t *testing.T) {
	t.Parallel()
	b := newBench(t, "")
	b.risk(b.OK(blockTool, blockFor("country:NL", "1h")), "a whole country, NL")
}

func TestExemptingAnAddressFromPresentLimitsIsSaidInWords(t *testing.T) {
	t.Parallel()
	b := newBench(t, "")
	b.Change(limitTool, onWeb("limit", 5, "per", "minute", "path", "/login"))
	planned := b.Change(limitTool, onWeb("limit", 5, "per", "minute", "path", "/login", "exempt", "192.0.2.1"))
	b.is(planned.Get("summary"), `["Exempts 192.0.2.1 from every rate limit of load balancer prod/web, permanently."]`)
	b.is(b.OK("plan_revert", servertest.PlanID(planned)).Get("summary"), `["Stops exempting 192.0.2.1 from the rate limits of load balancer prod/web."]`)
}

func TestAddressesNeedNoCommas(t *testing.T) {
	t.Parallel()
	b := newBench(t, "")
	for _, between := range []string{" ", "; ", " and ", "\t"} {
		b.has(b.OK(blockTool, blockFor("203.0.113.5"+between+"2001:db8::/48", "1h")).Get("summary"), "Blocks 203.0.113.5 and 2001:db8::/48 on")
	}
	b.says(b.Fail(blockTool, blockFor("203.0.113.5 - 203.0.113.9", "1h"), fault.InvalidArgument), "is not an address")
}

func TestLiftingABlockSaysThatAPolicyStillDeniesTheClient(t *testing.T) {
	t.Parallel()
	b := newBench(t, `"active_service_policies": {"policies": [{"name": "base"}]}`)
	b.Tenant.Put(catalog.ServicePolicy, "prod", "base", `{"deny_list": {"prefix_list": {"prefixes": ["203.0.113.2/32"]}, "default_action_allow": {}}}`)
	blocked := b.Change(blockTool, blockFor("203.0.113.1, 203.0.113.2", "1h"))
	const want = `["203.0.113.2 is still blocked by service_policies."]`
	b.is(b.OK(removeTool, onWeb("rules", "203.0.113.1, 203.0.113.2")).Get("warnings"), want)
	b.is(b.OK("plan_revert", servertest.PlanID(blocked)).Get("warnings"), want)
}

func TestABlockExplainsTheActionThatXCRequiresOfIt(t *testing.T) {
	t.Parallel()
	const note = "In blocked_clients, SKIP_PROCESSING_WAF skips nothing"
	b := newBench(t, "")
	for i, address := range []string{"203.0.113.7", "203.0.113.8"} { // the first makes the list, and the second adds to it
		b.has(b.Change(blockTool, blockFor(address, "1h")).Get("notes"), note)
		b.says(b.Dialogs()[i], "Note: "+note)
	}
	b.is(b.OK(blockTool, blockFor("country:NL", "1h")).Get("notes"), "")
	b.is(b.OK(trustTool, blockFor("192.0.2.1", "1h")).Get("notes"), "")
}

func TestTheNoteOnABlockDoesNotSpeakForATrustInTheSamePlan(t *testing.T) {
	t.Parallel()
	b := newBench(t, "")
	trust := blockFor("192.0.2.1", "1h")
	trust["add_to"] = b.OK(blockTool, blockFor("203.0.113.7", "1h")).Get("plan_id").Str
	b.has(b.OK(trustTool, trust).Get("notes"), "In blocked_clients")
}
