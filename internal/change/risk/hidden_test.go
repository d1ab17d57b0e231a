package risk_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/change/risk"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

func until(d time.Duration) string {
	return `, "expiration_timestamp": "` + time.Now().Add(d).UTC().Format(time.RFC3339) + `"`
}

func blocks(rules ...string) string {
	return `"blocked_clients": [` + strings.Join(rules, ",") + `]`
}

func block(name, prefix, expiry string) string {
	return `{"metadata": {"name": "` + name + `"}, "ip_prefix": "` + prefix + `"` + expiry + `}`
}

func exclusions(rules ...string) string {
	return `"waf_exclusion": {"waf_exclusion_inline_rules": {"rules": [` + strings.Join(rules, ",") + `]}}`
}

func exclusion(name, expiry string) string {
	return `{"metadata": {"name": "` + name + `"}, "exact_value": "web.example.com", "path_prefix": "/search",
		"app_firewall_detection_control": {"exclude_signature_contexts": [{"signature_id": 200002147}]}` + expiry + `}`
}

//proves:impact-whole-life lowering: A temporary rule does not hide what a longer one beside it does
func TestAChangeIsReplayedForItsWholeLife(t *testing.T) {
	t.Parallel()
	const customers, year = "198.51.100.0/28", 300 * 24 * time.Hour
	brief, briefFix := block("brief", customers, until(time.Hour)), exclusion("brief", until(time.Hour))
	for name, c := range map[string]struct{ before, change, impact, codes string }{
		"a block for good":    {blocks(brief), blocks(brief, block("b", customers, "")), "measured 10 0", "stops_ordinary_clients"},
		"a longer block":      {blocks(brief), blocks(brief, block("b", customers, until(year))), "measured 10 0", "stops_ordinary_clients"},
		"a shorter block":     {blocks(brief), blocks(brief, block("b", customers, until(30*time.Minute))), "measured 0 0", ""},
		"a lasting exclusion": {exclusions(briefFix), exclusions(briefFix, exclusion("b", "")), "measured 0 1", "frees_attacks"},
	} {
		w := newWorld(t, "", "web").visit()
		w.Put(catalog.HTTPLoadBalancer, "prod", "web", `{"domains": ["web.example.com"], "app_firewall": {"name": "waf"}, `+c.before+`}`)
		w.EditAs("someone", time.Now(), catalog.HTTPLoadBalancer, "prod", "web", func(sim.Doc) {})
		impact, codes := w.assess(c.change)
		if got := fmt.Sprint(impact.Status, " ", impact.Stopped.Requests, impact.Freed.Requests); got != c.impact || codes != c.codes {
			t.Errorf("%s: got %q and %q, want %q and %q", name, got, codes, c.impact, c.codes)
		}
	}
}

func (w world) flood(source sim.Source, record sim.Doc, n int, newest time.Duration) {
	last := time.Now().Add(-newest)
	w.AddCopies(source, "prod", record, n, func(i int) sim.Copy { return sim.Copy{Time: last.Add(-time.Duration(i) * time.Second)} })
}

func TestAFloodThatFlipsInPartGivesALowerBound(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "", "web")
	probe := sim.Visit{LoadBalancer: "web", ClientIP: attacker, Status: http.StatusNotFound}
	w.flood(sim.AccessLogs, probe.AccessLog(), 250, time.Minute)
	probe.Status, probe.Details = http.StatusForbidden, "ext_authz_denied"
	w.flood(sim.AccessLogs, probe.AccessLog(), 2000, time.Hour)
	impact, codes := w.assess(blocks(block("b", "203.0.113.0/24", "")))
	if n := impact.Stopped.Requests; impact.Status != plan.Partial || n == 0 || n > 250 || codes != "" {
		t.Errorf("%q: %s", codes, impact.Summary)
	}
}

func TestAnAttackIsFoundInAFloodOfFalsePositivesFromItsAddress(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "", "web")
	v := sim.Visit{LoadBalancer: "web", ClientIP: poller, Firewall: "waf", Path: "/search", Rating: 2, Signatures: []sim.Signature{{ID: "200002147", Context: "parameter (q)", Match: "o'brien"}}}
	w.flood(sim.Events, v.WAFEvent(), 2100, time.Minute)
	v.Rating, v.Signatures[0].Match = 5, "1' or 1=1--"
	w.flood(sim.Events, v.WAFEvent(), 2, 48*time.Hour)
	if impact, codes := w.assess(exclusions(exclusion("fix", ""))); codes != "frees_attacks" || impact.Freed.Requests != 2102 {
		t.Errorf("%q: %s", codes, impact.Summary)
	}
}

func TestAnEmptySearchByNetworkMustBeBorneOut(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "", "web")
	record := sim.Visit{LoadBalancer: "web", ASN: 64500}.AccessLog()
	delete(record, "asn") // which is the key that is searched
	record["as_number"] = "64500"
	w.AddRecords(sim.AccessLogs, "prod", record)
	for network, want := range map[int]string{64500: "partial 1", 64501: "measured 0"} {
		impact, _ := w.assess(fmt.Sprintf(`"blocked_clients": [{"metadata": {"name": "b"}, "as_number": %d}]`, network))
		if got := fmt.Sprint(impact.Status, " ", impact.Stopped.Requests); got != want {
			t.Errorf("AS%d: %s", network, impact.Summary)
		}
	}
}

func TestAPolicyForAnotherServerLeavesEveryRequestToTheDefaultDeny(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "", "web").visit()
	w.Put(catalog.ServicePolicy, "prod", "theirs", `{"allow_all_requests": {}, "server_name": "other.example.com"}`)
	if impact, _ := w.assess(policies("theirs")); impact.Stopped.Requests != 71 {
		t.Error(impact.Summary)
	}
}

func TestAnAddressThatLosesItsExemptionIsCountedByTheLimit(t *testing.T) {
	t.Parallel()
	w := newWorld(t, `"rate_limit": {"rate_limiter": {"total_number": 10, "unit": "MINUTE"},
		"custom_ip_allowed_list": {"rate_limiter_allowed_prefixes": [{"name": "partners"}]}}`, "web")
	w.Put(catalog.IPPrefixSet, "prod", "partners", `{"prefix": ["`+poller+`/32", "192.0.2.1/32"]}`)
	c := w.visit().change("")
	base, err := c.View.XC.Reread(t.Context(), object.Form{Ref: object.Ref{Kind: catalog.IPPrefixSet, Namespace: "prod", Name: "partners"}})
	if err != nil {
		t.Fatal(err)
	}
	c.Drafts = []plan.Draft{{Base: base, After: object.Clone(base.Doc)}}
	object.Set(c.Drafts[0].After, []any{"192.0.2.1/32"}, "spec", "prefix")
	if impact := risk.Assess(t.Context(), c).Impact; impact.Stopped.Requests != 41 {
		t.Error(impact.Summary)
	}
}
