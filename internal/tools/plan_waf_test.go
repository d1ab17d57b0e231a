package tools_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/servertest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

func sampleBench(t *testing.T) bench {
	t.Helper()
	return bench{serve(t, sim.Sample(time.Now())), t}
}

func TestPlanWAFMode(t *testing.T) {
	t.Parallel()
	b := newBench(t, "")
	mode := func(mode string) servertest.Args { return servertest.Args{"name": "web-waf", "mode": mode} }
	b.Fail("plan_set_waf_mode", mode("blocking"), fault.NoChange)
	b.Fail("plan_set_waf_mode", mode("off"), fault.InvalidArgument)
	b.NoWrites()
	b.risk(b.Change("plan_set_waf_mode", mode(" Monitoring ")), "only monitor")
	b.is(b.stored(catalog.AppFirewall, "web-waf"), `{"monitoring":{}}`)

	b.Tenant.Put(catalog.AppFirewall, "prod", "web-waf", `{"use_loadbalancer_setting": {}}`)
	b.codes(b.Change("plan_set_waf_mode", mode("blocking")), "blocking_not_ready")
	b.is(b.stored(catalog.AppFirewall, "web-waf"), `{"blocking":{}}`)
}

func TestModeImpactIsWhatWouldChangeHands(t *testing.T) {
	t.Parallel()
	b := newBench(t, "")
	b.Tenant.Put(catalog.AppFirewall, "prod", "web-waf", `{"monitoring": {}}`)
	hit := func(ip, firewall string, monitoring bool, state string) sim.Doc {
		return sim.Visit{LoadBalancer: "web", ClientIP: ip, Firewall: firewall, Monitoring: monitoring, Signatures: []sim.Signature{{ID: "200000001", State: state}}}.WAFEvent()
	}
	b.Tenant.AddRecords(sim.Events, "prod",
		hit("192.0.2.1", "web-waf", true, ""), hit("192.0.2.1", "web-waf", true, ""), hit("192.0.2.2", "web-waf", true, ""),
		hit("192.0.2.3", "web-waf", true, "AutoSuppressed"))
	const figures = "impact.[status,requests,clients,load_balancers]"
	toBlocking := servertest.Args{"name": "web-waf", "mode": "blocking"}

	mend := b.Tenant.Inject(sim.Fault{Op: catalog.SecurityEvents, Status: 403})
	b.is(b.OK("plan_set_waf_mode", toBlocking).Get(figures), `["unavailable"]`)
	mend()

	planned := b.Change("plan_set_waf_mode", toBlocking)
	b.is(planned.Get(figures), `["measured",3,2,["web"]]`)
	b.says(b.Dialogs()[0], "Impact: It would have stopped 3 requests from 2 clients on web")
	b.is(b.OK("plan_revert", servertest.PlanID(planned)).Get("impact.[status,freed.requests,stopped]"), `["measured",3]`)
	b.is(b.OK("plan_set_lb_waf", onWeb("disable", true)).Get(figures), `["measured",3,2,["web"]]`)

	b.Tenant.Put(catalog.AppFirewall, "prod", "next", `{"blocking": {}}`)
	b.is(b.OK("plan_set_lb_waf", onWeb("app_firewall", "next")).Get(figures), `["measured",0,0]`)
	b.Tenant.Put(catalog.AppFirewall, "prod", "stricter", `{"blocking": {}, "detection_settings": {"disable_suppression": {}}}`)
	b.is(b.OK("plan_set_lb_waf", onWeb("app_firewall", "stricter")).Get(figures), `["partial",1,1,["web"]]`)
	b.Tenant.Put(catalog.AppFirewall, "prod", "web-waf", `{"monitoring": {}}`)
	b.is(b.OK("plan_set_lb_waf", onWeb("app_firewall", "next")).Get(figures), `["measured",3,2,["web"]]`)

	for range 600 {
		b.Tenant.AddRecords(sim.Events, "prod", hit("192.0.2.6", "web-waf", false, ""))
	}
	b.has(b.OK("plan_set_lb_waf", onWeb("app_firewall", "next")).Get("impact.[requests,sampling]"), "603", "all 604 records")
}

