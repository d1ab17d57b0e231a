package briefing

import (
	"context"
	"fmt"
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
	// A spike is this many times the period before.
	spike = 3
	// leastErrors are the fewest that are worth a finding. One sampled record may stand for ten.
	leastErrors = 25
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

// known returns a count only if it covers all that was asked.
func known(n int, coverage logs.Coverage, err error) *int {
	if err != nil || len(coverage.Gaps) > 0 {
		return nil
	}
	return &n
}

func (b *briefer) eventTotals(ctx context.Context) (blocked, notBlocked Trend) {
	var stopped, passed [2]*int
	for i, r := range fanout.Map(b.periods(logs.Events.Source), func(window logs.Window) (logs.Counts, error) {
		scope := logs.Scope{Namespaces: b.view.Namespaces(b.namespace), Window: window}.Where(logs.Is("type", logs.TypeWAF))
		return b.view.Count(ctx, logs.Events.Source, scope, logs.Breakdown{By: []string{"action"}})
	}) {
		b.view.Tolerate(b.namespace, "security events", r.Err)
		n, _ := countOf(r.Value.Groups["action"], "block")
		stopped[i], passed[i] = known(n, r.Value.Coverage, r.Err), known(r.Value.Total-n, r.Value.Coverage, r.Err)
	}
	return Trend{Now: stopped[0], Before: stopped[1]}, Trend{Now: passed[0], Before: passed[1]}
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
	for _, r := range fanout.Map(b.view.Namespaces(b.namespace), func(namespace string) (errorCounts, error) {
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
		findings = append(findings, b.spikes(r.Item, r.Value[0], r.Value[1])...)
	}
	total.Now, total.Before = sums[0], sums[1]
	return findings, total
}

func (b *briefer) countErrors(ctx context.Context, namespace string) (counts errorCounts) {
	for i, r := range fanout.Map(b.periods(logs.AccessLogs.Source), func(window logs.Window) (logs.Requests, error) {
		scope := logs.Scope{Namespaces: []string{namespace}, Window: window}.Where(logs.Is("status", "5xx"))
		return b.view.CountRequests(ctx, scope, logs.Breakdown{By: []string{"load_balancer"}})
	}) {
		if b.view.Tolerate(namespace, "access logs", r.Err); r.Err == nil {
			counts[i] = &r.Value
		}
	}
	return counts
}

func (b *briefer) spikes(namespace string, now, before *logs.Requests) (findings []Finding) {
	if now == nil {
		return nil
	}
	sites := now.Groups["load_balancer"]
	if len(sites) >= logs.MaxGroups && sites[len(sites)-1].Count >= leastErrors {
		b.view.Missed(namespace, "some error spikes", fault.New(fault.ResponseTooLarge, "XC counts errors for only %d load balancers", logs.MaxGroups).Then("ask about a shorter window"))
	}
	for _, site := range sites {
		f := Finding{
			Severity: posture.Medium, Kind: ServerErrors, weight: site.Count,
			About: object.Ref{Kind: catalog.HTTPLoadBalancer, Namespace: namespace, Name: site.Value.String()},
		}
		about, against, earlier := "about", "The period before is not known.", 0
		if now.AtLeast {
			about = "at least"
		}
		if before != nil && len(before.Gaps) == 0 {
			var bound string
			if earlier, bound = countOf(before.Groups["load_balancer"], site.Value); before.AtLeast {
				bound = "at least "
			}
			f.Severity, against = posture.High, fmt.Sprintf("The period before had %s%d.", bound, earlier)
		}
		if site.Count >= max(leastErrors, spike*earlier) {
			f.What = fmt.Sprintf("%s answered %s %d requests with 5xx. %s", f.About.ID(), about, site.Count, against)
			findings = append(findings, f)
		}
	}
	return findings
}
