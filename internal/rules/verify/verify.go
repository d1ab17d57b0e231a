// Package verify suggests a read-only tool call that shows a plan's effect. Where it can, that
// is trace_request for a request which package waap decides differently once the plan is applied.
package verify

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/trace"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/rules"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tenant"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

const (
	// maxTraced bounds the requests that are traced for one plan.
	maxTraced = 32
	// exampleAddress is reserved for documentation, so that no real rule is about it.
	exampleAddress = "198.51.100.254"
)

// Call returns a tool call that the enabled topics offer, or nil if they offer none. view is the
// tenant as it is, and the drafts are in the order of sending.
func Call(ctx context.Context, view *tenant.View, drafts []plan.Draft, topics []catalog.Topic) *plan.Call {
	// The last draft is the one that puts the others to use.
	last := drafts[len(drafts)-1]
	member := firstChangedMember(last)
	if slices.Contains(topics, catalog.Policies) {
		ofLoggedRequest := loggedTraceCall(ctx, view, drafts)
		if ofLoggedRequest != nil {
			return ofLoggedRequest
		}
		ofExample := exampleTraceCall(ctx, view, drafts)
		if ofExample != nil {
			return ofExample
		}
		if strings.Contains(member, "service_policies") {
			arguments := map[string]any{"namespace": last.Base.Namespace}
			if waap.IsLoadBalancer(last.Base.Kind) {
				arguments["load_balancer"] = last.Base.Name
			}
			return &plan.Call{Tool: "get_active_service_policies", Arguments: arguments, Expect: "the policies as the summary gives them"}
		}
	}
	if !slices.Contains(topics, last.Base.Kind.Topic()) {
		return nil
	}
	arguments := map[string]any{"kind": string(last.Base.Kind), "namespace": last.Base.Namespace, "name": last.Base.Name, "view": "spec"}
	if last.Base.Exists() && !object.Unset(object.At[any](last.After, "spec", member)) {
		arguments["path"] = member
	}
	return &plan.Call{Tool: "get_object", Arguments: arguments, Expect: "the spec with the changes of this result"}
}

func firstChangedMember(draft plan.Draft) string {
	for _, change := range draft.Changes() {
		if len(change.Path) > 1 && change.Path.Under("spec") {
			return change.Path[1].Key
		}
	}
	return ""
}

// loggedTraceCall traces the request that a draft was made for, if the plan decides it differently.
func loggedTraceCall(ctx context.Context, view *tenant.View, drafts []plan.Draft) *plan.Call {
	i := slices.IndexFunc(drafts, func(d plan.Draft) bool { return d.MadeFor != nil })
	if i < 0 {
		return nil
	}
	logged := drafts[i].MadeFor
	before, errBefore := view.Site(ctx, logged.Site)
	after, errAfter := view.With(plan.Results(drafts)...).Site(ctx, logged.Site)
	if errBefore != nil || errAfter != nil {
		return nil
	}
	expect := difference(trace.Of(before, logged.Request, view.Now), trace.Of(after, logged.Request, view.Now))
	if expect == "" {
		return nil
	}
	return &plan.Call{Tool: "trace_request", Arguments: map[string]any{"namespace": logged.Site.Namespace, "request_id": logged.ID}, Expect: expect}
}

