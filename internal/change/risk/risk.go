// Package risk says why a plan is high risk: because it lowers protection or hits
// ordinary clients, or because it cannot be shown not to. What it cannot read is a
// reason too, so it never fails.
//
// Some reasons follow from the configuration, and are found again before a plan is
// applied. The others follow from the replay of recent traffic.
package risk

import (
	"context"
	"fmt"
	"slices"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/evidence"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/guarantee"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/replay"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fanout"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan/diff"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tenant"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// A Change is all that one plan does.
type Change struct {
	// View is the tenant as it is.
	View   *tenant.View
	Drafts []plan.Draft
	// Guarantees are the team's own tests of its WAF.
	Guarantees guarantee.File
	// Own returns the records of the plans that the same user has applied.
	Own plan.OwnRecords
}

// Assess returns a change's impact, and all the reasons why it is high risk.
func Assess(ctx context.Context, c Change) plan.Assessment {
	var risks []plan.Risk
	e := &effect{Change: c, gatherer: evidence.For(c.View)}
	if err := fanout.All(func() error {
		risks = Recheck(ctx, c)
		return nil
	}, func() error {
		e.Result = replay.Run(ctx, e.gatherer, c.Drafts, c.Own)
		return nil
	}); err != nil {
		panic(err) // only a panic of theirs gets here, and half an assessment must not pass for one
	}
	for _, judge := range effects {
		judge(e, ctx)
	}
	return plan.Assessment{Impact: &e.Impact, Risks: slices.Concat(risks, e.risks)}
}

// Recheck returns the reasons that follow from the configuration alone. It reads no
// log, so that no flood of requests can make a plan stale.
func Recheck(ctx context.Context, c Change) []plan.Risk {
	then := c.View.With(plan.Results(c.Drafts)...)
	var judged []plan.Draft
	for _, r := range fanout.Map(c.Drafts, func(d plan.Draft) ([]plan.Risk, error) {
		a := &assessment{Change: c, then: then, target: d.Base.Ref, before: d.Base.Doc, after: d.After}
		a.judge(ctx, d)
		return a.risks, nil
	}) {
		if r.Err != nil {
			panic(r.Err) // as in Assess
		}
		judged = append(judged, plan.Draft{Base: r.Item.Base, Risks: r.Value})
	}
	risks := plan.RisksOf(judged)
	//guard:guarantee-checked append(guaranteeRisks(ctx, c, then), risks...) => risks
	return append(guaranteeRisks(ctx, c, then), risks...)
}

// A rule judges the changes to some members of one kind's spec.
type rule struct {
	kind    catalog.Kind
	members []string
	judge   func(*assessment, context.Context)
}

var rules = []rule{
	{catalog.AppFirewall, []string{"blocking", "monitoring", "use_loadbalancer_setting"}, (*assessment).mode},
	{catalog.HTTPLoadBalancer, []string{"app_firewall", "disable_waf"}, (*assessment).attachment},
	{catalog.HTTPLoadBalancer, []string{"blocked_clients"}, (*assessment).blockedClients},
	{catalog.HTTPLoadBalancer, []string{"ddos_mitigation_rules"}, (*assessment).ddosRules},
	{catalog.HTTPLoadBalancer, []string{"trusted_clients"}, (*assessment).trustedClients},
	{catalog.HTTPLoadBalancer, []string{"rate_limit", "api_rate_limit", "disable_rate_limit"}, (*assessment).rateLimits},
	{catalog.HTTPLoadBalancer, []string{"active_service_policies", "no_service_policies", "service_policies_from_namespace"}, (*assessment).policies},
	{catalog.HTTPLoadBalancer, []string{"waf_exclusion", "waf_exclusion_rules"}, (*assessment).exclusions},
	{catalog.WAFExclusionPolicy, []string{"waf_exclusion_rules"}, (*assessment).exclusions},
	{catalog.IPPrefixSet, []string{"ipv4_prefixes", "ipv6_prefixes", "prefix", "ipv6_prefix"}, (*assessment).prefixSet},
}

// An assessment is of the configuration of one object.
type assessment struct {
	Change
	// then is the tenant as the whole plan leaves it.
	then          *tenant.View
	target        object.Ref
	before, after object.Doc
	risks         []plan.Risk
}

func (a *assessment) judge(ctx context.Context, d plan.Draft) {
	if !d.Base.Exists() {
		a.creation(ctx)
		return
	}
	changes := d.Changes()
	for _, r := range rules {
		rest := slices.DeleteFunc(slices.Clone(changes), func(c diff.Change) bool {
			return r.kind == d.Base.Kind && slices.ContainsFunc(r.members, func(member string) bool { return c.Path.Under("spec", member) })
		})
		if len(rest) < len(changes) {
			r.judge(a, ctx)
		}
		changes = rest
	}
	// Bot defense, and whatever XC adds next.
	//guard:unjudged range changes => range changes[:0]
	for _, c := range changes {
		a.because(UnjudgedChange, "It changes %s, which cannot be shown not to lower protection.", c.Path[:min(2, len(c.Path))])
	}
}

// because adds a risk. Its text names the object only if it must, so that one risk on
// many objects is one sentence. The arguments tell it from others, and hold no figure.
func (a *assessment) because(code, format string, args ...any) {
	risk := plan.Risk{Code: code, Text: fmt.Sprintf(format, args...), About: fmt.Sprint(a.target, args)}
	if !slices.Contains(a.risks, risk) {
		a.risks = append(a.risks, risk)
	}
}

// views returns the value at a path of the spec, before and after, as a T.
func views[T any](a *assessment, path ...string) (before, after T) {
	path = slices.Concat([]string{"spec"}, path)
	return view[T](a, object.At[any](a.before, path...)), view[T](a, object.At[any](a.after, path...))
}

func view[T any](a *assessment, part any) (typed T) {
	if object.Convert(part, &typed) != nil {
		a.because(UnjudgedChange, "The spec has a shape that this server does not know.")
	}
	return typed
}

// why gives the code alone, since an error's text can differ from one try to the next.
func why(err error) fault.Code { return fault.From(err).Code }
