package triage

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
)

var now = time.Date(2026, 3, 10, 12, 0, 0, 0, time.UTC)

// tripped is a request that signature 2000000nn would have blocked.
func tripped(client, signature, rating int, path string) logs.Event {
	e := logs.Event{Type: logs.TypeWAF, Outcome: logs.WouldBlock, Rating: rating}
	e.IP, e.Domain, e.Method, e.Path = fmt.Sprint("192.0.2.", client), "shop.example.com", "POST", logs.Text(path)
	e.Signatures = []logs.Finding{{ID: fmt.Sprint(200000000 + signature), Context: "parameter (q)"}}
	return e
}

func in(context string, e logs.Event) logs.Event {
	e.Signatures[0].Context = logs.Text(context)
	return e
}

func times(n int, event func(i int) logs.Event) []logs.Event {
	events := make([]logs.Event, n)
	for i := range events {
		events[i] = event(i)
	}
	return events
}

func TestJudgementAndVerdict(t *testing.T) {
	for name, c := range map[string]struct {
		events    []logs.Event
		judgement Judgement
		verdict   Verdict
	}{
		"many clients in one place":        {times(5, func(i int) logs.Event { return tripped(i, 1, 4, "/a") }), FalsePositive, NotReady},
		"a few that the WAF doubts":        {times(3, func(i int) logs.Event { return tripped(i, 1, 3, "/a") }), FalsePositive, NotReady},
		"one input on paths with ids":      {times(5, func(i int) logs.Event { return tripped(i, 1, 3, fmt.Sprint("/orders/", i)) }), FalsePositive, NotReady},
		"many clients that may be bots":    {times(9, func(i int) logs.Event { return tripped(i, 1, 5, "/a") }), Unclear, NotReady},
		"one partner that keeps coming":    {times(10, func(int) logs.Event { return tripped(1, 1, 3, "/a") }), Unclear, NotReady},
		"one doubtful request":             {times(1, func(int) logs.Event { return tripped(1, 1, 3, "/a") }), Unclear, Ready},
		"one insistent attacker":           {times(50, func(int) logs.Event { return tripped(1, 1, 5, "/a") }), Attack, Ready},
		"the same, rated 4":                {times(5, func(i int) logs.Event { return tripped(i, 1, 4, fmt.Sprint("/orders/", i)) }), FalsePositive, NotReady},
		"editors with three signatures":    {times(30, func(i int) logs.Event { return tripped(i/3, 1+i%3, 2, "/a") }), FalsePositive, NotReady},
		"the same editors, rated 4":        {times(30, func(i int) logs.Event { return tripped(i/3, 1+i%3, 4, "/a") }), FalsePositive, NotReady},
		"editors in three inputs":          {times(30, func(i int) logs.Event { return in(fmt.Sprint("parameter (", i%3, ")"), tripped(i/3, 1+i%3, 2, "/a")) }), FalsePositive, NotReady},
		"scanners that share their tricks": {times(30, func(i int) logs.Event { return tripped(i/3, 1+i%3, 5, "/a") }), Attack, Ready},
		"scanners of well-known files":     {times(30, func(i int) logs.Event { return in("url", tripped(i/3, 1+i%3, 4, fmt.Sprint("/", i%3))) }), Attack, Ready},
		"one probe on many paths":          {times(30, func(i int) logs.Event { return in("url", tripped(i, 1, 4, fmt.Sprint("/", i))) }), Attack, Ready},
		"a campaign from many clients": {times(9, func(i int) logs.Event {
			e := tripped(i, 1, 3, "/a")
			e.ThreatCampaigns = []string{"Log4Shell"}
			return e
		}), Attack, Ready},
	} {
		for _, g := range Weigh(c.events).Groups() {
			if g.Judgement != c.judgement {
				t.Errorf("%s: got %s (%s), want %s", name, g.Judgement, g.Why, c.judgement)
			}
		}
		if r := Assess(Trial{Stopped: c.events, Users: 1, Requests: 1000}); r.Verdict != c.verdict {
			t.Errorf("%s: got %s %q, want %s", name, r.Verdict, r.Reasons, c.verdict)
		}
	}
}

