package tools_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/servertest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/slowtest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
)

const spikeTool = "analyze_traffic_spike"

// steadySite has prod/shop, with a request every five minutes for two days from fifty customers.
func steadySite(t *testing.T) *servertest.Server {
	t.Helper()
	s := emptyCompany(t)
	addSite(s, "shop")
	logTraffic(s, sim.Visit{}, 576, 48*time.Hour, 0, func(i int) string { return fmt.Sprint("192.0.2.", 1+i%50) })
	return s
}

// logTraffic logs n records like a visit, evenly from one age to another.
func logTraffic(s *servertest.Server, like sim.Visit, n int, from, to time.Duration, client func(i int) string) {
	start := time.Now().Add(-from)
	s.Tenant.AddCopies(sim.AccessLogs, "prod", like.AccessLog(), n, func(i int) sim.Copy {
		return sim.Copy{Time: start.Add((from - to) / time.Duration(n) * time.Duration(i)), ClientIP: client(i)}
	})
}

func fromBots(n int) func(int) string {
	return func(i int) string { return fmt.Sprintf("203.0.%d.%d", 113+i%n/250, 1+i%n%250) }
}

func TestTheSamplesFloodIsFoundAndCanBeStopped(t *testing.T) {
	t.Parallel()
	now := time.Now()
	s := serve(t, sim.Sample(now))
	got := s.OK(spikeTool, onLB("preview"))
	isBrief(t, got)
	holds(t, got, "spike", "ongoing", "who.path.0.value", sim.FloodPath, "who.src_ip.0.requests", "1500", "measures.0.clients_served_before", "0",
		"next.arguments.client", "198.51.100.200,198.51.100.201,198.51.100.202,198.51.100.203")
	if early := now.Add(-20 * time.Minute).Sub(got.Get("onset").Time()); early < 0 || early > time.Minute {
		t.Errorf("the onset is %v early", early)
	}
	if shared := got.Get(`measures.#(what%"block ja4:*").clients_served_before`).Int(); shared < 50 {
		t.Errorf("a browser's fingerprint is shared by only %d", shared)
	}
	for _, plan := range got.Get("measures.#.plan").Array() {
		makeCall(t, s, plan)
	}
	s.OK("apply_plan", servertest.PlanID(makeCall(t, s, got.Get("next"))))
	got = s.OK(spikeTool, onLB("preview"))
	mentions(t, got.Get("summary").Str, "already stops most")
	holds(t, got, "next.tool", "investigate_client")
	makeCall(t, s, got.Get("next"))
	holds(t, s.OK(spikeTool, onLB("shop")), "spike", "none", "next", "")
}

func TestTheMeasureFitsTheFlood(t *testing.T) {
	slowtest.Skip(t)
	t.Parallel()
	const botJA4 = "t13d1812h1_9b7e5d1c3f0a_1e2a42d68c0f"
	office := func(int) string { return "192.0.2.7" }
	for name, c := range map[string]struct {
		like          sim.Visit
		client        func(int) string
		tool, blocked string
	}{
		"the largest hundred are few of a network": {sim.Visit{ASN: 64511}, fromBots(600), "plan_block_client", "AS64511"},
		"a tool in the customers' network":         {sim.Visit{JA4: botJA4}, fromBots(600), "plan_block_client", "ja4:" + botJA4},
		"a crowd like the customers":               {sim.Visit{}, fromBots(600), "investigate_client", ""},
		"an office":                                {sim.Visit{}, office, "investigate_client", ""},
		"a carrier's translator":                   {sim.Visit{}, func(int) string { return "100.64.0.7" }, "plan_set_rate_limit", ""},
		"a few strangers":                          {sim.Visit{}, fromBots(2), "plan_block_client", "203.0.113.1,203.0.113.2"},
		"too many strangers to name":               {sim.Visit{SampleRate: 0.01}, fromBots(60), "plan_set_rate_limit", ""},
		"denied already":                           {sim.Visit{Status: 403, Details: "ext_authz_denied"}, fromBots(2), "investigate_client", ""},
	} {
		t.Run(name, func(t *testing.T) {
			s := steadySite(t)
			if c.like.SampleRate == 0 {
				c.like.SampleRate = 0.1
			}
			logTraffic(s, c.like, 600, 10*time.Minute, 0, c.client)
			got := s.OK(spikeTool, onLB("shop"))
			holds(t, got, "spike", "ongoing", "next.tool", c.tool, "next.arguments.client", c.blocked)
			if sent, counted := 600/c.like.SampleRate, got.Get("requests").Float(); counted < sent || counted > sent+10 {
				t.Errorf("counted %v of %v requests", counted, sent)
			}
			makeCall(t, s, got.Get("next"))
		})
	}
}

