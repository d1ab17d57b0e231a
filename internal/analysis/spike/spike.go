// Package spike finds a rise in a site's traffic: when it began, how large it is, who
// sends it, what already stops it, and the narrowest measure that would. Its figures
// are access logs, scaled by their sampling.
package spike

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/evidence"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/mitigation"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fanout"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tenant"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
)

// A Verdict says whether there is a spike.
type Verdict string

// The verdicts.
const (
	Ongoing Verdict = "ongoing"
	Over    Verdict = "over"
	// Outlasts is a spike that was still on at the end of a window in the past.
	Outlasts Verdict = "outlasts_window"
	NoSpike  Verdict = "none"
	Unknown  Verdict = "unknown"
)

// A Report is about the spike that is still on, or else the largest in a window.
type Report struct {
	Summary      string      `json:"summary"`
	Verdict      Verdict     `json:"spike"`
	LoadBalancer string      `json:"load_balancer"`
	Window       logs.Window `json:"window"`
	// Baseline is the rate of the busier hours of the days before the window.
	Baseline float64 `json:"baseline_per_minute"`
	Peak     float64 `json:"peak_per_minute"`
	// AtLeast says that some records could not be counted or scaled.
	AtLeast bool `json:"figures_are_at_least,omitempty"`
	*Spike
}

// A Spike is a run of periods far above the baseline.
type Spike struct {
	Onset time.Time `json:"onset"`
	// BeganEarlier says that Onset is only the start of the window.
	BeganEarlier bool      `json:"began_before_window,omitempty"`
	Until        time.Time `json:"until"`
	Requests     int       `json:"requests"`
	Clients      int       `json:"clients"`
	// Others are windows that hold other spikes.
	Others logs.Few[logs.Window] `json:"other_spikes,omitempty"`
	// Who has the largest sources of each kind, by their rise over the days before.
	Who map[string]Sources `json:"who"`
	// Stopped counts the requests that XC denied, limited or blocked.
	Stopped int `json:"already_stopped"`
	// Rules names the DDoS rules that are in force.
	Rules logs.Few[string] `json:"ddos_rules,omitempty"`
	// Measures are narrowest first. Recommended is one of them, or nil.
	Measures    []Measure `json:"-"`
	Recommended *Measure  `json:"-"`
}

// An analysis is one run.
type analysis struct {
	*evidence.Gatherer
	site *waap.Site
	// usual counts the days before the window, and during the spike.
	usual, during logs.Requests
	before        logs.Window
	span          logs.Window
	baseline      float64
}

// Analyze reports on one load balancer.
func Analyze(ctx context.Context, view *tenant.View, lb xc.Object, window logs.Window) (Report, error) {
	a := &analysis{Gatherer: evidence.For(view), before: daysBefore(view, window.Start)}
	report := Report{LoadBalancer: lb.ID(), Window: window}
	var err error
	if a.site, err = view.Site(ctx, lb.Ref); err != nil {
		return report, err
	}
	var whole logs.Requests
	err = fanout.All(func() (err error) {
		whole, err = view.CountRequests(ctx, a.scope(window), logs.Breakdown{Step: window.Step(maxPeriods)})
		return err
	}, func() (err error) {
		a.usual, err = view.CountRequests(ctx, a.scope(a.before), logs.Breakdown{By: dimensions, Step: time.Hour})
		view.Tolerate(lb.Namespace, "the access logs of the days before", err)
		return nil
	})
	if err != nil {
		return report, err
	}
	if len(a.usual.Timeline) > 0 { // a new site was not quiet before it existed
		a.before = clip(a.before, logs.Window{Start: a.usual.Timeline[0].Start, End: a.before.End})
	}
	if a.baseline = baseline(a.usual.Counts, a.before, upperQuartile); a.usual.Total == 0 {
		a.baseline = baseline(whole.Counts, window, lowerQuartile) // its own quieter part is all there is
	}
	report.Baseline, report.Peak, report.AtLeast = tenths(a.baseline), tenths(peak(whole.Counts)), partial(whole)
	runs := findRuns(whole.Counts, window, a.baseline, view.Now)
	if len(runs) == 0 && len(whole.Timeline) > 0 && whole.Step > time.Minute { // a long period thins out a short flood
		period := clip(busiest(whole.Counts), window)
		minutes, err := view.CountRequests(ctx, a.scope(period), logs.Breakdown{Step: period.Step(maxFinePeriods)})
		if err != nil {
			return report, err
		}
		report.Peak, runs = max(report.Peak, tenths(peak(minutes.Counts))), findRuns(minutes.Counts, window, a.baseline, view.Now)
	}
	for i := 0; i < min(len(runs), maxTries) && report.Spike == nil; i++ {
		if err := a.describe(ctx, lb, runs[i:], &report); err != nil {
			return report, err
		}
	}
	if report.Spike == nil {
		report.Verdict, report.Summary = a.quiet(whole, report)
	}
	return report, nil
}

func (a *analysis) scope(window logs.Window, filters ...logs.Filter) logs.Scope {
	return evidence.On(window, a.site.Ref).Scopes(filters...)[0]
}

