package risk_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/change/risk"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan/diff"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// No tool makes these changes, but a revert record or a later tool could.
//
//proves:unjudged lowering: High risk: whatever no rule judges, such as trusted clients or bot defense
func TestWhatNoRuleJudgesIsHighRisk(t *testing.T) {
	for change, want := range map[string]string{
		`{"spec": {"trusted_clients": [{"ip_prefix": "192.0.2.1/32"}]}}`:          "spec.trusted_clients",
		`{"spec": {"disable_bot_defense": {}}}`:                                   "spec.disable_bot_defense",
		`{"spec": {"blocking": {}}}`:                                              "spec.blocking", // a firewall's member
		`{"spec": {"waf_exclusion": {"waf_exclusion_policy": {"name": "wide"}}}}`: "exclusion policy",
		`{"spec": {"blocked_clients": "none"}}`:                                   "shape",
		`{"metadata": {"disable": true}}`:                                         "metadata.disable",
	} {
		base := object.Form{Ref: object.Ref{Kind: catalog.HTTPLoadBalancer}, Doc: object.Doc{"metadata": object.Doc{}, "spec": object.Doc{}}}
		after := object.Clone(base.Doc)
		if err := object.Decode([]byte(change), &after); err != nil {
			t.Fatal(err)
		}
		reasons := risk.Assess(t.Context(), nil, base, after, diff.Compute(base.Doc, after))
		if !slices.ContainsFunc(reasons, func(reason string) bool { return strings.Contains(reason, want) }) {
			t.Errorf("%s gave %q", change, reasons)
		}
	}
}
