package sim

import (
	"bytes"
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
)

var pastWeek = fmt.Sprintf(`"start_time": "%d", "end_time": "%d"`, time.Now().Add(-7*day).Unix(), time.Now().Add(day).Unix())

func (c client) lastWeek(op catalog.Op, member, namespace, query string) []any {
	c.t.Helper()
	return unpack(c.t, c.ok(op, namespace, fmt.Sprintf(`{%s, "query": %q}`, pastWeek, query)), member)
}

func distinct(in any, key string) []string {
	return slices.Compact(slices.Sorted(slices.Values(values(in, key))))
}

func TestSampleHasEveryKindAndOnlyValidObjects(t *testing.T) {
	c, now := connect(t, Sample(time.Now())), time.Now()
	// A CDN load balancer's logs are not read, so one would leave the demo's answers incomplete.
	missing := slices.DeleteFunc(catalog.Kinds(), func(k catalog.Kind) bool { return k == catalog.CDNLoadBalancer })
	for _, form := range sampleForms(now) {
		a, spec := addressOf(form), at[Doc](form, "spec")
		missing = slices.DeleteFunc(missing, func(k catalog.Kind) bool { return k == a.kind })
		for _, member := range readOnly(a.kind) {
			delete(spec, member)
		}
		for stage, spec := range map[string]any{"as written": spec, "as served": c.Form(a.kind, a.namespace, a.name)["spec"]} {
			if err := a.kind.Schema().Check(spec); err != nil {
				t.Errorf("%v %s: %v", a, stage, err)
			}
		}
		found(t, c.ok(a.kind.Get(), a.namespace+"/"+a.name+"?response_format=6", ""), "deleted_referred_objects.name", "")
	}
	if len(missing) > 0 {
		t.Errorf("no object of %v", missing)
	}
	found(t, c.ok(firewall.Get(), "shared/baseline-waf?response_format=5", ""), "referring_objects.namespace", "finance prod")
	found(t, c.ok(catalog.IPPrefixSet.Get(), "prod/office-ips?response_format=5", ""), "referring_objects.name", "admin-from-office")
	found(t, c.ok(catalog.IPPrefixSet.Get(), "prod/bad-actors?response_format=5", ""), "referring_objects.name", "deny-bad-actors")
}

func TestSampleTellsItsStory(t *testing.T) {
	c := connect(t, Sample(time.Now()))
	events := func(query string) []any { return c.lastWeek(catalog.SecurityEvents, "events", "prod", query) }
	for id, want := range map[string]string{
		FalsePositiveID: `["shop.example.com", "waf_sec_event", "block", "block", "200"]`,
		AttackID:        `["shop.example.com", "waf_sec_event", "block", "block", "200"]`,
		WouldBlockID:    `["api.example.com", "waf_sec_event", "allow", "block", "200"]`,
		PolicyBlockID:   `["shop.example.com", "svc_policy_sec_event", "block", null, "403"]`,
	} {
		query := `{req_id="` + id + `"}`
		found(t, c.lastWeek(catalog.AccessLogs, "logs", "prod", query), "req_id", id)
		e := at[Doc](events(query)[0])
		equal(t, id, []any{e["domain"], e["sec_event_type"], e["action"], e["recommended_action"], e["rsp_code"]}, want)
	}

	found(t, events(`{req_id="`+FalsePositiveID+`"}`), "signatures.state", "Enabled Enabled AutoSuppressed")
	same := events(`{signatures.id="200002147", domain="shop.example.com"}`)
	equal(t, "paths and clients", []any{distinct(same, "req_path"), len(distinct(same, "src_ip"))}, `[["/checkout/address"], 26]`)

	attacker := c.lastWeek(catalog.AccessLogs, "logs", "prod", `{src_ip="`+AttackerIP+`", waf_action="allow"}`)
	equal(t, "got through on", distinct(attacker, "domain"), `["api.example.com", "legacy.example.com"]`)
	equal(t, "blocked on", distinct(events(`{src_ip="`+AttackerIP+`", action="block"}`), "domain"), `["portal.example.com", "shop.example.com"]`)
	found(t, events(`{sec_event_type="malicious_user_sec_event"}`), "threat_level", "High Medium Low")

	failures := distinct(c.lastWeek(catalog.AccessLogs, "logs", "prod", `{rsp_code="503"}`), "time")
	changes := values(c.lastWeek(catalog.AuditLogs, "logs", "prod", `{req_path=~".*/portal-pool"}`), "time")
	if len(changes) != 1 || len(failures) == 0 || changes[0] >= failures[0] {
		t.Errorf("the pool changed at %v and failed at %v", changes, failures)
	}

	quiet, busy := c.lastWeek(catalog.SecurityEvents, "events", "staging", ""), c.lastWeek(catalog.AccessLogs, "logs", "staging", "")
	if len(quiet) > 0 || len(busy) < 100 {
		t.Errorf("staging has %d events in %d requests", len(quiet), len(busy))
	}
}

