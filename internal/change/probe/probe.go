// Package probe finds a read that shows a plan's effect: where it can, a request that
// the model decides differently once the plan is applied.
package probe

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/trace"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan/diff"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tenant"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// maxTried bounds the requests that are traced for one plan.
const maxTried = 32

// For returns a call that the topics offer, or nil if they offer none. view is the tenant as it is.
func For(ctx context.Context, view *tenant.View, drafts []plan.Draft, topics []catalog.Topic) *plan.Call {
	// The last step is sent last, and is the one that puts the others to use.
	last := drafts[len(drafts)-1]
	if slices.Contains(topics, catalog.Policies) {
		if call := tracing(ctx, view, drafts, last); call != nil {
			return call
		}
		if last.Base.Kind == catalog.HTTPLoadBalancer && strings.Contains(changedMember(last), "service_policies") {
			return &plan.Call{
				Tool: "get_active_service_policies", Arguments: map[string]string{"namespace": last.Base.Namespace, "load_balancer": last.Base.Name},
				Expect: "the policies as the summary gives them",
			}
		}
	}
	if !slices.Contains(topics, last.Base.Kind.Topic()) {
		return nil
	}
	arguments := map[string]string{"kind": string(last.Base.Kind), "namespace": last.Base.Namespace, "name": last.Base.Name, "view": "spec"}
	if member := changedMember(last); last.Base.Exists() && !object.Unset(object.At[any](last.After, "spec", member)) {
		arguments["path"] = member
	}
	return &plan.Call{Tool: "get_object", Arguments: arguments, Expect: "the spec with the changes of this result"}
}

// changedMember returns the first member of the spec that a draft changes.
func changedMember(d plan.Draft) string {
	for _, c := range d.Changes() {
		if len(c.Path) > 1 && c.Path.Under("spec") {
			return c.Path[1].Key
		}
	}
	return ""
}

func tracing(ctx context.Context, view *tenant.View, drafts []plan.Draft, d plan.Draft) *plan.Call {
	if d.Base.Kind != catalog.HTTPLoadBalancer && !waap.Decides(d.Base.Kind) {
		return nil
	}
	sites := view.SitesUsing(ctx, d.Base.Ref).Sites
	if len(sites) == 0 {
		return nil
	}
	before := sites[0]
	after, err := view.With(plan.Results(drafts)...).Site(ctx, before.Ref)
	if err != nil {
		return nil
	}
	requests := candidates(before, d)
	for _, described := range requests[:min(len(requests), maxTried)] {
		request, err := described.Request()
		if err != nil || waap.Fit(before.Spec.Domains, request.Domain) == 0 {
			continue
		}
		if expect := difference(trace.Of(before, request, view.Now), trace.Of(after, request, view.Now)); expect != "" {
			arguments := map[string]string{"namespace": before.Namespace, "load_balancer": before.Name}
			_ = object.Convert(described, &arguments) // it has only strings
			return &plan.Call{Tool: "trace_request", Arguments: arguments, Expect: expect}
		}
	}
	return nil
}

// difference says what is certain in one trace, and was otherwise in the one before.
func difference(before, after trace.Trace) string {
	stepOf := func(t trace.Trace, control waap.Stage) trace.Step {
		if i := slices.IndexFunc(t.Steps, func(s trace.Step) bool { return s.Control == control }); i >= 0 {
			return t.Steps[i]
		}
		return trace.Step{}
	}
	for _, step := range slices.Concat(after.Steps, before.Steps) {
		switch was, is := stepOf(before, step.Control), stepOf(after, step.Control); {
		case is.Result == waap.Undecided, was.Result == is.Result && was.Why == is.Why:
		case is.Result == "":
			return fmt.Sprintf("no step %s, which was %s", step.Control, was.Result)
		default:
			return fmt.Sprintf("step %s is %s: %s", step.Control, is.Result, is.Why)
		}
	}
	return ""
}

// candidates returns a request for each rule that a draft changes, and last a plain one.
func candidates(site *waap.Site, d plan.Draft) (requests []trace.Described) {
	var removed []trace.Described
	for _, c := range diff.Itemize(d.Changes()) {
		if c.New != nil {
			requests = append(requests, matching(site, diff.Change{Op: diff.Add, New: c.New}.Leaves(), c.Path.String()))
		} else {
			removed = append(removed, matching(site, diff.Change{Op: diff.Add, New: c.Old}.Leaves(), c.Path.String()))
		}
	}
	return slices.Concat(requests, removed, []trace.Described{matching(site, nil, "")})
}

// stranger is an address that is kept for examples, so that no real rule is about it.
const stranger = "198.51.100.254"

// member matches the last name in a path, before any index.
var member = regexp.MustCompile(`(\w+)(?:\[[^\]]*\])*$`)

// matching describes a request that has the first domain, path, method and client that a rule names.
func matching(site *waap.Site, leaves []diff.Leaf, at string) trace.Described {
	r := trace.Described{IP: stranger}
	var domain, path string
	for _, leaf := range slices.Backward(leaves) {
		name, value := member.FindStringSubmatch(at+leaf.Path), fmt.Sprint(leaf.Value)
		if name == nil || object.Unset(leaf.Value) {
			continue
		}
		switch name[1] {
		case "ip_prefix", "ip_prefixes", "ipv4_prefix", "ipv6_prefix", "ipv6_prefixes", "prefix", "prefixes":
			if !strings.Contains(at+leaf.Path, "ip_allowed_list") { // a limit shows on those whom it does not exempt
				r.IP, _, _ = strings.Cut(value, "/")
			}
		case "as_number", "as_numbers":
			r.ASN = value
		case "country_list":
			r.Country = strings.TrimPrefix(value, "COUNTRY_")
		case "exact_values":
			r.JA4 = value
		case "exact_value", "specific_domain":
			domain = value
		case "methods":
			r.Method = strings.TrimSuffix(value, "ANY")
		case "path_prefix", "base_path", "api_endpoint_path":
			path = value
		case "path_regex":
			if re, err := regexp.Compile(strings.Trim(value, "^$")); err == nil {
				path, _ = re.LiteralPrefix()
			}
		}
	}
	if domain == "" && len(site.Spec.Domains) > 0 {
		domain = strings.ReplaceAll(site.Spec.Domains[0], "*", "www")
	}
	r.URL = site.Spec.Origin(domain) + cmp.Or(path, "/")
	return r
}