// daysBefore returns the time before t for which XC keeps access logs, and at least a day.
func daysBefore(view *tenant.View, t time.Time) logs.Window {
	return logs.Last(max(logs.Day, t.Sub(view.Recent(evidence.Lookback).Start)), t)
}

func partial(r logs.Requests) bool { return r.AtLeast || len(r.Gaps) > 0 }

func tenths(n float64) float64 { return math.Round(n*10) / 10 }

// quiet says what it means that no spike was found.
func (a *analysis) quiet(whole logs.Requests, r Report) (Verdict, string) {
	switch {
	case r.AtLeast:
		return Unknown, "Unknown: no spike shows, but not all requests could be counted."
	case whole.Total == 0:
		return Unknown, fmt.Sprintf("Unknown: XC has no access log of %s from %s.", r.LoadBalancer, r.Window)
	case a.usual.Total == 0:
		return Unknown, fmt.Sprintf("Unknown: traffic is level, at up to %g requests a minute, but the days before have no logs to compare it with.", r.Peak)
	}
	return NoSpike, fmt.Sprintf("No spike on %s from %s: its busiest period had %g requests a minute, against %g in the busier hours of the days before.",
		r.LoadBalancer, r.Window, r.Peak, r.Baseline)
}

// describe fills in the report from the first run, unless that is only a few heavily sampled records.
func (a *analysis) describe(ctx context.Context, lb xc.Object, runs []run, r *Report) error {
	s := &Spike{}
	a.span = runs[0].Window
	var blocked logs.Requests
	var rules []mitigation.Rule
	err := fanout.All(func() (err error) {
		by := logs.Breakdown{By: append(slices.Clip(dimensions), "details"), Step: a.span.Step(maxFinePeriods)}
		a.during, err = a.View.CountRequests(ctx, a.scope(a.span), by)
		return err
	}, func() (err error) {
		blocked, err = a.blockedByWAF(ctx, a.span)
		a.View.Tolerate(lb.Namespace, "what the WAF blocked", err)
		return nil
	}, func() (err error) {
		rules, err = mitigation.Rules(ctx, a.View, lb)
		a.View.Tolerate(lb.Namespace, "the DDoS rules", err)
		return nil
	})
	if err != nil || (a.during.Records < leastRecords && !partial(a.during)) {
		return err
	}
	for _, other := range runs[1:] {
		s.Others = append(s.Others, other.Window)
	}
	exact := narrow(a.during.Counts, a.span, a.baseline)
	s.Onset, s.Until, s.Requests, s.Clients = exact.Start, exact.End, a.during.Total, a.during.Clients
	rules = slices.DeleteFunc(rules, func(r mitigation.Rule) bool { return !r.Active })
	s.Rules = prose.Each(rules, func(r mitigation.Rule) string { return r.Name })
	s.Stopped = min(s.Requests, blocked.Total+refused(a.during.Groups["details"]))
	s.Who = a.who(ctx, rules)
	s.Measures = a.measures(ctx, s)
	r.Spike, r.Verdict = s, Over
	r.Peak, r.AtLeast = tenths(peak(a.during.Counts)), r.AtLeast || partial(a.during)
	switch {
	case a.View.Now.Sub(s.Until) <= logDelay:
		r.Verdict = Ongoing
	case r.Window.End.Sub(s.Until) < a.during.Step:
		r.Verdict = Outlasts
	}
	advice := a.recommend(ctx, s)
	if s.BeganEarlier = s.Onset.Sub(r.Window.Start) < a.during.Step; s.BeganEarlier {
		s.Recommended, advice = nil, "It was already on when the window began, so its own clients may pass for earlier ones: ask again with an earlier start."
	}
	r.Summary = r.size() + " " + advice
	if len(s.Others) > 0 {
		r.Summary += " The window holds " + prose.Count(len(s.Others), "other spike") + "."
	}
	return nil
}

func (a *analysis) blockedByWAF(ctx context.Context, window logs.Window) (logs.Requests, error) {
	return a.View.CountRequests(ctx, a.scope(window, logs.Is("waf_action", "block")), logs.Breakdown{})
}

// refused counts the requests that a policy denied or a limit dropped.
func refused(details []logs.Group) (n int) {
	for _, g := range details {
		if g.Value == "ext_authz_denied" || strings.Contains(string(g.Value), "rate_limited") {
			n += g.Count
		}
	}
	return n
}

func (r Report) size() string {
	when, atLeast := "to "+logs.Stamp(r.Until), ""
	if r.Verdict != Over {
		when = "to the end of the window"
	}
	if r.AtLeast {
		atLeast = "at least "
	}
	return fmt.Sprintf("A spike on %s from %s %s: %s%d requests from %s, at up to %g a minute against a usual %g. XC stopped %d%%.",
		r.LoadBalancer, logs.Stamp(r.Onset), when, atLeast, r.Requests, prose.Count(r.Clients, "client"), r.Peak, r.Baseline, percent(float64(r.Stopped), float64(r.Requests)))
}

func percent(part, whole float64) int { return int(min(100, max(0, 100*part/max(1, whole)))) }
