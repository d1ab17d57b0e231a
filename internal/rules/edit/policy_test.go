package edit

import (
	"testing"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

func TestANewPolicyMayNotDenyAndRelaxTheWAF(t *testing.T) {
	for rule, accepted := range map[string]bool{
		`"action":"DENY","waf_action":{"none":{}}`:                           true,
		`"action":"ALLOW","waf_action":{"waf_skip_processing":{}}`:           true,
		`"action":"DENY","waf_action":{"app_firewall_detection_control":{}}`: false,
		`"waf_action":{"waf_skip_processing":{}}`:                            false,
	} {
		var spec object.Doc
		if err := object.Decode([]byte(`{"rule_list":{"rules":[{"metadata":{"name":"r"},"spec":{`+rule+`}}]}}`), &spec); err != nil {
			t.Fatal(err)
		}
		var d Draft
		d.Base.Ref = object.Ref{Kind: catalog.ServicePolicy, Namespace: "prod", Name: "p"}
		if err := d.Create(spec, "", nil, 16); (err == nil) != accepted {
			t.Errorf("%s: %v", rule, err)
		}
	}
}
