package trace

import (
	"bytes"
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/spectest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

func decode(t *testing.T, data []byte) (doc object.Doc) {
	t.Helper()
	if err := object.Decode(data, &doc); err != nil {
		t.Fatal(err)
	}
	return doc
}

// siteOf makes a site of a load balancer's spec. Every object that it refers to has the
// spec given for its kind, or else is missing.
func siteOf(t *testing.T, name string, lb any, others map[catalog.Kind]any) *waap.Site {
	t.Helper()
	compile := func(ref object.Ref, spec any) *waap.Part {
		if text, ok := spec.(string); ok {
			spec = decode(t, []byte(text))
		}
		part := waap.Compile(waap.Object{Ref: ref, Decode: func(view any) error { return object.Convert(spec, view) }})
		if part.Err != nil {
			t.Fatalf("%s: %v", ref, part.Err)
		}
		return part
	}
	return waap.NewSite(compile(object.Ref{Kind: catalog.HTTPLoadBalancer, Namespace: "default", Name: name}, lb), func(ref object.Ref) *waap.Part {
		switch {
		case ref.Kind == waap.ActivePolicies:
			return waap.ActiveList(ref.Namespace, nil)
		case others[ref.Kind] == nil:
			return waap.Absent(ref, waap.ErrMissing)
		}
		return compile(ref, others[ref.Kind])
	})
}

func traceOf(t *testing.T, site *waap.Site, d Described) Trace {
	t.Helper()
	d.IP, d.Country, d.ASN = "192.0.2.1", "NL", "64500"
	r, err := d.Request()
	if err != nil {
		t.Fatal(err)
	}
	return Of(site, r, time.Now())
}

func TestEveryRealLoadBalancerIsTraced(t *testing.T) {
	for file, data := range spectest.Real(t, "http_loadbalancer/*.json") {
		doc := decode(t, data)
		forms := []any{object.At[any](doc, "replace_form", "spec"), doc["spec"], doc["get_spec"]}
		spec := forms[slices.IndexFunc(forms, func(form any) bool { return form != nil })]
		whole := siteOf(t, "lb", spec, map[catalog.Kind]any{catalog.AppFirewall: `{"blocking":{}}`, catalog.ServicePolicy: `{"allow_all_requests":{}}`})
		if len(whole.Spec.Domains) == 0 {
			t.Fatalf("%s has no domain", file)
		}
		home := Described{URL: "https://" + strings.ReplaceAll(whole.Spec.Domains[0], "*", "www"), Headers: []string{"Accept: */*"}}
		if got := traceOf(t, whole, home); got.Verdict != waap.Allowed || got.WAF == waap.WAFUnknown {
			t.Errorf("%s: %+v", file, got)
		}
		// Alone, as it was captured, it is unknown only for the objects that it names.
		got := traceOf(t, siteOf(t, "lb", spec, nil), home)
		refers := len(whole.Spec.Own()) > 0 || traceOf(t, whole, home).WAF == waap.WAFBlocking
		if refers != (len(got.Needs) > 0) || slices.ContainsFunc(got.Needs, func(need string) bool { return !strings.HasSuffix(need, "does not exist") }) {
			t.Errorf("%s alone: %+v", file, got)
		}
	}
}

func TestEveryRealPolicyIsTraced(t *testing.T) {
	const home = "https://app.example.com/"
	type traced struct {
		request Described
		want    string
	}
	certificate := func(subject string) Described {
		return Described{URL: home, Headers: []string{"X-Forwarded-Client-Cert: " + subject}}
	}
	cases := map[string][]traced{
		"allowed-methods.json":      {{Described{URL: home}, "allowed"}, {Described{URL: home, Method: "PUT"}, "blocked"}},
		"get-minimal.json":          {{Described{URL: home}, "blocked"}},
		"2022-api-group-rules.json": {{Described{URL: home}, "unknown api_group"}},
		"positive-security.json":    {{Described{URL: home}, "allowed"}}, // both rules that may come first allow
		"parameter-inspection.json": {{Described{URL: home + "v1/login", Method: "POST"}, "blocked"}},
		"mtls-header-check.json": {
			{Described{URL: home}, "unknown headers"},
			{certificate("CN=sam@example.com"), "allowed"},
			{certificate("CN=sam@example.org"), "blocked"},
			{certificate("Hash=1;CN=sam@example.com"), "unknown regex_anchoring"},
		},
	}
	for file, data := range spectest.Real(t, "service_policy/*.json") {
		site := siteOf(t, "lb", `{"active_service_policies":{"policies":[{"name":"p"}]}}`, map[catalog.Kind]any{catalog.ServicePolicy: decode(t, data)["spec"]})
		if len(cases[path.Base(file)]) == 0 {
			t.Errorf("%s has no case", file)
		}
		for _, c := range cases[path.Base(file)] {
			got := traceOf(t, site, c.request)
			if strings.Join(append([]string{string(got.Verdict)}, got.Needs...), " ") != c.want {
				t.Errorf("%s, %+v: %+v, want %s", file, c.request, got, c.want)
			}
		}
	}
}

// checkReputationDenial takes the event of a proxy that IP reputation stopped.
func checkReputationDenial(t *testing.T, event []byte) {
	t.Helper()
	e := logs.Events.Decode(decode(t, event))
	e.Time = time.Now()
	for spec, blocks := range map[string]bool{
		`{"enable_ip_reputation":{"ip_threat_categories":["BOTNETS","PROXY"]}}`: true,
		`{"enable_ip_reputation":{"ip_threat_categories":["BOTNETS"]}}`:         false,
		`{}`: false,
	} {
		site := siteOf(t, "www-example-com", spec, nil)
		got := Of(site, FromEvents(e), e.Time)
		if denied := got.DecidedBy != nil && got.DecidedBy.Control == waap.IPReputation; denied != blocks {
			t.Errorf("%s: %+v", spec, got)
		}
		var a waap.Agreement
		if Grade(&a, site, e.Request); a.Compared != 1 || (a.Agreed == 1) != blocks || a.DisagreesOn(waap.IPReputation) == blocks {
			t.Errorf("%s: %+v", spec, a)
		}
	}
}

func TestTheRealDenialIsReproduced(t *testing.T) {
	for _, event := range spectest.Real(t, "security_event/svc-policy-*.json") {
		checkReputationDenial(t, event)
	}
}

func TestADenialByReputationIsReproduced(t *testing.T) {
	checkReputationDenial(t, []byte(`{"sec_event_type":"svc_policy_sec_event","action":"block","policy_hits":{"policy_hits":[
		{"result":"deny","ip_threat_categories":"SCANNERS, PROXY","policy":"ves-io-http-loadbalancer-ip-reputation-shop"}]}}`))
}

// checkFirewallAgrees wants a default firewall to block just what XC blocked or advised to.
func checkFirewallAgrees(t *testing.T, name string, event []byte) {
	t.Helper()
	e := logs.Events.Decode(decode(t, event))
	site := siteOf(t, "lb", `{"app_firewall":{"name":"waf"}}`, map[catalog.Kind]any{catalog.AppFirewall: `{"blocking":{}}`})
	if got := site.Decide(FromEvents(e), e.Time); (got.Verdict == waap.Blocked) != e.MayStop() || got.Verdict == waap.Unknown {
		t.Errorf("%s is %s in the log, and the model says %+v", name, e.Outcome, got)
	}
}

func TestAFirewallBlocksWhatRealEventsSay(t *testing.T) {
	for file, data := range spectest.Real(t, "security_event/waf-*") {
		events := [][]byte{data}
		if path.Ext(file) == ".jsonl" {
			events = slices.Collect(bytes.Lines(bytes.TrimSpace(data)))
		}
		for _, event := range events {
			checkFirewallAgrees(t, file, event)
		}
	}
}

func TestAFirewallBlocksWhatEventsSay(t *testing.T) {
	for _, members := range []string{
		`"action":"block","signatures":[{"id":"200000001","context":"url","state":"Enabled"}]`,
		`"action":"allow","recommended_action":"block","violations":[{"name":"VIOL_METHOD"}]`,
		`"action":"allow","recommended_action":"report","signatures":[{"id":"200000001","state":"Enabled"}]`,
		`"action":"allow","signatures":[{"id":"200000001","state":"AutoSuppressed"}]`,
		`"action":"block","threat_campaigns":[{"name":"campaign"}]`,
		`"action":"block","req_risk":"high","bot_info":{"classification":"suspicious"}`,
		`"action":"block","bot_info":{"classification":"malicious"}`,
		`"action":"allow","recommended_action":"report","bot_info":{"classification":"suspicious"}`,
	} {
		checkFirewallAgrees(t, members, []byte(`{"sec_event_type":"waf_sec_event",`+members+`}`))
	}
}
