package tools_test

import (
	"fmt"
	"maps"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/servertest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
)

func filtered(field, op string, value any) []servertest.Args {
	return []servertest.Args{{"field": field, "op": op, "value": value}}
}

// quietShop returns a tenant with one monitored load balancer and no records.
func quietShop() *sim.Tenant {
	tenant := sim.New()
	tenant.AddNamespace(sim.SampleNamespaces()...)
	tenant.Put(catalog.AppFirewall, "prod", "shop-waf", `{"monitoring":{}}`)
	tenant.Put(catalog.HTTPLoadBalancer, "prod", "shop", `{"domains":["shop.example.com"],"app_firewall":{"name":"shop-waf"}}`)
	return tenant
}

// visits returns n records, each of a visit that edit has filled in.
func visits(n int, as func(sim.Visit) sim.Doc, edit func(i int, v *sim.Visit)) []sim.Doc {
	docs, minuteAgo := make([]sim.Doc, n), time.Now().Add(-time.Minute)
	for i := range docs {
		v := sim.Visit{Time: minuteAgo, ID: visitID(i)}
		edit(i, &v)
		docs[i] = as(v)
	}
	return docs
}

func visitID(i int) string { return fmt.Sprintf("00000000-0000-4000-8000-%012d", i) }

// logTools are those that read every allowed namespace, with a count that the
// sample company makes positive and an empty tenant zero.
var logTools = map[string]struct {
	args  servertest.Args
	count string
}{
	"query_security_events":     {nil, "total"},
	"aggregate_security_events": {servertest.Args{"group_by": "src_ip"}, "total"},
	"query_security_incidents":  {nil, "total"},
	"query_suspicious_users":    {nil, "total"},
	"query_access_logs":         {nil, "total"},
	"aggregate_access_logs":     {servertest.Args{"group_by": "time"}, "total"},
	"query_audit_logs":          {nil, "total"},
	"list_alerts":               {nil, "total"},
	"query_alerts_history":      {nil, "total"},
	"get_waf_rule_hits":         {nil, "total"},
	"diagnose_errors":           {nil, "total"},
	"investigate_client":        {servertest.Args{"ip": sim.AttackerIP}, "security_events"},
}

func TestLogToolsTellEmptyFromUnread(t *testing.T) {
	t.Parallel()
	full := company(t)
	empty := serve(t, quietShop(), servertest.Namespaces("prod", "staging", "prdo"))
	for tool, c := range logTools {
		in := func(namespace string) servertest.Args {
			args := servertest.Args{"namespace": namespace}
			maps.Copy(args, c.args)
			return args
		}
		holds(t, empty.OK(tool, in("prod")), c.count, "0", "incomplete", "")
		holds(t, empty.OK(tool, in("")), "incomplete.0.namespace", "prdo")
		empty.Fail(tool, in("prdo"), fault.NotFound)
		full.Fail(tool, in("finance"), fault.NamespaceForbidden)

		remove := full.Tenant.Inject(sim.Fault{Namespace: "staging", Status: http.StatusForbidden})
		got := full.OK(tool, in(""))
		if got.Get(c.count).Int() == 0 || got.Get("incomplete.0.namespace").Str != "staging" || strings.Contains(got.Raw, "ledger") {
			t.Errorf("%s with one namespace refused: %.600s", tool, got.Raw)
		}
		full.Fail(tool, in("staging"), fault.UpstreamForbidden)
		remove()

		remove = full.Tenant.Inject(sim.Fault{Status: http.StatusInternalServerError})
		full.Fail(tool, in(""), fault.UpstreamError)
		remove()
	}
	full.NoWrites()
}

