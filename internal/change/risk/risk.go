// Package risk says why a change is high risk: because it lowers protection, or
// because it cannot be shown not to.
//
// The same tenant gives the same reasons, word for word, so that a reason which
// appears between a plan and its apply can be told from those that were shown.
package risk

import (
	"context"
	"fmt"
	"slices"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan/diff"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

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
	{catalog.HTTPLoadBalancer, []string{"waf_exclusion", "waf_exclusion_rules"}, (*assessment).exclusions},
	{catalog.WAFExclusionPolicy, []string{"waf_exclusion_rules"}, (*assessment).exclusions},
	{catalog.IPPrefixSet, []string{"ipv4_prefixes", "ipv6_prefixes", "prefix", "ipv6_prefix"}, (*assessment).prefixSet},
}

// Assess returns the reasons why turning base into after is high risk. What it
// cannot read is a reason too, so it never fails.
func Assess(ctx context.Context, reader *xc.Reader, base object.Form, after object.Doc, changes []diff.Change) []string {
	a := &assessment{reader: reader, target: base.Ref, before: base.Doc, after: after}
	if !base.Exists() {
		a.creation(ctx)
		return a.reasons
	}
	for _, r := range rules {
		rest := slices.DeleteFunc(slices.Clone(changes), func(c diff.Change) bool {
			return r.kind == base.Kind && slices.ContainsFunc(r.members, func(member string) bool { return c.Path.Under("spec", member) })
		})
		if len(rest) < len(changes) {
			r.judge(a, ctx)
		}
		changes = rest
	}
	// Trusted clients, bot defense, rate limits and whatever XC adds next.
	//guard:unjudged range changes => range changes[:0]
	for _, c := range changes {
		a.because("It changes %s, which cannot be shown not to lower protection.", c.Path[:min(2, len(c.Path))])
	}
	return a.reasons
}

type assessment struct {
	reader        *xc.Reader
	target        object.Ref
	before, after object.Doc
	reasons       []string
}

func (a *assessment) because(format string, args ...any) {
	if reason := fmt.Sprintf(format, args...); !slices.Contains(a.reasons, reason) {
		a.reasons = append(a.reasons, reason)
	}
}

// views returns the value at a path of the spec, before and after, as a T.
func views[T any](a *assessment, path ...string) (before, after T) {
	path = slices.Concat([]string{"spec"}, path)
	errBefore := object.Convert(object.At[any](a.before, path...), &before)
	errAfter := object.Convert(object.At[any](a.after, path...), &after)
	if errBefore != nil || errAfter != nil {
		a.because("The spec has a shape that this server does not know.")
	}
	return before, after
}

// why gives the code alone, since an error's text can differ from one try to the next.
func why(err error) fault.Code { return fault.From(err).Code }
