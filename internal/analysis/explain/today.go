package explain

import (
	"context"
	"fmt"
	"slices"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/trace"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tenant"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
)

// Today is what the present configuration does with the same request.
type Today struct {
	Verdict waap.Verdict `json:"verdict"`
	WAF     waap.WAFMode `json:"waf"`
	Why     string       `json:"why"`
	Needs   []string     `json:"needs,omitempty"`
	// Temporary says that the WAF lets it through only until a rule expires.
	Temporary bool `json:"passes_until_a_rule_expires,omitempty"`

	decision waap.Decision
	// wafWhy is the reason that the WAF's step of the trace gives.
	wafWhy string
	// unchanged says that the configuration and its decision are as they were when the request was logged.
	unchanged bool
}

// decideToday decides a logged request again, with the present configuration. It returns nil if the site cannot be read.
func decideToday(ctx context.Context, view *tenant.View, logged logs.Request, r waap.Request) *Today {
	lb := logged.LoadBalancerRef()
	site, err := view.Site(ctx, lb)
	if err != nil {
		view.Missed(lb.Namespace, "what "+lb.Name+" does with the request today", err)
		return nil
	}
	traced := trace.Of(site, r, view.Now)
	t := &Today{Verdict: traced.Verdict, WAF: traced.WAF, Needs: traced.Needs, decision: site.Decide(r, view.Now)}
	for _, step := range traced.Steps {
		if step.Control == waap.AppFirewall {
			t.wafWhy = step.Why
		}
	}
	t.Why = t.wafWhy
	undecided := slices.IndexFunc(traced.Steps, func(s trace.Step) bool { return s.Result == waap.Undecided })
	if traced.DecidedBy != nil {
		t.Why = fmt.Sprintf("%s: %s", traced.DecidedBy.Control, traced.DecidedBy.Why)
	} else if undecided >= 0 && t.Verdict == waap.Unknown {
		t.Why = fmt.Sprintf("%s: %s", traced.Steps[undecided].Control, traced.Steps[undecided].Why)
	}
	whenLogged := site.Decide(r, logged.Time)
	t.unchanged = site.LastChange().Before(logged.Time) && whenLogged.WAF == t.decision.WAF && whenLogged.Verdict == t.decision.Verdict
	_, denied := logged.Denial()
	mayBlock := t.Verdict == waap.Allowed && t.decision.Step(waap.AppFirewall).Result == waap.MayBlock
	if mayBlock && (denied || !t.unchanged) {
		t.Why += ", and may block it: no log shows what it would find"
	}
	// Would the WAF block it after one of the exclusions has expired?
	for _, at := range site.ExclusionChangeTimes(view.Now) {
		t.Temporary = t.Temporary || (t.wafPasses() && site.Decide(r, at).WAF.WouldBlock == waap.Denies)
	}
	return t
}

// wafPasses reports whether the WAF would let the request through even in blocking mode.
func (t *Today) wafPasses() bool { return t != nil && t.decision.WAF.WouldBlock == waap.Passes }

// deniedBy returns the step, other than the WAF, that denies the request.
func (t *Today) deniedBy() (waap.Step, bool) {
	if t == nil {
		return waap.Step{}, false
	}
	step, denied := t.decision.DecidedBy()
	return step, denied && step.Stage != waap.AppFirewall
}

func (t *Today) uninspected() bool { return t.WAF == waap.WAFNone || t.WAF == waap.WAFSkipped }

// whyUnnoticed says why a request raised no event.
func (t *Today) whyUnnoticed() string {
	switch {
	case !t.unchanged:
		return "no WAF reported it; the configuration has changed since, so whether one inspected it is unknown"
	case t.uninspected(), t.WAF == waap.WAFUnknown:
		return t.wafWhy
	}
	return t.wafWhy + ", and it found nothing"
}