func TestSearchesFilterByEachSourcesOwnKeys(t *testing.T) {
	t.Parallel()
	s := company(t)
	for _, c := range []struct {
		tool, field, op string
		value           any
		path, want      string
	}{
		{"query_security_events", "signature_id", "", 200002147, "total", "44"},
		{"query_security_events", "src_ip", "", "203.0.113.128/30", "total", "12"},
		{"query_security_events", "type", "in", []string{"api", "svc_policy"}, "total", "17"},
		{"query_security_events", "policy", "", "deny-bad-actors", "total", "12"},
		{"query_security_events", "request_id", "", sim.WouldBlockID, "items.0.outcome", "would_block"},
		{"query_security_events", "request_id", "", sim.AttackID, "items.0.[outcome,status]", `["blocked",200]`},
		{"query_access_logs", "status", "", "5xx", "total", "45"},
		{"query_access_logs", "status_class", "", "5", "total", "45"},
		{"query_access_logs", "tls_version", "", "TLS 1.3", "items.#", "1"},
		{"query_access_logs", "user_agent", "contains", "mozilla", "items.#", "1"},
		{"query_access_logs", "domain", "", "Legacy.example.com", "items.0.load_balancer", "legacy"},
		{"query_security_incidents", "load_balancer", "", "api", "items.#.intent", `["Injection"]`},
		{"query_suspicious_users", "threat_level", "", "high", "items.#.suspicion_score", "[1]"},
		{"query_audit_logs", "user", "", "oncall@example.com", "items.#.message", `["ves.io.schema.http_loadbalancer.API.Replace of http_loadbalancer succeeded"]`},
	} {
		got := s.OK(c.tool, servertest.Args{"start": "7d", "limit": 1, "filters": filtered(c.field, c.op, c.value)})
		holds(t, got, c.path, c.want)
	}
}

func TestALoadBalancerIsResolvedBeforeItsLogsAreCalledEmpty(t *testing.T) {
	t.Parallel()
	s := company(t)
	holds(t, s.OK("query_access_logs", servertest.Args{"load_balancer": "https://Portal.example.com/reports"}),
		"query", `{vh_name="ves-io-http-loadbalancer-portal"}`, "items.0.status", "503")
	for _, tool := range []string{"query_security_events", "aggregate_security_events"} {
		s.Fail(tool, servertest.Args{"load_balancer": "shpo"}, fault.NotFound)
		s.Fail(tool, servertest.Args{"filters": filtered("load_balancer", "", "shpo")}, fault.NotFound)
		s.Fail(tool, servertest.Args{"filters": filtered("load_balancer", "in", "legacy, protal")}, fault.NotFound)
		holds(t, s.OK(tool, servertest.Args{"filters": filtered("load_balancer", "", "legacy")}), "total", "0", "items", "[]")
	}
}

func TestADateAsTheEndIncludesThatDayAndAMonthMayHave31(t *testing.T) {
	t.Parallel()
	s := serve(t, quietShop())
	holds(t, s.OK("query_security_events", servertest.Args{"start": "2025-12-01", "end": "2025-12-31"}), "window.end", "2026-01-01T00:00:00Z")
}

func TestBadLogArgumentsReachNoLog(t *testing.T) {
	t.Parallel()
	s := serve(t, quietShop())
	for _, args := range []servertest.Args{
		{"filters": filtered("signature", "", "1")},
		{"filters": filtered("path", "", `/", tenant="other`)},
		{"filters": filtered("path", "", servertest.Args{"a": 1})},
		{"filters": filtered("path", "", nil)},
		{"start": "32d"},
		{"start": "1M"},
		{"limit": 101},
		{"cursor": "abc"},
	} {
		s.Fail("query_security_events", args, fault.InvalidArgument)
	}
	for _, r := range s.Tenant.Requests() {
		if r.Method == http.MethodPost {
			t.Errorf("XC was sent %s", r.Body)
		}
	}
}

func TestEveryLogToolThatFiltersSaysSoInItsSchema(t *testing.T) {
	t.Parallel()
	listed, err := serve(t, quietShop()).Session.ListTools(t.Context(), nil)
	if err != nil {
		t.Fatal(err)
	}
	for _, tool := range listed.Tools {
		if strings.Contains(tool.Description, "Fields") != strings.Contains(fmt.Sprint(tool.InputSchema), "filters:") {
			t.Errorf("%s: %q with the schema %v", tool.Name, tool.Description, tool.InputSchema)
		}
	}
}

