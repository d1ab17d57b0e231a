package web

import (
	"strings"
	"testing"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
)

func drawImpact(t *testing.T, i plan.Impact) string {
	t.Helper()
	var page strings.Builder
	if err := impact(&i).Render(&page); err != nil {
		t.Fatal(err)
	}
	return page.String()
}

func TestTheChartSpansTheReplayedTimeAndNoMore(t *testing.T) {
	t.Parallel()
	midnight := time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)
	page := drawImpact(t, plan.Impact{
		Start:    midnight.Add(90 * time.Minute),
		End:      midnight.Add(7 * time.Hour),
		Timeline: plan.Timeline{Start: midnight, StepSeconds: 6 * 3600, Stopped: []int{1, 2}},
	})
	for _, want := range []string{">1 Jan 01:30 UTC</time>", ">1 Jan 07:00 UTC</time>"} {
		if !strings.Contains(page, want) {
			t.Errorf("%q is missing from %s", want, page)
		}
	}
}

func TestRequestsThatPassTodayAreNotCalledNewlyLetThrough(t *testing.T) {
	t.Parallel()
	for monitored, want := range map[int64]string{
		0:  "61 requests</strong> newly let through",
		1:  "61 requests</strong> let through, 1 of them already today, since the firewall only monitors",
		61: "61 requests</strong> let through, as they are today, since the firewall only monitors",
	} {
		page := drawImpact(t, plan.Impact{Status: plan.Measured, Freed: plan.Flips{Requests: 61, Clients: 3}, FreedMonitored: monitored})
		if !strings.Contains(page, want) {
			t.Errorf("%q is missing from %s", want, page)
		}
	}
}
