package spike

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
)

const (
	// minRiseForMeasure is the smallest rise, in requests, that is worth a measure.
	minRiseForMeasure = 500
	// maxAssessed is how many measures are tried for the recommendation.
	maxAssessed = 2
)

// An Assessor returns the impact and the risks that a measure's plan would have. The
// advice rests on them, so that it cannot disagree with that plan.
type Assessor func(context.Context, *Measure) (plan.Assessment, error)

// advise finds the spike's measures, recommends one if it can, and says what to do.
func (a *analysis) advise(ctx context.Context, r *Report) string {
	if a.wholeRise() < minRiseForMeasure && !r.AtLeast {
		return "That is too few requests to need a block or a limit."
	}
	_, crawlersShare := crawlersAmong(r.Who[Address])
	if crawlersShare >= enoughPercent {
		return "No block is recommended for a crawler: ask it to slow down, as in robots.txt."
	}
	r.Measures = a.findMeasures(ctx, r.Spike)
	switch {
	case r.BeganEarlier:
		return "It was already on when the window began, so its own clients may pass for earlier ones: ask again with an earlier start."
	case r.Verdict == Over:
		return "It is over, so no measure is recommended."
	case r.Verdict == Outlasts:
		return "To see whether it is still on, ask again without an end."
	case a.percentStoppedNow(ctx, r.Spike) >= enoughPercent:
		return "What is in force already stops most of it."
	}
	return a.recommend(ctx, r.Spike)
}

// recommend chooses the narrowest measure that is enough, or else the one that does most,
// among those whose plan stops no ordinary client.
func (a *analysis) recommend(ctx context.Context, s *Spike) string {
	candidates := slices.DeleteFunc(slices.Clone(s.Measures), func(m *Measure) bool { return !m.mayRecommend })
	// All that stop enough rank the same, so they keep their order, which is narrowest first.
	slices.SortStableFunc(candidates, func(a, b *Measure) int { return min(b.Stops, enoughPercent) - min(a.Stops, enoughPercent) })
	for _, m := range candidates[:min(len(candidates), maxAssessed)] {
		a.assessPlan(ctx, m)
		if m.OrdinaryClients != nil && *m.OrdinaryClients == 0 {
			s.Recommended = m
			advice := fmt.Sprintf("Narrowest measure: %s, which stops %d%% of the rise. Its plan stops no client that is known to be ordinary, and is %s risk.",
				m.What, m.Stops, m.Risk)
			if len(m.risks) > 0 {
				advice += " " + m.risks[0].Text
			}
			return advice
		}
	}
	if len(s.Measures) > 0 {
		m := s.Measures[0]
		if len(candidates) == 0 {
			a.assessPlan(ctx, m)
		}
		if m.OrdinaryClients != nil && *m.OrdinaryClients > 0 {
			advice := fmt.Sprintf("No measure is recommended. To %s would stop %d%% of the rise, but its plan counts %s: see who they are first.",
				m.What, m.Stops, prose.Count(int(*m.OrdinaryClients), "ordinary client"))
			if m.ServedBefore != nil && *m.ServedBefore == 0 {
				advice += " The logs show none of them before the spike."
			}
			return advice
		}
	}
	return "No block or limit is known to stop much of it and spare the site's customers; it may be real demand."
}

// assessPlan notes on a measure what its plan would say, if the plan can be made and measured.
func (a *analysis) assessPlan(ctx context.Context, m *Measure) {
	assessment, err := a.assess(ctx, m)
	a.view.Tolerate(a.site.Namespace, "the impact of a measure", err)
	if err != nil {
		return
	}
	m.risks = assessment.Risks
	m.Risk = (&plan.Plan{Risks: assessment.Risks}).Risk()
	status := assessment.Impact.Status
	if status == plan.Measured || status == plan.Partial {
		m.OrdinaryClients = &assessment.Impact.Stopped.Ordinary
	}
}

// percentStoppedNow returns how much of the rise is stopped: by today's rules, or by
// whatever XC did in the spike's last minutes. What it stopped earlier may have been the
// work of a block that has since expired.
func (a *analysis) percentStoppedNow(ctx context.Context, s *Spike) int {
	const lastMinutes = 2 * time.Minute
	last := intersect(logs.Last(max(lastMinutes, a.inSpan.Step), s.Until), a.span)
	inLast, err := a.view.CountRequests(ctx, a.scope(last), logs.Breakdown{By: []string{detailsField}})
	a.view.Tolerate(a.site.Namespace, "what was stopped in the spike's last minutes", err)
	lastRise := float64(inLast.Total) - a.usual.Mean*last.Length().Minutes()
	stopped := percent(float64(a.countStopped(ctx, last, inLast)), lastRise)

	for _, sources := range s.Who {
		blockedRise := 0.0
		for _, source := range sources {
			if source.BlockedBy != "" {
				blockedRise += source.rise
			}
		}
		stopped = max(stopped, percent(blockedRise, a.wholeRise()))
	}
	return stopped
}

// countStopped returns how many of a window's requests the WAF blocked, a policy denied or
// a limit dropped. all counts the window's requests by the reason for their response.
func (a *analysis) countStopped(ctx context.Context, window logs.Window, all logs.Requests) int {
	blocked, err := a.view.CountRequests(ctx, a.scope(window, logs.Is("waf_action", "block")), logs.Breakdown{})
	a.view.Tolerate(a.site.Namespace, "what the WAF blocked", err)
	stopped := blocked.Total
	for _, g := range all.Groups[detailsField] {
		if g.Value == "ext_authz_denied" || strings.Contains(string(g.Value), "rate_limited") {
			stopped += g.Count
		}
	}
	return min(stopped, all.Total)
}
