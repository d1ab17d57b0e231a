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
	a.defaultDeny(ctx)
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

// defaultDeny does not wait for the replay: a quiet site would be shut without a sign in its logs.
func (a *assessment) defaultDeny(ctx context.Context) {
	denies := func(site *waap.Site, err error) bool { return err == nil && site.MayDenyByDefault(a.View.Now) }
	//guard:default-deny denies(a.then.Site(ctx, a.target)) && => false &&
	if denies(a.then.Site(ctx, a.target)) && !denies(a.View.Site(ctx, a.target)) {
		a.because(DeniesByDefault, "From then on, XC's default deny refuses every request that no service policy allows. Attaching ves-io-allow-all last would allow those.")
	}
}

// rateLimits accepts a first limit, a lower total or threshold, and rules for an API behind the present ones.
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
			was, is := object.At[[]any](before, list), object.At[[]any](after, list)
			for i := range min(len(was), len(is)) {
				if old, next := threshold(was[i]), threshold(is[i]); 0 < next && next < old {
					object.Set(object.At[object.Doc](is[i]), object.At[any](was[i], "inline_rate_limiter", "threshold"), "inline_rate_limiter", "threshold")
				}
			}
			if len(is) > len(was) {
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

// threshold is 0 for a rule that has no rate of its own.
func threshold(rule any) int {
	var rate waap.Rate
	_ = object.Convert(object.At[any](rule, "inline_rate_limiter"), &rate) // then it is not seen to be lower
	return rate.Threshold
}
