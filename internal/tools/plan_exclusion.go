package tools

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/change/edit"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fanout"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tenant"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tool"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

const maxExclusionTTL = 3650 * logs.Day

type addExclusionArgs struct {
	RequestID    string     `json:"request_id,omitempty" jsonschema:"Support ID of the request to let through; enough alone"`
	LoadBalancer string     `json:"load_balancer,omitempty"`
	Namespace    string     `json:"namespace,omitempty" case:"lower"`
	Rule         object.Doc `json:"rule,omitempty" jsonschema:"XC's shape: {exact_value, path_prefix, methods, app_firewall_detection_control: {exclude_signature_contexts: [{signature_id, context, context_name}]}}"`
	TTL          string     `json:"ttl,omitempty" jsonschema:"Such as 30d; default: permanent"`
	tool.AddTo
}

// An exclusionOrder is a rule and the load balancer that it is for.
type exclusionOrder struct {
	lb   xc.Object
	rule edit.Rule
	// fixing is the request that the rule was made from, if any.
	fixing *waap.Request
	about  string
}

func planAddExclusion(ctx context.Context, call *tool.Call, in addExclusionArgs) (*edit.Draft, error) {
	expires, err := call.Expiry(in.TTL, maxExclusionTTL)
	if err != nil {
		return nil, err
	}
	var order exclusionOrder
	switch {
	case in.RequestID != "" && in.Rule == nil:
		order, err = orderFromRequest(ctx, call, in, expires)
	case in.RequestID == "" && in.Rule != nil && in.LoadBalancer != "":
		if order.rule, err = edit.NewRule(in.Rule, expires, call.Now); err == nil {
			order.lb, err = call.Unambiguous(call.FindLoadBalancer(ctx, in.Namespace, in.LoadBalancer))
		}
	default:
		err = fault.Invalid("either request_id, or load_balancer and rule, is needed").Then("request_id alone gives the narrowest rule")
	}
	if err != nil {
		return nil, err
	}
	return addExclusion(ctx, call, order)
}

// orderFromRequest trusts nothing in the event, which whoever sent the request wrote.
func orderFromRequest(ctx context.Context, call *tool.Call, in addExclusionArgs, expires time.Time) (order exclusionOrder, err error) {
	events, err := call.FindRequest(ctx, in.Namespace, in.RequestID)
	if err != nil {
		return order, err
	}
	tripped, err := logs.Control(events...)
	if err != nil {
		return order, err
	}
	event := events[slices.IndexFunc(events, func(e logs.Event) bool { return e.Type == logs.TypeWAF })]
	request := event.Asked()
	// A client can choose its own request id, and so file an attack under a customer's.
	if slices.ContainsFunc(events, func(other logs.Event) bool {
		//guard:event-id other.Type == logs.TypeWAF => false
		return other.Type == logs.TypeWAF && (!reflect.DeepEqual(other.Asked(), request) || other.IP != event.IP || other.LoadBalancer != event.LoadBalancer)
	}) {
		return order, fault.New(fault.Conflict, "several different requests have this ID").Then("see explain_request, and give load_balancer and rule instead")
	}
	if order.lb, err = call.Unambiguous(call.FindByName(ctx, catalog.HTTPLoadBalancer, event.Namespace, event.LoadBalancer)); err != nil {
		return order, err
	}
	if in.LoadBalancer != "" {
		named, err := call.FindLoadBalancer(ctx, order.lb.Namespace, in.LoadBalancer)
		if err != nil || named.Ref != order.lb.Ref {
			return order, fault.Invalid("the request went to %s, which is not the load_balancer given", order.lb.Ref).Then("leave load_balancer out")
		}
	}
	//guard:event-domain request.Domain) == 0 => request.Domain) < 0
	if tenant.HostMatch(order.lb, request.Domain) == 0 || strings.Contains(request.Domain, "*") || !strings.HasPrefix(request.Path, "/") || request.Method == "" || request.Method == "ANY" {
		return order, fault.Invalid("the event lacks a method or a path, or its domain is not one that %s serves", order.lb.Ref).
			Then("give load_balancer and rule instead")
	}
	order.fixing, order.about = &request, introduce(event)
	order.rule, err = edit.RuleFor(request, tripped, "For request "+event.ID+".", expires, call.Now)
	return order, err
}

// introduce tells the person what they are letting through, which a signature's
// number does not: an attacker can send in a support ID as well as a customer.
func introduce(e logs.Event) string {
	const attackRating = 4
	names := prose.Each(e.Causes(), func(f logs.Finding) string { return fmt.Sprintf("%.60q", cmp.Or(f.Name, f.Label())) })
	text := fmt.Sprintf("The request came from %s and tripped %s.", e.IP, cmp.Or(prose.List(slices.Compact(names)), "bot detection"))
	if e.Rating >= attackRating {
		text += fmt.Sprintf(" The WAF rated it %d of 5, most likely a real attack: see explain_request first.", e.Rating)
	}
	return text
}

