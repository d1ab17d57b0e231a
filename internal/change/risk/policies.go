package risk

import (
	"cmp"
	"context"
	"reflect"
	"slices"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// policies judges a change to which service policies a load balancer uses. Whom a new
// one allows or denies is for the replay to say.
func (a *assessment) policies(ctx context.Context) {
	inForce := func(site *waap.Site, err error) ([]waap.PolicyInForce, error) {
		if err != nil {
			return nil, err
		}
		return site.Policies(a.View.Now)
	}
	before, errBefore := inForce(a.View.Site(ctx, a.target))
	after, errAfter := inForce(a.then.Site(ctx, a.target))
	if err := cmp.Or(errBefore, errAfter); err != nil {
		a.because(Unreadable, "The service policies in force cannot be read (%s).", why(err))
		return
	}
	reached := func(list []waap.PolicyInForce, policy object.Ref) bool {
		return slices.ContainsFunc(list, func(p waap.PolicyInForce) bool { return p.To == policy && p.Behind == (object.Ref{}) })
	}
	for _, p := range before {
		//guard:detach-policy !reached(after, p.To) => false
		if reached(before, p.To) && !waap.Gone(p.Err) && !reached(after, p.To) {
			a.because(DetachesPolicy, "Service policy %s will no longer decide any request.", p.To.ID())
		}
	}
	for _, p := range after {
		if reached(before, p.To) {
			continue
		}
		if p.Err != nil {
			a.because(Unreadable, "Service policy %s cannot be read, so what it does is unknown.", p.To.ID())
		}
		for _, rule := range p.Relaxing {
			a.because(PolicyRelaxesWAF, "Rule %q of service policy %s relaxes the WAF or turns it off.", rule.At.Rule, p.To.ID())
		}
	}
}

// rateLimits accepts a first limit, a lower total, and rules for an API behind the present ones.
func (a *assessment) rateLimits(context.Context) {
	for _, member := range []string{"rate_limit", "api_rate_limit"} {
		before, after := views[object.Doc](a, member)
		if before == nil {
			continue
		}
		if was, is := views[waap.Rate](a, member, "rate_limiter"); 0 < is.Total && is.Total < was.Total {
			object.Set(after, object.At[any](before, "rate_limiter", "total_number"), "rate_limiter", "total_number")
		}
		for _, list := range []string{"api_endpoint_rules", "server_url_rules"} {
			if was, is := object.At[[]any](before, list), object.At[[]any](after, list); len(is) > len(was) {
				if before[list], after[list] = was, is[:len(was)]; len(was) == 0 {
					before[list] = after[list]
				}
			}
		}
		//guard:rate-limit !reflect.DeepEqual(before, after) => !reflect.DeepEqual(before, before)
		if !reflect.DeepEqual(before, after) {
			a.because(LoosensRateLimit, "It removes or rewrites the present %s, which may then let more through.", member)
		}
	}
}
