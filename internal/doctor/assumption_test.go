package doctor_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/doctor"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/servertest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/slowtest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// Everything of the tenant's own holds this word, or is an address in this range.
const private, privateRange = "zq", "203.0.113."

func ago(minutes int) time.Time {
	return time.Now().Add(-time.Duration(minutes) * time.Minute).Truncate(time.Second).Add(437 * time.Millisecond)
}

func visit(minutes int, path string) sim.Visit {
	return sim.Visit{Time: ago(minutes), Domain: "zq.example.com", Path: path, Query: "zq=zq", ClientIP: fmt.Sprint(privateRange, minutes%7), UserAgent: "zq/1"}
}

func attack(minutes int, state string) sim.Visit {
	v := visit(minutes, "/zq")
	v.Signatures = []sim.Signature{{ID: "200000001", Name: "zq", Context: "parameter (zq)", Match: "zq", State: state}}
	return v
}

// company is small, and has data for every assumption but totals.
func company() *sim.Tenant {
	t := sim.New()
	t.Put(catalog.AppFirewall, "zq", "zq-waf", `{"blocking": {}}`)
	t.Put(catalog.ServicePolicy, "zq", "zq-policy", `{"any_server": {}, "rule_list": {"rules": [
		{"metadata": {"name": "zq-deny"}, "spec": {"action": "DENY", "path": {"regex_values": ["/zq-admin"]}}},
		{"metadata": {"name": "zq-allow"}, "spec": {"action": "ALLOW"}}]}}`)
	t.Put(catalog.HTTPLoadBalancer, "zq", "zq-shop", `{"domains": ["zq.example.com"], "https_auto_cert": {}, "app_firewall": {"name": "zq-waf"},
		"active_service_policies": {"policies": [{"name": "zq-policy"}]}}`)
	t.EditAs("zq@example.com", ago(300), catalog.HTTPLoadBalancer, "zq", "zq-shop", func(sim.Doc) {})
	t.Send("zq", visit(10, "/"), visit(11, "/zq-admin"), visit(12, "/zq-admin/users"), visit(13, "/zq"), visit(4*24*60, "/"), attack(14, ""), attack(15, ""), attack(16, "AutoSuppressed"))
	t.Put(catalog.CDNLoadBalancer, "zq", "zq-static", `{"domains": ["zq-static.example.com"], "app_firewall": {"name": "zq-waf"}}`)
	logCDNEvent(t, "ves-io-cdn-zq-static")
	return t
}

func logCDNEvent(t *sim.Tenant, virtualHost string) {
	v := attack(17, "")
	v.Domain = "zq-static.example.com"
	event := v.WAFEvent()
	event["vh_name"] = virtualHost
	t.AddRecords(sim.Events, "zq", event)
}

func flood(t *sim.Tenant) {
	v := visit(60, "/zq")
	v.LoadBalancer = "zq-shop"
	t.AddCopies(sim.AccessLogs, "zq", v.AccessLog(), 10_100, func(i int) sim.Copy { return sim.Copy{Time: v.Time.Add(-time.Duration(i) * time.Second)} })
}

// probe returns the assumptions that have a case with each verdict.
func probe(t *testing.T, tenant *sim.Tenant, namespaces ...string) (map[doctor.Verdict][]string, []doctor.Result) {
	t.Helper()
	s := servertest.New(t, tenant, servertest.Namespaces(namespaces...))
	results, err := s.Service.Probe(t.Context(), s.Service.Local())
	if err != nil {
		t.Fatal(err)
	}
	s.NoWrites()
	if lines := s.Audit("tool_call"); len(lines) != 1 || lines[0].Get("tool").Str != "probe" {
		t.Errorf("the audit trail has %v", lines)
	}
	if n := len(tenant.Requests()); n > 350 {
		t.Errorf("it took %d requests", n)
	}
	if text := string(object.Encode(results)); strings.Contains(text, private) || strings.Contains(text, privateRange) || strings.Contains(text, "acme") {
		t.Errorf("the results hold something of the tenant's: %s", text)
	}
	ids := map[doctor.Verdict][]string{}
	for _, r := range results {
		if !slices.Contains(ids[r.Verdict], r.Assumption) {
			ids[r.Verdict] = append(ids[r.Verdict], r.Assumption)
		}
	}
	return ids, results
}

func refutations(results []doctor.Result) []doctor.Result {
	return slices.DeleteFunc(results, func(r doctor.Result) bool { return r.Verdict != doctor.Refuted })
}