func TestModeImpactCountsTheExclusionsOfToday(t *testing.T) {
	t.Parallel()
	b := sampleBench(t)
	toBlocking := servertest.Args{"name": "api-waf", "mode": "blocking"}
	b.is(b.OK("plan_set_waf_mode", toBlocking).Get("impact.requests"), "79")
	b.has(b.OK("plan_set_waf_mode", toBlocking).Get("impact.summary"), "from 34 clients", "18 requests judged an attack")
	b.Change(addExclusion, servertest.Args{"request_id": sim.WouldBlockID})
	b.has(b.OK("plan_set_waf_mode", toBlocking).Get("impact.summary"), "stopped 18 requests from 3 clients on api:")
	b.has(b.OK("assess_blocking_readiness", servertest.Args{"load_balancer": "api"}).Get("next"), "plan_set_waf_mode with name prod/api-waf")

	quiet := newBench(t, "")
	quiet.has(quiet.Change("plan_set_waf_mode", servertest.Args{"name": "web-waf", "mode": "monitoring"}).Get("impact.summary"), "no request on web")

	event := sim.Visit{LoadBalancer: "web", Monitoring: true, Signatures: []sim.Signature{{ID: "200000001"}}}.WAFEvent()
	event["recommended_action"] = ""
	quiet.Tenant.AddRecords(sim.Events, "prod", event)
	quiet.has(quiet.OK("plan_set_waf_mode", servertest.Args{"name": "web-waf", "mode": "blocking"}).Get("impact.summary"), "stopped 1 request")
}

func TestAttachingAFirewall(t *testing.T) {
	t.Parallel()
	b := newBench(t, "")
	for spec, reason := range map[string]string{
		`{"blocking": {}}`:   "",
		`{"monitoring": {}}`: "only monitors",
		`{}`:                 "only monitors",
		`{"blocking": {}, "detection_settings": {"disable_threat_campaigns": {}}}`:                                                            "threat campaigns off",
		`{"blocking": {}, "detection_settings": {"signature_selection_setting": {"only_high_accuracy_signatures": {}}}}`:                      "fewer signatures",
		`{"blocking": {}, "detection_settings": {"violation_settings": {"disabled_violation_types": ["VIOL_EVASION_DIRECTORY_TRAVERSALS"]}}}`: "violations off",
		`{"blocking": {}, "bot_protection_setting": {"malicious_bot_action": "REPORT"}}`:                                                      "malicious bots",
		`{"blocking": {}, "detection_settings": {"a_later_setting": {}}}`:                                                                     "a_later_setting",
	} {
		b.Tenant.Put(catalog.AppFirewall, "prod", "next", spec)
		b.risk(b.OK("plan_set_lb_waf", onWeb("app_firewall", "next")), reason)
	}
	b.Tenant.Edit(catalog.AppFirewall, "prod", "next", func(form sim.Doc) { object.Set(form, true, "metadata", "disable") })
	b.risk(b.OK("plan_set_lb_waf", onWeb("app_firewall", "next")), "is disabled")
	b.risk(b.OK("plan_set_lb_waf", onWeb("disable", true)), "no WAF")

	b.Tenant.Put(catalog.AppFirewall, "shared", "base", `{"blocking": {}}`)
	mend := b.Tenant.Inject(sim.Fault{Op: catalog.AppFirewall.Get(), Namespace: "prod", Status: 403})
	b.risk(b.OK("plan_set_lb_waf", onWeb("app_firewall", "shared/base")), "may detect less")
	b.risk(b.OK("plan_set_lb_waf", onWeb("app_firewall", "next")), "cannot be read")
	mend()

	b.Fail("plan_set_lb_waf", onWeb(), fault.InvalidArgument)
	b.Fail("plan_set_lb_waf", onWeb("app_firewall", "next", "disable", true), fault.InvalidArgument)
	b.Fail("plan_set_lb_waf", onWeb("app_firewall", "typo"), fault.NotFound)
	b.Fail("plan_set_lb_waf", onWeb("app_firewall", "base", "app_firewall_namespace", "finance"), fault.NamespaceForbidden)
	b.NoWrites()

	b.Change("plan_set_lb_waf", onWeb("app_firewall", "base"))
	b.is(b.web().Get("app_firewall.[namespace,name]"), `["shared","base"]`)
}

