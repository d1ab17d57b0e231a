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

// Request explains the request that a search is for.
func Request(ctx context.Context, view *tenant.View, search *tenant.RequestSearch) (*Explanation, error) {
	events := tenant.LookIn(ctx, search, logs.Events).Records
	if len(events) > 0 {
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

// ofEvents explains a request by the security events that it raised.
func ofEvents(ctx context.Context, view *tenant.View, events []logs.Event) *Explanation {
	e := triage.Decisive(events)
	// The window is the usual one, or as many whole days as it takes to hold the request.
	windowLength := max(evidence.Lookback, view.Now.Sub(e.Time)+logs.Day).Truncate(logs.Day)
	x := &Explanation{
		Summary:       summarize(e),
		Outcome:       cmp.Or(e.Outcome, "unknown"),
		Engine:        controlName(e),
		PassedBecause: whyReported(e),
		Events:        events,
		Request:       e.Request,
		Window:        view.Recent(windowLength),
	}
	compareWithOthers := func() error {
		return x.compare(ctx, evidence.For(view), e)
	}
	decideAgain := func() error {
		x.Today = decideToday(ctx, view, e.Request, trace.FromEvents(events...))
		return nil
	}
	verifyNamespace := func() error {
		// A search that finds nothing checks that its namespace exists. Doing that now saves a round
		// trip, and any error is met again then.
		_ = view.XC.Verify(ctx, e.Namespace)
		return nil
	}
	err := fanout.All(compareWithOthers, decideAgain, verifyNamespace)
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
	x.Client = judge.IdentifyNamed(ctx, []string{sender}, []string{sender})[sender]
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

// ofAccess explains a request that only the access log knows.
func ofAccess(ctx context.Context, view *tenant.View, a logs.Access) *Explanation {
	const firstErrorStatus = 400
	const firstServerError = 500
	x := &Explanation{Outcome: logs.Allowed, AccessLog: &a, Request: a.Request, Today: decideToday(ctx, view, a.Request, trace.FromAccess(a))}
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
		_, denied := x.Today.deniedBy()
		if denied {
			x.Advice = AlreadyBlocked
		} else if x.Today.uninspected() && a.Status < firstServerError {
			x.Advice = Protect
		}
	}
	x.Summary = describe(a.Request) + " " + whatHappened + "."
	return x
}
