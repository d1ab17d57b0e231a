package risk_test

import (
	"fmt"
	"iter"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/change/risk"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
)

//proves:impact-monitored lowering: Excluding an attack is high risk while the firewall still monitors, too
func TestAnExclusionIsWeighedWhileTheFirewallMonitors(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "", "web")
	w.Put(catalog.AppFirewall, "prod", "waf", `{"monitoring": {}}`)
	impact, codes := w.visit().assess(exclusions(exclusion("fix", "")))
	if codes != "frees_attacks" || impact.Freed.Attacks != 1 || !strings.Contains(impact.Summary, "once the firewall blocks") {
		t.Errorf("%q: %s", codes, impact.Summary)
	}
}

func TestEverySpellingOfAPathIsReplayed(t *testing.T) {
	t.Parallel()
	for prefix, sent := range map[string][]string{
		"/a/search":  {"/a/search", "//a/search", "/a//search", "/a/%73earch", "/a/searc%68", "/a/./search", "/some/long/way/round/../../../../a/search", "/quite-another/%2E%2e/a/search"},
		"/café menu": {"/caf%C3%A9%20menu", "/caf%c3%a9%20menu"},
		"/é":         {"/%C3%A9"},
	} {
		w := newWorld(t, "", "web")
		for _, path := range append(sent, "/other", "//other") {
			w.Send("prod", sim.Visit{LoadBalancer: "web", ClientIP: attacker, Path: path, Rating: 5, Signatures: []sim.Signature{{ID: "200002147", Match: "1' or 1=1--"}}})
		}
		impact, codes := w.assess(exclusions(strings.Replace(exclusion("fix", ""), "/search", prefix, 1)))
		if impact.Status != plan.Measured || impact.Freed.Requests != int64(len(sent)) || codes != "frees_attacks" {
			t.Errorf("%s: %q: %s", prefix, codes, impact.Summary)
		}
	}
}

func TestANarrowPolicyIsMeasuredOnABusySite(t *testing.T) {
	t.Parallel()
	const (
		byPath   = `{"action": "DENY", "path": {"prefix_values": ["/.env"]}}`
		byMethod = `{"action": "DENY", "http_method": {"methods": ["TRACE"]}}`
		handOn   = `{"action": "NEXT_POLICY", "any_client": {}, "waf_action": {"none": {}}, "challenge_action": "DEFAULT_CHALLENGE"}`
		allow    = `{"action": "ALLOW"}`
	)
	for name, c := range map[string]struct{ before, first, last, after, want string }{
		"by path":                {policies("allow"), byPath, handOn, policies("new", "allow"), "measured 1"},
		"by method":              {policies("allow"), byMethod, handOn, policies("new", "allow"), "measured 1"},
		"the only one":           {"", byPath, allow, policies("new"), "measured 1"},
		"hiding a later one":     {policies("no-kp", "allow"), byPath, allow, policies("new", "no-kp", "allow"), "partial 1"},
		"allowing for a while":   {"", byPath, `{"action": "ALLOW"` + until(time.Hour) + `}`, policies("new"), "partial"},
		"allowing with no WAF":   {"", byPath, `{"action": "ALLOW", "waf_action": {"waf_skip_processing": {}}}`, policies("new"), "partial 1"},
		"every method but TRACE": {policies("allow"), strings.Replace(byMethod, "]", `], "invert_matcher": true`, 1), handOn, policies("new", "allow"), "partial"},
	} {
		w := newWorld(t, c.before, "web")
		w.Put(catalog.ServicePolicy, "prod", "new", `{"rule_list": {"rules": [{"metadata": {"name": "a"}, "spec": `+c.first+`}, {"metadata": {"name": "b"}, "spec": `+c.last+`}]}}`)
		w.Send("prod", sim.Visit{LoadBalancer: "web", ClientIP: attacker, Method: "TRACE", Path: "/.env", Status: 404})
		earlier := time.Now().Add(-time.Hour)
		w.AddCopies(sim.AccessLogs, "prod", sim.Visit{LoadBalancer: "web"}.AccessLog(), 12000, func(i int) sim.Copy {
			return sim.Copy{Time: earlier, ClientIP: fmt.Sprintf("198.18.%d.%d", i%97, i%251)}
		})
		if impact, _ := w.assess(c.after); !strings.HasPrefix(fmt.Sprint(impact.Status, " ", impact.Stopped.Requests), c.want) {
			t.Errorf("%s: want %s: %s", name, c.want, impact.Summary)
		}
	}
}

func TestSilenceUnderAnExclusionProvesNothingUntilXCIsSeenToLogOne(t *testing.T) {
	t.Parallel()
	served := sim.Visit{LoadBalancer: "web", Path: "/search", Time: time.Now().Add(-time.Hour)}
	elsewhere := sim.Visit{LoadBalancer: "web", Path: "/other", Signatures: []sim.Signature{{ID: "200000001", State: sim.Suppressed}}}
	for name, c := range map[string]struct {
		served, logsExcluded bool
		// added is how long ago the plan that is being undone was applied.
		added time.Duration
		want  string
	}{
		"nothing in its scope":    {want: plan.Measured},
		"requests and no event":   {served: true, want: plan.Partial},
		"XC logs excluded ones":   {served: true, logsExcluded: true, want: plan.Measured},
		"added since the request": {served: true, added: time.Minute, want: plan.Measured},
		"added before it":         {served: true, added: 2 * time.Hour, want: plan.Partial},
	} {
		w := newWorld(t, exclusions(exclusion("fix", "")), "web")
		if w.Send("prod", sim.Visit{LoadBalancer: "web"}); c.served {
			w.Send("prod", served)
		}
		if c.logsExcluded {
			w.AddRecords(sim.Events, "prod", elsewhere.WAFEvent())
		}
		change := w.change(exclusions())
		if c.added > 0 {
			change.Drafts[0].Reverts = []string{"mine"}
			change.OwnRecords = func(q plan.RecordQuery) iter.Seq[*plan.Record] {
				if q.PlanID != "mine" {
					return slices.Values([]*plan.Record{})
				}
				return slices.Values([]*plan.Record{{PlanID: "mine", Time: time.Now().Add(-c.added)}})
			}
		}
		if a := risk.Assess(t.Context(), change); a.Impact.Status != c.want || (len(a.Risks) > 0) != (c.want == plan.Partial) {
			t.Errorf("%s: %v: %s", name, a.Risks, a.Impact.Summary)
		}
	}
}
