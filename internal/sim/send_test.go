package sim

import (
	"fmt"
	"net/http"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
)

func (c client) thatDay(op catalog.Op, member string) []any {
	c.t.Helper()
	return unpack(c.t, c.ok(op, "prod", `{"sort": "ASCENDING", `+thatDay+`}`), member)
}

func TestSendLogsWhatEachEngineDid(t *testing.T) {
	c := connect(t, shopWith(`"enable_threat_mesh": {}, "enable_malicious_user_detection": {}, "enable_challenge": {},
		"enable_ip_reputation": {"ip_threat_categories": ["PROXY"]},
		"waf_exclusion_rules": [{"path_prefix": "/free", "app_firewall_detection_control": {"exclude_signature_contexts": [{}]}}]`))
	c.Send("prod",
		Visit{Time: midnight},
		Visit{Time: midnight, Signatures: injection},
		Visit{Time: midnight, Signatures: injection, Path: "/free"},
		Visit{Time: midnight, Signatures: injection, ThreatCategories: []string{"PROXY"}},
		Visit{Time: midnight, InThreatMesh: true},
		Visit{Time: midnight, Malicious: true},
	)
	logs, events := c.thatDay(catalog.AccessLogs, "logs"), c.thatDay(catalog.SecurityEvents, "events")
	found(t, logs, "rsp_code", "200 200 200 403 403 403")
	found(t, logs, "waf_action", "allow block allow allow allow allow")
	found(t, logs, "policy_hits.policy_hits.result", "default_allow default_allow default_allow deny deny default_allow")
	found(t, events, "action", "block allow block block block")
	found(t, events, "signatures.state", "Enabled Suppressed")
	found(t, events[2], "policy_hits.policy_hits.policy_rule", "ves-io-service-policy-ves-io-http-loadbalancer-ip-reputation-shop-ip-threat-rule")
	found(t, events[3], "sec_event_name", "Threat Mesh")
	found(t, events[4], "policy_hits.policy_hits.malicious_user_mitigate_action", "MUM_BLOCK_TEMPORARILY")
}

func TestARateLimitCountsEachUser(t *testing.T) {
	for _, config := range []string{
		`"rate_limit": {"rate_limiter": {"total_number": 2, "unit": "MINUTE"}, "ip_allowed_list": {"prefixes": ["192.0.2.9/32"]}}`,
		`"api_rate_limit": {"ip_allowed_list": {"prefixes": ["192.0.2.9/32"]},
			"api_endpoint_rules": [{"api_endpoint_path": "/", "inline_rate_limiter": {"threshold": 2, "unit": "MINUTE"}}]}`,
	} {
		c := connect(t, shopWith(config))
		c.Send("prod", slices.Concat(
			[]Visit{{Time: midnight.Add(30 * time.Second)}}, slices.Repeat([]Visit{{Time: midnight}}, 3),
			[]Visit{{Time: midnight, ClientIP: "192.0.2.1"}}, slices.Repeat([]Visit{{Time: midnight, ClientIP: "192.0.2.9"}}, 3),
		)...)
		found(t, c.thatDay(catalog.AccessLogs, "logs"), "rsp_code", "200 200 429 200 200 200 200 200")
		found(t, c.thatDay(catalog.SecurityEvents, "events"), "policy_hits.policy_hits.result", "rate_limiter_drop")
	}
}

func TestAccessLogsAreSampledButRuleCountersAreNot(t *testing.T) {
	c := connect(t, withPolicies(rules(`"log_rule_evaluation": true`, `"path": {"exact_values": ["/admin"]}`, `"action": "ALLOW"`, `"action": "DENY"`)))
	c.Set(Options{SampleEvery: 10})
	noon := midnight.Add(12 * time.Hour)
	c.Send("prod", append(slices.Repeat([]Visit{{Time: noon}}, 25), Visit{Time: noon, Path: "/admin"})...)
	found(t, c.thatDay(catalog.AccessLogs, "logs"), "sample_rate", "0.1 0.1 1")

	hits := c.ok(catalog.PolicyHits, "prod", `{`+thatDay+`, "group_by": ["POLICY_RULE", "ACTION"], "label_filter": [{"label": "POLICY", "op": "EQ", "value": "p0"}]}`)
	found(t, hits, "data.id.action", "deny deny allow")
	found(t, hits, "data.metric.value", "0 26 0 1 0 25")
	c.want(http.StatusBadRequest, catalog.PolicyHits, "prod", `{"group_by": ["RULE"]}`)
}