func TestEveryAssumptionIsConfirmedWhereItHolds(t *testing.T) {
	slowtest.Skip(t)
	tenant := company()
	ids, results := probe(t, tenant, "zq")
	large := company()
	flood(large)
	more, moreResults := probe(t, large, "zq")
	for _, a := range doctor.Assumptions() {
		if !slices.Contains(slices.Concat(ids[doctor.Confirmed], more[doctor.Confirmed]), a.ID) {
			t.Errorf("%s is not confirmed", a.ID)
		}
	}
	if refuted := refutations(append(results, moreResults...)); len(refuted) > 0 {
		t.Errorf("refuted: %+v", refuted)
	}
}

func TestTheSampleCompanyRefutesNothing(t *testing.T) {
	slowtest.Skip(t)
	tenant := sim.Sample(time.Now())
	tenant.Set(sim.Options{ListsIncludeShared: true, MaxWindow: 24 * time.Hour})
	ids, results := probe(t, tenant, sim.SampleNamespaces()...)
	if refuted := refutations(results); len(refuted) > 0 || len(ids[doctor.Confirmed]) < 18 {
		t.Errorf("confirmed %v, and refuted %+v", ids[doctor.Confirmed], refuted)
	}
}

func TestNothingIsSettledWithoutData(t *testing.T) {
	empty, forbidden := sim.New(), company()
	empty.AddNamespace("zq")
	forbidden.Inject(sim.Fault{Namespace: "zq", Status: 403})
	for _, tenant := range []*sim.Tenant{empty, forbidden} {
		if ids, _ := probe(t, tenant, "zq"); len(ids) != 1 || len(ids[doctor.NoData]) != len(doctor.Assumptions()) {
			t.Errorf("got %v", ids)
		}
	}
}

func TestALateRecordRefutesNothing(t *testing.T) {
	tenant := company()
	tenant.Inject(sim.Fault{Op: catalog.AccessLogs, Skip: 2, Times: 1, Before: func() { tenant.Send("zq", visit(20, "/zq")) }})
	if _, results := probe(t, tenant, "zq"); len(refutations(results)) > 0 {
		t.Errorf("refuted: %+v", results)
	}
}

func TestAnchoredRulesAreToldFromOthers(t *testing.T) {
	for anchored, want := range map[bool]string{true: "in 1 decision, and a part in 0", false: "in 0 decisions, and a part in 1"} {
		tenant := company()
		tenant.Set(sim.Options{Assume: sim.Assumptions{AnchoredRegex: anchored}})
		tenant.EditAs("zq@example.com", ago(12), catalog.AppFirewall, "zq", "zq-waf", func(sim.Doc) {}) // which outdates the earlier records
		tenant.Send("zq", visit(6, "/zq-admin/users"))
		_, results := probe(t, tenant, "zq")
		if r := results[len(results)-1]; r.Verdict != doctor.Confirmed || !strings.HasSuffix(r.Evidence, want) {
			t.Errorf("got %+v", r)
		}
	}
}