func TestReadyNeedsEvidence(t *testing.T) {
	for _, trial := range []Trial{{}, {Users: 1}, {Users: 1, Requests: 1}, {Users: 1, Requests: 1000, Unread: true}} {
		if r := Assess(trial); r.Verdict != InsufficientData || len(r.Reasons) != 1 {
			t.Errorf("%+v: got %s %q", trial, r.Verdict, r.Reasons)
		}
	}
}

func TestAnAttackCannotHideBehindAFalsePositive(t *testing.T) {
	attack := tripped(99, 1, 5, "/a")
	attack.Signatures = append(attack.Signatures, logs.Finding{ID: "200000002", Context: "parameter (q)"})
	x := Explain(attack, times(20, func(i int) logs.Event { return tripped(i, 1, 3, "/a") }))
	if x.Judgement != Attack || *x.OtherClients != 0 || !strings.Contains(Next(attack, x.Judgement, ""), "do not add an exclusion") {
		t.Errorf("got %+v", x)
	}
}

func TestCausesOfErrors(t *testing.T) {
	for details, want := range map[string]string{
		"via_upstream":        "origin: the origin itself",
		"no_healthy_upstream": "origin: no origin server passes",
		"upstream_reset_before_response_started{remote_connection_failure,delayed_connect_error:_111}": "origin: XC could not connect",
		"upstream_reset_before_response_started{connection failure,TLS error: WRONG_VERSION_NUMBER}":   "origin: the TLS handshake",
		"upstream_reset_before_response_started{connection_termination}":                               "origin: the origin closed",
		"upstream_reset_before_response_started{overflow}":                                             "xc: the circuit breaker",
		"upstream_response_timeout": "origin: the origin did not answer",
		"route_not_found":           "xc: no domain or route",
		"ext_authz_denied":          "xc: a service policy",
		"something_new":             "unknown: ",
		"":                          "unknown: ",
	} {
		if r := causeOf(logs.Access{Details: details}); !strings.HasPrefix(r.Side+": "+r.Cause, want) {
			t.Errorf("%q: got %+v, want %s", details, r, want)
		}
	}
}

func TestChangesBeforeAFailureAreWritesThatSucceeded(t *testing.T) {
	call := func(before time.Duration, path string, status int) logs.Audit {
		return logs.Audit{Time: now.Add(-before), Path: "/api/" + path, Status: status}
	}
	const pool = "config/namespaces/prod/origin_pools/a"
	change := call(time.Minute, pool, 200)
	log := []logs.Audit{call(-time.Minute, pool, 200), call(0, pool, 409), change, call(3*time.Hour, pool, 200)}
	f := Failure{Since: now}
	if f.Blame(log); !slices.Equal(f.Changes, []logs.Audit{change}) {
		t.Errorf("got %+v", f.Changes)
	}
}

func TestABurstLeavesOutStraysAndKeepsASteadyTrickle(t *testing.T) {
	for name, c := range map[string]struct {
		minutes []int
		want    int
	}{
		"one":                 {[]int{7}, 7},
		"a trickle":           {[]int{0, 60, 150, 200, 310, 360}, 0},
		"strays on each side": {[]int{0, 850, 900, 900, 901, 901, 901, 902, 902, 902, 903, 903, 903, 904, 904, 905, 1400}, 900},
	} {
		var timeline []logs.Period
		for _, m := range c.minutes {
			timeline = append(timeline, logs.Period{Start: now.Add(time.Duration(m) * time.Minute), Count: 1})
		}
		if got := Burst(timeline, 0)[0].Start.Sub(now); got != time.Duration(c.want)*time.Minute {
			t.Errorf("%s: it began after %v", name, got)
		}
	}
}
