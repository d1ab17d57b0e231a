package tools_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/servertest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
)

const (
	coverageTool    = "check_signature_coverage"
	stagingFirewall = `{"blocking":{},"detection_settings":{"stage_new_signatures":{"staging_period":7}}}`
)

func covering(signatures string) servertest.Args { return servertest.Args{"signatures": signatures} }

func covered(result gjson.Result, site string) gjson.Result {
	for _, item := range unshared(result) {
		if item.Get("load_balancer").Str == site {
			return item
		}
	}
	return gjson.Result{}
}

func TestACVEIsFollowedToEachSite(t *testing.T) {
	t.Parallel()
	s := serve(t, sim.Sample(time.Now()))
	got := s.OK(coverageTool, covering(sim.NewCVE))
	isBrief(t, got)
	holds(t, got, "signatures.#.id", `["200104904"]`, "signatures.0.not_blocked", "1", "load_balancers", `{"enforced":1,"monitoring":2,"none":2}`)
	holds(t, covered(got, "shop"), "status", "enforced")
	holds(t, covered(got, "portal"), "parts.#.status", `["none","staged"]`, "parts.0.why", "no WAF on the route for /uploads/")
	makeCall(t, s, got.Get("next"))
	makeCall(t, s, s.OK(coverageTool, servertest.Args{"signatures": "200104904", "namespace": "staging"}).Get("next"))
	for _, typed := range []string{" cve 2099 10001 ", "https://nvd.example.com/vuln/detail/CVE-2099-10001", "signature 200104904", "TEMPLATE engine"} {
		holds(t, s.OK(coverageTool, covering(typed)), "items", got.Get("items").Raw)
	}
	for _, unseen := range []string{"CVE-2099-1000", "Log4Shell"} {
		got = s.OK(coverageTool, covering(unseen))
		holds(t, got, "load_balancers", `{"monitoring":2,"none":2,"unknown":1}`, "unmatched.0", unseen, "signatures", "")
		mentions(t, got.Get("summary").Str, "Unknown for "+unseen)
	}
	holds(t, covered(s.OK(coverageTool, covering("200104904, Log4Shell")), "shop"), "status", "unknown", "parts.@reverse.0.signatures", `["200104904"]`)
	for _, bad := range []string{"12345", ",", "x", strings.Repeat("long ", 100)} {
		s.Fail(coverageTool, covering(bad), fault.InvalidArgument)
	}
}

func TestASignatureIsKnownFromEventsBeforeTheWindow(t *testing.T) {
	t.Parallel()
	s := emptyCompany(t)
	addSite(s, "shop")
	mentions(t, covered(s.OK(coverageTool, covering("200104904")), "shop").Raw, `"unknown"`, "blocks signatures of high and medium accuracy")
	s.Tenant.Send("prod", sim.Visit{Time: time.Now().AddDate(0, 0, -20), Signatures: []sim.Signature{{ID: "200104768", Name: "JNDI lookup (CVE-2021-44228)"}}})
	for _, typed := range []string{"200104768", "CVE-2021-44228"} {
		holds(t, s.OK(coverageTool, covering(typed)), "items.0.status", "enforced", "signatures.0.accuracy", "high", "signatures.0.events_at_least", "0")
	}
}

func TestANewSignatureIsNotEnforcedOnTheWordOfAnEmptyList(t *testing.T) {
	t.Parallel()
	s := emptyCompany(t)
	s.Tenant.Put(catalog.AppFirewall, "prod", "waf", stagingFirewall)
	addSite(s, "shop")
	s.Tenant.Send("prod", sim.Visit{Signatures: []sim.Signature{{ID: "200104904"}, {ID: "200000073"}}})
	s.Tenant.Inject(sim.Fault{Op: catalog.ActiveStagedSignatures, Body: "{}"})
	holds(t, s.OK(coverageTool, covering("200104904")), "items.0.status", "unknown")
	holds(t, s.OK(coverageTool, covering("200000073")), "items.0.status", "enforced")
}

