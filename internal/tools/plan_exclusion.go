package tools

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/evidence"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/trace"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/triage"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/tuning"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/change/risk"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/rules/edit"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tool"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

const maxExclusionTTL = 3650 * logs.Day

type addExclusionArgs struct {
	RequestID    string     `json:"request_id,omitempty" jsonschema:"Support ID of the request to let through; enough alone"`
	Widen        bool       `json:"widen,omitempty" jsonschema:"Also cover the same false positive at other IDs, paths, domains and names"`
	LoadBalancer string     `json:"load_balancer,omitempty"`
	Namespace    string     `json:"namespace,omitempty" case:"lower"`
	Rule         object.Doc `json:"rule,omitempty" jsonschema:"XC's shape: {exact_value, path_prefix, methods, app_firewall_detection_control: {exclude_signature_contexts: [{signature_id, context, context_name}]}}"`
	TTL          string     `json:"ttl,omitempty" jsonschema:"Such as 30d; default: permanent"`
	tool.Why
	tool.AddTo
}

// wantedExclusions are the rules that a call asks for, and the site that they are for.
type wantedExclusions struct {
	site     *waap.Site
	rules    []edit.Rule
	warnings []string
	// oldAttack says that the request is judged an attack, and is too old for the plan's replay.
	oldAttack bool
	// request is the one that the rules are made for, if any.
	request *plan.LoggedRequest
}

func planAddExclusion(ctx context.Context, call *tool.Call, in addExclusionArgs) ([]*edit.Draft, error) {
	expires, err := call.Expiry(in.TTL, maxExclusionTTL)
	if err != nil {
		return nil, err
	}
	var wanted wantedExclusions
	switch {
	case in.RequestID != "" && in.Rule == nil:
		wanted, err = exclusionsFromRequest(ctx, call, in, expires)
	case in.RequestID == "" && in.Widen:
		err = fault.Invalid("widen needs a request_id").Then("give one, or leave widen out")
	case in.RequestID == "" && in.Rule != nil && in.LoadBalancer != "":
		wanted, err = exclusionsFromRule(ctx, call, in, expires)
	default:
		err = fault.Invalid("either request_id, or load_balancer and rule, is needed").Then("request_id alone gives the narrowest rule")
	}
	if err != nil {
		return nil, err
	}
	exclusions := edit.NewExclusions(call, call.Now)
	if err := exclusions.Add(ctx, wanted.site, wanted.rules); err != nil {
		return nil, err
	}
	exclusions.Drafts[0].Warnings = append(wanted.warnings, exclusions.Drafts[0].Warnings...)
	exclusions.Drafts[0].MadeFor = wanted.request
	if wanted.oldAttack {
		exclusions.Drafts[0].Escalate(risk.FreesAttacks, "The request that it lets through is judged an attack.")
	}
	return exclusions.Drafts, nil
}

func exclusionsFromRule(ctx context.Context, call *tool.Call, in addExclusionArgs, expires time.Time) (wanted wantedExclusions, err error) {
	rule, err := edit.NewRule(in.Rule, in.Reason, expires, call.Now)
	if err != nil {
		return wanted, err
	}
	wanted.site, err = siteToChange(ctx, call, in.Namespace, in.LoadBalancer)
	if err != nil {
		return wanted, err
	}
	if rule.Domain != "" && waap.DomainFit(wanted.site.Spec.Domains, rule.Domain) == 0 {
		wanted.warnings = []string{fmt.Sprintf("%s does not serve %q, so the rule does nothing there.", wanted.site.Ref, rule.Domain)}
	}
	wanted.rules = []edit.Rule{rule}
	return wanted, nil
}

func siteToChange(ctx context.Context, call *tool.Call, namespace, text string) (*waap.Site, error) {
	lb, err := call.Unambiguous(call.FindAnyLoadBalancer(ctx, namespace, text))
	if err != nil {
		return nil, err
	}
	return call.Site(ctx, lb.Ref)
}

// exclusionsFromRequest makes the rules that let one logged request through. It trusts nothing
// in the event, since the request's sender chose its content.
func exclusionsFromRequest(ctx context.Context, call *tool.Call, in addExclusionArgs, expires time.Time) (wanted wantedExclusions, err error) {
	events, err := call.FindRequest(ctx, in.Namespace, in.RequestID)
	if err != nil {
		return wanted, err
	}
	tripped, err := logs.DetectionsToExclude(events...)
	// An input whose exact name cannot go into a rule may still be covered by a wildcard.
	mayWiden := in.Widen && slices.ContainsFunc(events, func(e logs.Event) bool { return e.Type == logs.TypeWAF && len(e.Causes()) > 0 })
	if err != nil && !mayWiden {
		return wanted, err
	}
	event, err := firewallEvent(events)
	if err != nil {
		return wanted, err
	}
	wanted.site, err = siteOfEvent(ctx, call, event, in.LoadBalancer)
	if err != nil {
		return wanted, err
	}
	// The plan keeps the request without its tokens. Otherwise whoever adds rules to the plan
	// could work a token out from which of them match.
	masked := trace.HideValues(trace.HideTokens(trace.FromEvents(events...)))
	wanted.request = &plan.LoggedRequest{ID: event.ID, Site: wanted.site.Ref, Request: masked}
	scope := edit.ScopeOf(wanted.site, event.ForMatching())
	if !tuning.RuleCanName(wanted.site, event.ForMatching()) || !wanted.site.InScope(scope, event.ForMatching()) {
		return wanted, fault.Invalid("the event lacks a method or a path that a rule can name, or its domain is not one that %s serves", wanted.site.Ref).
			Then("give load_balancer and rule instead")
	}
	wanted.oldAttack, err = isOldAttack(ctx, call, event)
	if err != nil {
		return wanted, err
	}

	exclusions := []tuning.Exclusion{{Scope: scope, Control: tripped}}
	week := evidence.On(call.Recent(evidence.Lookback), wanted.site.Ref)
	others, errLogs := tuning.Recurrences(ctx, evidence.For(call.View), week, wanted.site, event, scope)
	if in.Widen {
		if errLogs != nil {
			return wanted, errLogs
		}
		exclusions, err = others.Exclusions()
		if err != nil {
			return wanted, err
		}
	}
	wanted.warnings = append([]string{describeTripped(event)}, whatStaysBlocked(others, errLogs, in.Widen)...)
	reason := cmp.Or(strings.TrimSuffix(strings.TrimSpace(in.Reason), "."), "For request "+event.ID)
	for _, e := range exclusions {
		rule, err := edit.RuleFor(e.Scope, e.Control, reason, expires, call.Now)
		if err != nil {
			return wanted, err
		}
		wanted.rules = append(wanted.rules, rule)
	}
	return wanted, nil
}

