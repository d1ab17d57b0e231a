package coverage_test

import (
	"cmp"
	"strings"
	"testing"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/coverage"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/viewtest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
)

// The signatures that have fired, by accuracy, and one that has not.
const (
	high   = "200000001"
	medium = "200000002"
	low    = "200000003"
	unseen = "200000009"
)

// check reports on one site, which has the firewall "waf" unless members say otherwise.
func check(t *testing.T, kind catalog.Kind, firewall, members string, items ...string) (coverage.Report, error) {
	t.Helper()
	tenant := sim.New()
	tenant.Put(catalog.AppFirewall, "prod", "waf", "{"+firewall+"}")
	tenant.Put(kind, "prod", "shop", `{"domains":["shop.example.com"],`+cmp.Or(members, attached)+`}`)
	tenant.AddRecords(sim.Events, "prod", sim.Visit{Time: time.Now().Add(-time.Hour), Signatures: []sim.Signature{
		{ID: high, Name: "Log4j lookup (CVE-2021-44228)"},
		{ID: medium, Accuracy: "medium_accuracy"},
		{ID: low, Accuracy: "low_accuracy"},
	}}.WAFEvent())
	view := viewtest.New(t, tenant, "prod")
	return coverage.Check(t.Context(), view, view.Fleet(""), items, view.Recent(logs.Day))
}

const (
	attached = `"app_firewall":{"name":"waf"}`
	blocking = `"blocking":{}`
)

func selecting(signatures string) string {
	return blocking + `,"detection_settings":{"signature_selection_setting":{` + signatures + `}}`
}

func excluding(scope, id string) string {
	return attached + `,"waf_exclusion":{"waf_exclusion_inline_rules":{"rules":[{"metadata":{"name":"quiet"},` + scope +
		`,"app_firewall_detection_control":{"exclude_signature_contexts":[{"signature_id":` + id + `}]}}]}}`
}

func TestASitesStatusIsThatOfItsWorstPart(t *testing.T) {
	for _, c := range []struct {
		name, firewall, members, signature string
		kind                               catalog.Kind
		want                               coverage.Status
		why                                string
	}{
		{name: "blocking", firewall: blocking, signature: high, want: coverage.Enforced},
		{name: "monitoring", firewall: `"monitoring":{}`, signature: high, want: coverage.Monitoring},
		{name: "no firewall", members: `"disable_waf":{}`, signature: high, want: coverage.None, why: "no WAF"},
		{name: "a firewall that is gone", members: `"app_firewall":{"name":"gone"}`, signature: high, want: coverage.Unknown},

		{name: "medium accuracy by default", firewall: blocking, signature: medium, want: coverage.Enforced},
		{name: "low accuracy by default", firewall: blocking, signature: low, want: coverage.None, why: "accuracy"},
		{name: "low accuracy when chosen", firewall: selecting(`"high_medium_low_accuracy_signatures":{}`), signature: low, want: coverage.Enforced},
		{name: "only high accuracy", firewall: selecting(`"only_high_accuracy_signatures":{}`), signature: medium, want: coverage.None},
		{
			name: "its attack type is off", signature: high, want: coverage.None,
			firewall: selecting(`"attack_type_settings":{"disabled_attack_types":["ATTACK_TYPE_SQL_INJECTION"]}`),
		},

		{name: "a signature that nothing describes", firewall: blocking, signature: unseen, want: coverage.Unknown, why: "exists"},
		{name: "a CVE in a signature's name", firewall: blocking, signature: "cve 2021-44228", want: coverage.Enforced},
		{name: "a CVE that only starts like it", firewall: blocking, signature: "CVE-2021-4422", want: coverage.Unknown},

		{name: "excluded on a path", firewall: blocking, members: excluding(`"path_prefix":"/form"`, high), signature: high, want: coverage.Excluded, why: "some requests"},
		{name: "excluded everywhere", firewall: blocking, members: excluding(`"any_path":{}`, high), signature: high, want: coverage.Excluded, why: "every request"},
		{name: "another is excluded", firewall: blocking, members: excluding(`"any_path":{}`, medium), signature: high, want: coverage.Enforced},
		{
			name: "a route without the WAF", firewall: blocking, signature: high, want: coverage.None, why: "/upload",
			members: attached + `,"routes":[{"simple_route":{"path":{"prefix":"/upload"},"advanced_options":{"disable_waf":{}}}}]`,
		},

		{name: "a CDN that blocks", kind: catalog.CDNLoadBalancer, firewall: blocking, signature: high, want: coverage.Enforced},
		{name: "a CDN with no firewall", kind: catalog.CDNLoadBalancer, members: `"disable_waf":{}`, signature: high, want: coverage.None},
		{
			name: "a CDN that stages signatures", kind: catalog.CDNLoadBalancer, signature: high, want: coverage.Unknown, why: "staged",
			firewall: blocking + `,"detection_settings":{"stage_new_signatures":{"staging_period":7}}`,
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			report, err := check(t, cmp.Or(c.kind, catalog.HTTPLoadBalancer), c.firewall, c.members, c.signature)
			if err != nil || len(report.Sites) != 1 {
				t.Fatalf("got %d sites and %v", len(report.Sites), err)
			}
			site := report.Sites[0]
			if site.Status != c.want || !strings.Contains(site.Parts[0].Why, c.why) {
				t.Errorf("got %s (%s), want %s (%s)", site.Status, site.Parts[0].Why, c.want, c.why)
			}
		})
	}
}

func TestWhatIsNeitherAnIDNorATextIsRefused(t *testing.T) {
	for _, items := range [][]string{nil, {"12345"}, {"ab"}, {high, strings.Repeat("long ", 100)}} {
		if _, err := check(t, catalog.HTTPLoadBalancer, blocking, "", items...); !fault.Is(err, fault.InvalidArgument) {
			t.Errorf("%q gave %v", items, err)
		}
	}
}
