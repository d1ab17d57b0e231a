// Package explain says what happened to one logged request and why, whether the same would
// happen today, and what is left to do. It never advises what is already in force.
package explain

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/activity"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/evidence"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/trace"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/triage"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fanout"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tenant"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// An Explanation is all that is known of one request.
type Explanation struct {
	Summary string       `json:"summary"`
	Outcome logs.Outcome `json:"outcome"`
	Engine  string       `json:"engine,omitempty"`
	// PassedBecause is what the WAF did with a request that was not stopped.
	PassedBecause string `json:"passed_because,omitempty"`
	// OtherClients is how many other clients raised an event for the same cause. It is nil if unknown.
	OtherClients *int `json:"other_clients,omitempty"`
	triage.Ruling
	// Client is who sent it. On a site behind a proxy, Sender is that client's own address.
	triage.Client
	Sender string `json:"client_behind_proxy,omitempty"`
	// Today is nil if the load balancer cannot be read.
	Today     *Today       `json:"today,omitempty"`
	Events    []logs.Event `json:"events,omitempty"`
	AccessLog *logs.Access `json:"access_log,omitempty"`

	Advice Advice `json:"-"`
	// Request is the logged one, and Policy the service policy that [ReadPolicy] is about.
	Request logs.Request `json:"-"`
	Policy  object.Ref   `json:"-"`
	// Window and Query are what OtherClients and the judgement rest on.
	Window logs.Window `json:"-"`
	Query  string      `json:"-"`
}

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

// Advice is the sensible next step.
type Advice int

// The advice.
const (
	// Nothing acted on the request, and nothing is amiss.
	Nothing Advice = iota
	// Wait for its security event.
	Wait
	// Diagnose the error with which the request was answered.
	Diagnose
	// Protect the site or route, on which no WAF inspects the request.
	Protect
	// NotStopped is for a request that was only reported.
	NotStopped
	// AlreadyPasses is for a request that today's configuration lets through.
	AlreadyPasses
	// AlreadyBlocked is for a request that a control other than the WAF denies today.
	AlreadyBlocked
	// BlockedNow is for a request that the WAF let through, and no longer does.
	BlockedNow
	// ReadPolicy is for a request that a service policy denies today.
	ReadPolicy
	// NotTheWAF is for a block that no exclusion lifts.
	NotTheWAF
	// DoNotExclude is for an attack, or for a detection that no exclusion can name.
	DoNotExclude
	// Exclude is for a false positive.
	Exclude
	// Investigate before any exclusion.
	Investigate
)

// Request explains the request that a search is for.
func Request(ctx context.Context, view *tenant.View, search *tenant.RequestSearch) (*Explanation, error) {
	if events := tenant.LookIn(ctx, search, logs.Events).Records; len(events) > 0 {
		return ofEvents(ctx, view, events), nil
	}
	// XC's error pages show an ID too, and an event can be late or unreadable.
	found := tenant.LookIn(ctx, search, logs.AccessLogs)
	if len(found.Records) == 0 {
		return nil, search.NotFound(ctx)
	}
	x := ofAccess(ctx, view, found.Records[0])
	x.Window = found.Window()
	x.Query = found.Query
	return x, nil
}

