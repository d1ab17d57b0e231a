package tools_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/posture"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/servertest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/slowtest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/spectest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// findingsOfWeb returns the ids of the findings of prod/web, each once.
func (b bench) findingsOfWeb() []string {
	var ids []string
	for _, id := range b.OK("get_lb_security_posture", onWeb()).Get("findings.#.id").Array() {
		ids = append(ids, id.Str)
	}
	return slices.Compact(ids)
}

// fixAndRevert fixes one finding of prod/web, checks that only it goes, and undoes the fix.
// The test server checks each request against F5's OpenAPI files.
func (b bench) fixAndRevert(kind catalog.Kind, finding string) (summary, codes string) {
	b.t.Helper()
	formBefore := b.Tenant.Form(kind, "prod", "web")
	want := slices.DeleteFunc(b.findingsOfWeb(), func(id string) bool { return id == finding })

	planned := b.Change("plan_fix_finding", onWeb("finding", finding))
	if got := b.findingsOfWeb(); !slices.Equal(got, want) {
		b.t.Errorf("after fixing %s the findings are %v, want %v", finding, got, want)
	}
	b.Change("plan_revert", servertest.PlanID(planned))
	if strings.Contains(planned.Raw, "unjudged_change") {
		b.t.Errorf("the fix of %s is not understood: %s", finding, planned.Get("summary"))
	}
	formAfter := b.Tenant.Form(kind, "prod", "web")
	for _, fallback := range []string{"disable_api_discovery", "disable_malicious_user_detection", "no_challenge"} {
		if object.At[any](formBefore, "spec", fallback) == nil {
			delete(object.At[object.Doc](formAfter, "spec"), fallback) // XC spells out a choice that a request leaves open
		}
	}
	// Some captures are request bodies, whose references XC had yet to rewrite.
	filledInByXC := cmpopts.IgnoreMapEntries(func(key string, _ any) bool { return key == "kind" || key == "tenant" })
	if diff := cmp.Diff(formBefore, formAfter, filledInByXC); diff != "" {
		b.t.Errorf("reverting the fix of %s left:\n%s", finding, diff)
	}
	return planned.Get("summary").String(), planned.Get("risk_codes").String()
}

func TestEveryFixOnEveryRealLoadBalancer(t *testing.T) {
	slowtest.Skip(t)
	t.Parallel()
	fixes := 0
	for file, capture := range spectest.Real(t, "http_loadbalancer/*.json") {
		t.Run(file, func(t *testing.T) {
			b := newBench(t, "", servertest.InProcess)
			if err := b.Tenant.Load(catalog.HTTPLoadBalancer, "prod", "web", capture); err != nil {
				t.Fatal(err)
			}
			for _, finding := range b.findingsOfWeb() {
				if slices.Contains(posture.RepairableIDs(), finding) {
					b.fixAndRevert(catalog.HTTPLoadBalancer, finding)
					fixes++
				}
			}
		})
	}
	if fixes == 0 {
		t.Error("no capture has a finding that can be fixed")
	}
	t.Logf("%d fixes", fixes)
}

const (
	apiDefinition = `"api_definition":{"name":"orders","namespace":"prod"}`
	reportingMode = `"validation_mode":{"validation_mode_active":{"enforcement_report":{},"request_validation_properties":["PROPERTY_HTTP_BODY"]}}`
	reportingAPI  = `"api_specification":{` + apiDefinition + `,"validation_all_spec_endpoints":{` + reportingMode + `}}`
	weakTLS       = `"https_auto_cert":{"tls_config":{"medium_security":{}}}`
	expiredBlock  = `"blocked_clients":[{"metadata":{"name":"old","description":"","disable":false},"actions":[],"ip_prefix":"192.0.2.1/32","expiration_timestamp":"1999-01-01T00:00:00Z"}]`
)

func (b bench) putSite(kind catalog.Kind, name, members string) {
	b.Tenant.Put(kind, "prod", name, fmt.Sprintf(`{"domains":["%s.example.com"],"app_firewall":{"name":"web-waf","namespace":"prod"},%s}`, name, members))
}

