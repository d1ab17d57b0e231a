package tools_test

import (
	"strings"
	"testing"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/servertest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
)

// Someone may edit a custom rule in the console, so that it demands a password.
func TestEveryToolHidesTheValuesOfACustomRuleThatDemandsOne(t *testing.T) {
	t.Parallel()
	const (
		demanded = `"item": {"exact_values": ["open-sesame"]}, "invert_matcher": true`
		refused  = `"item": {"exact_values": ["old-sesame"]}`
	)
	for _, matchers := range []string{
		`"headers": [{"name": "x-partner", ` + demanded + `}, {"name": "x-partner", ` + refused + `}]`,
		`"query_params": [{"key": "door", ` + demanded + `}, {"key": "door", ` + refused + `}]`,
	} {
		b := newBench(t, `"active_service_policies": {"policies": [{"name": "mcp-rules"}]}`)
		b.Tenant.Put(catalog.ServicePolicy, "prod", "mcp-rules", `{"any_server": {}, "rule_list": {"rules": [
			{"metadata": {"name": "a", "description": "Custom rule."}, "spec": {"action": "DENY", "waf_action": {"none": {}}, `+matchers+`}}]}}`)
		for tool, args := range map[string]servertest.Args{
			"get_object":        {"kind": "service_policy", "namespace": "prod", "name": "mcp-rules", "path": "spec.rule_list"},
			"review_exceptions": {"load_balancer": "web"},
		} {
			shown := b.OK(tool, args).Raw
			if strings.Contains(shown, "sesame") || !strings.Contains(shown, "x-partner") && !strings.Contains(shown, "door") {
				t.Errorf("%s shows %s", tool, shown)
			}
		}
	}
}