func TestSampleIsTheSameEveryTime(t *testing.T) {
	now := time.Now()
	dump := func() []byte {
		c := connect(t, Sample(now))
		return encode([]any{c.ok(lb.List(), "prod?report_fields", ""), c.lastWeek(catalog.SecurityEvents, "events", "prod", "")})
	}
	if first, second := dump(), dump(); !bytes.Equal(first, second) {
		t.Error("two samples differ")
	}
}

func TestLookupsOfALoadBalancer(t *testing.T) {
	c := connect(t, Sample(time.Now()))
	const vh = "prod/" + virtualHostPrefix
	found(t, c.ok(catalog.DNSInfo, "prod/shop", ""), "dns_info.dns_info.ip_address", "192.0.2.240")
	found(t, c.ok(catalog.DoSMitigationRules, "prod/shop", ""), "dos_automitigation_rules.item.ip_prefixes", "203.0.113.192/28")
	found(t, c.ok(catalog.APIEndpoints, vh+"api?apiep_category=APIEP_CATEGORY_SHADOW", ""), "apiep_list.collapsed_url", "/internal/export /v0/orders")
	found(t, c.ok(catalog.ActiveStagedSignatures, vh+"portal", ""), "release_signatures.updated_signature_ids", "200003402")
	found(t, c.ok(catalog.ActiveStagedSignatures, vh+"shop", ""), "release_signatures.updated_signature_ids", "")
	c.want(http.StatusNotFound, catalog.ReleasedSignatures, "prod/shop", "")
	c.want(http.StatusNotFound, catalog.DoSMitigationRules, "prod/missing", "")

	c.SetActivePolicies("prod", "own", "shared/common")
	found(t, c.ok(catalog.ActiveServicePolicies, "prod", ""), "service_policies.namespace", "prod shared")

	suggestion := c.ok(catalog.SuggestWAFExclusion, "prod/portal", `{"req_path": "/x", "exclude_signature_contexts": [{"signature_id": 200000001}]}`)
	found(t, suggestion, "waf_exclusion_rule.app_firewall_detection_control.exclude_signature_contexts.signature_id", "200000001")
	found(t, suggestion, "waf_exclusion_policy.name", "portal-exclusions")
}

func BenchmarkSample(b *testing.B) {
	for b.Loop() {
		Sample(time.Now())
	}
}

func BenchmarkListOf2000LoadBalancers(b *testing.B) {
	tenant := Sample(time.Now())
	spec := string(encode(tenant.Form(lb, "prod", "portal")["spec"]))
	for i := range 2000 {
		tenant.Put(lb, "big", fmt.Sprint("lb-", i), spec)
	}
	c := call{Request: &Request{Op: lb.List(), Token: Token}, namespace: "big", params: map[string][]string{"report_fields": nil}}
	for b.Loop() {
		tenant.answer(c, tenant.list(lb))
	}
}
