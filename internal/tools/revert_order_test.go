package tools_test

import (
	"testing"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/servertest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
)

func limitOn(path string, more ...any) servertest.Args {
	return onWeb(append([]any{"limit", 5, "per", "minute", "path", path}, more...)...)
}

func TestTheFirstOfTwoLimitsIsRevertedAlone(t *testing.T) {
	t.Parallel()
	b := newBench(t, `"disable_rate_limit": {}`)
	first, second := b.Change(limitTool, limitOn("/login")), b.Change(limitTool, limitOn("/search"))
	exempted := b.Change(limitTool, limitOn("/search", "exempt", "192.0.2.1"))
	b.Change(limitTool, limitOn("/search", "exempt", "192.0.2.2"))
	b.undo(exempted)
	b.is(b.web().Get("api_rate_limit.ip_allowed_list.prefixes"), `["192.0.2.2/32"]`)
	b.undo(second)
	b.is(b.web().Get("api_rate_limit.api_endpoint_rules.#.api_endpoint_path"), `["/login"]`)
	b.Fail("plan_revert", servertest.PlanID(first), fault.RevertConflict) // its frame has an exemption now

	b = newBench(t, `"disable_rate_limit": {}`)
	first, second = b.Change(limitTool, limitOn("/login")), b.Change(limitTool, limitOn("/search"))
	b.undo(first)
	b.is(b.web().Get("api_rate_limit.api_endpoint_rules.#.api_endpoint_path"), `["/search"]`)
	b.undo(second)
	b.is(b.web().Get("api_rate_limit.api_endpoint_rules.#"), "0")
}

func TestTheFirstOfTwoPoliciesIsRevertedAloneUnlessItEndedTheNamespacesList(t *testing.T) {
	t.Parallel()
	attachTwo := func(choice string) (b bench, first, second servertest.Args) {
		b = newBench(t, `"`+choice+`": {}`)
		for _, name := range []string{"base", "one", "two"} {
			b.Tenant.Put(catalog.ServicePolicy, "prod", name, denyOne)
		}
		b.Tenant.SetActivePolicies("prod", "base")
		return b, servertest.PlanID(b.Change(policyTool, onWeb("name", "one"))), servertest.PlanID(b.Change(policyTool, onWeb("name", "two")))
	}
	b, first, second := attachTwo("no_service_policies")
	b.Change("plan_revert", first)
	b.is(b.web().Get("active_service_policies.policies.#.name"), `["two"]`)
	b.Change("plan_revert", second)
	b.is(b.web().Get("{active_service_policies,no_service_policies}"), `{"no_service_policies":{}}`)

	// Undoing the first alone would take the namespace's policy out of force with it.
	b, first, second = attachTwo("service_policies_from_namespace")
	b.says(b.Fail("plan_revert", first, fault.RevertConflict), "service_policies_from_namespace cannot return")
	b.Change("plan_revert", second)
	b.Change("plan_revert", first)
	b.is(b.web().Get("{active_service_policies,service_policies_from_namespace}"), `{"service_policies_from_namespace":{}}`)
}
