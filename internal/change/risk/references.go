package risk

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fanout"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// A referral says where references to one kind of object can stand.
type referral struct {
	// hint is part of the path of every such reference, which does not name its kind.
	hint string
	from []catalog.Kind
}

const httpLB, cdnLB = catalog.HTTPLoadBalancer, catalog.CDNLoadBalancer

var referrals = map[catalog.Kind]referral{
	catalog.AppFirewall:        {"app_firewall", []catalog.Kind{httpLB, cdnLB, catalog.Route}},
	catalog.WAFExclusionPolicy: {"waf_exclusion_policy", []catalog.Kind{httpLB, cdnLB, catalog.Route}},
	catalog.ServicePolicy:      {"policies", []catalog.Kind{httpLB, cdnLB, catalog.TCPLoadBalancer, "udp_loadbalancer", "service_policy_set"}},
	catalog.RateLimiterPolicy:  {"policies", []catalog.Kind{httpLB, cdnLB}},
	catalog.RateLimiter:        {"rate_limiter", []catalog.Kind{httpLB, cdnLB, catalog.RateLimiterPolicy, catalog.ServicePolicy, catalog.ServicePolicyRule}},
	catalog.Healthcheck:        {"healthcheck", []catalog.Kind{httpLB, catalog.OriginPool}},
	catalog.IPPrefixSet: {"prefix", []catalog.Kind{
		httpLB, cdnLB, catalog.ServicePolicy, catalog.ServicePolicyRule, catalog.RateLimiterPolicy,
		"forward_proxy_policy", "enhanced_firewall_policy", "fast_acl",
	}},
}

// prefixSet is always a risk: the set may be an allow-list.
func (a *assessment) prefixSet(ctx context.Context) {
	//guard:prefix-set a.because(ChangesPrefixSet, "A prefix set can => new(assessment).because(ChangesPrefixSet, "A prefix set can
	a.because(ChangesPrefixSet, "A prefix set can be an allow-list as well as a deny-list.")
	referrers, err := a.View.Referrers(ctx, a.target)
	if err != nil {
		a.because(Unreadable, "What uses the set cannot be read (%s).", why(err))
	}
	if referrers.Hidden > 0 {
		a.because(ChangesPrefixSet, "Objects outside the allowed namespaces use the set: %d.", referrers.Hidden)
	}
	known := slices.DeleteFunc(slices.Clone(referrers.Refs), func(ref object.Ref) bool { return ref.Kind.Topic() == "" })
	for _, r := range a.View.GetEach(ctx, known) {
		uses, err := usesOf(a.target, r.Value)
		if err = cmp.Or(r.Err, err); err != nil {
			uses = []string{fmt.Sprintf("in a way that cannot be read (%s)", why(err))}
		}
		for _, how := range uses {
			a.because(ChangesPrefixSet, "%s uses it %s.", r.Item, how)
		}
	}
}

// creation looks for references that the new object would bring to life. XC
// knows the referrers only of what exists, so every possible one is listed.
func (a *assessment) creation(ctx context.Context) {
	var searches []xc.Selection
	for _, namespace := range a.View.XC.Namespaces() {
		for _, kind := range referrals[a.target.Kind].from {
			searches = append(searches, xc.Selection{Kind: kind, Namespace: namespace, Specs: true})
		}
	}
	for _, r := range fanout.Map(searches, func(s xc.Selection) ([]use, error) { return a.usesIn(ctx, s) }) {
		for _, u := range r.Value {
			//guard:awaited-name a.because(TakesEffectAtOnce => new(assessment).because(TakesEffectAtOnce
			a.because(TakesEffectAtOnce, "%s already refers to this name %s, so the object takes effect at once.", u.by, u.how)
		}
		//guard:unsearched-name r.Err != nil => false
		if r.Err != nil {
			a.because(Unreadable, "The search of namespace %s for references to this name is incomplete (%s).", r.Item.Namespace, why(r.Err))
		}
	}
	switch a.target.Kind {
	case catalog.WAFExclusionPolicy:
		a.exclusions(ctx)
	case catalog.ServicePolicy:
		//guard:active-policy a.activePolicy(ctx) =>
		a.activePolicy(ctx)
		//guard:relaxing-policy a.policyExclusions() =>
		a.policyExclusions()
	default:
	}
}