func TestCursorsReturnEveryRecordOnce(t *testing.T) {
	t.Parallel()
	servertest.Bulky(t)
	for name, c := range map[string]struct {
		gap, longest time.Duration
	}{
		"spread out":        {time.Second, 0},
		"all at once":       {0, 0},
		"in a split window": {10 * time.Minute, 24 * time.Hour},
	} {
		t.Run(name, func(t *testing.T) {
			const n = 500
			tenant := quietShop()
			tenant.Set(sim.Options{MaxWindow: c.longest})
			events := visits(n, sim.Visit.WAFEvent, func(i int, v *sim.Visit) { v.Time = v.Time.Add(-time.Duration(i/3) * 3 * c.gap) })
			tenant.AddRecords(sim.Events, "prod", events[:n-100]...)
			tenant.AddRecords(sim.Events, "staging", events[n-100:]...)
			s := serve(t, tenant)

			seen, args, last := map[string]int{}, servertest.Args{"start": "7d"}, time.Now()
			for args["cursor"] != "" {
				page := s.OK("query_security_events", args)
				holds(t, page, "total", "500", "incomplete", "")
				for _, item := range page.Get("items").Array() {
					if seen[item.Get("request_id").Str]++; item.Get("time").Time().After(last) {
						t.Fatalf("%s is out of order", item.Raw)
					}
					last = item.Get("time").Time()
				}
				args["cursor"] = page.Get("next_cursor").Str
				tenant.AddRecords(sim.Events, "prod", sim.Visit{Time: time.Now().Add(-time.Second)}.WAFEvent()) // arrives late
			}
			for i := range n {
				if seen[visitID(i)] != 1 {
					t.Fatalf("record %d was returned %d times", i, seen[visitID(i)])
				}
			}
		})
	}
}

func TestACursorBelongsToItsQuestion(t *testing.T) {
	t.Parallel()
	s := company(t)
	cursor := s.OK("query_security_events", servertest.Args{"limit": 1}).Get("next_cursor").Str
	s.Tenant.Inject(sim.Fault{Op: catalog.SecurityEventsScroll, Status: http.StatusNotFound})
	holds(t, s.OK("query_security_events", servertest.Args{"limit": 2, "cursor": cursor}), "items.#", "2", "incomplete", "")
	s.Fail("query_access_logs", servertest.Args{"cursor": cursor}, fault.InvalidArgument)
	s.Fail("query_security_events", servertest.Args{"cursor": cursor, "filters": filtered("action", "", "block")}, fault.InvalidArgument)
}

func TestAPageDoesNotPassOverANamespaceThatFailsMeanwhile(t *testing.T) {
	t.Parallel()
	const tool = "query_security_events"
	s := company(t)
	next := func() servertest.Args {
		return servertest.Args{"cursor": s.OK(tool, servertest.Args{"limit": 1}).Get("next_cursor").Str}
	}
	args := next()
	s.Tenant.Inject(sim.Fault{Namespace: "staging", Status: http.StatusInternalServerError})
	mentions(t, s.Fail(tool, args, fault.UpstreamError), "same cursor")
	holds(t, s.OK(tool, next()), "incomplete.#.namespace", `["staging"]`)
}

func TestRecordsThatAnExpressionMatchesOnlyInPartAreLeftOut(t *testing.T) {
	t.Parallel()
	tenant := quietShop()
	tenant.Inject(sim.Fault{Op: catalog.SecurityEvents, Body: `{"events":["{\"src_ip\":\"10.1.2.3\"}","{\"src_ip\":\"110.1.2.3\"}"],"total_hits":"2"}`})
	got := serve(t, tenant).OK("query_security_events", servertest.Args{"namespace": "prod", "filters": filtered("src_ip", "", "10.1.2.0/24")})
	holds(t, got, "items.#.src_ip", `["10.1.2.3"]`, "total", "1")
	mentions(t, got.Get("caveats").Raw, "1 record left out")
}

func TestAWindowThatXCRefusesIsSplitNewestFirst(t *testing.T) {
	t.Parallel()
	tenant := quietShop()
	tenant.Set(sim.Options{MaxWindow: 24 * time.Hour})
	end := time.Now().UTC().Truncate(time.Hour)
	// One on the border between each two days.
	tenant.AddRecords(sim.Events, "prod", visits(10, sim.Visit.WAFEvent, func(i int, v *sim.Visit) { v.Time = end.AddDate(0, 0, -i) })...)
	s := serve(t, tenant)
	stamp := func(daysAgo int) string { return end.AddDate(0, 0, -daysAgo).Format(time.RFC3339) }
	args := servertest.Args{"namespace": "prod", "start": stamp(20), "end": stamp(0)}
	holds(t, s.OK("query_security_events", args), "total", "10", "items.#", "10", "incomplete", "")
	holds(t, s.OK("aggregate_security_events", args), "total", "10", "incomplete", "")

	tenant.Inject(sim.Fault{Op: catalog.SecurityEvents, Skip: 2, Status: http.StatusInternalServerError})
	holds(t, s.OK("query_security_events", args),
		"items.#", "2", "items.0.request_id", visitID(0), "incomplete.#", "1",
		"incomplete.0.what", "security events from "+stamp(20)+" to "+stamp(1),
	)
}

