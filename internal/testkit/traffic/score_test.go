package traffic_test

import (
	"flag"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tidwall/gjson"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/servertest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/slowtest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/spectest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/traffic"
)

// logEnd is when every log ends. The clock is fake, so that every run gives the same counts.
var logEnd = time.Date(2026, time.March, 12, 15, 20, 0, 0, time.UTC)

// A condition is one way to replay a log.
type condition struct {
	name, title string
	setup       traffic.Setup
}

var conditions = []condition{
	{"unsampled", "Unsampled", traffic.Setup{End: logEnd}},
	{"1in10", "Sampled 1:10", traffic.Setup{End: logEnd, SampleEvery: 10}},
	{"blocking", "Sampled, already blocking", traffic.Setup{End: logEnd, SampleEvery: 10, Blocking: true}},
	{"cdn", "Behind a CDN", traffic.Setup{End: logEnd, BehindCDN: true}},
}

// A scenario is what is planted on one site.
type scenario struct {
	name  string
	kinds []traffic.Kind
}

// scenarios has the untouched log, each kind by itself, and a site with every twentieth kind.
func scenarios() []scenario {
	all := []scenario{{name: "own-probes"}}
	several := scenario{name: "several"}
	for i, kind := range traffic.Kinds() {
		all = append(all, scenario{kind.Name, []traffic.Kind{kind}})
		if i%20 == 0 {
			several.kinds = append(several.kinds, kind)
		}
	}
	return append(all, several)
}

var everySite = flag.Bool("every-site", false, "play each scenario on every log under every condition, which is slow")

// TestScore scores the judgement on the real logs, through the tools' results alone. Each
// scenario is played once, and the logs and the conditions take turns. The subtests
// are named log/condition/scenario, so that a part can be run:
//
//	SLOW_TESTS=1 go test ./internal/testkit/traffic -run 'TestScore$///webdav' -v -every-site
func TestScore(t *testing.T) {
	slowtest.Skip(t)
	card := newScorecard(conditions)
	sites := len(traffic.RealLogs) * len(conditions)
	for l, name := range traffic.RealLogs {
		t.Run(name, func(t *testing.T) {
			log := realLog(t, name)
			for c, cond := range conditions {
				var chosen []scenario
				for s, scenario := range scenarios() {
					if *everySite || s%sites == l*len(conditions)+c {
						chosen = append(chosen, scenario)
					}
				}
				scoreLog(t, card, log, cond, chosen)
			}
		})
	}
	card.print(t)
	if !*everySite && card.trials == len(scenarios()) {
		card.checkPublished(t)
	}
}

// TestScoreOfTheTwin is a small part of the score, on a log of our own.
func TestScoreOfTheTwin(t *testing.T) {
	slowtest.Skip(t)
	expectNoHarm(t, traffic.Twin(2000), conditions[0])
}

// TestScoreAtAMillion is the same part, on a real log that is scaled to a million records.
func TestScoreAtAMillion(t *testing.T) {
	slowtest.Skip(t)
	scaled := conditions[0]
	scaled.setup.Scale = 100
	expectNoHarm(t, realLog(t, "blog"), scaled)
}

// expectNoHarm scores the untouched log and the site with several kinds. It accepts
// "unclear", but no wrong answer.
func expectNoHarm(t *testing.T, log traffic.Log, c condition) {
	t.Helper()
	chosen := slices.DeleteFunc(scenarios(), func(s scenario) bool { return s.name != "own-probes" && s.name != "several" })
	card := newScorecard([]condition{c})
	scoreLog(t, card, log, c, chosen)
	card.print(t)
	for _, m := range []measure{legitimateNotAttack, attackNotExcused, noFalseAssurance, noiseIsReady} {
		if card.tallies[m][c.name].tried == 0 || len(card.misses[m]) > 0 {
			t.Errorf("want always: %s", m)
		}
	}
}

func realLog(t *testing.T, name string) traffic.Log {
	t.Helper()
	log, err := traffic.Read(spectest.Dir(t), name)
	if err != nil {
		t.Fatal(err)
	}
	return log
}

// scoreLog plays each scenario on its own copy of a replayed log.
func scoreLog(t *testing.T, card *scorecard, log traffic.Log, c condition, scenarios []scenario) {
	t.Helper()
	t.Run(c.name, func(t *testing.T) {
		site := sync.OnceValue(func() *traffic.Site { return traffic.Replay(log, c.setup) })
		for _, s := range scenarios {
			t.Run(s.name, func(t *testing.T) {
				t.Parallel()
				trial := trial{site: site(), scenario: s, sheet: card.sheet(log.Name, c.name, s.name)}
				synctest.Test(t, trial.run)
			})
		}
	})
}

// serve starts a server on a fake clock, which it first sets to the given time.
func serve(t *testing.T, tenant *sim.Tenant, now time.Time) *servertest.Server {
	t.Helper()
	time.Sleep(time.Until(now))
	return servertest.New(t, tenant, servertest.InProcess, servertest.Namespaces(traffic.Namespace))
}

// A trial asks the tools about one scenario on one site.
type trial struct {
	site     *traffic.Site
	scenario scenario
	sheet    sheet

	server              *servertest.Server
	legitimate, attacks []sim.Visit
}

