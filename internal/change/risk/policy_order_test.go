package risk_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/change/risk"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/rules"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
)

func TestAPolicyThatAllowsAheadOfADenialIsHighRiskWithoutAnyTraffic(t *testing.T) {
	t.Parallel()
	oneRule := func(spec string) string {
		return `{"rule_list": {"rules": [{"metadata": {"name": "r"}, "spec": {` + spec + `}}]}}`
	}
	const hook = `"path": {"prefix_values": ["/hook"]}`
	specs := map[string]string{
		"partner":   `{"allow_list": {"prefix_list": {"prefixes": ["192.0.2.0/24"]}, "default_action_next_policy": {}}}`,
		"hook":      oneRule(`"action": "ALLOW", ` + hook),
		"jump":      oneRule(`"action": "LAST_POLICY", ` + hook),
		"trial":     oneRule(`"action": "ALLOW", "log_rule_evaluation": true, ` + hook),
		"expired":   oneRule(`"action": "ALLOW", "expiration_timestamp": "2020-01-01T00:00:00Z", ` + hook),
		"elsewhere": oneRule(`"action": "ALLOW", "domain_matcher": {"exact_values": ["other.example.com"]}`),
		"legacy":    `{"legacy_rule_list": {"rules": [{"name": "old", "namespace": "prod"}]}}`,
	}
	for _, row := range []struct {
		name, before, after string
		looser              bool
	}{
		{"an allow-list ahead of a denial", "no-kp allow", "partner no-kp allow", true},
		{"an allow rule ahead of a denial", "no-kp allow", "hook no-kp allow", true},
		{"an allow rule in an object of its own", "no-kp allow", "legacy no-kp allow", true},
		{"a jump over a denial", "no-kp allow", "jump no-kp allow", true},
		{"a move ahead of a denial", "no-kp partner allow", "partner no-kp allow", true},
		{"a second way past the default deny", "partner", "partner hook", true},
		{"the end of the default deny", "partner", "partner allow", true},
		{"behind the denial", "no-kp allow", "no-kp partner allow", false},
		{"a move behind the denial", "partner no-kp allow", "no-kp partner allow", false},
		{"nothing was denied", "allow", "partner allow", false},
		{"ahead of a denial that is new too", "allow", "partner no-kp allow", false},
		{"it was ahead already", "partner no-kp allow", "header partner no-kp allow", false},
		{"it only logs", "no-kp allow", "trial no-kp allow", false},
		{"it has expired", "no-kp allow", "expired no-kp allow", false},
		{"it is for another site", "no-kp allow", "elsewhere no-kp allow", false},
	} {
		w := newWorld(t, policies(strings.Fields(row.before)...), "web")
		w.Put(catalog.ServicePolicyRule, "prod", "old", `{"action": "ALLOW", `+hook+`}`)
		for name, spec := range specs {
			w.Put(catalog.ServicePolicy, "prod", name, spec)
		}
		risks := risk.Recheck(t.Context(), w.change(policies(strings.Fields(row.after)...)))
		looser := slices.ContainsFunc(risks, func(r plan.Risk) bool { return r.Code == rules.AllowsRequests })
		if looser != row.looser {
			t.Errorf("%s: looser is %t, want %t: %v", row.name, looser, row.looser, risks)
		}
	}
}