// today decides a logged request again, with the present configuration. It returns nil if the site cannot be read.
func today(ctx context.Context, view *tenant.View, logged logs.Request, r waap.Request) *Today {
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

func ofEvents(ctx context.Context, view *tenant.View, events []logs.Event) *Explanation {
	e := triage.Decisive(events)
	x := &Explanation{
		Summary: summarize(e), Outcome: cmp.Or(e.Outcome, "unknown"), Engine: engine(e), PassedBecause: whyReported(e), Events: events,
		Request: e.Request, Window: view.Recent(max(evidence.Lookback, view.Now.Sub(e.Time)+logs.Day).Truncate(logs.Day)),
	}
	err := fanout.All(func() error {
		return x.compare(ctx, evidence.For(view), e)
	}, func() error {
		x.Today = today(ctx, view, e.Request, trace.FromEvents(events...))
		return nil
	}, func() error {
		// This saves a round trip later, where any error is met again.
		_ = view.XC.Verify(ctx, e.Namespace)
		return nil
	})
	view.Tolerate(e.Namespace, "similar events", err)
	x.Advice = x.advise(e)
	return x
}

// compare judges the request and its client against the site's other traffic, and counts the
// other clients with the same cause.
func (x *Explanation) compare(ctx context.Context, g *evidence.Gatherer, e logs.Event) error {
	traffic := evidence.On(x.Window, e.LoadBalancerRef())
	judge, err := triage.Gather(ctx, g, traffic)
	if err != nil {
		return err
	}
	sender := judge.Sender(e.Request)
	x.Client = judge.Identify(ctx, []string{sender})[sender]
	if judge.Logging(e.Namespace, e.LoadBalancer).Proxied {
		x.Sender = sender
	}
	if triage.IsDetection(e) {
		x.Ruling = judge.Request(e)
		x.OtherClients = new(judge.OtherClients(e))
		x.Query = judge.Events.Queries[0]
		return nil
	}

	alike, err := g.Events(ctx, traffic, e.Alike()...)
	if err != nil {
		return err
	}
	cause := triage.Causes(e)[0]
	others := map[string]bool{}
	for _, s := range alike.Samples {
		if slices.Contains(triage.Causes(s.Record), cause) {
			others[judge.Sender(s.Record.Request)] = true
		}
	}
	delete(others, sender)
	x.OtherClients = new(len(others))
	x.Query = alike.Queries[0]
	return nil
}

func (x *Explanation) advise(e logs.Event) Advice {
	step, denied := x.Today.deniedBy()
	attackPasses := x.Judgement == triage.Attack && x.Today.wafPasses()
	if !e.MayStop() && !attackPasses {
		switch {
		case denied:
			return AlreadyBlocked
		case x.Today != nil && x.Today.Verdict == waap.Blocked:
			return BlockedNow
		}
		return NotStopped
	}
	if e.Type != logs.TypeWAF {
		rule, _ := e.Denial()
		// Only XC knows a rate limit's counter or a client's score. If one of those blocked the
		// request, the model's "allowed" does not show that it would pass now.
		byRule := rule.Decision() == logs.PolicyDenied && !e.ThreatMesh
		switch {
		case denied && step.At.Kind == catalog.ServicePolicy:
			x.Policy = step.At.Ref
			return ReadPolicy
		case byRule && x.Today != nil && x.Today.Verdict == waap.Allowed && !x.Today.unchanged:
			return AlreadyPasses
		}
		return NotTheWAF
	}
	_, noExclusion := logs.Control(e)
	switch {
	case denied:
		return AlreadyBlocked
	case x.Today.wafPasses() && x.Judgement == triage.Attack:
		return Protect
	case x.Today.wafPasses():
		return AlreadyPasses
	case noExclusion != nil, x.Judgement == triage.Attack:
		return DoNotExclude
	case x.Judgement == triage.FalsePositive:
		return Exclude
	}
	return Investigate
}

// ofAccess explains a request that only the access log knows.
func ofAccess(ctx context.Context, view *tenant.View, a logs.Access) *Explanation {
	const firstErrorStatus = 400
	x := &Explanation{Outcome: logs.Allowed, AccessLog: &a, Request: a.Request, Today: today(ctx, view, a.Request, trace.FromAccess(a))}
	whatHappened := fmt.Sprintf("was answered with %d, and the access log shows no security event", a.Status)
	if a.Status >= firstErrorStatus {
		x.Why = activity.ReasonFor(a).Cause
		x.Advice = Diagnose
	}
	switch {
	case a.Blocked():
		x.Outcome = logs.Blocked
		x.Advice = Wait
		whatHappened = "was blocked, says the access log, but the security event that says why was not found"
	case activity.Refused(a):
		x.Outcome = logs.Refused
		whatHappened = fmt.Sprintf("was answered with %d by XC itself", a.Status)
	case a.HasEvent:
		x.Outcome = logs.MayBlock
		x.Advice = Wait
		whatHappened = "was not blocked, but raised a security event that was not found"
	case x.Today != nil:
		x.PassedBecause = x.Today.whyUnnoticed()
		if _, denied := x.Today.deniedBy(); denied {
			x.Advice = AlreadyBlocked
		} else if x.Today.uninspected() && a.Status < 500 {
			x.Advice = Protect
		}
	}
	x.Summary = describe(a.Request) + " " + whatHappened + "."
	return x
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
