package remove_test

import (
	"strings"
	"testing"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/change/remove"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/rules"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/rules/edit"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/viewtest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tool"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
)

// twoSites has the sites a and b, which share a custom rule. Both block one address, and a has an expired block too.
func twoSites() *sim.Tenant {
	const (
		live    = `{"metadata":{"name":"live"},"ip_prefix":"192.0.2.1/32"}`
		expired = `{"metadata":{"name":"old"},"ip_prefix":"192.0.2.2/32","expiration_timestamp":"1999-01-01T00:00:00Z"}`
	)
	tenant := sim.New()
	tenant.Put(catalog.ServicePolicy, "prod", rules.OwnPolicyName, `{"rule_list":{"rules":[
		{"metadata":{"name":"patch"},"spec":{"action":"DENY","path":{"exact_values":["/.env"]}}},
		{"metadata":{"name":"only-a"},"spec":{"action":"DENY","domain_matcher":{"exact_values":["a.example.com"]},"path":{"exact_values":["/.git"]}}},
		{"metadata":{"name":"mcp-end"},"spec":{"action":"NEXT_POLICY"}}]}}`)
	for name, blocks := range map[string]string{"a": live + "," + expired, "b": live} {
		tenant.Put(catalog.HTTPLoadBalancer, "prod", name,
			`{"domains":["`+name+`.example.com"],"active_service_policies":{"policies":[{"name":"mcp-rules"}]},"blocked_clients":[`+blocks+`]}`)
	}
	return tenant
}

func TestWhatARequestRemoves(t *testing.T) {
	t.Parallel()
	for _, row := range []struct {
		rules, sites string
		expired      bool
		// want lists the removed rules as holder/name, or is the code of the error.
		want string
	}{
		{rules: "192.0.2.1", want: "a/live b/live"},
		{rules: "192.0.2.1", sites: "b", want: "b/live"},
		{rules: "patch", want: "mcp-rules/patch"},
		{rules: "patch", sites: "a b", want: "mcp-rules/patch"},
		{rules: "patch", sites: "a", want: string(fault.Conflict)},
		{rules: "only-a", sites: "a", want: "mcp-rules/only-a"},
		{rules: "only-a", sites: "b", want: string(fault.NotFound)},
		{sites: "*", expired: true, want: "a/old"},
		{rules: "old live", sites: "a", expired: true, want: "a/live a/old"},
		{sites: "b", expired: true, want: string(fault.NoChange)},
		{expired: true, want: string(fault.InvalidArgument)},
		{sites: "a", want: string(fault.InvalidArgument)},
	} {
		view := viewtest.New(t, twoSites(), "prod")
		request := remove.Request{Expired: row.expired, LoadBalancers: strings.Fields(row.sites)}
		for item := range strings.FieldsSeq(row.rules) {
			request.Targets = append(request.Targets, edit.ParseTarget(item))
		}
		drafts, err := remove.Drafts(t.Context(), view, &tool.Call{View: view}, request)

		var got []string
		if err != nil {
			got = append(got, string(fault.From(err).Code))
		}
		for _, d := range drafts {
			for _, change := range rules.Diff(d.Draft, view.Now) {
				got = append(got, d.Base.Name+"/"+change.Old.Name())
			}
		}
		if strings.Join(got, " ") != row.want {
			t.Errorf("%+v: got %v, %v", row, got, err)
		}
	}
}
