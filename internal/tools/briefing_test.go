package tools_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/servertest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
)

const briefingTool = "security_briefing"

// quietCompany has no records: guarded blocks, watched monitors, and bare has no firewall.
func quietCompany(t *testing.T, options ...servertest.Option) *servertest.Server {
	t.Helper()
	tenant := sim.New()
	tenant.Put(catalog.AppFirewall, "prod", "blocks", `{"blocking":{}}`)
	tenant.Put(catalog.AppFirewall, "prod", "monitors", `{"monitoring":{}}`)
	for name, waf := range map[string]string{"guarded": `"app_firewall":{"name":"blocks"}`, "watched": `"app_firewall":{"name":"monitors"}`, "bare": `"disable_waf":{}`} {
		tenant.Put(catalog.HTTPLoadBalancer, "prod", name, fmt.Sprintf(`{"domains":["%s.example.com"],"http":{"port":80},%s}`, name, waf))
	}
	return serve(t, tenant, append([]servertest.Option{servertest.Namespaces("prod")}, options...)...)
}

func visitOf(site, ip, path string, age time.Duration) sim.Visit {
	return sim.Visit{LoadBalancer: site, ClientIP: ip, Path: path, Time: time.Now().Add(-age)}
}

func attackOn(site string, age time.Duration) sim.Visit {
	v := visitOf(site, sim.AttackerIP, "/search", age)
	v.Rating, v.Signatures = 5, []sim.Signature{{ID: "200000073", Context: "parameter (q)", Match: "q=1 UNION SELECT name FROM users"}}
	return v
}

func findingOf(result gjson.Result, kind string) gjson.Result {
	return result.Get(`findings.#(kind=="` + kind + `")`)
}

func TestTheBriefingLeadsWithTheAttackerWhomNoEventShows(t *testing.T) {
	t.Parallel()
	s := company(t)
	got := s.OK(briefingTool, nil)
	mentions(t, got.Get("summary").Str, sim.AttackerIP, "prod/legacy", "no WAF", "200 to /.env")
	hasMembers(t, got, "findings.0.kind", `"attacker_on_unprotected_site"`, "findings.0.severity", `"critical"`, "incomplete", "", "load_balancers_by_waf.none", "1")
	for kind, words := range map[string][]string{
		"attack_got_through": {"prod/api", "only monitors"},
		"server_errors":      {"prod/portal", "before had 0"},
		"false_positive":     {"prod/shop", "/checkout/address"},
		"certificate":        {"prod/api-cert"},
		"alert":              {"ServiceServerErrorPerSourceSite", "prod/portal"},
		"changes":            {"platform@example.com", "portal-pool"},
	} {
		mentions(t, findingOf(got, kind).Get("what").Str, words...)
	}
	if len(got.Raw) > 8000 {
		t.Errorf("it has %d bytes", len(got.Raw))
	}
	for _, f := range got.Get("findings").Array() {
		makeNextCall(t, s.Client, f.Get("next"))
	}
	mentions(t, makeNextCall(t, s.Client, got.Get("findings.0.next")).Raw, "legacy", "/.env")
	hasMembers(t, makeNextCall(t, s.Client, findingOf(got, "false_positive").Get("next")), "judgement", `"likely_false_positive"`)
}

func TestTheBriefingRecommendsOnlyToolsThatAreOffered(t *testing.T) {
	t.Parallel()
	s := company(t, func(s *servertest.Setup) { s.Topics = "posture" })
	got := s.OK(briefingTool, nil)
	hasMembers(t, got, "findings.0.next.tool", `"get_lb_security_posture"`)
	for _, next := range got.Get("findings.#.next").Array() {
		makeNextCall(t, s.Client, next)
	}
}

func TestBlockedAttacksAndOrdinaryVisitsNeedNoAttention(t *testing.T) {
	t.Parallel()
	s := quietCompany(t)
	s.Tenant.Send("prod", attackOn("guarded", time.Hour), attackOn("guarded", 30*time.Hour), attackOn("guarded", 31*time.Hour),
		visitOf("guarded", sim.AttackerIP, "/", time.Hour), visitOf("bare", "192.0.2.1", "/.github/readme", time.Hour), visitOf("bare", "192.0.2.1", "/.env", 30*time.Hour))
	hasMembers(t, s.OK(briefingTool, nil), "findings", "[]", "totals.waf_events_blocked", `{"now":1,"before":2}`)
}

