package trace_test

import (
	"testing"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/trace"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/viewtest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
)

func TestAPIValidationMayBlockInThreeWays(t *testing.T) {
	const (
		reports         = `"validation_mode":{"validation_mode_active":{"enforcement_report":{}}}`
		blocksRequests  = `"validation_mode":{"validation_mode_active":{"enforcement_block":{}}}`
		blocksResponses = `"validation_mode":{"skip_validation":{},"response_validation_mode_active":{"enforcement_block":{}}}`
	)
	all := func(members string) string { return `"validation_all_spec_endpoints":{` + members + `}` }
	custom := func(rule, members string) string {
		return `"validation_custom_list":{"open_api_validation_rules":[{` + rule + `}]` + members + `}`
	}
	fallThrough := func(rule string) string {
		return `,"fall_through_mode":{"fall_through_mode_custom":{"open_api_validation_rules":[{` + rule + `}]}}`
	}
	for _, c := range []struct {
		name, validation string
		// want is empty for no step.
		want waap.Result
	}{
		{"it only reports", all(reports), ""},
		{"requests are enforced", all(blocksRequests), waap.MayBlock},
		{"responses are enforced", all(blocksResponses), waap.MayBlock},
		{"what is not in the inventory is blocked", all(reports + fallThrough(`"base_path":"/","action_block":{}`)), waap.MayBlock},
		{"that is only reported", all(reports + fallThrough(`"base_path":"/","action_report":{}`)), ""},
		{"that is blocked elsewhere", all(reports + fallThrough(`"base_path":"/internal","action_block":{}`)), waap.Passes},
		{"that is blocked for a group", all(reports + fallThrough(`"api_group":"admin","action_block":{}`)), waap.MayBlock},
		{"a rule enforces its responses", custom(`"api_endpoint":{"path":"/api/{id}","methods":["GET"]},`+blocksResponses, ""), waap.MayBlock},
		{"a rule enforces another method", custom(`"api_endpoint":{"path":"/api/{id}","methods":["POST"]},`+blocksRequests, ""), waap.Passes},
		{"rules report, and the rest is blocked", custom(`"base_path":"/",`+reports, fallThrough(`"base_path":"/api","action_block":{}`)), waap.MayBlock},
	} {
		t.Run(c.name, func(t *testing.T) {
			tenant := sim.New()
			tenant.Put(catalog.HTTPLoadBalancer, "prod", "shop", `{"domains":["shop.example.com"],"api_specification":{`+c.validation+`}}`)
			view := viewtest.New(t, tenant, "prod")
			site, err := view.FindSite(t.Context(), "prod", "shop")
			if err != nil {
				t.Fatal(err)
			}
			var got waap.Result
			for _, step := range trace.Of(site, waap.Request{Domain: "shop.example.com", Method: "GET", Path: "/api/7"}, view.Now).Steps {
				if step.Control == waap.APIValidation {
					got = step.Result
				}
			}
			if got != c.want {
				t.Errorf("the step is %q, want %q", got, c.want)
			}
		})
	}
}
