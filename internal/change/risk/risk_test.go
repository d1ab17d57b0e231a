package risk_test

import (
	"fmt"
	"iter"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/change/risk"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/config"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/secret"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tenant"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

const (
	attacker, pentester, poller = "203.0.113.66", "203.0.113.7", "198.51.100.99"
	attackerJA4                 = "t13d1516h2_000000000000_111111111111"
)

// A world is a tenant with sites in prod that share a blocking firewall.
type world struct {
	*sim.Tenant
	t     *testing.T
	sites []string
}

func newWorld(t *testing.T, members string, sites ...string) world {
	t.Helper()
	w := world{sim.New(), t, sites}
	w.Put(catalog.AppFirewall, "prod", "waf", `{"blocking": {}}`)
	for name, spec := range map[string]string{
		"allow":  `{"allow_all_requests": {}}`,
		"no-kp":  `{"deny_list": {"country_list": ["COUNTRY_KP"], "default_action_next_policy": {}}}`,
		"no-nl":  `{"deny_list": {"country_list": ["COUNTRY_NL"], "default_action_next_policy": {}}}`,
		"header": `{"rule_list": {"rules": [{"metadata": {"name": "r"}, "spec": {"action": "DENY", "headers": [{"name": "x-debug", "check_present": {}}]}}]}}`,
		"lax":    `{"rule_list": {"rules": [{"metadata": {"name": "r"}, "spec": {"action": "ALLOW", "path": {"prefix_values": ["/hook"]}, "waf_action": {"waf_skip_processing": {}}}}]}}`,
	} {
		w.Put(catalog.ServicePolicy, "prod", name, spec)
	}
	for _, name := range sites {
		spec := fmt.Sprintf(`{"domains": ["%s.example.com"], "https_auto_cert": {}, "app_firewall": {"name": "waf"}%s}`, name, strings.TrimSuffix(","+members, ","))
		w.Put(catalog.HTTPLoadBalancer, "prod", name, spec)
	}
	return w
}

// visit gives every site ten Dutch customers, an attacker, and a client that polls every second for a minute.
func (w world) visit() world {
	var visits []sim.Visit
	start := time.Now().Add(-time.Hour).Truncate(time.Minute)
	for _, site := range w.sites {
		for i := range 10 {
			visits = append(visits, sim.Visit{LoadBalancer: site, ClientIP: fmt.Sprint("198.51.100.", i+1), Country: "NL", Path: "/news"})
		}
		for i := range 60 {
			visits = append(visits, sim.Visit{LoadBalancer: site, ClientIP: poller, Path: "/poll", UserAgent: "poller/1.0", Time: start.Add(time.Duration(i) * time.Second)})
		}
		probe := sim.Visit{LoadBalancer: site, ClientIP: attacker, Country: "KP", JA4: attackerJA4, Path: "/login", Status: http.StatusUnauthorized}
		attack := probe
		attack.Path, attack.Rating, attack.Signatures = "/search", 5, []sim.Signature{{ID: "200002147"}}
		visits = append(visits, probe, attack)
	}
	w.Send("prod", visits...)
	return w
}

// change sets members of every site's spec; null removes one.
func (w world) change(members string) risk.Change {
	w.t.Helper()
	c := config.Config{BaseURL: &url.URL{Scheme: "https", Host: sim.Host}, Namespaces: []string{"prod"}, Timeout: time.Minute, MaxResponseBytes: 64 << 20}
	view := &tenant.View{XC: xc.NewClient(c, w.Transport(), "test").Reader(secret.New(sim.Token)), Now: time.Now(), Limits: config.Limits{MaxWindow: 720 * time.Hour}}
	change := risk.Change{View: view, OwnRecords: func(plan.RecordQuery) iter.Seq[*plan.Record] { return slices.Values([]*plan.Record{}) }}
	for _, name := range w.sites {
		base, err := view.XC.Reread(w.t.Context(), object.Form{Ref: object.Ref{Kind: catalog.HTTPLoadBalancer, Namespace: "prod", Name: name}})
		var set object.Doc
		if err != nil || object.Decode([]byte("{"+members+"}"), &set) != nil {
			w.t.Fatal(err, members)
		}
		after := object.Clone(base.Doc)
		for member, value := range set {
			if object.Set(after, value, "spec", member); value == nil {
				delete(object.At[object.Doc](after, "spec"), member)
			}
		}
		change.Drafts = append(change.Drafts, plan.Draft{Base: base, After: after})
	}
	return change
}

func (w world) assess(members string) (impact *plan.Impact, codes string) {
	w.t.Helper()
	a := risk.Assess(w.t.Context(), w.change(members))
	p := plan.Plan{Risks: a.Risks}
	return a.Impact, strings.Join(slices.Sorted(slices.Values(p.RiskCodes())), " ")
}

func policies(names ...string) string {
	return `"active_service_policies": {"policies": [{"name": "` + strings.Join(names, `"}, {"name": "`) + `"}]}`
}

func ddosRule(source string) string {
	return `"ddos_mitigation_rules": [{"metadata": {"name": "r"}, "block": {}, ` + source + `}]`
}

func trust(ip string) string {
	return `"trusted_clients": [{"metadata": {"name": "t"}, "ip_prefix": "` + ip + `/32", "actions": ["SKIP_PROCESSING_WAF"]}]`
}

func limit(perMinute int) string {
	return fmt.Sprintf(`"rate_limit": {"rate_limiter": {"total_number": %d, "unit": "MINUTE"}}`, perMinute)
}

func apiLimit(paths ...string) string {
	rule := `", "any_domain": {}, "inline_rate_limiter": {"threshold": 10, "unit": "MINUTE"}}`
	return `"api_rate_limit": {"api_endpoint_rules": [{"api_endpoint_path": "` + strings.Join(paths, rule+`, {"api_endpoint_path": "`) + rule + `]}`
}

func TestImpactAndRiskOfEveryKindOfRule(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		before, change string
		// impact is its status, and the requests that are stopped, freed and unknown.
		impact, codes string
	}{
		"the attacker's country":   {"", ddosRule(`"ddos_client_source": {"country_list": ["COUNTRY_KP"]}`), "measured 1 0 0", "blocks_network"},
		"the customers' country":   {"", ddosRule(`"ddos_client_source": {"country_list": ["COUNTRY_NL"]}`), "measured 10 0 0", "blocks_network stops_ordinary_clients"},
		"the attacker's JA4":       {"", ddosRule(`"ddos_client_source": {"ja4_tls_fingerprint_matcher": {"exact_values": ["` + attackerJA4 + `"]}}`), "measured 1 0 0", ""},
		"everyone else":            {"", ddosRule(`"ip_prefix_list": {"ip_prefixes": ["` + poller + `/32"], "invert_match": true}`), "measured 11 0 0", "blocks_network stops_ordinary_clients"},
		"a DDoS rule removed":      {ddosRule(`"ddos_client_source": {"country_list": ["COUNTRY_NL"]}`), `"ddos_mitigation_rules": []`, "measured 0 10 0", "unblocks_client"},
		"a pentester trusted":      {"", trust(pentester), "measured 0 0 0", "trusts_client"},
		"the attacker trusted":     {"", trust(attacker), "measured 0 1 0", "frees_attacks trusts_client"},
		"a partner's trust ended":  {trust(poller), `"trusted_clients": []`, "partial 0 0 60", "impact_not_measured"},
		"an unused trust ended":    {trust(pentester), `"trusted_clients": []`, "measured 0 0 0", ""},
		"a narrow policy":          {policies("allow"), policies("no-kp", "allow"), "measured 1 0 0", "blocks_network"},
		"the default deny":         {"", policies("no-kp"), "measured 71 0 0", "blocks_network denies_by_default stops_ordinary_clients"},
		"a policy detached":        {policies("no-nl", "allow"), policies("allow"), "measured 0 10 0", "detaches_policy"},
		"a policy hidden":          {policies("no-nl", "allow"), policies("allow", "no-nl"), "measured 0 10 0", "detaches_policy"},
		"a policy on a header":     {policies("allow"), policies("header", "allow"), "partial 0 0 71", "impact_not_measured"},
		"a block behind a header":  {policies("header", "allow"), `"blocked_clients": [{"metadata": {"name": "b"}, "ip_prefix": "` + attacker + `/32"}]`, "measured 1 0 0", ""},
		"a policy without the WAF": {policies("allow"), policies("lax", "allow"), "measured 0 0 0", "policy_relaxes_waf"},
		"a generous limit":         {"", limit(100), "measured 0 0 0", ""},
		"a lower limit":            {limit(200), limit(100), "measured 0 0 0", ""},
		"a higher limit":           {limit(100), limit(200), "measured 0 0 0", "loosens_rate_limit"},
		"a limit on one path":      {"", apiLimit("/poll"), "measured 41 0 0", "stops_ordinary_clients"},
		"a limit on another":       {apiLimit("/other"), apiLimit("/other", "/login"), "measured 0 0 0", ""},
		"a limit removed":          {apiLimit("/poll"), `"api_rate_limit": null, "disable_rate_limit": {}`, "measured 0 41 0", "loosens_rate_limit"},
	} {
		impact, codes := newWorld(t, c.before, "web").visit().assess(c.change)
		if got := fmt.Sprint(impact.Status, " ", impact.Stopped.Requests, impact.Freed.Requests, impact.Unknown); got != c.impact || codes != c.codes {
			t.Errorf("%s: got %q and %q, want %q and %q: %s", name, got, codes, c.impact, c.codes, impact.Summary)
		}
	}
}