// The simulated tenant decides the same requests, with code of its own.
func TestEnforcedMeansThatEveryRequestIsBlocked(t *testing.T) {
	t.Parallel()
	s := emptyCompany(t)
	selecting := func(setting string) string {
		return `{"blocking":{},"detection_settings":{"signature_selection_setting":{` + setting + `}}}`
	}
	for name, spec := range map[string]string{
		"watches": `{"monitoring":{}}`, "stages": stagingFirewall, "high": selecting(`"only_high_accuracy_signatures":{}`),
		"all":    selecting(`"high_medium_low_accuracy_signatures":{}`),
		"no-sql": selecting(`"attack_type_settings":{"disabled_attack_types":["ATTACK_TYPE_SQL_INJECTION"]}`),
	} {
		s.Tenant.Put(catalog.AppFirewall, "prod", name, spec)
		addSite(s, name, `"app_firewall":{"name":"`+name+`"}`)
	}
	trusting := func(prefix string) string {
		return `"trusted_clients":[{"metadata":{"name":"t"},"ip_prefix":"` + prefix + `","actions":["SKIP_PROCESSING_WAF"]}]`
	}
	addSite(s, "plain", withExclusions(excluding("other", "/x", 200000009)), trusting("192.0.2.0/28"))
	addSite(s, "by-id", withExclusions(excluding("r", "/x", 200104904)))
	addSite(s, "all-paths", withExclusions(excluding("r", "/", 200104904)))
	addSite(s, "hidden", withExclusions(excluding("first", "/", 200000009), excluding("r", "/", 200104904)))
	addSite(s, "by-type", withExclusions(`{"metadata":{"name":"r"},"path_prefix":"/x","app_firewall_detection_control":{"exclude_attack_type_contexts":[{"exclude_attack_type":"ATTACK_TYPE_SQL_INJECTION"}]}}`))
	addSite(s, "trusting", trusting("198.0.0.0/8"))
	addSite(s, "route", `"routes":[{"simple_route":{"path":{"prefix":"/x"},"advanced_options":{"app_firewall":{"name":"watches"}}}}]`)
	attack := sim.Visit{LoadBalancer: "plain", Path: "/x", Signatures: []sim.Signature{{ID: "200104904", Accuracy: "medium_accuracy", New: true}}}

	// With no event, nothing says what kind of signature it is, or of another that it exists.
	got := s.OK(coverageTool, covering("200104904"))
	for site, status := range map[string]string{"all": "enforced", "plain": "unknown", "no-sql": "unknown", "by-type": "unknown", "stages": "staged", "by-id": "excluded"} {
		holds(t, covered(got, site), "load_balancer", site, "status", status)
	}
	holds(t, covered(s.OK(coverageTool, covering("299999999")), "all"), "status", "unknown")

	s.Tenant.Send("prod", attack)
	got = s.OK(coverageTool, covering("200104904"))
	for site, status := range map[string]string{
		"watches": "monitoring", "stages": "staged", "high": "none", "all": "enforced", "no-sql": "none", "plain": "enforced", "by-id": "excluded",
		"all-paths": "excluded", "hidden": "enforced", "by-type": "excluded", "trusting": "excluded", "route": "monitoring",
	} {
		holds(t, covered(got, site), "load_balancer", site, "status", status)
		attack.LoadBalancer = site
		if blocks := s.Tenant.Decide("prod", attack).WAF.Blocks(); blocks != (status == "enforced") {
			t.Errorf("%s is %s, and the tenant blocks: %v", site, status, blocks)
		}
	}
	holds(t, covered(got, "all-paths"), "parts.#", "1")

	addSite(s, "unread", `"waf_exclusion":{"waf_exclusion_policy":{"namespace":"finance","name":"p"}}`)
	s.Tenant.Inject(sim.Fault{Op: catalog.ActiveStagedSignatures, Status: http.StatusForbidden})
	got = s.OK(coverageTool, covering("200104904"))
	holds(t, covered(got, "stages"), "status", "unknown")
	holds(t, covered(got, "unread"), "status", "unknown")
	mentions(t, got.Get("incomplete").Raw, "staged on stages", "finance")
}
