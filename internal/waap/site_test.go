package waap_test

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

func compile(ref object.Ref, members string, changed time.Time) *waap.Part {
	return waap.Compile(waap.Object{Ref: ref, Changed: changed, Decode: func(view any) error { return object.Decode([]byte("{"+members+"}"), view) }})
}

func TestASiteAsksForObjectsAsReferencesLeadToThem(t *testing.T) {
	specs := map[catalog.Kind]string{
		catalog.Route:       `"routes":[{"match":[{}],"waf_type":{"app_firewall":{"app_firewall":[{"name":"waf"}]}}}]`,
		catalog.AppFirewall: `"blocking":{}`,
	}
	lb := compile(shop, `"no_service_policies":{},"default_route_pools":[{"pool":{"name":"pool"}},{"pool":{"name":"pool"}}],
		"routes":[{"custom_route_object":{"route_ref":{"namespace":"shared","name":"route"}}}]`, noon)
	site := waap.NewSite(lb, func(object.Ref) *waap.Part { return nil })
	for i, want := range []string{"[route shared/route origin_pool prod/pool]", "[app_firewall shared/waf]"} {
		needs := site.Needs()
		if mode := site.Decide(waap.Request{}, noon).WAF.Mode; fmt.Sprint(needs) != want || mode != waap.WAFUnknown {
			t.Fatalf("it needs %v, want %s, and its WAF is %s", needs, want, mode)
		}
		for j, ref := range needs {
			site = site.With(compile(ref, specs[ref.Kind], noon.Add(time.Duration(i+9*j)*time.Hour)))
		}
	}
	firewall := object.Ref{Kind: catalog.AppFirewall, Namespace: "shared", Name: "waf"}
	if len(site.Needs()) > 0 || !site.Uses(firewall) || !site.LastChange().Equal(noon.Add(time.Hour)) {
		t.Errorf("it needs %v, and last changed at %s", site.Needs(), site.LastChange())
	}
	monitoring := site.With(compile(firewall, "", noon))
	if before, after := site.Decide(waap.Request{}, noon).WAF.Mode, monitoring.Decide(waap.Request{}, noon).WAF.Mode; before != waap.WAFBlocking || after != waap.WAFMonitoring {
		t.Errorf("%s before, and %s after", before, after)
	}
	if site.With(compile(shop, "", noon)).Uses(firewall) {
		t.Error("a site still uses what its new load balancer does not")
	}
}

func TestADoubtfulRuleMattersOnlyIfItCanChangeTheResult(t *testing.T) {
	const (
		allow, deny = `"action":"ALLOW"`, `"action":"DENY"`
		keyed       = `,"headers":[{"name":"X-Key","check_present":{}}]`
	)
	for _, c := range []struct {
		rules []string
		want  string
	}{
		{[]string{allow + keyed, allow}, "allowed pass"},
		{[]string{deny + keyed}, "blocked deny"},
		{[]string{deny + keyed + `,"http_method":{"methods":["PUT"]}`, allow}, "allowed pass"},
		{[]string{deny + keyed + `,"log_rule_evaluation":true`, allow}, "allowed pass"},
		{[]string{deny + keyed, allow}, "unknown unknown headers"},
		{[]string{deny + `,"path":{"regex_values":["/a"]}`, allow}, "unknown unknown regex_anchoring"},
		{[]string{deny + `,"path":{"regex_values":["(?!a)"]}`, allow}, "unknown unknown undocumented_setting"},
		{[]string{deny + `,"next_years_matcher":{"values":["x"]}`, allow}, "unknown unknown undocumented_setting"},
		{[]string{deny + `,"segment_policy":{"intra_segment":{}}`, allow}, "unknown unknown undocumented_setting"},
		{[]string{deny + `,"client_selector":{"expressions":["geoip.ves.io/country in KP"]}`, allow}, "unknown unknown undocumented_setting"},
		{[]string{deny + `,"client_selector":{"expressions":["geoip.ves.io/city=Oslo"]}`, allow}, "unknown unknown location"},
		{[]string{deny + `,"ip_threat_category_list":{"ip_threat_categories":["PROXY"]}`, allow}, "allowed may_block"},
		{[]string{deny + `,"ja4_tls_fingerprint":{"exact_values":["x"]}`, allow}, "allowed pass"}, // there is no TLS
	} {
		w := newWorld()
		rules := prose.Each(c.rules, func(spec string) string { return `{"metadata":{"name":"r"},"spec":{` + spec + `}}` })
		w.put(catalog.ServicePolicy, "prod", "p", `"rule_list":{"rules":[`+strings.Join(rules, ",")+`]}`)
		w.put(catalog.HTTPLoadBalancer, "prod", "shop", "")
		w.activate("p")
		d := w.site().Decide(waap.Request{Scheme: "http", Method: "GET", Path: "/a/b"}, noon)
		if got := strings.Join(append([]string{string(d.Verdict), string(d.Step(waap.ServicePolicies).Result)}, d.Needs().Names()...), " "); got != c.want {
			t.Errorf("%v: %s, want %s", c.rules, got, c.want)
		}
	}
}