func TestAFirewallInSharedThatMayNotBeReadIsHighRisk(t *testing.T) {
	t.Parallel()
	b := newBench(t, "", servertest.Namespaces("prod"))
	b.risk(b.OK("plan_set_lb_waf", onWeb("app_firewall", "base", "app_firewall_namespace", "shared")), "namespace_forbidden")
}

func TestAttachingWhatIsAttachedIsNoChange(t *testing.T) {
	t.Parallel()
	b := newBench(t, "")
	for _, reference := range []string{`{"name": "web-waf"}`, `{"kind": "app_firewall", "name": "web-waf", "namespace": "prod", "tenant": "` + sim.TenantID + `"}`} {
		b.Tenant.Put(catalog.HTTPLoadBalancer, "prod", "web", `{"app_firewall": `+reference+`}`)
		b.Fail("plan_set_lb_waf", onWeb("app_firewall", "web-waf"), fault.NoChange)
	}
	b.NoWrites()
}

func TestAttachingSaysWhatItDoesNotReach(t *testing.T) {
	t.Parallel()
	b := sampleBench(t)
	b.has(b.OK("plan_set_lb_waf", servertest.Args{"load_balancer": "portal", "app_firewall": "shop-waf"}).Get("warnings"), "routes[0]")
	b.has(b.OK("plan_set_lb_waf", servertest.Args{"load_balancer": "legacy", "app_firewall": "shop-waf"}).Get("impact"), "unavailable", "has no WAF")
}

func TestAFirewallThatIsWeakerOnlyByDegreeIsHighRisk(t *testing.T) {
	t.Parallel()
	const (
		staged  = `"detection_settings": {"stage_new_signatures": {"staging_period": %d}}`
		codes   = `"allowed_response_codes": {"response_code": [200, %d]}`
		masked  = `"custom_anonymization": {"anonymization_config": [{"cookie": {"cookie_name": %q}}]}`
		usual   = `"default_anonymization": {}`
		twoBots = `"bot_protection_setting": {"malicious_bot_action": "IGNORE"}, "detection_settings": {"bot_protection_setting": {"malicious_bot_action": "BLOCK"}}`
	)
	b := newBench(t, "")
	for _, c := range []struct{ former, next, reason string }{
		{fmt.Sprintf(staged, 1), fmt.Sprintf(staged, 20), "staged for longer"},
		{fmt.Sprintf(staged, 20), fmt.Sprintf(staged, 1), "It could stop ordinary clients, and"},
		{fmt.Sprintf(codes, 302), fmt.Sprintf(codes, 500), "response codes pass [500]"},
		{fmt.Sprintf(codes, 302), fmt.Sprintf(codes, 302), ""},
		{usual, twoBots, "malicious bots"},
		{twoBots, twoBots, ""},
		{usual, `"bot_protection_setting": {"suspicious_bot_action": "IGNORE"}`, "bots are ignored"},
		{`"ai_risk_based_blocking": {}`, usual, `in "ai_risk_based_blocking"`},
		{usual, `"detection_settings": {"next_years_setting": {}}`, `in "next_years_setting"`},
		{usual, `"blocking_page": {"response_code": "Forbidden"}, "unset": null`, ""},
		{usual, `"disable_anonymization": {}`, "sensitive values"},
		{fmt.Sprintf(masked, "cart"), usual, "sensitive values"},
		{fmt.Sprintf(masked, "cart"), fmt.Sprintf(masked, "cart"), ""},
		{`"disable_anonymization": {}`, usual, ""},
	} {
		b.Tenant.Put(catalog.AppFirewall, "prod", "web-waf", `{"blocking": {}, `+c.former+`}`)
		b.Tenant.Put(catalog.AppFirewall, "prod", "next", `{"blocking": {}, `+c.next+`}`)
		b.risk(b.OK("plan_set_lb_waf", onWeb("app_firewall", "next")), c.reason)
	}
}
