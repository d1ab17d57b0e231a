package tools

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/explain"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/trace"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/triage"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/rules/edit"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tool"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

type requestArgs struct {
	RequestID string `json:"request_id" jsonschema:"The support ID, or block page text"`
	Namespace string `json:"namespace,omitempty" case:"lower"`
}

type explanation struct {
	*explain.Explanation
	// Next is advice in words, and NextCall the same as a call, where it is one.
	Next     string     `json:"next"`
	NextCall *tool.Next `json:"next_call,omitempty"`
	// searchInfo describes the search on which other_clients and the judgement rest.
	searchInfo
}

func explainRequest(ctx context.Context, call *tool.Call, in requestArgs) (*explanation, error) {
	search, err := call.SearchRequest(in.Namespace, in.RequestID)
	if err != nil {
		return nil, err
	}
	x, err := explain.Request(ctx, call.View, search)
	if err != nil {
		return nil, err
	}
	call.SetTarget(x.Request.LoadBalancerRef())
	out := &explanation{Explanation: x, searchInfo: newSearchInfo(call, x.Window, x.Query)}
	out.Next, out.NextCall = nextAfter(ctx, call, x)
	events := len(x.Events)
	tool.Shorten(call, out, &x.Events)
	out.caveatIf(len(x.Events) < events, "the request raised %d events", events)
	return out, nil
}

// nextAfter puts advice into words, and into the call that follows it if there is one.
func nextAfter(ctx context.Context, call *tool.Call, x *explain.Explanation) (advice string, next *tool.Next) {
	site := call.Target()
	client := cmp.Or(x.Sender, x.Request.IP)
	investigate := "investigate_client with ip " + client
	var investigateCall *tool.Next
	if client != "" {
		investigateCall = call.Next("investigate_client", noReason, map[string]any{"ip": client})
	}
	switch x.Advice {
	case explain.Wait:
		return "try again in two minutes, when its event may have arrived", nil
	case explain.Diagnose:
		return "diagnose_errors with load_balancer " + site.ID(), call.Next("diagnose_errors", noReason, forSite(site))
	case explain.Protect:
		return "the WAF would not stop this today, even in blocking mode: see today.why, and the security posture of " + site.ID(),
			call.Next("get_lb_security_posture", noReason, forSite(site))
	case explain.NotStopped:
		return "nothing needs unblocking; for this client's other requests, " + investigate, investigateCall
	case explain.BlockedNow:
		return "it passed then, and would be blocked today: if that is wrong, what_changed with load_balancer " + site.ID(),
			call.Next("what_changed", noReason, forSite(site))
	case explain.AlreadyPasses:
		if x.Today.Temporary {
			return "nothing for now: a temporary rule lets it through, and it is stopped again when that expires", nil
		}
		return "nothing: today's configuration lets it through", nil
	case explain.AlreadyBlocked:
		return "nothing, unless that is wrong: today it is denied before the WAF has a say, see today.why", nil
	case explain.ReadPolicy:
		return afterPolicyDenial(ctx, call, x)
	case explain.NotTheWAF:
		return investigate + ", which also lists the rules that match; a WAF exclusion would not help", cmp.Or(letSenderIn(ctx, call, x), investigateCall)
	case explain.DoNotExclude:
		return investigate + "; do not add an exclusion", investigateCall
	case explain.Exclude:
		request := map[string]any{"request_id": x.Request.ID, "namespace": site.Namespace}
		exclude := followUpOnSite(call, site, "plan_add_waf_exclusion_rule", noReason, request).Next
		return "if the person agrees that it is legitimate, " + howToExclude(call), cmp.Or(exclude, call.Next("suggest_waf_exclusion_rule", noReason, request))
	case explain.Investigate:
		return investigate + ", before any exclusion", investigateCall
	default:
		return "nothing: no security feature is known to have acted on it", nil
	}
}

func afterPolicyDenial(ctx context.Context, call *tool.Call, x *explain.Explanation) (advice string, next *tool.Next) {
	read := fmt.Sprintf("get_object with kind service_policy, namespace %s, name %s and view spec", x.Policy.Namespace, x.Policy.Name)
	allow := letSenderIn(ctx, call, x)
	if allow == nil {
		return read + "; a WAF exclusion would not help", readPolicy(call, x.Policy)
	}
	return howToLetIn(allow) + "; to read the policy, " + read, allow
}