func TestEachAssumptionIsRefutedWhereItIsBroken(t *testing.T) {
	slowtest.Skip(t)
	quirk := func(q sim.Quirks) func(*sim.Tenant) { return func(t *sim.Tenant) { t.Set(sim.Options{Quirks: q}) } }
	fault := func(f sim.Fault) func(*sim.Tenant) { return func(t *sim.Tenant) { t.Inject(f) } }
	logged := func(source sim.Source, v sim.Visit, record func(sim.Visit) sim.Doc, own sim.Doc) func(*sim.Tenant) {
		return func(t *sim.Tenant) {
			v.LoadBalancer = "zq-shop"
			doc := record(v)
			maps.Copy(doc, own)
			t.AddRecords(source, "zq", doc)
		}
	}
	cases := []struct {
		// refutes has the assumption that is broken, and then any that falls with it.
		refutes string
		arrange func(*sim.Tenant)
	}{
		{"filter-keys", quirk(sim.Quirks{UnknownKeys: []string{"req_id"}})},
		{"filter-keys analysis-filters", quirk(sim.Quirks{UnknownKeys: []string{"has_sec_event"}})},
		{"analysis-filters filter-keys", quirk(sim.Quirks{UnknownKeys: []string{"x_forwarded_for"}})},
		{"analysis-filters filter-keys", quirk(sim.Quirks{IgnoredKeys: []string{"signatures.context"}})},
		{"metrics-all-sites", quirk(sim.Quirks{MetricsNeedHost: true})},
		{"metrics-range", quirk(sim.Quirks{RangeIsStep: true})},
		{"filter-keys", quirk(sim.Quirks{IgnoredKeys: []string{"recommended_action"}})},
		{"filter-keys", quirk(sim.Quirks{IgnoredKeys: []string{"sample_rate"}})}, // which all records share
		{"negative-filters", quirk(sim.Quirks{NegationNeedsKey: true})},
		// x_forwarded_for holds a list, so even a plain filter on that key is sent as an expression.
		{"query-syntax filter-keys negative-filters analysis-filters audit-writes", quirk(sim.Quirks{LiteralRegex: true})},
		{"query-syntax", quirk(sim.Quirks{LastMatcherWins: true})},
		{"query-syntax", quirk(sim.Quirks{Misread: ", "})},
		{"query-syntax", quirk(sim.Quirks{Misread: "}"})},
		{"query-anchoring", quirk(sim.Quirks{UnanchoredRegex: true})},
		{"window-ends", quirk(sim.Quirks{ExclusiveEnd: true})},
		{"window-ends", quirk(sim.Quirks{WholeSeconds: true})},
		{"long-windows", func(t *sim.Tenant) {
			t.Set(sim.Options{MaxWindow: 24 * time.Hour, Quirks: sim.Quirks{TerseLimit: true}})
		}},
		{"long-windows", quirk(sim.Quirks{LongestSearched: 24 * time.Hour})},
		{"order", quirk(sim.Quirks{Sort: "ASCENDING"})},
		{"order", quirk(sim.Quirks{Sort: "DESCENDING"})},
		{"paging", quirk(sim.Quirks{ScrollSkips: 1})},
		{"totals", func(t *sim.Tenant) { flood(t); quirk(sim.Quirks{MaxTotal: 10_000})(t) }},
		{"aggregations", quirk(sim.Quirks{MaxAggregated: 3})},
		{"aggregations", fault(sim.Fault{Op: catalog.AccessLogsAggregation, Status: 400, Body: `{"message": "zq is no field"}`})},
		{"record-fields", quirk(sim.Quirks{HiddenMembers: []string{"sample_rate"}})},
		{"virtual-hosts", logged(sim.AccessLogs, visit(20, "/"), sim.Visit.AccessLog, sim.Doc{"vh_name": "ves-io-https-zq-shop"})},
		{"events-complete", logged(sim.AccessLogs, attack(8, ""), sim.Visit.AccessLog, nil)},
		{"signature-states", logged(sim.Events, attack(20, "Staged"), sim.Visit.WAFEvent, sim.Doc{"action": "block"})},
		{"matching-info", quirk(sim.Quirks{HiddenMembers: []string{"matching_info"}})},
		{"audit-writes", fault(sim.Fault{Op: catalog.AuditLogs, Body: `{"logs": [], "total_hits": "0"}`})},
		{"audit-bodies", quirk(sim.Quirks{HiddenMembers: []string{"_body"}})},
		{"list-specs", func(t *sim.Tenant) { t.Set(sim.Options{ListsWithoutSpecs: true}) }},
		{"resource-version", func(t *sim.Tenant) { t.Set(sim.Options{NoResourceVersion: true}) }},
		{"referrers cdn-referrers", quirk(sim.Quirks{NoReferrers: true})},
		{"cdn-referrers", fault(sim.Fault{Op: catalog.AppFirewall.Get(), Body: `{"spec": {"blocking": {}},
			"referring_objects": [{"kind": "http_loadbalancer", "namespace": "zq", "name": "zq-shop"}]}`})},
		{"cdn-logs", func(t *sim.Tenant) { logCDNEvent(t, "ves-io-http-loadbalancer-zq-static") }},
		{"metrics", fault(sim.Fault{Op: catalog.ServiceGraph, Body: "{}"})},
		{"signature-releases", fault(sim.Fault{Op: catalog.ReleasedSignatures, Body: "{}"})},
		{"model", logged(sim.AccessLogs, visit(20, "/zq-admin"), sim.Visit.AccessLog, sim.Doc{
			"policy_hits": sim.Doc{"policy_hits": []sim.Doc{{"result": "allow", "policy": "zq-policy"}}},
		})},
		{"rule-anchoring", func(t *sim.Tenant) {
			t.Set(sim.Options{Assume: sim.Assumptions{AnchoredRegex: true}})
			t.Send("zq", visit(20, "/zq-admin/groups"))
		}},
	}
	broken := map[string]bool{}
	for _, c := range cases {
		want := strings.Fields(c.refutes)
		broken[want[0]] = true
		t.Run(want[0], func(t *testing.T) {
			tenant := company()
			c.arrange(tenant)
			ids, results := probe(t, tenant, "zq")
			if !slices.Equal(slices.Sorted(slices.Values(ids[doctor.Refuted])), slices.Sorted(slices.Values(want))) {
				t.Errorf("refuted: %+v", refutations(results))
			}
		})
	}
	for _, a := range doctor.Assumptions() {
		if !broken[a.ID] {
			t.Errorf("no case breaks %s", a.ID)
		}
	}
}
