package tools_test

import (
	"strings"
	"testing"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/servertest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
)

func TestTheAuditLeadsToTheFixOfAFindingThatCanPartlyBeRepaired(t *testing.T) {
	t.Parallel()
	const expired = `[{"metadata": {"name": "old"}, "any_domain": {}, "path_prefix": "/old", "waf_skip_processing": {},
		"expiration_timestamp": "2020-01-01T00:00:00Z"},
		{"metadata": {"name": "live"}, "any_domain": {}, "path_prefix": "/old/live", "waf_skip_processing": {}}]`
	// The first expired rule is in shared, which is never written. The second is not.
	b := newBench(t, `"waf_exclusion": {"waf_exclusion_policy": {"namespace": "shared", "name": "common"}},
		"routes": [{"simple_route": {"path": {"prefix": "/old"}, "advanced_options": {"waf_exclusion_policy": {"name": "own"}}}}]`)
	b.Tenant.Put(catalog.WAFExclusionPolicy, "shared", "common", `{"waf_exclusion_rules": `+expired+`}`)
	b.Tenant.Put(catalog.WAFExclusionPolicy, "prod", "own", `{"waf_exclusion_rules": `+expired+`}`)

	for _, sites := range []string{"*", "web"} {
		audit := b.OK("audit_namespace_security", servertest.Args{"namespace": "prod", "load_balancer": sites})
		next := audit.Get(`findings.#(id=="exclusion-expired").next`)
		if next.Get("tool").Str != "plan_fix_finding" {
			t.Fatalf("the audit of %s leads to %s", sites, next)
		}
		planned := b.OK("plan_fix_finding", servertest.Args{"finding": "exclusion-expired", "namespace": "prod", "load_balancer": sites})
		if !strings.Contains(planned.Get("warnings").Raw, "shared/common") {
			t.Errorf("the plan for %s does not say where the finding stays: %s", sites, planned)
		}
	}
}
