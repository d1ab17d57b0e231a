package replay

import (
	"context"
	"slices"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tenant"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// addPolicies takes a load balancer whose list of service policies changes. A policy
// that comes or goes touches only what it singles out, provided that all else fares
// as without it: it goes on to the next policy, or is allowed where there is none.
func (s *selection) addPolicies(ctx context.Context, view *tenant.View, d plan.Draft) {
	before, errBefore := policiesOf(ctx, view, d.Base.Ref, d.Base.Doc)
	after, errAfter := policiesOf(ctx, view, d.Base.Ref, d.After)
	gone, added, moved := object.CompareLists(before, after)
	s.all = s.all || moved || errBefore != nil || errAfter != nil
	changed, alone := slices.Concat(gone, added), len(before) == 0 || len(after) == 0
	for i, ref := range changed {
		spec := specOf(ctx, view, ref.(object.Ref))
		otherwise := s.addPolicy(ctx, view, ref.(object.Ref), spec)
		if alone && i == len(changed)-1 {
			s.all = s.all || otherwise != "default_action_allow"
		} else {
			s.all = s.all || otherwise != "default_action_next_policy"
		}
	}
}

// addPolicy adds what a policy singles out, and returns what it does otherwise, or "" if
// that is not all that it does.
func (s *selection) addPolicy(ctx context.Context, view *tenant.View, policy object.Ref, spec object.Doc) (otherwise string) {
	addSets := func(refs []any) {
		for _, ref := range refs {
			set := waap.Reference{Name: object.At[string](ref, "name"), Namespace: object.At[string](ref, "namespace")}
			entries := specOf(ctx, view, set.Resolve(catalog.IPPrefixSet, policy.Namespace))
			s.all = s.all || entries == nil
			for member := range entries {
				s.addPrefixes(prefixesIn(object.At[[]any](entries, member))...)
			}
		}
	}
	if spec["allow_all_requests"] != nil {
		return "default_action_allow"
	}
	for _, form := range []string{"deny_list", "allow_list"} {
		list := object.At[object.Doc](spec, form)
		s.addMatchers(list)
		addSets(object.At[[]any](list, "ip_prefix_set"))
		for member, value := range list {
			switch member {
			case "default_action_allow", "default_action_next_policy", "default_action_deny":
				if value != nil {
					otherwise = member
				}
			case "prefix_list", "ip_prefix_set", "asn_list", "country_list":
			default:
				s.all = s.all || hasContent(value)
			}
		}
	}
	rules := object.At[[]any](spec, "rule_list", "rules")
	for i, rule := range rules {
		otherwise = "default_action_next_policy"
		matchers := object.At[object.Doc](rule, "spec")
		sets, path := object.At[[]any](matchers, "ip_matcher", "prefix_sets"), object.At[object.Doc](matchers, "path")
		starts := slices.Concat(texts(path, "prefix_values"), texts(path, "exact_values"))
		plain := !slices.ContainsFunc([]string{"regex_values", "suffix_values", "transformers", "invert_matcher", "encoded_path_matcher"},
			func(member string) bool { return hasContent(path[member]) })
		methods := texts(matchers, "http_method", "methods")
		switch { // all of a rule's matchers must hold, so any one will do
		case i == len(rules)-1 && catchAll(rule) != "":
			return catchAll(rule)
		case s.addMatchers(matchers):
		case len(sets) > 0 && !object.At[bool](matchers, "ip_matcher", "invert_matcher"):
			addSets(sets)
		case len(starts) > 0 && plain:
			s.add(byPath, starts...)
		case len(methods) > 0 && !slices.Contains(methods, "ANY") && !object.At[bool](matchers, "http_method", "invert_matcher"):
			s.add(byMethod, methods...)
		default:
			s.all = true
		}
	}
	return otherwise
}

// catchAll returns the default action that a rule amounts to, if all that it does is to
// allow every request or to hand every one on.
func catchAll(item any) (otherwise string) {
	var rule waap.PolicyRule
	if object.Convert(item, &rule) != nil || !rule.Live(waap.Never) || rule.Spec.WAF.Skip != nil {
		return ""
	}
	for member, value := range object.At[object.Doc](item, "spec") {
		if member != "action" && member != "challenge_action" && hasContent(value) {
			return ""
		}
	}
	return map[string]string{waap.Allow: "default_action_allow", waap.NextPolicy: "default_action_next_policy"}[rule.Spec.Action]
}

// specOf returns nil for an object that cannot be read.
func specOf(ctx context.Context, view *tenant.View, ref object.Ref) (spec object.Doc) {
	if o, err := view.Get(ctx, ref); err != nil || o.Decode(&spec) != nil {
		return nil
	}
	return spec
}

// policiesOf returns the references to a load balancer's policies, as items to compare.
func policiesOf(ctx context.Context, view *tenant.View, lb object.Ref, doc object.Doc) (items []any, err error) {
	var choice waap.PolicyChoice
	var refs []object.Ref
	if err = object.Convert(doc["spec"], &choice); err == nil && choice.InheritsPolicies() {
		refs, err = view.ActivePolicies(ctx, lb.Namespace)
	}
	for _, ref := range refs {
		items = append(items, ref)
	}
	for _, own := range choice.Own() {
		items = append(items, own.Resolve(catalog.ServicePolicy, lb.Namespace))
	}
	return items, err
}