func TestALimitFindsThePaceOfAFloodThatItCannotRead(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "", "web").visit()
	start := time.Now().Add(-time.Hour).Truncate(time.Minute)
	w.AddCopies(sim.AccessLogs, "prod", sim.Visit{LoadBalancer: "web", ClientIP: attacker, Status: http.StatusUnauthorized}.AccessLog(), 6000,
		func(i int) sim.Copy { return sim.Copy{Time: start.Add(time.Duration(i) * 100 * time.Millisecond)} })
	// Of 600 requests in each of ten minutes, 100 pass. The blocked attack may be among the samples, and changes nothing.
	impact, codes := w.assess(limit(100))
	if s := impact.Stopped; impact.Status != plan.Measured || s.Requests != 5000 || s.Clients != 1 || s.Top[0].IP != attacker || codes != "" {
		t.Errorf("%+v, %s", impact, codes)
	}
}

func TestOneSampledRecordIsNoBurst(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "", "web")
	w.AddRecords(sim.AccessLogs, "prod", sim.Visit{LoadBalancer: "web", SampleRate: 0.01}.AccessLog())
	for perMinute, want := range map[int]string{60: plan.Partial, 1000: plan.Measured} {
		if impact, _ := w.assess(limit(perMinute)); impact.Status != want || impact.Stopped.Requests != 0 {
			t.Errorf("%d a minute: %+v", perMinute, impact)
		}
	}
}

