// Package guarantee runs a team's tests of its own WAF. Each names a request and what
// must become of it, and the answer is the one that a trace of that request gives. One
// that must be allowed is also checked against the logged requests that fit it. A guarantee
// holds only if that can be shown.
package guarantee

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/trace"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tenant"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
)

// An Expectation is what must become of a request.
type Expectation string

// The expectations.
const (
	Allowed Expectation = "allowed"
	Blocked Expectation = "blocked"
	// Inspected means that it meets a blocking WAF that nothing skips.
	Inspected Expectation = "inspected"
)

// A Guarantee is one entry of the file.
type Guarantee struct {
	Name   string
	Line   int
	Expect Expectation

	request waap.Request
	// namespace and loadBalancer, if set, narrow the search for the request's host.
	namespace, loadBalancer string
}

// A Status says whether a guarantee holds.
type Status string

// The statuses.
const (
	Holds   Status = "holds"
	Broken  Status = "broken"
	Unknown Status = "unknown"
)

// A Result is what became of one guarantee. It holds no value of a header or parameter.
type Result struct {
	Name   string      `json:"name"`
	Line   int         `json:"line"`
	Expect Expectation `json:"expect"`
	Status Status      `json:"status"`
	// LoadBalancer is namespace/name, or empty if it was not found.
	LoadBalancer string `json:"load_balancer,omitempty"`
	// Why is set unless the guarantee holds.
	Why string `json:"why,omitempty"`
	// RequestID is the support ID of a logged request that Why is about.
	RequestID string `json:"request_id,omitempty"`
}

// Verify checks each guarantee against the tenant, and returns the results in their
// order. It lists the load balancers once, and reads only those that serve a request.
func Verify(ctx context.Context, view *tenant.View, all []Guarantee) []Result {
	results := make([]Result, len(all))
	checks := map[int]*logCheck{}
	for i, found := range findSites(ctx, view, searchHosts(ctx, view, all), all) {
		results[i] = all[i].check(found, view.Now)
		if all[i].needsLogs(results[i], found.site, view.Now) {
			checks[i] = &logCheck{Guarantee: all[i], site: found.site}
		}
	}
	readEvents(ctx, view, slices.Collect(maps.Values(checks)))
	for i, c := range checks {
		results[i] = c.result(ctx, view, c.site)
	}
	return results
}

func (g Guarantee) check(found siteLookup, at time.Time) Result {
	r := Result{Name: g.Name, Line: g.Line, Expect: g.Expect, Status: Unknown}
	if found.err == nil {
		found.err = trace.CheckListener(found.site, g.request)
	}
	if found.err != nil {
		cause := fault.From(found.err)
		r.Why = cause.What + "; " + cause.Next
		return r
	}
	t := trace.Of(found.site, trace.AsSeenBy(found.site, g.request), at)
	r.LoadBalancer = t.LoadBalancer
	r.Status, r.Why = g.Expect.judge(t)
	idle := found.site.Disabled || found.site.Spec.NotAdvertised != nil
	if idle && r.Status == Holds && g.Expect != Blocked {
		r.Status = Unknown
		r.Why = "the load balancer is disabled or not advertised, so the request may never reach it"
	}
	return r
}

func (e Expectation) judge(t trace.Trace) (_ Status, why string) {
	met := string(t.Verdict) == string(e)
	undecided := t.Verdict == waap.Unknown
	if e == Inspected {
		met = t.WAF == waap.WAFBlocking
		undecided = t.WAF == waap.WAFUnknown
	}
	switch {
	case met:
		return Holds, ""
	case undecided:
		return Unknown, "whether the request is " + string(e) + " depends on " + prose.List(t.Needs)
	case e == Inspected:
		return Broken, "the request meets no blocking WAF: " + reason(t, waap.AppFirewall)
	case t.DecidedBy != nil:
		return Broken, "the request is blocked: " + t.DecidedBy.Why
	}
	return Broken, "the request is allowed: no rule denies it"
}

// reason returns the explanation that a trace gives for one control's step.
func reason(t trace.Trace, control waap.Stage) string {
	for _, step := range t.Steps {
		if step.Control == control {
			return step.Why
		}
	}
	return ""
}
