// Package spike finds a rise in a site's traffic: when it began, how large it is, who
// sends it, what already stops it, and the narrowest measure that would.
//
// The history is the days before the window for which XC keeps access logs. A spike is a
// run of periods far above the history's own ups and downs; see [Usual]. Its rise is the
// requests beyond the usual. A source is all the requests that share a client, an AS, a
// country, a fingerprint or a path. A measure is a block or a rate limit. All figures
// come from access logs, scaled by their sampling. The heavy clients are the few with the
// largest rise, and an outsider is one of them that nothing shows to be a customer.
package spike

import (
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/evidence"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fanout"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tenant"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
)

const (
	// searchStep is the length of the periods in which a spike is looked for. A week has
	// about 5,000 of them.
	searchStep = 2 * time.Minute
	// maxPeriods bounds the finer timeline that gives a spike's onset.
	maxPeriods = 1440
	// minRecords keeps a few records with a low sample rate from making a spike.
	minRecords = 10
	// maxRunsTried bounds the search for a run that has that many.
	maxRunsTried = 3
	// logDelay is how far the logs may lag behind the traffic.
	logDelay = 5 * time.Minute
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

// A Report is about the spike that is still on, or else the largest in a window. Its
// rates are in requests a minute.
type Report struct {
	Summary      string      `json:"summary"`
	Verdict      Verdict     `json:"spike"`
	LoadBalancer string      `json:"load_balancer"`
	Window       logs.Window `json:"window"`
	// Baseline and UsualPeak are the mean and the busiest period of a typical earlier day.
	Baseline  float64 `json:"baseline_per_minute"`
	UsualPeak float64 `json:"usual_peak_per_minute"`
	Peak      float64 `json:"peak_per_minute"`
	// AtLeast says that some records could not be counted or scaled.
	AtLeast bool `json:"figures_are_at_least,omitempty"`
	*Spike
}

// A Spike is a run of periods far above the site's usual traffic.
type Spike struct {
	Onset time.Time `json:"onset"`
	// BeganEarlier says that Onset is only the start of the window.
	BeganEarlier bool      `json:"began_before_window,omitempty"`
	Until        time.Time `json:"until"`
	Requests     int       `json:"requests"`
	Clients      int       `json:"clients"`
	// Others are windows that hold other spikes.
	Others logs.Few[logs.Window] `json:"other_spikes,omitempty"`
	// Who has the sources of each field, those with the largest rise first.
	Who map[string][]Source `json:"who"`
	// Stopped counts the requests that XC denied, limited or blocked.
	Stopped int `json:"already_stopped"`
	// Rules names the DDoS rules that are in force.
	Rules logs.Few[string] `json:"ddos_rules,omitempty"`
	// LargestAddress is an address of the client with the largest rise, or empty.
	LargestAddress string `json:"-"`
	// Measures are narrowest first. Recommended is one of them, or nil.
	Measures    []*Measure `json:"-"`
	Recommended *Measure   `json:"-"`
}

// An analysis is one call of [Analyze].
type analysis struct {
	view   *tenant.View
	lb     xc.Object
	site   *waap.Site
	assess Assessor

	// history is the days before the window, and inHistory counts their requests.
	history   logs.Window
	inHistory logs.Requests
	usual     Usual

	// span holds the spike, with a margin on each side, and inSpan counts its requests.
	span   logs.Window
	inSpan logs.Requests
}

// Analyze reports on one load balancer.
func Analyze(ctx context.Context, view *tenant.View, lb xc.Object, window logs.Window, assess Assessor) (Report, error) {
	report := Report{LoadBalancer: lb.ID(), Window: window}
	site, err := view.Site(ctx, lb.Ref)
	if err != nil {
		return report, err
	}
	a := &analysis{view: view, lb: lb, site: site, assess: assess}
	inWindow, err := a.countWindowAndHistory(ctx, window)
	if err != nil {
		return report, err
	}
	report.Baseline = toTenths(a.usual.Mean)
	report.UsualPeak = toTenths(a.usual.Peak)
	report.Peak = toTenths(peakRate(inWindow.Counts))
	report.AtLeast = isLowerBound(inWindow)

	runs := findRuns(inWindow.Counts, window, a.usual, view.Now)
	for i, r := range runs[:min(len(runs), maxRunsTried)] {
		a.span = r.Window
		breakdown := logs.Breakdown{By: append(slices.Clip(sourceFields), detailsField), Step: a.span.Step(maxPeriods)}
		a.inSpan, err = view.CountRequests(ctx, a.scope(a.span), breakdown)
		if err != nil {
			return report, err
		}
		if a.inSpan.Records >= minRecords || isLowerBound(a.inSpan) {
			err = a.describe(ctx, &report, runs[i+1:])
			return report, err
		}
	}
	report.Verdict, report.Summary = a.withoutSpike(inWindow, report)
	return report, nil
}

// countWindowAndHistory returns the window's requests, and learns what is usual.
func (a *analysis) countWindowAndHistory(ctx context.Context, window logs.Window) (inWindow logs.Requests, err error) {
	a.history = a.daysBefore(window.Start)
	countWindow := func() (err error) {
		inWindow, err = a.view.CountRequests(ctx, a.scope(window), logs.Breakdown{Step: searchStep})
		return err
	}
	countHistory := func() (err error) {
		a.inHistory, err = a.view.CountRequests(ctx, a.scope(a.history), logs.Breakdown{By: sourceFields, Step: searchStep})
		a.view.Tolerate(a.lb.Namespace, "the access logs of the days before", err)
		return nil
	}
	err = fanout.All(countWindow, countHistory)
	if len(a.inHistory.Timeline) == 0 {
		// The window's own quieter part is all there is to compare with.
		a.usual = UsualOf(inWindow.Timeline, inWindow.Step, window)
		return inWindow, err
	}
	// The history starts at the first record, or a new site's empty days would count as quiet ones.
	a.history = intersect(a.history, logs.Window{Start: a.inHistory.Timeline[0].Start, End: a.history.End})
	a.usual = UsualOf(a.inHistory.Timeline, a.inHistory.Step, a.history)
	return inWindow, err
}

func (a *analysis) scope(window logs.Window, filters ...logs.Filter) logs.Scope {
	return evidence.On(window, a.site.Ref).Scopes(filters...)[0]
}

// daysBefore returns the time before t for which XC keeps access logs, and at least a day.
func (a *analysis) daysBefore(t time.Time) logs.Window {
	oldestKept := a.view.Recent(evidence.Lookback).Start
	return logs.Last(max(logs.Day, t.Sub(oldestKept)), t)
}

// withoutSpike says what it means that no spike was found.
func (a *analysis) withoutSpike(inWindow logs.Requests, r Report) (Verdict, string) {
	switch {
	case r.AtLeast:
		return Unknown, "Unknown: no spike shows, but not all requests could be counted."
	case inWindow.Total == 0:
		return Unknown, fmt.Sprintf("Unknown: XC has no access log of %s from %s.", r.LoadBalancer, r.Window)
	case a.inHistory.Total == 0:
		return Unknown, fmt.Sprintf("Unknown: traffic is level, at up to %g requests a minute, but the days before have no logs to compare it with.", r.Peak)
	}
	return NoSpike, fmt.Sprintf("No spike on %s from %s: its busiest period had %g requests a minute, and that of a typical day has %g.",
		r.LoadBalancer, r.Window, r.Peak, r.UsualPeak)
}

// describe fills in the report of the spike in a.span.
func (a *analysis) describe(ctx context.Context, r *Report, others []run) error {
	high := highPart(a.inSpan.Counts, a.span, a.usual)
	s := &Spike{
		Onset:        high.Start,
		Until:        high.End,
		BeganEarlier: high.Start.Sub(r.Window.Start) < a.inSpan.Step,
		Requests:     a.inSpan.Total,
	}
	for _, other := range others {
		s.Others = append(s.Others, other.Window)
	}
	countStopped := func() error {
		s.Stopped = a.countStopped(ctx, a.span, a.inSpan)
		return nil
	}
	findSources := func() error {
		rules, err := DDoSRules(ctx, a.view, a.lb)
		a.view.Tolerate(a.lb.Namespace, "the DDoS rules", err)
		rules = slices.DeleteFunc(rules, func(r DDoSRule) bool { return !r.Active })
		s.Rules = prose.Each(rules, func(r DDoSRule) string { return r.Name })
		s.Who, s.Clients = a.findSources(ctx, rules)
		s.LargestAddress = a.addressOfLargest(s.Who[Address])
		return nil
	}
	if err := fanout.All(countStopped, findSources); err != nil {
		return err
	}

	r.Spike = s
	r.Peak = toTenths(peakRate(a.inSpan.Counts))
	r.AtLeast = r.AtLeast || isLowerBound(a.inSpan)
	switch {
	case a.view.Now.Sub(s.Until) <= logDelay:
		r.Verdict = Ongoing
	case r.Window.End.Sub(s.Until) < a.inSpan.Step:
		r.Verdict = Outlasts
	default:
		r.Verdict = Over
	}
	r.Summary = r.sizeSentence()
	crawlers, share := crawlersAmong(s.Who[Address])
	if share >= minPercent {
		r.Summary += fmt.Sprintf(" At least %d%% of the rise is crawling by %s.", share, prose.Few(crawlers))
	}
	r.Summary += " " + a.advise(ctx, r)
	if len(s.Others) > 0 {
		r.Summary += " The window holds " + prose.Count(len(s.Others), "other spike") + "."
	}
	return nil
}

func (r Report) sizeSentence() string {
	until := "the end of the window"
	if r.Verdict == Over {
		until = logs.Stamp(r.Until)
	}
	requests := fmt.Sprint(r.Requests)
	if r.AtLeast {
		requests = "at least " + requests
	}
	return fmt.Sprintf("A spike on %s from %s to %s: %s requests from %s, at up to %g a minute against a usual peak of %g. XC stopped %d%%.",
		r.LoadBalancer, logs.Stamp(r.Onset), until, requests, prose.Count(r.Clients, "client"), r.Peak, r.UsualPeak,
		percent(float64(r.Stopped), float64(r.Requests)))
}

func isLowerBound(r logs.Requests) bool { return r.AtLeast || len(r.Gaps) > 0 }

func toTenths(n float64) float64 { return math.Round(n*10) / 10 }

func percent(part, whole float64) int { return int(min(100, max(0, 100*part/max(1, whole)))) }