// letSenderIn is [letIn] for a logged request. It is nil for an attacker, and for a client
// behind a proxy, whom XC's rules cannot tell from the others there.
func letSenderIn(ctx context.Context, call *tool.Call, x *explain.Explanation) *tool.Next {
	if x.Role == triage.Attacker || x.Sender != "" {
		return nil
	}
	site, err := call.Site(ctx, call.Target())
	if err != nil {
		return nil // the result names the gap
	}
	return letIn(call, site, trace.FromRecord(x.Request))
}

// howToExclude names only a tool that is registered.
func howToExclude(call *tool.Call) string {
	switch {
	case !slices.Contains(call.Topics, catalog.WAF):
		return "add an exclusion in the XC console"
	case call.Offers("plan_add_waf_exclusion_rule"):
		return "plan_add_waf_exclusion_rule with this request_id"
	}
	return "suggest_waf_exclusion_rule with this request_id"
}

type suggestion struct {
	LoadBalancer string         `json:"load_balancer"`
	Rule         waap.Exclusion `json:"rule"`
	// Exists says that XC found such a rule there already.
	Exists bool `json:"already_exists"`
	// Policy is where the rule would go, if not in the load balancer itself.
	Policy   *waap.Reference `json:"exclusion_policy,omitempty"`
	Warnings []string        `json:"warnings,omitempty"`
	Next     string          `json:"next"`
}

func suggestExclusion(ctx context.Context, call *tool.Call, in requestArgs) (suggestion, error) {
	events, err := call.FindRequest(ctx, in.Namespace, in.RequestID)
	if err != nil {
		return suggestion{}, err
	}
	control, err := logs.DetectionsToExclude(events...)
	if err != nil {
		return suggestion{}, err
	}
	e := triage.Decisive(events)
	call.SetTarget(e.LoadBalancerRef())
	out, err := askSuggestion(ctx, call, e, control)
	if err != nil {
		return suggestion{}, err
	}
	out.Rule.Scope, err = edit.WithoutTokens(out.Rule.Scope)
	if err != nil {
		return suggestion{}, err
	}
	// F5 does not say what its rules look like, so this one is checked like any input.
	for _, broad := range out.Rule.Breadth() {
		out.Warnings = append(out.Warnings, "the rule "+broad)
	}
	if !out.Rule.Overlaps(e.Scope()) || !out.Rule.Includes(waap.Effect{Control: control}) {
		out.Warnings = append(out.Warnings, "the rule does not cover all that this request tripped")
	}
	out.Next = "nothing was changed; a person can add this rule in the XC console"
	if call.Offers("plan_add_waf_exclusion_rule") {
		out.Next = "nothing was changed; plan_add_waf_exclusion_rule with this request_id makes such a rule and puts it where it takes effect"
	}
	return out, nil
}

func askSuggestion(ctx context.Context, call *tool.Call, event logs.Event, control waap.DetectionControl) (suggestion, error) {
	lb := event.LoadBalancerRef()
	scope := event.Scope()
	var reply struct {
		Rule   *waap.Exclusion `json:"waf_exclusion_rule"`
		Policy *waap.Reference `json:"waf_exclusion_policy"`
		Exists *waap.Marker    `json:"found_existing_rule"`
	}
	err := call.XC.Query(ctx, xc.Query{Op: catalog.SuggestWAFExclusion, Namespace: lb.Namespace, Name: lb.Name, About: lb.String(), Body: object.Doc{
		"namespace": lb.Namespace, "name": lb.Name, "domain": scope.Domain, "req_path": scope.PathPrefix,
		"api_endpoint":               object.Doc{"collapsed_url": scope.PathPrefix, "method": event.Method},
		"exclude_signature_contexts": control.Signatures, "exclude_violation_contexts": control.Violations, "exclude_bot_names": control.Bots,
	}}, &reply)
	if err != nil {
		return suggestion{}, err
	}
	if reply.Rule == nil {
		return suggestion{}, fault.New(fault.UpstreamError, "XC suggested no rule for %s", lb).Then("see explain_request for the signatures, and write the rule by hand")
	}
	return suggestion{LoadBalancer: lb.ID(), Rule: *reply.Rule, Exists: reply.Exists != nil, Policy: reply.Policy}, nil
}