func TestEachFixRemovesItsFindingAndIsUnderstood(t *testing.T) {
	t.Parallel()
	const mayStop = `["may_stop_clients"]`
	const cdn = catalog.CDNLoadBalancer
	rows := []struct {
		finding, members, says, codes string
		kind                          catalog.Kind
	}{
		{finding: "hsts-off", members: `"https_auto_cert":{"add_hsts":false}`, says: "Turns on HSTS"},
		{finding: "hsts-off", members: `"https_auto_cert":{}`, says: "Turns on HSTS for CDN", kind: cdn},
		{finding: "https-redirect-off", members: `"https_auto_cert":{}`, says: "Turns on the redirect"},
		{finding: "tls-weak", members: weakTLS, says: "to high"},
		{finding: "tls-weak", members: `"https":{"tls_cert_params":{"tls_config":{"custom_security":{"min_version":"TLSv1_0","max_version":"TLS_AUTO","cipher_suites":["TLS_RSA_WITH_AES_128_CBC_SHA"]}}}}`, says: "to high"},
		{finding: "tls-weak", members: `"https_auto_cert":{"tls_config":{"tls_11_plus":{}}}`, says: "to TLS 1.2", codes: `["impact_not_measured"]`, kind: cdn},
		{finding: "ip-reputation-off", members: `"disable_ip_reputation":{}`, says: "Turns on IP reputation", codes: mayStop},
		{finding: "malicious-users-off", members: `"no_challenge":{}`, says: "the mitigation of malicious users", codes: mayStop},
		{finding: "malicious-users-off", members: `"single_lb_app":{"disable_malicious_user_detection":{}}`, says: "malicious user detection", codes: mayStop},
		{finding: "malicious-users-unmitigated", members: `"enable_malicious_user_detection":{}`, says: "the mitigation of malicious users", codes: mayStop},
		{finding: "api-discovery-off", members: `"disable_api_discovery":{}`, says: "Turns on API discovery"},
		{finding: "api-discovery-off", members: `"single_lb_app":{"disable_discovery":{}}`, says: "Turns on API discovery"},
		{finding: "api-validation-off", members: reportingAPI, says: "Blocks requests that break"},
		{finding: "api-validation-off", members: `"api_specification":{` + apiDefinition + `,"validation_disabled":{}}`, says: "Blocks requests that break", codes: mayStop},
		{
			finding: "api-validation-off", says: "Blocks requests that break",
			members: `"api_specification":{` + apiDefinition + `,"validation_custom_list":{"open_api_validation_rules":[
				{"metadata":{"name":"old"},"base_path":"/v1","validation_mode":{"skip_validation":{}}},{"metadata":{"name":"new"},"base_path":"/v2",` + reportingMode + `}]}}`,
		},
		{finding: "ddos-mitigation-off", members: `"l7_ddos_action_none":{}`, says: "Turns on the automatic mitigation", codes: mayStop},
		{finding: "ddos-mitigation-off", members: `"l7_ddos_protection":{"mitigation_none":{},"rps_threshold":500}`, says: "Turns on the automatic mitigation", codes: mayStop},
		{finding: "ddos-slow-requests", members: `"slow_ddos_mitigation":{"disable_request_timeout":{}}`, says: "Turns on the request timeout", codes: mayStop},
		{
			finding: "route-waf-disabled", says: "the load balancer's WAF",
			members: `"routes":[{"simple_route":{"path":{"prefix":"/a"}}},
				{"simple_route":{"path":{"prefix":"/upload"},"origin_pools":[{"pool":{"name":"origin","namespace":"prod"}}],"advanced_options":{"disable_waf":{}}}}]`,
		},
		{finding: "client-rule-expired", members: expiredBlock, says: "Removes the expired block"},
		{
			finding: "exclusion-expired", says: "Removes the expired exclusion",
			members: expiredBlock + `,"waf_exclusion":{"waf_exclusion_inline_rules":{"rules":[
				{"metadata":{"name":"past","description":"","disable":false},"methods":[],"any_domain":{},"path_prefix":"/a","waf_skip_processing":{},"expiration_timestamp":"1999-01-01T00:00:00Z"}]}}`,
		},
	}
	untested := posture.RepairableIDs()
	for _, row := range rows {
		untested = slices.DeleteFunc(untested, func(id string) bool { return id == row.finding })
		t.Run(row.finding, func(t *testing.T) {
			b := newBench(t, "", servertest.InProcess)
			b.Tenant.Put(catalog.OriginPool, "prod", "origin", `{}`)
			b.Tenant.Put("api_definition", "prod", "orders", `{}`)
			b.Tenant.Delete(catalog.HTTPLoadBalancer, "prod", "web")
			if row.kind == "" {
				row.kind = catalog.HTTPLoadBalancer
			}
			b.putSite(row.kind, "web", row.members)
			b.lastWritten(row.kind, "web", overAWeek)
			b.lastWritten("api_definition", "orders", overAWeek)
			summary, codes := b.fixAndRevert(row.kind, row.finding)
			b.says(summary, row.says)
			if row.codes == "" {
				row.codes = "[]"
			}
			if codes != row.codes {
				t.Errorf("the risks are %s, want %s", codes, row.codes)
			}
		})
	}
	if len(untested) > 0 {
		t.Errorf("no row fixes %v", untested)
	}
}