func TestTheBriefingCallsQuietOnlyWhatAFirewallSees(t *testing.T) {
	t.Parallel()
	s := quietCompany(t)
	s.Tenant.Send("prod", attackOn("bare", time.Hour))
	mentions(t, s.OK(briefingTool, nil).Get("summary").Str, "most attacks on prod/bare would not")
	s.Tenant.Put(catalog.HTTPLoadBalancer, "prod", "bare", `{"domains":["bare.example.com"],"http":{"port":80},"do_not_advertise":{}}`)
	mentions(t, s.OK(briefingTool, nil).Get("summary").Str, "Nothing needs attention in this window.", "It looked for", "floods")
}

func TestWhatXCNoLongerKeepsWasNotQuiet(t *testing.T) {
	t.Parallel()
	s := quietCompany(t)
	for name, args := range map[string]servertest.Args{briefingTool: {"start": "10d", "end": "9d"}, changesTool: {"start": "50d", "end": "40d"}} {
		got := s.OK(name, args)
		mentions(t, got.Get("summary").Str, "It is not known")
		mentions(t, got.Get("incomplete").Raw, "XC keeps them for")
	}
	hasMembers(t, s.OK(changesTool, servertest.Args{"start": "30d"}), "incomplete", "")
}

func TestAFloodThatWasBlockedHidesNothingThatGotThrough(t *testing.T) {
	t.Parallel()
	s := quietCompany(t)
	newest := func(i int) sim.Copy {
		return sim.Copy{Time: time.Now().Add(-time.Minute - time.Duration(i)*time.Millisecond)}
	}
	s.Tenant.AddCopies(sim.Events, "prod", attackOn("guarded", 0).WAFEvent(), 2100, newest)
	s.Tenant.AddCopies(sim.AccessLogs, "prod", sim.Visit{LoadBalancer: "guarded", ClientIP: sim.AttackerIP, Status: http.StatusNotFound}.AccessLog(), 2100, newest)
	s.Tenant.Send("prod", attackOn("watched", time.Hour), attackOn("bare", time.Hour))
	got := s.OK(briefingTool, nil)
	hasMembers(t, got, "findings.#.kind", `["attacker_on_unprotected_site","attack_got_through"]`, "totals.waf_events_blocked.now", "2100")
	mentions(t, got.Get("findings.0.what").Str, "1 request ", "prod/bare", "/search")
	mentions(t, got.Get("findings.1.what").Str, "1 request ", "prod/watched")
}

func TestTheBriefingUndoesSamplingAndKnowsWhatIsBlockedByNow(t *testing.T) {
	t.Parallel()
	s := quietCompany(t)
	probe := visitOf("bare", sim.AttackerIP, "/.git/config", time.Hour)
	probe.SampleRate, probe.Status = 0.1, http.StatusNotFound
	s.Tenant.Send("prod", probe)
	got := s.OK(briefingTool, nil)
	hasMembers(t, got, "findings.#.severity", `["medium"]`)
	mentions(t, got.Get("findings.0.what").Str, "10 requests", "answered 404")

	s.Change("plan_block_client", servertest.Args{"load_balancer": "bare", "client": sim.AttackerIP, "ttl": "1h"})
	got = s.OK(briefingTool, nil)
	mentions(t, got.Get("findings.0.what").Str, "Today's configuration blocks them all")
	mentions(t, findingOf(got, "expiring_rule").Get("what").Str, "prod/bare", sim.AttackerIP)
	makeNextCall(t, s.Client, findingOf(got, "expiring_rule").Get("next"))
}

func TestTheBriefingCountsWhatItHasNoRoomFor(t *testing.T) {
	t.Parallel()
	s := quietCompany(t)
	for i := range 12 {
		name := fmt.Sprint("site-", i)
		s.Tenant.Put(catalog.HTTPLoadBalancer, "prod", name, `{"domains":["`+name+`.example.com"],"http":{"port":80}}`)
		s.Tenant.Send("prod", visitOf(name, sim.AttackerIP, "/.env", time.Hour))
	}
	got := s.OK(briefingTool, nil)
	hasMembers(t, got, "findings.#", "5", "omitted_findings", `{"attacker_on_unprotected_site":7}`)
	mentions(t, got.Get("summary").Str, "12 findings: 12 critical")
}

func TestErrorsAreASpikeOnlyAgainstThePeriodBefore(t *testing.T) {
	t.Parallel()
	s := quietCompany(t)
	fail := func(site string, age time.Duration) {
		v := visitOf(site, "192.0.2.1", "/", age)
		v.Status, v.SampleRate = http.StatusBadGateway, 0.01
		s.Tenant.Send("prod", v)
	}
	fail("guarded", time.Hour)
	fail("guarded", 30*time.Hour)
	fail("watched", time.Hour)
	got := s.OK(briefingTool, nil)
	hasMembers(t, got, "findings.#.what", `["prod/watched answered about 100 requests with 5xx. The period before had 0."]`, "totals.5xx", `{"now":200,"before":100}`)
	// XC keeps a week of access logs, so the week before is not known to have been quiet.
	hasMembers(t, s.OK(briefingTool, servertest.Args{"start": "7d"}), "totals.5xx.before", "null", "findings.#.severity", `["medium","medium"]`)
}

