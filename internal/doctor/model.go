package doctor

import (
	"context"
	"maps"
	"slices"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/trace"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// decidedRequests returns a site's sampled requests that show a policy's decision, each once.
func (p *prober) decidedRequests(site *waap.Site) []logs.Request {
	seen := map[string]bool{}
	return filter(p.requests(), func(r logs.Request) bool {
		if r.LoadBalancerRef() != site.Ref || len(r.Policies) == 0 || (r.ID != "" && seen[r.ID]) {
			return false
		}
		seen[r.ID] = true
		return true
	})
}

// model compares package waap's decisions with XC's. It counts allowed and denied requests
// separately, since a model that allowed everything would agree on most requests.
func model(_ context.Context, p *prober) []Result {
	if len(p.sites) == 0 {
		return []Result{p.noSite()}
	}
	var allowed, denied waap.Agreement
	for _, site := range p.sites {
		for _, r := range p.decidedRequests(site) {
			if _, stopped := r.Denial(); stopped {
				trace.Grade(&denied, site, r)
			} else {
				trace.Grade(&allowed, site, r)
			}
		}
	}
	return []Result{agreementResult(allowed).forCase("allowed requests"), agreementResult(denied).forCase("denied requests")}
}

// agreementResult confirms the model if it disagreed with XC on no decision.
func agreementResult(a waap.Agreement) Result {
	if a.Compared == a.Unknown {
		return noData("no sampled record since its site's last change has a decision that the model can make")
	}
	r := confirmedIf(a.Disagreed() == 0, "of %d decisions, %d agree, %d differ and %d are unknown", a.Compared, a.Agreed, a.Disagreed(), a.Unknown)
	stages := map[string]bool{}
	for _, d := range a.Disagreements {
		stages[string(d.Stage)] = true
	}
	if len(stages) > 0 {
		r.Evidence += "; they differ on " + prose.List(slices.Sorted(maps.Keys(stages)))
	}
	return r
}

// ruleAnchoring finds out whether a policy's regular expression must match the whole value, or
// only a part. It decides each request both ways, and counts those where XC agrees with just one.
func ruleAnchoring(ctx context.Context, p *prober) []Result {
	if len(p.sites) == 0 {
		return []Result{p.noSite()}
	}
	var whole, part int
	for _, site := range p.sites {
		asWhole := p.withWrappedExpressions(ctx, site, "^(?:", ")$")
		asPart := p.withWrappedExpressions(ctx, site, "(?s:.*)(?:", ")(?s:.*)")
		for _, r := range p.decidedRequests(site) {
			var ifWhole, ifPart waap.Agreement
			trace.Grade(&ifWhole, asWhole, r)
			trace.Grade(&ifPart, asPart, r)
			// Each of these counts is 0 or 1, so min is 1 only if one reading agrees and the other does not.
			whole += min(ifWhole.Agreed, ifPart.Disagreed())
			part += min(ifPart.Agreed, ifWhole.Disagreed())
		}
	}
	if whole+part == 0 {
		return []Result{noData("it takes a logged request of which a policy's expression matches only a part")}
	}
	return []Result{confirmedIf(whole == 0 || part == 0, "XC matched the whole value in %s, and a part in %d", prose.Count(whole, "decision"), part)}
}

// withWrappedExpressions returns the site with before and after put around each regular expression
// of its service policies, so that it no longer matters whether XC anchors it.
func (p *prober) withWrappedExpressions(ctx context.Context, site *waap.Site, before, after string) *waap.Site {
	var parts []*waap.Part
	for _, link := range site.Links() {
		if link.Err != nil || (link.To.Kind != catalog.ServicePolicy && link.To.Kind != catalog.ServicePolicyRule) {
			continue
		}
		o, err := p.Get(ctx, link.To)
		var spec object.Doc
		if err != nil || o.Decode(&spec) != nil {
			continue // the site keeps the policy as it has it
		}
		wrapExpressions(spec, before, after)
		decode := func(view any) error { return object.Convert(spec, view) }
		parts = append(parts, waap.Compile(waap.Object{Ref: o.Ref, Labels: o.Labels, Disabled: o.Disabled, Changed: o.Changed(), Decode: decode}))
	}
	return site.With(parts...)
}

func wrapExpressions(v any, before, after string) {
	switch v := v.(type) {
	case []any:
		for _, item := range v {
			wrapExpressions(item, before, after)
		}
	case object.Doc:
		expressions := object.At[[]any](v, "regex_values")
		for i, item := range expressions {
			if text, ok := item.(string); ok {
				expressions[i] = before + text + after
			}
		}
		for _, member := range v {
			wrapExpressions(member, before, after)
		}
	}
}
