package rules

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

// A referenceSearch says where references to one kind of object can stand.
type referenceSearch struct {
	// hint is part of the path of every such reference. A reference does not name its kind.
	hint string
	from []catalog.Kind
}

func sitesAnd(others ...catalog.Kind) []catalog.Kind { return slices.Concat(siteKinds, others) }

var referenceSearches = map[catalog.Kind]referenceSearch{
	catalog.AppFirewall:        {"app_firewall", sitesAnd(catalog.Route)},
	catalog.WAFExclusionPolicy: {"waf_exclusion_policy", sitesAnd(catalog.Route)},
	catalog.ServicePolicy:      {"policies", sitesAnd(catalog.TCPLoadBalancer, "udp_loadbalancer", "service_policy_set")},
	catalog.RateLimiterPolicy:  {"policies", siteKinds},
	catalog.RateLimiter:        {"rate_limiter", sitesAnd(catalog.RateLimiterPolicy, catalog.ServicePolicy, catalog.ServicePolicyRule)},
	catalog.Healthcheck:        {"healthcheck", []catalog.Kind{catalog.HTTPLoadBalancer, catalog.OriginPool}},
	catalog.IPPrefixSet: {"prefix", sitesAnd(
		catalog.ServicePolicy, catalog.ServicePolicyRule, catalog.RateLimiterPolicy, "forward_proxy_policy", "enhanced_firewall_policy", "fast_acl",
	)},
}

// checkExistingReferences looks for references that already name a new object. XC knows
// the referrers only of what exists, so every object that could be one is listed.
func checkExistingReferences(ctx context.Context, t Tenant, c *Change) {
	namespaces := t.Before.XC.Namespaces()
	if IsOwnPolicy(c.Object) {
		namespaces = []string{c.Object.Namespace} // only its own namespace can use it, and a plan may create one in each
	}
	var searches []xc.Selection
	for _, namespace := range namespaces {
		for _, kind := range referenceSearches[c.Object.Kind].from {
			searches = append(searches, xc.Selection{Kind: kind, Namespace: namespace, Specs: true})
		}
	}
	results := fanout.Map(searches, func(s xc.Selection) ([]use, error) { return usesIn(ctx, t, s, c.Object) })
	for _, search := range results {
		for _, u := range search.Value {
			c.addRisk(TakesEffectAtOnce, "%s already refers to this name %s, so the object takes effect at once.", u.by, u.how)
		}
		if search.Err != nil {
			c.addRisk(Unreadable, "The search of namespace %s for references to this name is incomplete (%s).", search.Item.Namespace, codeOf(search.Err))
		}
	}
	if c.Object.Kind != catalog.ServicePolicy {
		return
	}
	active, err := t.Before.ActivePolicies(ctx, c.Object.Namespace)
	if err != nil {
		c.addRisk(Unreadable, "The namespace's active service policies cannot be read (%s), and may name this one.", codeOf(err))
	}
	if slices.Contains(active, c.Object) {
		c.addRisk(TakesEffectAtOnce, "The namespace's active service policies already name this one, so it takes effect at once.")
	}
}

// A use is one reference to an object.
type use struct {
	by  object.Ref
	how string
}

// usesIn returns the references to target in some objects. With an error, it returns those found so far.
func usesIn(ctx context.Context, t Tenant, s xc.Selection, target object.Ref) ([]use, error) {
	var found []use
	var errDecode error
	err := t.Before.Each(ctx, s, func(_ context.Context, o xc.Object) error {
		uses, err := usesOf(target, o)
		errDecode = cmp.Or(errDecode, err)
		for _, how := range uses {
			found = append(found, use{by: o.Ref, how: how})
		}
		return nil
	})
	return found, cmp.Or(err, errDecode)
}

// usesOf says how an object refers to target, once for each reference.
func usesOf(target object.Ref, o xc.Object) ([]string, error) {
	var spec object.Doc
	err := o.Decode(&spec)

	var uses []string
	// action is that of the nearest rule around the value.
	var walk func(value any, path, action string)
	walk = func(value any, path, action string) {
		for _, item := range object.At[[]any](value) {
			itemPath := path
			name := object.RuleName(item)
			if name != "" {
				itemPath = fmt.Sprintf("%s[%q]", path, name)
			}
			walk(item, itemPath, action)
		}
		doc := object.At[object.Doc](value)
		reference := waap.Reference{Name: object.At[string](doc, "name"), Namespace: object.At[string](doc, "namespace")}
		if reference.Resolve(target.Kind, o.Namespace) == target && strings.Contains(path, referenceSearches[target.Kind].hint) {
			uses = append(uses, describeUse(path, action))
		}
		for _, member := range slices.Sorted(maps.Keys(doc)) {
			if member != "metadata" {
				walk(doc[member], path+"."+member, cmp.Or(actionOf(doc), action))
			}
		}
	}
	walk(spec, "spec", "")
	return uses, err
}

// actionOf returns what a policy's rule does, or "" for anything else.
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