func addExclusion(ctx context.Context, call *tool.Call, order exclusionOrder) (*edit.Draft, error) {
	var lb waap.LoadBalancer
	if err := order.lb.Decode(&lb); err != nil {
		return nil, err
	}
	home, warnings, err := edit.HomeFor(order.lb.Ref, lb, order.rule.Scope, order.fixing)
	if err != nil {
		return nil, err
	}
	d, err := draftExclusions(ctx, call, home)
	if err != nil {
		return nil, err
	}
	if order.fixing != nil {
		d.ForPath = order.fixing.Path
		d.Warn("%s", order.about)
		d.Warn("XC has no exact path: the rule covers %q and every longer path that starts with it.", d.ForPath)
	} else if domain := order.rule.Domain; domain != "" && waap.Fit(lb.Domains, domain) == 0 {
		d.Warn("%s does not serve %q, so the rule does nothing there.", order.lb.Ref, domain)
	}
	d.Warnings = append(d.Warnings, warnings...)
	return d, d.AddExclusion(home.List, order.rule, order.fixing)
}

func draftExclusions(ctx context.Context, call *tool.Call, home edit.Home) (*edit.Draft, error) {
	d, err := startDraft(ctx, call, home.Ref)
	if err != nil {
		return nil, err
	}
	nameSharers(ctx, call, d)
	//guard:keep-policy d.KeepsPolicy(home.List) => nil
	return d, d.KeepsPolicy(home.List)
}

// nameSharers says who uses a policy that is being changed: its rules apply to each.
func nameSharers(ctx context.Context, call *tool.Call, d *edit.Draft) {
	if d.Base.Kind != catalog.WAFExclusionPolicy {
		return
	}
	users, err := call.Referrers(ctx, d.Base.Ref)
	if err != nil {
		//guard:unknown-sharers d.Escalate("users_unknown", => d.Warn(
		d.Escalate("users_unknown", "Who else uses the exclusion policy cannot be read (%s).", fault.From(err).Code)
		return
	}
	names := prose.Each(users.Refs, object.Ref.String)
	if users.Hidden > 0 {
		names = append(names, prose.Count(users.Hidden, "object")+" outside the allowed namespaces")
	}
	d.Warn("This changes the exclusion policy %s, which is used by %s.", d.Base.ID(), cmp.Or(strings.Join(names, ", "), "nothing"))
}

type ruleArgs struct {
	LoadBalancerArgs
	RuleName string `json:"rule_name" case:"lower"`
	tool.AddTo
}

func planRemoveExclusion(ctx context.Context, call *tool.Call, in ruleArgs) (*edit.Draft, error) {
	o, err := call.Unambiguous(call.FindLoadBalancer(ctx, in.Namespace, in.LoadBalancer))
	if err != nil {
		return nil, err
	}
	home, err := homeOf(ctx, call, o, in.RuleName)
	if err != nil {
		return nil, err
	}
	d, err := draftExclusions(ctx, call, home)
	if err != nil {
		return nil, err
	}
	return d, d.RemoveExclusion(home.List, in.RuleName)
}

// homeOf returns the one list of a load balancer's that has the named rule.
func homeOf(ctx context.Context, call *tool.Call, o xc.Object, name string) (edit.Home, error) {
	var lb waap.LoadBalancer
	if err := o.Decode(&lb); err != nil {
		return edit.Home{}, err
	}
	rulesOf := func(home edit.Home) ([]waap.Exclusion, error) {
		if home.Ref == o.Ref {
			return home.In(lb), nil
		}
		var policy waap.ExclusionPolicy
		found, err := call.Get(ctx, home.Ref)
		if err == nil {
			err = found.Decode(&policy)
		}
		return policy.Rules, err
	}
	var homes []edit.Home
	var names []string
	for _, r := range fanout.Map(edit.Homes(o.Ref, lb), rulesOf) {
		if r.Err != nil && !fault.Is(r.Err, fault.NotFound) {
			return edit.Home{}, r.Err // it may have a rule of the same name
		}
		own := prose.Each(r.Value, waap.Exclusion.Name)
		if names = append(names, own...); slices.Contains(own, name) {
			homes = append(homes, r.Item)
		}
	}
	switch len(homes) {
	case 0:
		return edit.Home{}, edit.NoSuchRule(o.Ref, name, names)
	case 1:
		return homes[0], nil
	}
	places := prose.Each(homes, func(h edit.Home) string { return h.List.String() + " of " + h.String() })
	return edit.Home{}, fault.New(fault.Conflict, "there is a rule named %q in %s", name, prose.List(places)).Then("remove the right one in the XC console")
}
