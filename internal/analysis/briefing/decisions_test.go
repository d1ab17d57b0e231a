package briefing

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/posture"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/triage"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
)

var midnight = time.Date(2030, 1, 9, 0, 0, 0, 0, time.UTC)

func TestWhichLimitSlowsPasswordGuessing(t *testing.T) {
	cases := []struct {
		name string
		// Two clients together send perMinute sign-ins, for so many minutes.
		perMinute, minutes int
		weight             float64
		want               RateLimit
	}{
		{"fast", 60, 10, 1, RateLimit{10, time.Minute}},
		{"fast, and half are logged", 60, 10, 2, RateLimit{10, time.Minute}},
		{"fast, and a tenth are logged", 60, 10, 10, RateLimit{100, time.Hour}},
		{"fast, and a hundredth are logged", 600, 10, 100, RateLimit{500, time.Hour}},
		{"too few for a limit that the log can show", 60, 10, 100, RateLimit{}},
		{"steady", 10, 120, 1, RateLimit{100, time.Hour}},
		{"slow", 2, 600, 1, RateLimit{}},
	}
	for _, c := range cases {
		attempts := logs.Counts{Step: time.Minute}
		for minute := range c.minutes {
			attempts.Timeline = append(attempts.Timeline, logs.Period{Start: midnight.Add(time.Duration(minute) * time.Minute), Count: c.perMinute})
			attempts.Total += c.perMinute
		}
		attempts.Groups = map[string][]logs.Group{"src_ip": {{Count: attempts.Total / 2}}}
		if got := chooseSignInLimit(attempts, c.weight); got != c.want {
			t.Errorf("%s: got %v, want %v", c.name, got, c.want)
		}
	}
}

func TestHowSevereAFalsePositiveIs(t *testing.T) {
	cases := []struct {
		name    string
		outcome logs.Outcome
		before  *int
		want    posture.Severity
	}{
		{"blocked and new", logs.Blocked, new(0), posture.High},
		{"blocked and tripled", logs.Blocked, new(10), posture.High},
		{"blocked as before", logs.Blocked, new(11), posture.Medium},
		{"blocked, and nothing to compare with", logs.Blocked, nil, posture.Medium},
		{"monitored and new", logs.WouldBlock, new(0), posture.Medium},
		{"monitored as before", logs.WouldBlock, new(30), posture.Low},
	}
	for _, c := range cases {
		fp := falsePositive{example: logs.Event{Outcome: c.outcome}, before: c.before}
		fp.Requests = 30
		if got := fp.finding().Severity; got != c.want {
			t.Errorf("%s: got %s, want %s", c.name, got, c.want)
		}
	}
}

func TestWhoseDenialIsAFinding(t *testing.T) {
	cases := []struct {
		name  string
		roles []triage.Role
		// want is empty if there is no finding.
		want posture.Severity
	}{
		{"two visitors", []triage.Role{triage.Visitor, triage.Visitor, triage.Unknown}, ""},
		{"three visitors", []triage.Role{triage.Visitor, triage.Visitor, triage.Visitor}, posture.High},
		{"one partner", []triage.Role{triage.Attacker, triage.Partner}, posture.Medium},
		{"one office", []triage.Role{triage.Shared}, posture.Medium},
		{"crawlers", []triage.Role{triage.Crawler, triage.Crawler, triage.Crawler}, ""},
	}
	for _, c := range cases {
		denied := denials{clients: map[string]bool{}}
		clients := map[string]triage.Client{}
		for i, role := range c.roles {
			var event logs.Event
			event.IP = fmt.Sprint("192.0.2.", 1+i)
			denied.examples = append(denied.examples, &event)
			denied.clients[event.IP] = true
			clients[event.IP] = triage.Client{Role: role}
		}
		got, _ := denied.finding(denier{kind: CustomersBlocked}, clients)
		if got.Severity != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got.Severity, c.want)
		}
	}
}

func TestWhichVolumesAreAFinding(t *testing.T) {
	const (
		hours  = 8 * 24
		hourly = 600
	)
	cases := []struct {
		name string
		// unusual has the requests of some hours, by how many hours before the end they start.
		unusual map[int]int
		want    string
	}{
		{"an ordinary day", nil, ""},
		{"twice as busy", map[int]int{1: 1200}, ""},
		{"a flood now", map[int]int{1: 6000}, "high flood"},
		{"a flood that is over", map[int]int{10: 6000}, "medium flood"},
		{"a flood before the window", map[int]int{30: 6000}, ""},
		{"silence", map[int]int{1: 0, 2: 0}, "high traffic_gone"},
		{"silence, as on one earlier day", map[int]int{1: 0, 49: 0}, ""},
		{"silence that is over", map[int]int{2: 0, 3: 0}, ""},
	}
	for _, c := range cases {
		var v volume
		for ago := hours; ago > 0; ago-- {
			requests, isUnusual := c.unusual[ago]
			if !isUnusual {
				requests = hourly
			}
			v.lastHour = logs.Period{Start: midnight.Add(-time.Duration(ago) * time.Hour), Count: requests}
			v.hours = append(v.hours, v.lastHour)
		}
		var found []string
		for _, f := range v.findings(logs.Last(logs.Day, midnight)) {
			found = append(found, string(f.Severity)+" "+string(f.Kind))
		}
		got := strings.Join(found, ", ")
		if got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}