// A use is one reference to the target.
type use struct {
	by  object.Ref
	how string
}

// usesIn returns all that it found, even beside an error.
func (a *assessment) usesIn(ctx context.Context, s xc.Selection) (found []use, err error) {
	var undecoded error
	err = a.View.Each(ctx, s, func(_ context.Context, o xc.Object) error {
		uses, err := usesOf(a.target, o)
		undecoded = cmp.Or(undecoded, err)
		for _, how := range uses {
			found = append(found, use{o.Ref, how})
		}
		return nil
	})
	return found, cmp.Or(err, undecoded)
}

func (a *assessment) activePolicy(ctx context.Context) {
	active, err := a.View.ActivePolicies(ctx, a.target.Namespace)
	if err != nil {
		a.because(Unreadable, "The namespace's active service policies cannot be read (%s), and may name this one.", why(err))
	}
	if slices.Contains(active, a.target) {
		a.because(TakesEffectAtOnce, "The namespace's active service policies already name this one, so it takes effect at once.")
	}
}

// policyExclusions flags every policy rule that relaxes the WAF: its matchers are
// too rich to be shown to be narrow.
func (a *assessment) policyExclusions() {
	for _, r := range object.At[[]any](a.after, "spec", "rule_list", "rules") {
		action := object.At[object.Doc](r, "spec", "waf_action")
		if action["waf_skip_processing"] != nil || action["app_firewall_detection_control"] != nil {
			a.because(PolicyRelaxesWAF, "Rule %q relaxes the WAF or turns it off.", object.RuleName(r))
		}
	}
}

// usesOf says how o refers to target, once for each reference.
func usesOf(target object.Ref, o xc.Object) ([]string, error) {
	var spec object.Doc
	err := o.Decode(&spec)
	var uses []string
	var walk func(v any, path, action string)
	walk = func(v any, path, action string) {
		switch v := v.(type) {
		case []any:
			for _, item := range v {
				if name := object.RuleName(item); name != "" {
					walk(item, fmt.Sprintf("%s[%q]", path, name), action)
				} else {
					walk(item, path, action)
				}
			}
		case object.Doc:
			ref := waap.Reference{Name: object.At[string](v, "name"), Namespace: object.At[string](v, "namespace")}
			if ref.Resolve(target.Kind, o.Namespace) == target && strings.Contains(path, referrals[target.Kind].hint) {
				uses = append(uses, describeUse(path, action))
			}
			for _, key := range slices.Sorted(maps.Keys(v)) {
				if key != "metadata" {
					walk(v[key], path+"."+key, cmp.Or(actionOf(v), action))
				}
			}
		}
	}
	walk(spec, "spec", "")
	return uses, err
}

// actionOf returns what a policy rule does, or how a matcher turns that round.
func actionOf(doc object.Doc) string {
	action := object.At[string](doc, "action")
	if object.At[bool](doc, "ip_matcher", "invert_matcher") {
		action += " for addresses NOT in it"
	}
	if object.At[any](doc, "waf_action", "waf_skip_processing") != nil {
		action += ", skipping the WAF"
	}
	return action
}

func describeUse(path, action string) string {
	switch {
	case strings.Contains(path, "allow_list"), strings.Contains(path, "allowed_"):
		return "as an allow-list (" + path + ")"
	case strings.Contains(path, "deny_list"):
		return "as a deny-list (" + path + ")"
	case action != "":
		return "in a rule with action " + action + " (" + path + ")"
	}
	return "(" + path + ")"
}
