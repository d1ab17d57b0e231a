package guarantee

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/evidence"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/trace"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/triage"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fanout"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tenant"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/sanitize"
)

// A logCheck tests one guarantee against the last week's security events. The file cannot
// say which signatures a request trips, but the events of real ones do.
type logCheck struct {
	Guarantee
	site *waap.Site
	// events are those of the requests that fit the guarantee's description, newest first.
	events []logs.Event
	// err says why there may be more of them.
	err error
}

// needsLogs reports whether a guarantee must also be checked against the logs. That is so if it
// expects a request to be allowed, the trace agrees, and a blocking WAF may inspect the request.
func (g Guarantee) needsLogs(r Result, site *waap.Site, at time.Time) bool {
	if g.Expect != Allowed || r.Status != Holds {
		return false
	}
	mode := site.Decide(trace.AsSeenBy(site, g.request), at).WAF.Mode
	return mode == waap.WAFBlocking || mode == waap.WAFUnknown
}

// readEvents gives each check its events. That takes one search for each namespace, unless
// it finds more than can be read.
func readEvents(ctx context.Context, view *tenant.View, checks []*logCheck) {
	if len(checks) == 0 {
		return
	}
	gatherer := evidence.For(view)
	week := view.Recent(evidence.Lookback)
	var sites []object.Ref
	var paths []string
	for _, c := range checks {
		sites = append(sites, c.site.Ref)
		paths = append(paths, c.request.Path)
	}
	slices.Sort(paths)
	all, err := gatherer.WAFEvents(ctx, evidence.On(week, sites...), logs.StartsWith("path", slices.Compact(paths)...))
	allRead := err == nil && all.Complete() && len(all.Floods) == 0

	results := fanout.Map(checks, func(c *logCheck) (evidence.Set[logs.Event], error) {
		if allRead {
			return all, nil
		}
		filters := []logs.Filter{logs.Like("path", sanitize.Path(c.request.Path)), logs.Like("method", c.request.Method)}
		if address := trace.AsSeenBy(c.site, c.request).IP; address.IsValid() {
			filters = append(filters, logs.Is("src_ip", address.String()))
		}
		return gatherer.WAFEvents(ctx, evidence.On(week, c.site.Ref), filters...)
	})
	for _, r := range results {
		c := r.Item
		c.events = slices.DeleteFunc(r.Value.Records(), func(e logs.Event) bool { return !c.describes(e) })
		c.err = r.Err
		if c.err == nil && !r.Value.Complete() {
			c.err = r.Value.Gaps[0].Err
		}
		if !view.HasLogs(c.site.Ref) {
			c.err = tenant.ErrCDNLogs
		}
	}
}

// describes reports whether a logged request fits the guarantee. Its query and headers may
// differ, since real ones carry signatures, times and IDs, and it may have come through a proxy.
func (c *logCheck) describes(e logs.Event) bool {
	want := trace.AsSeenBy(c.site, c.request)
	got := trace.FromRecord(e.Request)
	return e.LoadBalancerRef() == c.site.Ref &&
		strings.EqualFold(waap.Hostname(got.Domain), waap.Hostname(want.Domain)) &&
		got.Path == want.Path &&
		got.Method == want.Method &&
		(!want.IP.IsValid() || got.IP == want.IP || e.ForwardedFor() == want.IP) &&
		(want.ASN == 0 || got.ASN == 0 || got.ASN == want.ASN) &&
		(want.Country == "" || got.Country == "" || got.Country == want.Country) &&
		(want.JA4 == "" || got.JA4 == "" || got.JA4 == want.JA4)
}

// result says whether site, which is c.site or another version of it, lets the logged
// requests through.
//
// A guarantee that names an address covers all that this address sent. One that names
// none does not promise to let attackers in, so there each request is judged first.
func (c *logCheck) result(ctx context.Context, view *tenant.View, site *waap.Site) Result {
	r := Result{Name: c.Name, Line: c.Line, Expect: c.Expect, Status: Holds, LoadBalancer: site.ID()}
	if c.err != nil {
		r.Status = Unknown
		r.Why = fmt.Sprintf("the security events of such requests could not all be read (%s)", fault.From(c.err).Code)
	}
	for _, e := range c.events {
		t := trace.Of(site, trace.FromEvents(e), view.Now)
		if t.DecidedBy == nil || t.DecidedBy.Control != waap.AppFirewall {
			continue
		}
		judgement := triage.FalsePositive // all that a named address sends counts as legitimate
		if !c.request.IP.IsValid() {
			judgement = c.judgement(ctx, view, e)
		}
		if judgement == triage.Attack {
			continue
		}
		why := fmt.Sprintf("the WAF blocks a request like the one logged at %s, with support ID %s", logs.Stamp(e.Time), e.ID)
		if judgement == triage.FalsePositive {
			r.Status = Broken
			r.Why = why
			r.RequestID = e.ID
			return r
		}
		if r.RequestID == "" {
			r.Status = Unknown
			r.Why = why + ", which may or may not be an attack; give the request an ip if only one sender matters"
			r.RequestID = e.ID
		}
	}
	return r
}

func (c *logCheck) judgement(ctx context.Context, view *tenant.View, e logs.Event) triage.Judgement {
	judge, err := triage.Gather(ctx, evidence.For(view), evidence.On(view.Recent(evidence.Lookback), c.site.Ref))
	if err != nil {
		return triage.Unclear
	}
	return judge.Request(e).Judgement
}