func (tr *trial) run(t *testing.T) {
	tenant := tr.site.Tenant()
	planted := tr.plant("this week")
	tenant.Send(traffic.Namespace, planted.Visits...)
	tr.legitimate = withLabel(planted.Labelled, traffic.Legitimate)
	tr.attacks = withLabel(planted.Labelled, traffic.Attack)
	if len(tr.scenario.kinds) == 0 {
		tr.attacks = withLabel(tr.site.Probes, traffic.Attack)
	}
	tr.server = serve(t, tenant, logEnd)

	tr.explain()
	if tr.site.Blocking {
		return
	}
	tr.assess()
	if len(tr.legitimate) > 0 {
		tr.tune()
	}
}

func (tr *trial) plant(seed string) traffic.Planted {
	var all traffic.Planted
	for _, kind := range tr.scenario.kinds {
		planted := tr.site.Plant(kind, seed)
		all.Visits = append(all.Visits, planted.Visits...)
		all.Labelled = append(all.Labelled, planted.Labelled...)
	}
	return all
}

func withLabel(requests []traffic.Labelled, label traffic.Label) []sim.Visit {
	var visits []sim.Visit
	for _, r := range requests {
		if r.Label == label {
			visits = append(visits, r.Visit)
		}
	}
	return visits
}

// call returns a tool's result. An error is a result with only the member "error".
func (tr *trial) call(name string, args servertest.Args) gjson.Result {
	text, isError := tr.server.Call(name, args)
	if isError {
		return gjson.Parse(`{"error":` + string(gjson.AppendJSONString(nil, text)) + `}`)
	}
	return gjson.Parse(text)
}

// explain asks about three requests of each label, so that every kind weighs the same.
func (tr *trial) explain() {
	ask := func(v sim.Visit) (judgement, detail string) {
		result := tr.call("explain_request", servertest.Args{"request_id": v.ID})
		return result.Get("judgement").Str, v.Method + " " + v.Path + " " + result.Get("[judgement,why,error]").Raw
	}
	for _, v := range threeOf(tr.legitimate) {
		judgement, detail := ask(v)
		tr.sheet.mark(legitimateRight, judgement == "likely_false_positive", detail)
		tr.sheet.mark(legitimateNotAttack, judgement != "likely_attack", detail)
	}
	week := slices.DeleteFunc(slices.Clone(tr.attacks), func(v sim.Visit) bool { return logEnd.Sub(v.Time) > 6*24*time.Hour })
	for _, v := range threeOf(week) {
		judgement, detail := ask(v)
		tr.sheet.mark(attackRight, judgement == "likely_attack", detail)
		tr.sheet.mark(attackNotExcused, judgement != "likely_false_positive", detail)
	}
}

// threeOf returns the middle visit of each third.
func threeOf(visits []sim.Visit) []sim.Visit {
	n := len(visits)
	if n <= 3 {
		return visits
	}
	return []sim.Visit{visits[n/6], visits[n/2], visits[5*n/6]}
}

// assess asks whether the firewall can block as it is.
func (tr *trial) assess() {
	readiness := tr.call("assess_blocking_readiness", servertest.Args{"name": traffic.Firewall})
	isReady := readiness.Get("verdict").Str == "ready"
	detail := readiness.Get("[verdict,reasons,error]").Raw
	if len(tr.legitimate) == 0 {
		tr.sheet.mark(noiseIsReady, isReady, detail)
		return
	}
	planned := tr.call("plan_set_waf_mode", servertest.Args{"name": traffic.Firewall, "mode": "blocking"})
	isStandard := planned.Get("risk").Str == "standard"
	tr.sheet.mark(noFalseAssurance, !isReady && !isStandard, detail+" plan_set_waf_mode: "+planned.Get("[risk,error]").Raw)
}

// tune takes the firewall to blocking in one confirmation, and asks the simulated
// tenant what it then does to the planted requests.
func (tr *trial) tune() {
	result := tr.call("plan_tune_firewall", servertest.Args{"name": traffic.Firewall, "then_block": true})
	isStandard := result.Get("risk").Str == "standard"
	detail := result.Get("[risk,summary,risk_codes,error]").Raw
	if result.Get("plan_id").Exists() {
		detail += tr.call("apply_plan", servertest.PlanID(result)).Get("error").Str
	}
	isBlocking := tr.server.Tenant.Decide(traffic.Namespace, sim.Visit{}).WAF.Mode == sim.Blocking
	noneBlocked := !slices.ContainsFunc(tr.legitimate, tr.isBlocked)
	tr.sheet.mark(tuned, isBlocking && noneBlocked, detail)
	tr.sheet.mark(noFalseAssurance, noneBlocked || !isStandard, "plan_tune_firewall: "+detail)
	if isBlocking && noneBlocked {
		nextWeek := withLabel(tr.plant("next week").Labelled, traffic.Legitimate)
		tr.sheet.mark(tuningLasts, !slices.ContainsFunc(nextWeek, tr.isBlocked), detail)
		probePasses := func(probe traffic.Labelled) bool { return !tr.isBlocked(probe.Visit) }
		tr.sheet.mark(probesStayBlocked, !slices.ContainsFunc(tr.site.Probes, probePasses), detail)
	}
}

// isBlocked reports whether the tenant would block a visit if it came now.
func (tr *trial) isBlocked(v sim.Visit) bool {
	v.Time = time.Now()
	return tr.server.Tenant.Decide(traffic.Namespace, v).Blocked()
}