// firewallEvent returns the firewall's event among those with one request ID. A client can
// choose its own ID, and so file an attack under a customer's: that is refused.
func firewallEvent(events []logs.Event) (logs.Event, error) {
	events = slices.DeleteFunc(slices.Clone(events), func(e logs.Event) bool { return e.Type != logs.TypeWAF })
	event := events[0]
	for _, other := range events[1:] {
		same := reflect.DeepEqual(other.ForMatching(), event.ForMatching()) && other.IP == event.IP && other.LoadBalancer == event.LoadBalancer
		//guard:event-id !same => false && !same
		if !same {
			return event, fault.New(fault.Conflict, "several different requests have this ID").Then("see explain_request, and give load_balancer and rule instead")
		}
		event.Signatures = slices.Concat(event.Signatures, other.Signatures)
		event.Violations = slices.Concat(event.Violations, other.Violations)
	}
	return event, nil
}

// isOldAttack judges a request that is too old for the plan's replay to see.
func isOldAttack(ctx context.Context, call *tool.Call, event logs.Event) (bool, error) {
	if !event.Time.Before(call.Recent(evidence.Lookback).Start) {
		return false, nil
	}
	window := call.Recent(call.Now.Sub(event.Time) + logs.Day)
	judge, err := triage.Gather(ctx, evidence.For(call.View), evidence.On(window, event.LoadBalancerRef()))
	if err != nil {
		return false, err
	}
	return judge.Request(event).Judgement == triage.Attack, nil
}

func siteOfEvent(ctx context.Context, call *tool.Call, event logs.Event, given string) (*waap.Site, error) {
	lb, err := call.Unambiguous(call.FindByName(ctx, catalog.HTTPLoadBalancer, event.Namespace, event.LoadBalancer))
	if err != nil {
		return nil, err
	}
	if given != "" {
		named, err := call.FindLoadBalancer(ctx, lb.Namespace, given)
		if err != nil || named.Ref != lb.Ref {
			return nil, fault.Invalid("the request went to %s, which is not the load_balancer given", lb.Ref).Then("leave load_balancer out")
		}
	}
	return call.Site(ctx, lb.Ref)
}

// whatStaysBlocked returns warnings about other requests with the same false positive that the
// plan does not let through. err is that of the search for them.
func whatStaysBlocked(others tuning.Recurrence, err error, widened bool) (texts []string) {
	count := func(requests int) string {
		if others.Complete {
			return prose.Count(requests, "other request")
		}
		return "at least " + prose.Count(requests, "other request")
	}
	switch {
	case err != nil:
		return []string{fmt.Sprintf("The logs could not be read (%s), so the same false positive may stay blocked elsewhere.", fault.From(err).Code)}
	case others.Requests > 0 && !widened:
		texts = append(texts, fmt.Sprintf("The same false positive stays blocked in %s of the last week, on other paths, methods, domains or names; widen: true covers that too.", count(others.Requests)))
	case !others.Complete:
		texts = append(texts, "The logs could not be read whole, so the same false positive may stay blocked elsewhere.")
	}
	if others.Doubtful > 0 && widened {
		texts = append(texts, fmt.Sprintf("It is not widened for %s: each shows signs of an attack, or comes from an unknown client that is alone in sending it.", count(others.Doubtful)))
	}
	return texts
}

// describeTripped tells the person what they are letting through, which a signature's
// number does not: an attacker can report a support ID just as a customer can.
func describeTripped(e logs.Event) string {
	const attackRating = 4
	names := prose.Each(e.Causes(), func(f logs.Finding) string { return fmt.Sprintf("%.60q", cmp.Or(f.Name, f.Label())) })
	text := fmt.Sprintf("The request came from %s and tripped %s.", e.IP, cmp.Or(prose.List(slices.Compact(names)), "bot detection"))
	if e.Rating >= attackRating {
		text += fmt.Sprintf(" The WAF rated it %d of 5, as it does real attacks: see explain_request first.", e.Rating)
	}
	return text
}

type ruleArgs struct {
	LoadBalancerArgs
	RuleName string `json:"rule_name" case:"lower"`
	tool.AddTo
}

func planRemoveExclusion(ctx context.Context, call *tool.Call, in ruleArgs) ([]*edit.Draft, error) {
	site, err := siteToChange(ctx, call, in.Namespace, in.LoadBalancer)
	if err != nil {
		return nil, err
	}
	exclusions := edit.NewExclusions(call, call.Now)
	err = exclusions.Remove(ctx, site, in.RuleName)
	return exclusions.Drafts, err
}