// exampleTraceCall traces a made-up request that the plan decides differently, if it finds one.
func exampleTraceCall(ctx context.Context, view *tenant.View, drafts []plan.Draft) *plan.Call {
	// The draft with custom rules is moved to the end, so that it is tried first. It is what
	// the plan is for: the drafts that are sent after it only attach its policy.
	hasCustomRules := func(d plan.Draft) bool { return rules.IsOwnPolicy(d.Base.Ref) && d.Base.Name == rules.OwnPolicyName }
	i := slices.IndexFunc(drafts, hasCustomRules)
	if i >= 0 {
		drafts = slices.Concat(drafts[:i], drafts[i+1:], drafts[i:i+1])
	}
	last := drafts[len(drafts)-1].Base.Ref
	if !waap.IsLoadBalancer(last.Kind) && !waap.AffectsDecisions(last.Kind) {
		return nil
	}
	planned := view.With(plan.Results(drafts)...)
	sites := view.SitesUsing(ctx, last).Sites
	if rules.IsOwnPolicy(last) {
		sites = slices.Concat(sites, planned.SitesUsing(ctx, last).Sites)
	}
	for _, example := range examples(drafts, view) {
		site := siteFor(example, sites)
		if site == nil {
			continue
		}
		before, errBefore := view.Site(ctx, site.Ref)
		after, errAfter := planned.Site(ctx, site.Ref)
		if errBefore != nil || errAfter != nil {
			return nil
		}
		described := describe(example, before)
		request, err := described.Request()
		if err != nil {
			continue
		}
		expect := difference(trace.Of(before, request, view.Now), trace.Of(after, request, view.Now))
		if expect != "" {
			arguments := map[string]any{"namespace": before.Namespace, "load_balancer": before.SiteName()}
			_ = object.Convert(described, &arguments) // it has only strings
			return &plan.Call{Tool: "trace_request", Arguments: arguments, Expect: expect}
		}
	}
	return nil
}

// examples returns the requests to try: those of the last draft first, those of new rules
// before those of removed ones, and at the end a plain one.
func examples(drafts []plan.Draft, view *tenant.View) []rules.Example {
	var all []rules.Example
	for _, draft := range slices.Backward(drafts) {
		var ofRemoved []rules.Example
		for _, change := range rules.Diff(draft, view.Now) {
			if change.Old != nil && change.New == nil {
				ofRemoved = append(ofRemoved, change.Examples...)
			} else {
				all = append(all, change.Examples...)
			}
		}
		all = append(all, ofRemoved...)
		if len(all) >= maxTraced {
			all = all[:maxTraced]
			break
		}
	}
	return append(all, rules.Example{})
}

// siteFor returns the first site that serves an example's domain, or nil.
func siteFor(example rules.Example, sites []*waap.Site) *waap.Site {
	for _, site := range sites {
		if example.Domain == "" || waap.DomainFit(site.Spec.Domains, hostIn(example.Domain)) > 0 {
			return site
		}
	}
	return nil
}

// hostIn returns a host of a domain that may be a wildcard.
func hostIn(domain string) string { return strings.ReplaceAll(domain, "*", "www") }

func describe(example rules.Example, site *waap.Site) trace.Described {
	domain := example.Domain
	if domain == "" && len(site.Spec.Domains) > 0 {
		domain = site.Spec.Domains[0]
	}
	client := example.Client
	described := trace.Described{
		URL: site.Spec.BaseURL(hostIn(domain)) + cmp.Or(example.Path, "/"), Method: example.Method,
		IP: exampleAddress, Country: client.Country, JA4: client.JA4,
	}
	if client.Prefix.IsValid() {
		described.IP = client.Prefix.Addr().String()
	}
	if client.AS != 0 {
		described.ASN = strconv.FormatUint(uint64(client.AS), 10)
	}
	return described
}

// difference describes the first step that two traces decide differently. It skips steps that are undecided afterwards.
func difference(before, after trace.Trace) string {
	stepOf := func(t trace.Trace, control waap.Stage) trace.Step {
		i := slices.IndexFunc(t.Steps, func(s trace.Step) bool { return s.Control == control })
		if i < 0 {
			return trace.Step{}
		}
		return t.Steps[i]
	}
	for _, step := range slices.Concat(after.Steps, before.Steps) {
		was := stepOf(before, step.Control)
		is := stepOf(after, step.Control)
		switch {
		case is.Result == waap.Undecided:
		case was.Result == is.Result && was.Why == is.Why:
		case is.Result == "":
			return fmt.Sprintf("no step %s, which was %s", step.Control, was.Result)
		default:
			return fmt.Sprintf("step %s is %s: %s", step.Control, is.Result, is.Why)
		}
	}
	return ""
}
