package readiness_test

import (
	"fmt"
	"iter"
	"net/url"
	"slices"
	"testing"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/evidence"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/readiness"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/config"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan/diff"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/secret"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tenant"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

const (
	attached = `"app_firewall":{"name":"waf"}`
	oneFix   = `"path_prefix":"/hooks/pay","app_firewall_detection_control":{"exclude_signature_contexts":[{"signature_id":200000001}]}`
	skipAPI  = `"path_prefix":"/api","waf_skip_processing":{}`
)

func excluding(rule string) string {
	return attached + `,"waf_exclusion":{"waf_exclusion_inline_rules":{"rules":[{"metadata":{"name":"fix"},` + rule + `}]}}`
}

func hoursAgo(n int) time.Time { return time.Now().Add(-time.Duration(n) * time.Hour) }

// A shop is a monitored site with days of ordinary traffic.
type shop struct {
	*sim.Tenant
	applied []*plan.Record
}

func newShop(members string) *shop {
	s := &shop{Tenant: sim.New()}
	s.Put(catalog.AppFirewall, "prod", "waf", `{"monitoring":{}}`)
	s.Put(catalog.HTTPLoadBalancer, "prod", "shop", `{"domains":["shop.example.com"],`+members+`}`)
	for i := range 40 {
		s.AddRecords(sim.AccessLogs, "prod", sim.Visit{Time: hoursAgo(1 + 2*i), Path: []string{"/", "/api"}[i%2]}.AccessLog())
	}
	return s
}

// write returns the site as it was and as it is.
func (s *shop) write(t *testing.T, when time.Time, members string) (before, after object.Doc) {
	t.Helper()
	if err := object.Decode([]byte(`{"spec":{"domains":["shop.example.com"],`+members+`}}`), &after); err != nil {
		t.Fatal(err)
	}
	s.EditAs("ops@example.com", when, catalog.HTTPLoadBalancer, "prod", "shop", func(form sim.Doc) {
		before, form["spec"] = object.Doc{"spec": form["spec"]}, after["spec"]
	})
	return before, after
}

func (s *shop) apply(t *testing.T, when time.Time, members string) {
	t.Helper()
	target := object.Ref{Kind: catalog.HTTPLoadBalancer, Namespace: "prod", Name: "shop"}
	s.applied = append(s.applied, &plan.Record{Time: when, Steps: []plan.SentStep{{Target: target, Changes: diff.Compute(s.write(t, when, members))}}})
}

func (s *shop) ownRecords(q plan.RecordQuery) iter.Seq[*plan.Record] {
	others := func(r *plan.Record) bool { return q.Select(r) == nil }
	return slices.Values(slices.DeleteFunc(slices.Clone(s.applied), others))
}

func (s *shop) assess(t *testing.T) *readiness.Readiness {
	t.Helper()
	c := config.Config{BaseURL: &url.URL{Scheme: "https", Host: sim.Host}, Namespaces: []string{"prod"}, Timeout: time.Minute, MaxResponseBytes: 64 << 20}
	view := &tenant.View{XC: xc.NewClient(c, s.Transport(), "test").Reader(secret.New(sim.Token)), Now: time.Now(), Limits: config.Limits{MaxWindow: 720 * time.Hour}}
	firewall := object.Ref{Kind: catalog.AppFirewall, Namespace: "prod", Name: "waf"}
	r, err := readiness.Assess(t.Context(), evidence.For(view), firewall, view.Recent(evidence.Lookback), s.ownRecords)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func TestOnlyAWriteThatMaySendNewRequestsToTheFirewallRestartsTheClock(t *testing.T) {
	t.Parallel()
	const off, blocking = `"disable_waf":{}`, attached + `,"blocked_clients":[{"metadata":{"name":"b"},"ip_prefix":"203.0.113.9/32"}]`
	for name, c := range map[string]struct {
		before, after string
		ready         bool
	}{
		"an exclusion added":   {attached, excluding(oneFix), true},
		"a client blocked":     {attached, blocking, true},
		"the firewall is new":  {off, attached, false},
		"with an exclusion":    {off, excluding(oneFix), false},
		"a skip removed":       {excluding(skipAPI), attached, false},
		"a route's WAF put on": {attached + `,"routes":[{"simple_route":{"path":{"prefix":"/api"},"advanced_options":{"disable_waf":{}}}}]`, attached, false},
	} {
		inConsole, byPlan, unexplained := newShop(c.before), newShop(c.before), newShop(c.before)
		inConsole.write(t, hoursAgo(20*24), c.before)
		inConsole.write(t, hoursAgo(1), c.after)
		byPlan.apply(t, hoursAgo(1), c.after)
		unexplained.write(t, hoursAgo(1), c.after)
		for s, ready := range map[*shop]bool{inConsole: c.ready, byPlan: c.ready, unexplained: false} {
			if r := s.assess(t); (r.Verdict == readiness.Ready) != ready {
				t.Errorf("%s, with %d records: %s, since %q", name, len(s.applied), r.Verdict, r.Reasons)
			}
		}
	}

	s := newShop(off)
	s.write(t, hoursAgo(1).Add(-10*time.Second), attached)
	s.apply(t, hoursAgo(1), excluding(oneFix))
	if r := s.assess(t); r.Verdict != readiness.InsufficientData {
		t.Errorf("attached in the console just before a plan: %s", r.Verdict)
	}
}

func TestTryingBlockingAndGoingBackDoesNotRestartTheClock(t *testing.T) {
	t.Parallel()
	monitoring, blocking := object.Doc{"monitoring": object.Doc{}}, object.Doc{"blocking": object.Doc{}}
	stricter := object.Doc{"monitoring": object.Doc{}, "enable_ai_enhancements": object.Doc{}}
	for want, last := range map[readiness.Verdict]object.Doc{readiness.Ready: monitoring, readiness.InsufficientData: stricter} {
		s, target := newShop(attached), object.Ref{Kind: catalog.AppFirewall, Namespace: "prod", Name: "waf"}
		for i, spec := range []object.Doc{blocking, last} {
			when := hoursAgo(1).Add(time.Duration(i) * time.Second)
			s.EditAs("ops@example.com", when, target.Kind, "prod", "waf", func(form sim.Doc) {
				changes := diff.Compute(object.Doc{"spec": form["spec"]}, object.Doc{"spec": spec})
				s.applied, form["spec"] = append(s.applied, &plan.Record{Time: when, Steps: []plan.SentStep{{Target: target, Changes: changes}}}), spec
			})
		}
		if r := s.assess(t); r.Verdict != want {
			t.Errorf("left as %v: %s, since %q", last, r.Verdict, r.Reasons)
		}
	}
}

//proves:ready-skip-expired lowering: A firewall is not ready on traffic that skipped it until lately
func TestTrafficThatSkippedTheFirewallUntilLatelyWasNotInspected(t *testing.T) {
	t.Parallel()
	for hours, want := range map[int]readiness.Verdict{1: readiness.InsufficientData, 30: readiness.Ready} {
		expired := newShop(excluding(skipAPI + `,"expiration_timestamp":"` + hoursAgo(hours).UTC().Format(time.RFC3339) + `"`))
		removed := newShop(excluding(skipAPI))
		removed.apply(t, hoursAgo(hours), attached)
		for _, at := range []int{70, 35, 2} { // attacks elsewhere show that the firewall was attached
			removed.Send("prod", sim.Visit{Time: hoursAgo(at), ClientIP: "203.0.113.9", Rating: 5, Signatures: []sim.Signature{{ID: "200000009"}}})
		}
		for _, s := range []*shop{expired, removed} {
			if r := s.assess(t); r.Verdict != want {
				t.Errorf("%d hours ago, with %d records: %s, since %q", hours, len(s.applied), r.Verdict, r.Reasons)
			}
		}
	}
}

func TestWhatAPartnerSeldomSendsIsFoundInItsFlood(t *testing.T) {
	t.Parallel()
	hook := func(context string) sim.Visit {
		return sim.Visit{
			Time: hoursAgo(50), ClientIP: "192.0.2.10", Path: "/hooks/pay", Rating: 3, Firewall: "waf", Monitoring: true,
			Signatures: []sim.Signature{{ID: "200000001", Context: context}},
		}
	}
	s := newShop(excluding(`"app_firewall_detection_control":{"exclude_signature_contexts":[{"signature_id":200000001,"context":"CONTEXT_PARAMETER","context_name":"note"}]}`))
	s.AddCopies(sim.Events, "prod", hook("parameter (note)").WAFEvent(), 2100, func(i int) sim.Copy { return sim.Copy{Time: hoursAgo(1).Add(-time.Duration(i) * time.Second)} })
	if r := s.assess(t); r.Verdict != readiness.Ready || r.Excluded != 2100 {
		t.Errorf("all excluded: %+v", r)
	}
	s.AddCopies(sim.Events, "prod", hook("parameter (memo)").WAFEvent(), 5, func(i int) sim.Copy { return sim.Copy{Time: hoursAgo(50 + i)} })
	if r := s.assess(t); r.Verdict != readiness.NotReady || r.WouldBlock != 5 {
		t.Errorf("five in another parameter: %+v", r)
	}
}

func TestAFirewallOnMoreSitesThanXCCountsCanBeReady(t *testing.T) {
	t.Parallel()
	s := newShop(attached)
	for i := range 105 {
		name := fmt.Sprint("a-regional-site-", i)
		s.Put(catalog.HTTPLoadBalancer, "prod", name, "{"+attached+"}")
		s.AddRecords(sim.AccessLogs, "prod", sim.Visit{LoadBalancer: name}.AccessLog())
	}
	r := s.assess(t)
	for _, u := range r.Sites {
		if r.Verdict != readiness.Ready || u.Records == 0 {
			t.Fatalf("%s, since %q; %s has %d records", r.Verdict, r.Reasons, u.Name, u.Records)
		}
	}
}

func TestSitesThatWereNotCountedAreNotTakenForIdle(t *testing.T) {
	t.Parallel()
	s := newShop(attached)
	for i := range 330 {
		name := fmt.Sprintf("site-%058d", i)
		s.Put(catalog.HTTPLoadBalancer, "prod", name, "{"+attached+"}")
		s.AddRecords(sim.AccessLogs, "prod", sim.Visit{LoadBalancer: name}.AccessLog())
	}
	r := s.assess(t)
	if r.Verdict != readiness.InsufficientData || len(s.Requests()) > 40 {
		t.Errorf("%s, since %q, after %d requests", r.Verdict, r.Reasons, len(s.Requests()))
	}
}
