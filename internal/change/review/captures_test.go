package review_test

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/change/review"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/cli/comment"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/terraform"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/servertest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/tftest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

func reviewOf(t *testing.T, s *servertest.Server, file []byte) *review.Report {
	t.Helper()
	planned, err := terraform.Read(bytes.NewReader(file))
	if err != nil {
		t.Fatal(err)
	}
	report, err := s.Service.Review(t.Context(), s.Service.Local(), planned)
	if err != nil {
		t.Fatal(err)
	}
	return report
}

// everyOutput returns a review in all formats, with the audit trail and every request to XC.
func everyOutput(t *testing.T, s *servertest.Server, report *review.Report) string {
	t.Helper()
	var out strings.Builder
	for _, format := range comment.Formats {
		if err := comment.Write(&out, report, format); err != nil {
			t.Fatal(err)
		}
	}
	out.WriteString(s.Stderr())
	for _, request := range s.Tenant.Requests() {
		out.WriteString(request.URL)
		out.Write(request.Body)
	}
	return out.String()
}

func TestEachCaptureGetsACarefulReview(t *testing.T) {
	want := map[string]struct {
		code  string
		says  []string
		wipes int
	}{
		"01": {code: "blocking_not_ready", says: []string{"shop-waf to blocking", `"unrelated_resources": 1`}},
		"02": {code: "waf_off", says: []string{"/api/upload", "app_firewall is set too"}},
		"03": {code: "broad_exclusion", says: []string{"EVERY signature", "the provider sends ANY"}},
		"04": {code: "trusts_client", says: []string{"192.0.2.0/28 skip the WAF", "Blocks 203.0.113.7"}},
		"05": {code: "blocks_network", says: []string{"country KP", "not-yet-named.1"}},
		"06": {code: "only_monitors", says: []string{"shop-waf-v2 only monitors", "prod/trial-waf"}},
		"07": {code: "waf_off", says: []string{"prod/video without a WAF", "Blocks 203.0.113.0/24"}},
		"08": {code: "trusts_client", says: []string{"a certain header"}},
		"09": {code: "unblocks_client", says: []string{"Removes the block of 203.0.113.99", "incident-42"}, wipes: 2},
		"10": {code: "only_monitors", says: []string{"shop-waf to monitoring", "checkout-fix"}, wipes: 2},
	}
	for _, capture := range tftest.Captures(t) {
		t.Run(capture.Name, func(t *testing.T) {
			t.Parallel()
			s := servertest.New(t, capture.Tenant(t), servertest.Namespaces("prod", "shared"))
			report := reviewOf(t, s, capture.Plan)
			output := everyOutput(t, s, report)
			// Q0FOQVJZ is the start of the same word in base64.
			if strings.Contains(output, "CANARY") || strings.Contains(output, "Q0FOQVJZ") {
				t.Errorf("a secret got out:\n%s", output)
			}
			s.NoWrites()

			expected, known := want[capture.Name[:2]]
			if !known {
				return
			}
			if !slices.Contains(report.RiskCodes, expected.code) || slices.Contains(report.RiskCodes, "unjudged_change") || len(report.Wipes) != expected.wipes {
				t.Errorf("the codes are %v, want %s; it wipes %v", report.RiskCodes, expected.code, report.Wipes)
			}
			for _, part := range expected.says {
				if !strings.Contains(output, part) {
					t.Errorf("it does not say %q: %q", part, report.Summary)
				}
			}
		})
	}
}

const shopHCL = `resource "volterra_http_loadbalancer" "shop" {
  name      = "shop"
  namespace = "prod"
  domains   = ["shop.example.com"]
  MORE
}`

func shop(more string) string {
	return strings.Replace(shopHCL, "MORE", strings.ReplaceAll(more, ";", "\n"), 1)
}

func TestAReviewNamesWhatItWipesAndPrintsNoSecret(t *testing.T) {
	tenant := sim.New()
	tenant.Put(catalog.HTTPLoadBalancer, "prod", "shop", `{"domains":["shop.example.com"],"blocked_clients":[{"metadata":{"name":"incident"},"ip_prefix":"203.0.113.9/32"}]}`)
	s := servertest.New(t, tenant, servertest.Namespaces("prod"))
	update := tftest.Update(t, shop(""), shop(`description = "CANARY-one";`+
		`trusted_clients {; metadata {; name = "probe"; }; actions = ["CANARY-two"]; http_header {; headers {; name = "x-key"; exact = "CANARY-three"; }; }; }`))
	update.Change.AfterSensitive = object.Doc{"description": true, "trusted_clients": []any{object.Doc{"actions": true}}}

	report := reviewOf(t, s, tftest.File(update))
	if len(report.Wipes) != 1 || !strings.Contains(report.Wipes[0].Text, `blocked_clients["incident"]`) {
		t.Errorf("it wipes %v", report.Wipes)
	}
	if output := everyOutput(t, s, report); strings.Contains(output, "CANARY") {
		t.Errorf("a secret got out:\n%s", output)
	}
}

func TestWhatCannotBeReviewedIsHighRisk(t *testing.T) {
	tenant := sim.New()
	tenant.Put(catalog.HTTPLoadBalancer, "prod", "shop", `{"domains":["shop.example.com"]}`)
	s := servertest.New(t, tenant, servertest.Namespaces("prod"))
	same := tftest.Update(t, shop(""), shop("disable_waf = true"))
	unknown := tftest.Update(t, shop(""), shop(""))
	unknown.Change.AfterUnknown = object.Doc{"trusted_clients": true}
	elsewhere := tftest.Parse(t, strings.Replace(shop(""), `"prod"`, `"other"`, 1))[0]

	for want, resource := range map[string]tftest.Resource{"": same, "unjudged_change": unknown, "not_reviewed": elsewhere} {
		report := reviewOf(t, s, tftest.File(resource))
		if got := strings.Join(report.RiskCodes, " "); got != want || (report.Risk == "high") != (want != "") {
			t.Errorf("the risk is %s with %q, want %q", report.Risk, got, want)
		}
	}
}

func TestAPlanForAnotherTenantIsNotReviewed(t *testing.T) {
	tenant := sim.New()
	tenant.Put(catalog.AppFirewall, "prod", "waf", `{"blocking":{}}`)
	s := servertest.New(t, tenant, servertest.Namespaces("prod"))

	for _, resource := range []tftest.Resource{tftest.Update(t, shop(""), shop("add_location = true")), tftest.Destroy(t, shop(""))} {
		report := reviewOf(t, s, tftest.File(resource))
		if got := strings.Join(report.RiskCodes, " "); got != review.NotReviewedCode {
			t.Errorf("%v: the risk codes are %q", resource.Change.Actions, got)
		}
	}
}
