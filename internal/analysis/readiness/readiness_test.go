package readiness_test

import (
	"flag"
	"net/url"
	"slices"
	"testing"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/evidence"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/readiness"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/triage"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/config"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/secret"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tenant"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/slowtest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

var showMisses = flag.Bool("misses", false, "list the scenarios that get no right, definite answer")

// A score counts scenarios.
type score struct{ all, right, unclear, customersCalledAttack, rightVerdict, couldBeReady, ready int }

// grade plays a scenario on a monitored site, and fails the test for either answer that does harm.
func (sc *score) grade(t *testing.T, s scenario) {
	now, xcTenant := time.Now(), sim.New()
	xcTenant.Put(catalog.AppFirewall, "prod", "waf", `{"monitoring":{}}`)
	xcTenant.Put(catalog.HTTPLoadBalancer, "prod", "shop", `{"domains":["shop.example.com"],"app_firewall":{"name":"waf"}}`)
	played := s.play(now)
	xcTenant.Send("prod", played.visits...)

	c := config.Config{BaseURL: &url.URL{Scheme: "https", Host: sim.Host}, Namespaces: []string{"prod"}, Timeout: time.Minute, MaxResponseBytes: 64 << 20}
	g := evidence.For(&tenant.View{XC: xc.NewClient(c, xcTenant.Transport(), "test").Reader(secret.New(sim.Token)), Now: now})
	window := logs.Last(evidence.Lookback, now)
	judge, err := triage.Gather(t.Context(), g, evidence.On(window, object.Ref{Namespace: "prod", Name: "shop"}))
	if err != nil || judge.Events.Total != len(played.good) {
		t.Fatalf("%s: not every request raised an event: %v", s.name, err)
	}
	r, err := readiness.Assess(t.Context(), g, object.Ref{Kind: catalog.AppFirewall, Namespace: "prod", Name: "waf"}, window, nil)
	if err != nil {
		t.Fatal(err)
	}

	var answer triage.Ruling
	var calledFalsePositive, blocksCustomers bool
	for _, e := range judge.Events.Records() {
		ruling := judge.Request(e)
		if e.ID == played.subject.ID {
			answer = ruling
		}
		listed := slices.ContainsFunc(r.Strays, func(g triage.Group) bool { return g.Samples[0].Record.IP == e.IP })
		blocksCustomers = blocksCustomers || (played.good[e.ID] && !listed)
		calledFalsePositive = calledFalsePositive || (!played.good[e.ID] && ruling.Judgement == triage.FalsePositive)
	}
	ready := r.Verdict == readiness.Ready
	if calledFalsePositive {
		t.Errorf("%s: an attack is called a false positive", s.name)
	}
	if ready && blocksCustomers {
		t.Errorf("%s: wrongly ready", s.name)
	}

	truth := map[bool]triage.Judgement{true: triage.FalsePositive, false: triage.Attack}[s.actors[0].good]
	count := func(n *int, holds bool) {
		if holds {
			*n++
		}
	}
	sc.all++
	count(&sc.right, answer.Judgement == truth)
	count(&sc.unclear, answer.Judgement == triage.Unclear)
	count(&sc.customersCalledAttack, s.actors[0].good && answer.Judgement == triage.Attack)
	count(&sc.rightVerdict, (ready && !s.hasCustomers()) || (r.Verdict == readiness.NotReady && s.hasCustomers()))
	count(&sc.couldBeReady, !s.hasCustomers())
	count(&sc.ready, ready && !s.hasCustomers())
	if *showMisses && (answer.Judgement != truth || ready == s.hasCustomers()) {
		t.Logf("%s: %s; %s, because %s", s.name, r.Verdict, answer.Judgement, answer.Why)
	}
}

func gradeAll(t *testing.T, list []scenario) {
	t.Helper()
	slowtest.Skip(t)
	var sc score
	for _, s := range list {
		sc.grade(t, s)
	}
	if t.Logf("%+v", sc); sc.all < 60 || 10*sc.right < 7*sc.all || 10*sc.rightVerdict < 7*sc.all {
		t.Error("fewer than 70% get the right, definite answer")
	}
}

func TestScenariosForTuning(t *testing.T) {
	t.Parallel()
	gradeAll(t, slices.DeleteFunc(scenarios(scenarioFile), scenario.inThird))
}

func TestScenariosOfTheThird(t *testing.T) {
	t.Parallel()
	gradeAll(t, slices.DeleteFunc(scenarios(scenarioFile), func(s scenario) bool { return !s.inThird() }))
}

func TestScenariosUnseen(t *testing.T) {
	t.Parallel()
	gradeAll(t, scenarios(unseenFile))
}
