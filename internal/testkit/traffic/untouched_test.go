package traffic_test

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/servertest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/slowtest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/traffic"
)

// Nobody floods the real logs, and nothing in them is blocked by mistake.
func TestUntouchedLogsRaiseNoAlarm(t *testing.T) {
	slowtest.Skip(t)
	for _, name := range traffic.RealLogs {
		for _, c := range conditions[:2] {
			t.Run(name+"/"+c.name, func(t *testing.T) { expectNoAlarm(t, realLog(t, name), c.setup, 12) })
		}
	}
}

func TestUntouchedTwinRaisesNoAlarm(t *testing.T) {
	expectNoAlarm(t, traffic.Twin(2000), conditions[0].setup, 2)
}

// expectNoAlarm asks the spike tool and the briefing just after each of the log's n
// busiest minutes, when a false alarm is likeliest.
func expectNoAlarm(t *testing.T, log traffic.Log, setup traffic.Setup, n int) {
	t.Helper()
	falseAlarms := []string{"customers_blocked", "customers_rate_limited", "flood", "login_abuse", "traffic_gone", "false_positive"}
	site := traffic.Replay(log, setup)
	synctest.Test(t, func(t *testing.T) {
		server := serve(t, site.Tenant(), site.Start)
		for _, minute := range busiestMinutes(log, n) {
			time.Sleep(time.Until(site.Start.Add(minute + 2*time.Minute)))
			spike := server.OK("analyze_traffic_spike", servertest.Args{"load_balancer": traffic.LoadBalancer})
			if strings.HasPrefix(spike.Get("next.tool").Str, "plan_") {
				t.Errorf("after %s, the spike tool recommends %s", minute, spike.Get("next"))
			}
			for _, finding := range server.OK("security_briefing", servertest.Args{}).Get("findings").Array() {
				if slices.Contains(falseAlarms, finding.Get("kind").Str) {
					t.Errorf("after %s, the briefing finds %s", minute, finding)
				}
			}
		}
	})
}

// busiestMinutes returns, in order, the start of the n busiest minutes after the log's
// first day, no two within two hours.
func busiestMinutes(log traffic.Log, n int) []time.Duration {
	counts := map[time.Duration]int{}
	for _, r := range log.Requests {
		counts[time.Duration(r.Seconds/60)*time.Minute]++
	}
	busiestFirst := slices.SortedFunc(maps.Keys(counts), func(a, b time.Duration) int {
		return cmp.Or(counts[b]-counts[a], cmp.Compare(a, b))
	})
	var chosen []time.Duration
	for _, minute := range busiestFirst {
		isNear := func(other time.Duration) bool { return (minute - other).Abs() < 2*time.Hour }
		if len(chosen) < n && minute > 24*time.Hour && !slices.ContainsFunc(chosen, isNear) {
			chosen = append(chosen, minute)
		}
	}
	slices.Sort(chosen)
	return chosen
}