func TestANewFalsePositiveOutranksAnOldOne(t *testing.T) {
	t.Parallel()
	s := quietCompany(t)
	customers := func(path string, age time.Duration) {
		for i := range 4 {
			ip := fmt.Sprint("198.51.100.", i+1)
			v := visitOf("guarded", ip, path, age)
			v.Rating, v.Signatures = 2, []sim.Signature{{ID: "200002147", Context: "parameter (" + path[1:] + ")", Match: fmt.Sprint("O'Neil or ", i)}}
			s.Tenant.Send("prod", v, visitOf("guarded", ip, "/products", age))
		}
	}
	customers("/old", 30*time.Hour)
	customers("/old", time.Hour)
	customers("/new", time.Hour)
	got := s.OK(briefingTool, nil)
	hasMembers(t, got, "findings.#.severity", `["high","medium"]`)
	mentions(t, got.Get("findings.0.what").Str, "/new", "4 ordinary clients", "That is new")
	mentions(t, got.Get("findings.1.what").Str, "/old", "before had 4")
}

func TestTheBriefingCatchesAConsoleEditThatBreaksAGuarantee(t *testing.T) {
	t.Parallel()
	file := filepath.Join(t.TempDir(), "guarantees.yaml")
	save := func(text string) {
		if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	save("guarantees:\n  - name: the shop is inspected\n    request: {url: \"http://guarded.example.com/\", ip: 192.0.2.10}\n    expect: inspected\n")
	s := quietCompany(t, func(s *servertest.Setup) { s.Guarantees = file })
	hasMembers(t, s.OK(briefingTool, nil), "findings", "[]", "incomplete", "")

	consoleEdit(s, "a@example.com", time.Minute, catalog.HTTPLoadBalancer, "prod/guarded", "app_firewall.name", "monitors")
	broken := s.OK(briefingTool, nil).Get("findings.0")
	mentions(t, broken.Get("what").Str, "the shop is inspected", "is broken")
	mentions(t, makeNextCall(t, s.Client, broken.Get("next")).Get("summary").Str, "a@example.com")

	save("guarantees: [{name: misspelt, request: {url: gaurded.example.com}, expect: allowed}]")
	hasMembers(t, s.OK(briefingTool, nil), "findings.0.kind", `"guarantee_unknown"`, "findings.0.next", "")

	save("guarantees: [")
	mentions(t, s.OK(briefingTool, nil).Get("incomplete").Raw, "the guarantees")
}

func TestTheBriefingNeverCallsUnreadableQuiet(t *testing.T) {
	t.Parallel()
	s := quietCompany(t)
	for op, what := range map[catalog.Op]string{
		catalog.SecurityEvents: "security events", catalog.AccessLogs: "access logs",
		catalog.AuditLogs: "the audit log", catalog.Alerts: "alerts", catalog.HTTPLoadBalancer.List(): "http_loadbalancer",
	} {
		restore := s.Tenant.Inject(sim.Fault{Op: op, Status: http.StatusForbidden})
		if got := s.OK(briefingTool, nil); !strings.HasPrefix(got.Get("summary").Str, "It is not known") || !strings.Contains(got.Get("incomplete").Raw, what) {
			t.Errorf("without %s: %s", op, got.Raw)
		}
		restore()
	}
}

func TestTheBriefingSaysWhatAnExpiryWakes(t *testing.T) {
	t.Parallel()
	s := tracedTenant(t, fmt.Sprintf(`"waf_exclusion":{"waf_exclusion_inline_rules":{"rules":[
		{"metadata":{"name":"brief"},"any_domain":{},"path_prefix":"/api","expiration_timestamp":%q,
		 "app_firewall_detection_control":{"exclude_signature_contexts":[{"signature_id":200002147,"context":"CONTEXT_BODY"}]}},
		{"metadata":{"name":"off"},"any_domain":{},"path_regex":"^/api.*$","waf_skip_processing":{}},
		{"metadata":{"name":"idle"},"any_domain":{},"path_prefix":"/api/v1","waf_skip_processing":{}}]}}`, time.Now().Add(2*time.Hour).UTC().Format(time.RFC3339)))
	found := findingOf(s.OK("security_briefing", nil), "expiring_rule")
	holds(t, found, "severity", "medium")
	mentions(t, found.Get("what").Str, "later rule off takes over")
	holds(t, s.OK("review_exceptions", nil), `items.#(at.rule=="idle").shadowed_by`, "off")
}
