package tools_test

import (
	"testing"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/servertest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
)

const policiesTool = "get_active_service_policies"

func TestALoadBalancerUsesItsOwnPoliciesOrItsNamespaces(t *testing.T) {
	t.Parallel()
	s := company(t)
	holds(t, s.OK(policiesTool, nil), "items.#.active_in", `["prod"]`, "items.0.type", "deny_list")
	holds(t, s.OK(policiesTool, onLB("shop")), "chosen_by", "namespace", "items.#.name", `["deny-bad-actors"]`)
	holds(t, s.OK(policiesTool, onLB("portal")), "chosen_by", "load_balancer",
		"items.#.name", `["admin-from-office","deny-bad-actors"]`, "items.#.otherwise", `["NEXT_POLICY","ALLOW"]`)
	holds(t, s.OK(policiesTool, onLB("legacy")), "chosen_by", "load_balancer", "items", "[]")
	holds(t, s.OK(policiesTool, onLB("preview")), "chosen_by", "namespace", "items", "[]", "incomplete", "")
}

func TestActivePoliciesThatCannotBeRead(t *testing.T) {
	t.Parallel()
	s := company(t, servertest.Namespaces("prod", "staging", "typo"))
	s.Fail(policiesTool, servertest.Args{"namespace": "typo"}, fault.NotFound)
	s.Tenant.SetActivePolicies("prod", "gone", "shared/far", "deny-bad-actors")
	deny(s, catalog.ActiveServicePolicies, "staging")
	holds(t, s.OK(policiesTool, nil), "items.#.status", `["not_found","unknown","ok"]`, "incomplete.#.namespace", `["shared","staging","typo"]`)
	s.Fail(policiesTool, onLB("preview"), fault.UpstreamForbidden)
}