func TestTimeBeyondAMonthOfPartsIsReported(t *testing.T) {
	t.Parallel()
	tenant := quietShop()
	tenant.Set(sim.Options{MaxWindow: time.Hour})
	got := serve(t, tenant).OK("query_access_logs", servertest.Args{"namespace": "prod", "start": "2d"})
	mentions(t, got.Get("incomplete").Raw, "access logs from "+got.Get("window.start").Str, "at most 1h")
}

func TestUnreadableRecordsAreReported(t *testing.T) {
	t.Parallel()
	tenant := quietShop()
	tenant.Inject(sim.Fault{Op: catalog.SecurityEvents, Body: `{"events":["{\"req_path\":\"/a\"}","{cut","null"],"total_hits":"9"}`})
	got := serve(t, tenant).OK("query_security_events", servertest.Args{"namespace": "prod"})
	holds(t, got, "items.#.path", `["/a"]`)
	mentions(t, got.Get("incomplete").Raw, "2 records could not be read", "XC stopped after 3 records")
}

func TestALookupSurvivesXCIgnoringItsFilter(t *testing.T) {
	t.Parallel()
	tenant := quietShop()
	tenant.Inject(sim.Fault{Body: `{"events":["{\"req_id\":\"another\"}"],"total_hits":"99999","scroll_id":"more"}`, Namespace: "prod"})
	s := serve(t, tenant, servertest.Namespaces("prod"))
	mentions(t, s.Fail("explain_request", supportID(visitID(1)), fault.UpstreamError), "XC stopped after 41 records")
}

func TestSystemDoesNotShowTheWholeTenant(t *testing.T) {
	t.Parallel()
	tenant := sim.Sample(time.Now())
	tenant.AddRecords(sim.AuditLogs, "system", sim.Doc{"user": "admin@example.com"})
	alert := func(namespace string) sim.Doc {
		return sim.Doc{"labels": sim.Doc{"alertname": "In-" + namespace, "namespace": namespace}}
	}
	tenant.SetAlerts("system", alert("finance"), alert("system"))
	s := serve(t, tenant, servertest.Namespaces("system"))
	holds(t, s.OK("query_audit_logs", servertest.Args{"start": "7d"}), "total", "1", "items.#.user", `["admin@example.com"]`)
	holds(t, s.OK("list_alerts", nil), "items.#.name", `["In-system"]`)
}

func TestAHostileRecordIsMaskedAndFits(t *testing.T) {
	t.Parallel()
	servertest.Bulky(t)
	long := strings.Repeat("\"\u202e", 1000)
	tenant := quietShop()
	for _, source := range []sim.Source{sim.Events, sim.AccessLogs} {
		records := visits(12, map[sim.Source]func(sim.Visit) sim.Doc{sim.Events: sim.Visit.WAFEvent, sim.AccessLogs: sim.Visit.AccessLog}[source], func(i int, v *sim.Visit) {
			v.Path, v.UserAgent, v.Domain, v.Query, v.Status = fmt.Sprint("/", i, long), long, long, "access_token=hunter2&q="+long, 400+i
			v.Signatures = []sim.Signature{{ID: "200000001", Context: "cookie (prefs)", Match: "hunter2"}}
			for j := range 40 {
				v.Signatures = append(v.Signatures, sim.Signature{ID: fmt.Sprint(200000002 + j), Context: "parameter (" + long[:400] + ")", Match: long[:400]})
			}
		})
		for _, r := range records {
			r["user"] = "Cookie-sid-hunter2"
		}
		tenant.AddRecords(source, "prod", records...)
	}
	s := serve(t, tenant)
	for tool, args := range map[string]servertest.Args{
		"query_security_events": nil, "query_access_logs": nil, "diagnose_errors": nil, "get_waf_rule_hits": nil,
		"aggregate_security_events": {"group_by": "path", "limit": 100}, "explain_request": {"request_id": visitID(0)},
		"investigate_client": {"ip": "198.51.100.7"}, "assess_blocking_readiness": {"name": "shop-waf"},
	} {
		text := s.OK(tool, args).Raw
		for _, leak := range []string{"hunter2", sim.SessionCookie, "\u202e", `\u202e`} {
			if strings.Contains(text, leak) {
				t.Errorf("%s shows %q", tool, leak)
			}
		}
	}
}
