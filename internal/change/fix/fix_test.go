package fix_test

import (
	"strings"
	"testing"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/change/fix"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/viewtest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tool"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
)

func TestWhichSitesGetAFix(t *testing.T) {
	t.Parallel()
	tenant := sim.New()
	for name, members := range map[string]string{
		"open":  `"no_challenge":{}`,
		"done":  `"enable_malicious_user_detection":{},"enable_challenge":{}`,
		"gated": `"js_challenge":{"cookie_expiry":60}`,
	} {
		tenant.Put(catalog.HTTPLoadBalancer, "prod", name, `{"domains":["`+name+`.example.com"],`+members+`}`)
	}
	for _, row := range []struct {
		// want lists the sites that change, or is the code of the error.
		sites, want  string
		warnsOfGated bool
	}{
		{sites: "open done", want: "open"},
		{sites: "*", want: "open", warnsOfGated: true},
		{sites: "open gated", want: string(fault.Conflict)},
		{sites: "gated", want: string(fault.Conflict)},
		{sites: "done", want: string(fault.NoChange)},
		{sites: "nowhere", want: string(fault.NotFound)},
	} {
		view := viewtest.New(t, tenant, "prod")
		request := fix.Request{Finding: "malicious-users-off", LoadBalancers: strings.Fields(row.sites)}
		drafts, err := fix.Drafts(t.Context(), view, &tool.Call{View: view}, request)

		var got, warnings []string
		if err != nil {
			got = append(got, string(fault.From(err).Code))
		}
		for _, d := range drafts {
			got = append(got, d.Base.Name)
			warnings = append(warnings, d.Warnings...)
		}
		if strings.Join(got, " ") != row.want || strings.Contains(strings.Join(warnings, " "), "prod/gated") != row.warnsOfGated {
			t.Errorf("%+v: got %v, %v, %q", row, got, err, warnings)
		}
	}
}