func TestASpikeIsMeasuredAgainstTheDaysBefore(t *testing.T) {
	t.Parallel()
	s := steadySite(t)
	logTraffic(s, sim.Visit{SampleRate: 0.001}, 2, 3*time.Hour, 3*time.Hour-time.Minute, fromBots(2))
	holds(t, s.OK(spikeTool, onLB("shop")), "spike", "none") // two records are no flood, whatever their rate

	logTraffic(s, sim.Visit{SampleRate: 0.01}, 200, 2*time.Hour, time.Hour, fromBots(2))
	holds(t, s.OK(spikeTool, servertest.Args{"load_balancer": "shop", "start": "110m", "end": "70m"}), "spike", "outlasts_window", "began_before_window", "true")

	logTraffic(s, sim.Visit{SampleRate: 0.01}, 200, 25*time.Hour, 24*time.Hour, fromBots(2))
	holds(t, s.OK(spikeTool, onLB("shop")), "spike", "over", "baseline_per_minute", "0.2", "next.tool", "investigate_client")
}

func TestAFloodWhoseBlockHasExpiredIsNotCalledStopped(t *testing.T) {
	t.Parallel()
	s := steadySite(t)
	logTraffic(s, sim.Visit{SampleRate: 0.1, Status: 403, Details: "ext_authz_denied"}, 600, 65*time.Minute, 5*time.Minute, fromBots(2))
	logTraffic(s, sim.Visit{SampleRate: 0.1}, 50, 5*time.Minute, 0, fromBots(2))
	holds(t, s.OK(spikeTool, onLB("shop")), "already_stopped", "6000", "next.arguments.client", "203.0.113.1,203.0.113.2")
}

func TestNoLargerSpikeHidesAnother(t *testing.T) {
	t.Parallel()
	s := steadySite(t)
	logTraffic(s, sim.Visit{SampleRate: 0.0001}, 2, 5*time.Hour, 5*time.Hour-time.Minute, fromBots(2))
	logTraffic(s, sim.Visit{SampleRate: 0.1}, 300, 3*time.Hour, 170*time.Minute, fromBots(2))
	holds(t, s.OK(spikeTool, onLB("shop")), "spike", "over", "who.src_ip.0.requests", "1500")

	logTraffic(s, sim.Visit{SampleRate: 0.1}, 100, 10*time.Minute, 0, func(int) string { return "198.51.100.9" })
	got := s.OK(spikeTool, onLB("shop"))
	holds(t, got, "spike", "ongoing", "next.arguments.client", "198.51.100.9")
	mentions(t, got.Get("summary").Str, "other spikes")
}

func TestAShortFloodShowsInALongWindow(t *testing.T) {
	t.Parallel()
	s := steadySite(t)
	logTraffic(s, sim.Visit{}, 600, 3*time.Hour, 3*time.Hour-2*time.Minute, fromBots(2))
	holds(t, s.OK(spikeTool, servertest.Args{"load_balancer": "shop", "start": "4d"}), "spike", "over")
}

func TestFloodersWhoVisitedBeforeAreNamedButNotRecommended(t *testing.T) {
	t.Parallel()
	s := steadySite(t)
	logTraffic(s, sim.Visit{Path: "/account"}, 2, 30*time.Hour, 29*time.Hour, fromBots(2))
	logTraffic(s, sim.Visit{SampleRate: 0.1}, 600, 10*time.Minute, 0, fromBots(2))
	got := s.OK(spikeTool, onLB("shop"))
	holds(t, got, "measures.0.plan.arguments.client", "203.0.113.1,203.0.113.2", "measures.0.clients_served_before", "2", "next.tool", "investigate_client")
	mentions(t, got.Get("summary").Str, "203.0.113.1", "2 ordinary clients")
}

func TestAFloodThatFillsTheWindowIsNotItsOwnBaseline(t *testing.T) {
	t.Parallel()
	s := steadySite(t)
	logTraffic(s, sim.Visit{SampleRate: 0.01}, 900, 14*time.Hour, 0, fromBots(2))
	got := s.OK(spikeTool, onLB("shop"))
	holds(t, got, "spike", "ongoing", "began_before_window", "true")
	holds(t, makeCall(t, s, got.Get("next")), "began_before_window", "", "next.arguments.client", "203.0.113.1,203.0.113.2")
}

func TestNoSpikeNeedsLogs(t *testing.T) {
	t.Parallel()
	s := emptyCompany(t, func(setup *servertest.Setup) { setup.Mode, setup.EnableWrites = "", "" })
	addSite(s, "shop")
	holds(t, s.OK(spikeTool, onLB("shop")), "spike", "unknown")
	logTraffic(s, sim.Visit{}, 72, 5*time.Hour, 0, fromBots(9))
	holds(t, s.OK(spikeTool, onLB("shop")), "spike", "unknown")

	logTraffic(s, sim.Visit{ASN: 64511}, 400, 5*time.Minute, 0, func(int) string { return "198.51.100.9" })
	s.Tenant.Inject(sim.Fault{Op: catalog.DoSMitigationRules, Status: http.StatusForbidden})
	got := s.OK(spikeTool, onLB("shop"))
	holds(t, got, "spike", "ongoing", "measures.0.clients_served_before", "")
	mentions(t, got.Get("incomplete").Raw, "DDoS rules")
	if strings.Contains(got.Raw, "plan_") {
		t.Errorf("a server that only reads recommends a plan: %s", got.Raw)
	}
}
