package change

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tenant"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// checkNoOracle refuses a plan that puts in force a policy of its own making, if that
// tests what no result shows. Its impact, or a trace, would say whether a visitor's
// password starts with "a", and planning takes nobody's confirmation.
func checkNoOracle(ctx context.Context, view *tenant.View, drafts []plan.Draft) error {
	for _, d := range drafts {
		var policy waap.ServicePolicy
		if d.Base.Kind != catalog.ServicePolicy || object.Convert(d.After["spec"], &policy) != nil { // then the model cannot run it either
			continue
		}
		//guard:policy-oracle testsHidden(r.Spec.Matchers) => false
		probes := slices.ContainsFunc(policy.RuleList.Rules, func(r waap.PolicyRule) bool { return testsHidden(r.Spec.Matchers) })
		if probes && len(view.With(plan.Results(drafts)...).SitesUsing(ctx, d.Base.Ref).Sites) > 0 {
			return fault.Invalid("%s tests values or parts of paths that are masked, and its impact could spell them out", d.Base.Ref).
				Then("apply its creation first, while no load balancer refers to it, and then attach it in a second plan")
		}
	}
	return nil
}

// testsHidden leaves out cookies and user ids, whose values no plan may hold.
func testsHidden(m waap.Matchers) bool {
	compares := func(t waap.Texts) bool { return len(slices.Concat(t.Exact, t.Prefixes, t.Suffixes, t.Regexes)) > 0 }
	testsHeader := func(h waap.Named) bool {
		if strings.EqualFold(h.Name, "User-Agent") { // which is shown, but for the secrets in it
			return maySpell(h.Item.Exact, h.Item.Prefixes, h.Item.Suffixes, h.Item.Regexes)
		}
		return compares(h.Item)
	}
	return slices.ContainsFunc(m.Headers, testsHeader) || maySpell(m.Path.Exact, m.Path.Prefixes, m.Path.Suffixes, m.Path.Regexes) ||
		slices.ContainsFunc(slices.Concat(m.Query, m.Args, m.Claims), func(v waap.Named) bool { return compares(v.Item) })
}

// maySpell reports whether a matcher could tell one masked part of a text from another.
func maySpell(exact, prefixes, suffixes, regexes []string) bool {
	return slices.ContainsFunc(slices.Concat(
		prose.Each(exact, waap.ExactPath),
		prose.Each(prefixes, func(start string) string { return "^" + regexp.QuoteMeta(start) + ".*$" }),
		prose.Each(suffixes, func(end string) string { return "^.*" + regexp.QuoteMeta(end) + "$" }),
		regexes,
	), func(expression string) bool { return logs.MaySpellToken(waap.Scope{PathRegex: expression}) })
}