func TestTheLogsOfFiftySitesCostNoMoreRequestsThanThoseOfTwo(t *testing.T) {
	t.Parallel()
	asked := map[int]int{}
	for _, n := range []int{2, 50} {
		var sites []string
		for i := range n {
			sites = append(sites, fmt.Sprint("site-", i))
		}
		w := newWorld(t, "", sites...).visit()
		impact, codes := w.assess(`"blocked_clients": [{"metadata": {"name": "b"}, "ip_prefix": "` + attacker + `/32"}]`)
		if impact.Status != plan.Measured || impact.Stopped.Requests != int64(n) || len(impact.LoadBalancers) != n || codes != "" {
			t.Errorf("%d sites: %+v, %s", n, impact, codes)
		}
		for _, r := range w.Requests() {
			if strings.Contains(r.URL, "/api/data/") {
				asked[n]++
			}
		}
	}
	if asked[50] > asked[2]+1 { // a small log is read whole, and then needs no counts
		t.Errorf("requests for logs, by sites: %v", asked)
	}
}

//proves:impact-agreement lowering: An impact is partial where XC did not decide as the model says
func TestAModelThatXCContradictsGivesAPartialImpact(t *testing.T) {
	t.Parallel()
	w := newWorld(t, policies("allow"), "web")
	long := time.Now().Add(-48 * time.Hour)
	for _, ref := range []object.Ref{{Kind: catalog.HTTPLoadBalancer, Name: "web"}, {Kind: catalog.AppFirewall, Name: "waf"}, {Kind: catalog.ServicePolicy, Name: "allow"}} {
		w.EditAs("someone", long, ref.Kind, "prod", ref.Name, func(sim.Doc) {})
	}
	w.visit()
	if impact, _ := w.assess(policies("no-nl", "allow")); impact.Status != plan.Measured || impact.Agreement.Compared != 10 || impact.Agreement.Agreed != 10 {
		t.Errorf("%+v", impact)
	}
	denied := sim.Visit{LoadBalancer: "web", Country: "NL", Status: http.StatusForbidden, Details: "ext_authz_denied"}.AccessLog()
	denied["policy_hits"] = sim.Doc{"policy_hits": []any{sim.Doc{"result": "deny", "policy": "allow"}}}
	w.AddRecords(sim.AccessLogs, "prod", denied)
	if impact, _ := w.assess(policies("no-nl", "allow")); impact.Status != plan.Partial || len(impact.Agreement.Disagreements) != 1 {
		t.Errorf("%+v", impact)
	}
}

// No tool makes these changes, but a revert record or a later tool could.
func TestWhatNoRuleJudgesIsHighRisk(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "", "web")
	disabled := w.change("")
	object.Set(disabled.Drafts[0].After, true, "metadata", "disable")
	for want, change := range map[string]risk.Change{
		"spec.csrf_policy": w.change(`"csrf_policy": {}`),
		"spec.blocking":    w.change(`"blocking": {}`), // a firewall's member
		"exclusion policy": w.change(`"waf_exclusion": {"waf_exclusion_policy": {"name": "wide"}}`),
		"blocked_clients":  w.change(`"blocked_clients": "none"`),
		"metadata.disable": disabled,
	} {
		if risks := risk.Recheck(t.Context(), change); !slices.ContainsFunc(risks, func(r plan.Risk) bool { return strings.Contains(r.Text, want) }) {
			t.Errorf("%q is not in %q", want, risks)
		}
	}
}