func TestAFixCountsTheClientsThatLogsShowItWouldHurt(t *testing.T) {
	t.Parallel()
	for _, row := range []struct {
		finding, members string
		source           sim.Source
		marks            sim.Doc
	}{
		{"https-redirect-off", weakTLS, sim.AccessLogs, sim.Doc{"scheme": "http"}},
		{"tls-weak", weakTLS, sim.AccessLogs, sim.Doc{"tls_version": "TLSv1_1", "tls_cipher_suite": "TLSv1_1/TLS_ECDHE_RSA_WITH_AES_128_CBC_SHA"}},
		{"tls-weak", weakTLS, sim.AccessLogs, sim.Doc{"tls_version": "TLSv1_2", "tls_cipher_suite": "TLSv1_2/TLS_RSA_WITH_AES_128_GCM_SHA256"}},
		{"api-validation-off", reportingAPI, sim.Events, sim.Doc{"sec_event_type": "api_sec_event", "sec_event_name": "OpenAPI Validation Failure", "action": "allow"}},
	} {
		b := newBench(t, "", servertest.InProcess)
		b.putSite(catalog.HTTPLoadBalancer, "web", row.members)
		b.Tenant.Put("api_definition", "prod", "orders", `{}`)
		b.lastWritten(catalog.HTTPLoadBalancer, "web", overAWeek)
		b.lastWritten("api_definition", "orders", overAWeek)
		for i, site := range []string{"web", "web", "web", "other"} {
			partner := sim.Visit{LoadBalancer: site, ClientIP: "198.51.100.20", Path: fmt.Sprint("/orders/", i)}
			marked := partner.AccessLog()
			maps.Copy(marked, row.marks)
			b.Tenant.AddRecords(row.source, "prod", marked)
			partner.Path += "/items"
			b.Tenant.AddRecords(sim.AccessLogs, "prod", partner.AccessLog())
		}
		planned := b.OK("plan_fix_finding", onWeb("finding", row.finding))
		b.is(planned.Get("[impact.status,impact.stopped.requests,impact.stopped.ordinary_clients,risk_codes]"), `["measured",3,1,["stops_ordinary_clients"]]`)
	}

	b := newBench(t, "", servertest.InProcess)
	b.is(b.OK("plan_fix_finding", onWeb("finding", "ip-reputation-off")).Get("impact.status"), "not_measured")
	b.putSite(catalog.HTTPLoadBalancer, "web", weakTLS)
	b.Tenant.AddRecords(sim.AccessLogs, "prod", sim.Visit{LoadBalancer: "web", Path: "/account", SampleRate: 0.01}.AccessLog())
	b.is(b.OK("plan_fix_finding", onWeb("finding", "tls-weak")).Get("[impact.status,risk]"), `["partial","high"]`)
}

//proves:whole-fleet overwrite: A fix refuses a selector that was not fully resolved
func TestAFixNamesWhatItCannotDo(t *testing.T) {
	t.Parallel()
	b := newBench(t, "", servertest.InProcess, servertest.Namespaces("prod", "staging", "shared"))
	b.putSite(catalog.HTTPLoadBalancer, "gate", `"js_challenge":{"cookie_expiry":60}`)
	b.Tenant.Put(catalog.HTTPLoadBalancer, "shared", "common", `{"domains":["common.example.com"]}`)
	fix := func(finding, sites string) servertest.Args {
		return servertest.Args{"finding": finding, "load_balancer": sites}
	}

	b.says(b.Fail("plan_fix_finding", fix("hsts-of", "web, nowhere"), fault.InvalidArgument), "hsts-of", "hsts-off", "nowhere")
	b.says(b.Fail("plan_fix_finding", fix("bot-defense-off", "web"), fault.InvalidArgument), "add-on")
	b.Fail("plan_fix_finding", fix("hsts-off", "web"), fault.NoChange)
	b.says(b.Fail("plan_fix_finding", fix("malicious-users-off", "web,gate"), fault.Conflict), "prod/gate", "policy-based challenge")

	planned := b.OK("plan_fix_finding", fix(" Malicious_Users_Off ", "*"))
	b.is(planned.Get("name"), "web")
	b.has(planned.Get("warnings"), "prod/gate", "policy-based challenge", "shared/common")

	// The open plan has fixed it already.
	again := fix("malicious-users-off", "web")
	again["add_to"] = planned.Get("plan_id").Str
	b.Fail("plan_fix_finding", again, fault.NoChange)

	b.Tenant.Inject(sim.Fault{Namespace: "staging", Status: 403})
	b.says(b.Fail("plan_fix_finding", fix("api-discovery-off", "*"), fault.InvalidArgument), "staging", "incomplete")
	b.NoWrites()
}

func TestAFixForMoreSitesThanAPlanHoldsSaysWhatRemains(t *testing.T) {
	slowtest.Skip(t)
	synctest.Test(t, func(t *testing.T) {
		b := newBench(t, "", servertest.InProcess)
		for i := range 260 {
			b.putSite(catalog.HTTPLoadBalancer, fmt.Sprint("site-", i), `"https_auto_cert":{}`)
		}
		all := servertest.Args{"finding": "hsts-off", "load_balancer": "*"}
		b.has(b.Change("plan_fix_finding", all).Get("warnings"), "250 of 260")
		b.has(b.Change("plan_fix_finding", all).Get("summary"), "10 load balancers")
		b.Fail("plan_fix_finding", all, fault.NoChange)
	})
}
