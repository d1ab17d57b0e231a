package tools

import (
	"context"
	"slices"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/triage"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fanout"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tenant"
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
	triage.Explanation
	// basis is that of other_clients.
	basis
	Events    []logs.Event `json:"events,omitempty"`
	AccessLog *logs.Access `json:"access_log,omitempty"`
}

func explainRequest(ctx context.Context, call *tool.Call, in requestArgs) (*explanation, error) {
	search, err := call.SearchRequest(in.Namespace, in.RequestID)
	if err != nil {
		return nil, err
	}
	if events := tenant.LookIn(ctx, search, logs.Events).Records; len(events) > 0 {
		return explainEvents(ctx, call, events), nil
	}
	// XC's error pages show an ID too, and an event can be late or unreadable.
	found := tenant.LookIn(ctx, search, logs.AccessLogs)
	if len(found.Records) == 0 {
		return nil, search.NotFound(ctx)
	}
	a := found.Records[0]
	call.Target = loadBalancerOf(a.Sighting)
	return &explanation{Explanation: triage.ExplainAccess(a), basis: newBasis(call, found.Window(), found.Query), AccessLog: &a}, nil
}

func explainEvents(ctx context.Context, call *tool.Call, events []logs.Event) *explanation {
	event := triage.Decisive(events)
	call.Target = loadBalancerOf(event.Sighting)

	window := call.Recent(max(week, call.Now.Sub(event.Time)+logs.Day).Truncate(logs.Day))
	results := fanout.Map(append(event.Alike(), []logs.Filter{logs.Like("src_ip", event.IP)}), func(filters []logs.Filter) (logs.Found[logs.Event], error) {
		return tenant.Search(ctx, call.View, logs.Events, logs.Scope{Namespaces: []string{event.Namespace}, Window: window, Filters: filters}, tenant.OneBatch)
	})
	there := results[0].Value
	var around []logs.Event
	known := len(there.Records) > 0
	for _, r := range results {
		call.Tolerate(event.Namespace, "similar events, and the client's others", r.Err)
		around, known = append(around, r.Value.Records...), known && r.Err == nil
	}
	if !known {
		around = nil
	}
	out := &explanation{Explanation: triage.Explain(event, around), basis: newBasis(call, window, there.Query), Events: events}
	out.Next = triage.Next(event, out.Judgement, howToExclude(call))
	out.caveat(!known, "whether other clients trip the same is unknown")
	out.caveat(there.Sampled(), "other_clients may be too low: only the newest %d of %d events on the path were read", len(there.Records), there.Total)
	tool.Shorten(call, out, &out.Events)
	out.caveat(len(out.Events) < len(events), "the request raised %d events", len(events))
	return out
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

func loadBalancerOf(s logs.Sighting) object.Ref {
	return object.Ref{Kind: catalog.HTTPLoadBalancer, Namespace: s.Namespace, Name: s.LoadBalancer}
}

type suggestion struct {
	LoadBalancer string         `json:"load_balancer"`
	Rule         waap.Exclusion `json:"rule"`
	// Exists is XC's word that such a rule is there already.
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
	control, err := logs.Control(events...)
	if err != nil {
		return suggestion{}, err
	}
	e := triage.Decisive(events)
	call.Target = loadBalancerOf(e.Sighting)
	out, err := askSuggestion(ctx, call, e, control)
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

func askSuggestion(ctx context.Context, call *tool.Call, event logs.Event, control waap.Control) (suggestion, error) {
	lb, scope := loadBalancerOf(event.Sighting), event.Scope()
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
