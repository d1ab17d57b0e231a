package activity

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
)

var now = time.Date(2026, 3, 10, 12, 0, 0, 0, time.UTC)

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
		if r := ReasonFor(logs.Access{Details: details}); !strings.HasPrefix(r.Side+": "+r.Cause, want) {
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
	if f.SetRecentChanges(log); !slices.Equal(f.Changes, []logs.Audit{change}) {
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