func TestARouteObjectCanTurnThePoliciesOff(t *testing.T) {
	w := newWorld()
	w.put(catalog.Route, "prod", "open", `"routes":[{"match":[{"path":{"prefix":"/open"}}],"service_policy":{"disable":true}}]`)
	w.put(catalog.HTTPLoadBalancer, "prod", "shop", `"routes":[{"custom_route_object":{"route_ref":{"name":"open"}}}],
		"blocked_clients":[{"metadata":{"name":"r"},"as_number":64500}]`)
	w.activate("ves-io-shared/ves-io-deny-all")
	for _, c := range []struct {
		request waap.Request
		want    waap.Verdict
	}{
		{waap.Request{Path: "/", ASN: 64501}, waap.Blocked},
		{waap.Request{Path: "/open", ASN: 64501}, waap.Allowed},
		{waap.Request{Path: "/open", ASN: 64500}, waap.Unknown},
		{waap.Request{ASN: 64501}, waap.Unknown},
	} {
		if got := w.site().Decide(c.request, noon); got.Verdict != c.want {
			t.Errorf("%+v: %+v, want %s", c.request, got, c.want)
		}
	}
}

func TestAUserIsComparedWholeAndPrintedMasked(t *testing.T) {
	const user = "Cookie-session-8f3a9c1d2e4b"
	w := newWorld()
	w.put(catalog.HTTPLoadBalancer, "prod", "shop", `"user_identification":{"name":"cookie"},"blocked_clients":[{"user_identifier":"`+user+`"},
		{"metadata":{"disable":true},"http_header":{"headers":[{"name":"X-Key","exact":"8f3a9c1d2e4b"}]}}]`)
	site := w.site()
	for sent, want := range map[string]waap.Verdict{user: waap.Blocked, user + "0": waap.Allowed, "": waap.Unknown} {
		if got := site.Decide(waap.Request{User: sent, IP: netip.MustParseAddr("192.0.2.1")}, noon).Verdict; got != want {
			t.Errorf("%q is %s, want %s", sent, got, want)
		}
	}
	rules := site.Spec.BlockedClients
	if printed := fmt.Sprint(rules[0].Client(), rules[0].User, string(object.Encode(rules))); strings.Contains(printed, "8f3a9c1d2e4b") {
		t.Error(printed)
	}
}

func TestViolationsAreComparedAsXCEnforcesThem(t *testing.T) {
	view := func(members string) string { return `"violations_view":[{"name":"VIOL_METHOD",` + members + `}]` }
	const older = `"violation_settings":{"disabled_violation_types":["VIOL_METHOD"]}`
	on, off, offByDefault := view(`"enabled":true`), view(`"enabled":false`), view(`"enabled_by_default":"No"`)
	firewall := func(settings string) (f waap.Firewall) {
		if err := object.Decode([]byte(`{"detection_settings":{`+settings+`}}`), &f); err != nil {
			t.Fatal(err)
		}
		return f
	}
	for _, c := range []struct {
		mine, theirs string
		weaker       bool
	}{
		{off, "", true},
		{off, on, true},
		{older, on, true},
		{offByDefault, on, true},
		{offByDefault, "", false},
		{off, older, false},
		{on + "," + older, "", false},
	} {
		found := firewall(c.mine).WeakerThan(firewall(c.theirs))
		if slices.ContainsFunc(found, func(w waap.Weakness) bool { return strings.Contains(w.What, "VIOL_METHOD") }) != c.weaker {
			t.Errorf("%s against %s: %v", c.mine, c.theirs, found)
		}
	}
}