func TestStagedSignaturesAreCounted(t *testing.T) {
	c := connect(t, shopWith(""))
	c.Put(firewall, "prod", "waf", `{"blocking": {}, "detection_settings": {"stage_new_signatures": {}}}`)
	c.Send("prod", slices.Repeat([]Visit{{Signatures: []Signature{{ID: "1"}, {ID: "2", New: true}}}}, 3)...)
	staged := c.ok(catalog.StagedSignatureHits, "prod/"+virtualHostPrefix+"shop", `{}`)
	found(t, staged, "staged_signatures.id", "2")
	found(t, staged, "staged_signatures.count", "3")
}

func TestAWriteLeavesItsBodyInTheAuditLog(t *testing.T) {
	c, earlier := connect(t, shopWith("")), time.Now().Add(-5*time.Minute)
	c.EditAs("ann@example.com", earlier, firewall, "prod", "waf", func(form Doc) { form["spec"] = Doc{"monitoring": Doc{}} })
	found(t, c.ok(firewall.Get(), "prod/waf", ""), "system_metadata.modification_timestamp", timestamp(earlier))
	c.ok(firewall.Replace(), "prod/waf", `{"spec": {"blocking": {}}}`)
	var specs []any
	for _, entry := range unpack(t, c.ok(catalog.AuditLogs, "prod", `{}`), "logs") {
		specs = append(specs, parse[Doc](t, at[string](entry, "ves.io.schema.app_firewall.API.Replace.request_body"))["spec"])
	}
	equal(t, "bodies", specs, `[{"blocking": {}}, {"monitoring": {}}]`)
}

// flood adds n events during thatDay, from 250 addresses to 7 paths.
func flood(tenant *Tenant, n int) {
	tenant.AddCopies(Events, "prod", Visit{Signatures: injection, Query: "a=1"}.WAFEvent(), n, func(i int) Copy {
		return Copy{midnight.Add(day / time.Duration(n) * time.Duration(i)), fmt.Sprint("192.0.2.", i%250), fmt.Sprint("/p", i%7)}
	})
}

func TestCopiesAreSearchedLikeOtherRecords(t *testing.T) {
	c := connect(t, New())
	flood(c.Tenant, 10_500)
	page := c.ok(catalog.SecurityEvents, "prod", `{`+thatDay+`, "limit": 1, "query": "{user=\"IP-192.0.2.9\", req_path=\"/p2\", action=\"block\"}"}`)
	event := unpack(t, page, "events")[0]
	equal(t, "a copy", []any{page["total_hits"], at[any](event, "src_ip"), at[any](event, "original_path")}, `["6", "192.0.2.9", "/p2?a=1"]`)
	if headers := at[string](event, "req_headers"); !strings.Contains(headers, "192.0.2.9") {
		t.Errorf("headers: %s", headers)
	}
	totals := c.ok(catalog.SecurityEventsAggregation, "prod", `{`+thatDay+`, "aggs": {"x": {"field_aggregation": {"field": "SIGNATURE_ID",
		"sub_aggs": {"y": {"cardinality_aggregation": {"field": "SRC_IP"}}}}}}}`)
	found(t, totals, "aggs.x.field_aggregation.buckets.count", "10500")
	found(t, totals, "aggs.x.field_aggregation.buckets.sub_aggs.y.cardinality_aggregation.count", "250")
}

func TestAScrollEndsAfterTenThousandRecords(t *testing.T) {
	c := connect(t, New())
	c.AddCopies(Events, "prod", Doc{}, 10_001, func(int) Copy { return Copy{} })
	page, read := c.ok(catalog.SecurityEvents, "prod", `{"scroll": true}`), 0
	for page["scroll_id"] != "" {
		read += len(at[[]any](page, "events"))
		page = c.ok(catalog.SecurityEventsScroll, "prod", fmt.Sprintf(`{"scroll_id": %q}`, page["scroll_id"]))
	}
	equal(t, "read, last page and total", []any{read, page["events"], page["total_hits"]}, `[10000, [], "10001"]`)
}

func BenchmarkAMillionEvents(b *testing.B) {
	tenant := New()
	flood(tenant, 1_000_000)
	var memory runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&memory)
	for name, members := range map[string]string{
		"page":   `"query": "{action=\"block\", src_ip=\"192.0.2.9\"}"`,
		"nested": `"limit": 1, "aggs": {"x": {"field_aggregation": {"field": "URI", "sub_aggs": {"y": {"cardinality_aggregation": {"field": "SRC_IP"}}}}}}`,
	} {
		b.Run(name, func(b *testing.B) {
			c := call{Request: &Request{Op: catalog.SecurityEvents, Token: Token, Body: []byte(`{` + thatDay + `, ` + members + `}`)}, namespace: "prod"}
			for b.Loop() {
				if r := tenant.answer(c, tenant.search(Events)); r.status != http.StatusOK {
					b.Fatalf("%s", r.body)
				}
			}
			b.ReportMetric(float64(memory.HeapAlloc>>20), "MiB-held")
		})
	}
}
