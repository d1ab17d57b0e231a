package briefing

import (
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/posture"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fanout"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

const (
	// A sharp rise is to this many times the period before.
	sharpRise = 3
	// minErrors are the fewest that are worth a finding. One sampled record may stand for ten.
	minErrors = 25
)

// Totals are XC's own counts, over every load balancer.
type Totals struct {
	Blocked      Trend `json:"waf_events_blocked"`
	NotBlocked   Trend `json:"waf_events_not_blocked"`
	ServerErrors Trend `json:"5xx"`
}

// A Trend is a count in the window and in the period before. Either is nil if it is not known.
type Trend struct {
	Now    *int `json:"now"`
	Before *int `json:"before"`
	// AtLeast says that some access logs had no sampling rate that could be had.
	AtLeast bool `json:"at_least,omitempty"`
}

func periodBefore(window logs.Window) logs.Window {
	// XC includes both ends of a window.
	return logs.Window{Start: window.Start.Add(-window.Length()), End: window.Start.Add(-time.Millisecond)}
}

// retains reports whether a log reaches back over the period before. Where it does not,
// everything would seem new.
func (b *briefer) retains(source *logs.Source) bool {
	return source.Keeps(b.before, b.view.Now)
}

// periods returns the window and, if the log still has it, the period before.
func (b *briefer) periods(source *logs.Source) []logs.Window {
	if b.retains(source) {
		return []logs.Window{b.window, b.before}
	}
	return []logs.Window{b.window}
}

// withPeriodBefore returns one window that covers all of [briefer.periods].
func (b *briefer) withPeriodBefore(source *logs.Source) logs.Window {
	if b.retains(source) {
		return logs.Window{Start: b.before.Start, End: b.window.End}
	}
	return b.window
}

// known returns a count only if it covers all that was asked.
func known(n int, coverage logs.Coverage, err error) *int {
	if err != nil || len(coverage.Gaps) > 0 {
		return nil
	}
	return &n
}

// eventCounts are the firewalls' events of one period. Both are nil if they are not known.
type eventCounts struct{ blocked, notBlocked *int }

func (b *briefer) eventTotals(ctx context.Context, e *events) (blocked, notBlocked Trend) {
	var counts [2]eventCounts
	for i, r := range fanout.Map(b.periods(logs.Events.Source), func(period logs.Window) (eventCounts, error) {
		return b.countEvents(ctx, e, period), nil
	}) {
		counts[i] = r.Value
	}
	now := counts[0]
	before := counts[1]
	return Trend{Now: now.blocked, Before: before.blocked}, Trend{Now: now.notBlocked, Before: before.notBlocked}
}

// countEvents counts the events that were read, and has XC count the namespaces where that is not all.
func (b *briefer) countEvents(ctx context.Context, e *events, period logs.Window) eventCounts {
	var blocked, total int
	for i := range e.judge.Events.Samples {
		event := &e.judge.Events.Samples[i].Record
		if !within(period, event.Time) || !e.hasAll(event.Namespace, period) {
			continue
		}
		total++
		if event.Outcome == logs.Blocked {
			blocked++
		}
	}

	unread := slices.DeleteFunc(slices.Clone(b.fleet.Namespaces), func(namespace string) bool { return e.hasAll(namespace, period) })
	complete := true
	for _, r := range fanout.Map(unread, func(namespace string) (logs.Counts, error) {
		scope := b.scope(namespace, period).Where(logs.Is("type", logs.TypeWAF))
		return b.view.Count(ctx, logs.Events.Source, scope, logs.Breakdown{By: []string{"action"}})
	}) {
		b.view.Tolerate(r.Item, "security events", r.Err)
		complete = complete && r.Err == nil && len(r.Value.Gaps) == 0
		n, _ := countOf(r.Value.Groups["action"], "block")
		blocked += n
		total += r.Value.Total
	}
	if !complete {
		return eventCounts{}
	}
	return eventCounts{blocked: new(blocked), notBlocked: new(total - blocked)}
}

// countOf returns a value's count. Where XC's list is full and lacks it, that is only a bound.
func countOf(groups []logs.Group, value logs.Text) (n int, bound string) {
	if i := slices.IndexFunc(groups, func(g logs.Group) bool { return g.Value == value }); i >= 0 {
		return groups[i].Count, ""
	} else if len(groups) >= logs.MaxGroups {
		return groups[len(groups)-1].Count, "at most "
	}
	return 0, ""
}

// errorCounts are the 5xx answers of a namespace, in the window and before. Either is nil if it is not known.
type errorCounts [2]*logs.Requests

func (b *briefer) serverErrors(ctx context.Context) (findings []Finding, total Trend) {
	sums := [2]*int{new(0), new(0)}
	for _, r := range fanout.Map(b.fleet.Namespaces, func(namespace string) (errorCounts, error) {
		return b.countErrors(ctx, namespace), nil
	}) {
		for i, counts := range r.Value {
			if counts == nil || len(counts.Gaps) > 0 {
				sums[i] = nil
			} else if sums[i] != nil {
				*sums[i] += counts.Total
				total.AtLeast = total.AtLeast || counts.AtLeast
			}
		}
		findings = append(findings, b.errorFindings(r.Item, r.Value[0], r.Value[1])...)
	}
	total.Now = sums[0]
	total.Before = sums[1]
	return findings, total
}

// countErrors reads the 5xx answers of both periods with one request. If they are more than
// a page, it has XC count each period.
func (b *briefer) countErrors(ctx context.Context, namespace string) (counts errorCounts) {
	periods := b.periods(logs.AccessLogs.Source)
	failed := func(period logs.Window) logs.Scope { return b.scope(namespace, period).Where(logs.Is("status", "5xx")) }

	both := logs.Window{Start: periods[len(periods)-1].Start, End: b.window.End}
	found, err := logs.AccessLogs.Read(ctx, b.view.XC, failed(both), logs.PageSize)
	if err == nil && len(found.Gaps) == 0 && !found.Sampled() {
		for i, period := range periods {
			counts[i] = requestsBySite(found.Records, period)
		}
		return counts
	}

	for i, r := range fanout.Map(periods, func(period logs.Window) (logs.Requests, error) {
		return b.view.CountRequests(ctx, failed(period), logs.Breakdown{By: []string{"load_balancer"}})
	}) {
		b.view.Tolerate(namespace, "access logs", r.Err)
		if r.Err == nil {
			counts[i] = &r.Value
		}
	}
	return counts
}

// requestsBySite counts the requests that the records of a period stand for.
func requestsBySite(records []logs.Access, period logs.Window) *logs.Requests {
	bySite := map[string]float64{}
	for i := range records {
		if within(period, records[i].Time) {
			bySite[records[i].LoadBalancer] += records[i].Weight()
		}
	}
	var counts logs.Requests
	var groups []logs.Group
	for _, site := range largestFirst(bySite) {
		requests := int(math.Round(bySite[site]))
		groups = append(groups, logs.Group{Value: logs.Text(site), Count: requests})
		counts.Total += requests
	}
	counts.Groups = map[string][]logs.Group{"load_balancer": groups[:min(len(groups), logs.MaxGroups)]}
	return &counts
}

// errorFindings gives one for each site of a namespace whose 5xx answers have risen sharply.
func (b *briefer) errorFindings(namespace string, now, before *logs.Requests) (findings []Finding) {
	if now == nil {
		return nil
	}
	sites := now.Groups["load_balancer"]
	if len(sites) >= logs.MaxGroups && sites[len(sites)-1].Count >= minErrors {
		b.view.Missed(namespace, "some error spikes", fault.New(fault.ResponseTooLarge, "XC counts errors for only %d load balancers", logs.MaxGroups).Then("ask about a shorter window"))
	}
	for _, site := range sites {
		f := Finding{
			Severity: posture.Medium, Kind: ServerErrors, rank: site.Count,
			About: object.Ref{Kind: catalog.HTTPLoadBalancer, Namespace: namespace, Name: site.Value.String()},
		}
		about := "about"
		against := "The period before is not known."
		earlier := 0
		if now.AtLeast {
			about = "at least"
		}
		if before != nil && len(before.Gaps) == 0 {
			var bound string
			earlier, bound = countOf(before.Groups["load_balancer"], site.Value)
			if before.AtLeast {
				bound = "at least "
			}
			f.Severity = posture.High
			against = fmt.Sprintf("The period before had %s%d.", bound, earlier)
		}
		if site.Count >= max(minErrors, sharpRise*earlier) {
			f.What = fmt.Sprintf("%s answered %s %d requests with 5xx. %s", f.About.ID(), about, site.Count, against)
			findings = append(findings, f)
		}
	}
	return findings
}
