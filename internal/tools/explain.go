package tools

import (
	"context"
	"slices"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fanout"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/object"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/query"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/triage"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc"
)

type requestArgs struct {
	RequestID string `json:"request_id" jsonschema:"The support ID, or block page text"`
	Namespace Word   `json:"namespace,omitempty"`
}

type explanation struct {
	triage.Explanation
	// basis is that of other_clients.
	basis
	Events    []query.Event `json:"events,omitempty"`
	AccessLog *query.Access `json:"access_log,omitempty"`
}

func explainRequest(ctx context.Context, env *Env, in requestArgs) (*explanation, error) {
	events, err := env.findRequest(ctx, in.Namespace, in.RequestID)
	if isNotFound(err) {
		return explainAccess(ctx, env, in, err)
	} else if err != nil {
		return nil, err
	}
	e := triage.Decisive(events)
	env.Target = loadBalancerOf(e.Sighting)

	window := env.recent(max(week, env.Now.Sub(e.Time)+query.Day).Truncate(query.Day))
	there := query.Scope{Namespaces: []string{e.Namespace}, Window: window, Filters: e.Alike()}
	theirs := query.Scope{Namespaces: there.Namespaces, Window: window, Filters: []query.Filter{query.Like("src_ip", e.IP)}}
	results := fanout.Map([]query.Scope{there, theirs}, func(scope query.Scope) (query.Found[query.Event], error) {
		return search(ctx, env, query.Events, scope, oneBatch)
	})
	alike, own := results[0], results[1]
	env.tolerate(e.Namespace, "the other clients on that path", alike.Err)
	env.tolerate(e.Namespace, "the client's other events", own.Err)

	var around []query.Event
	if len(alike.Value.Records) > 0 && own.Err == nil {
		around = slices.Concat(alike.Value.Records, own.Value.Records)
	}
	out := &explanation{Explanation: triage.Explain(e, around), basis: env.basis(window, alike.Value.Query), Events: events}
	out.caveat(around == nil, "whether other clients trip the same is unknown")
	out.caveat(alike.Value.Sampled(), "other_clients counts only the newest %d of %d events", len(alike.Value.Records), alike.Value.Total)
	shorten(env, out, &out.Events)
	out.caveat(len(out.Events) < len(events), "the request raised %d events", len(events))
	return out, nil
}

// explainAccess looks for a request that raised no event. XC's error pages show
// an ID too.
func explainAccess(ctx context.Context, env *Env, in requestArgs, noEvent error) (*explanation, error) {
	id, _ := query.RequestID(in.RequestID) // findRequest has accepted it
	scope := query.Scope{Namespaces: env.namespaces(in.Namespace), Window: env.recent(query.AccessLogs.Retention)}
	found, _ := query.AccessLogs.Lookup(ctx, env.XC, scope, id) // noEvent claims nothing about this log
	if len(found.Records) == 0 {
		return nil, noEvent
	}
	a := found.Records[0]
	env.Target = loadBalancerOf(a.Sighting)
	return &explanation{Explanation: triage.ExplainAccess(a), basis: env.basis(scope.Window, found.Query), AccessLog: &a}, nil
}

func loadBalancerOf(s query.Sighting) object.Ref {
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

func suggestExclusion(ctx context.Context, env *Env, in requestArgs) (suggestion, error) {
	events, err := env.findRequest(ctx, in.Namespace, in.RequestID)
	if err != nil {
		return suggestion{}, err
	}
	control, err := query.Control(events...)
	if err != nil {
		return suggestion{}, err
	}
	e := triage.Decisive(events)
	env.Target = loadBalancerOf(e.Sighting)
	out, err := env.askSuggestion(ctx, e, control)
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
	if env.Writes {
		out.Next = "nothing was changed; plan_add_waf_exclusion_rule with this request_id makes such a rule and puts it where it takes effect"
	}
	return out, nil
}

func (e *Env) askSuggestion(ctx context.Context, event query.Event, control waap.Control) (suggestion, error) {
	lb, scope := loadBalancerOf(event.Sighting), event.Scope()
	var reply struct {
		Rule   *waap.Exclusion `json:"waf_exclusion_rule"`
		Policy *waap.Reference `json:"waf_exclusion_policy"`
		Exists *waap.Marker    `json:"found_existing_rule"`
	}
	err := e.XC.Query(ctx, xc.Query{Op: catalog.SuggestWAFExclusion, Namespace: lb.Namespace, Name: lb.Name, About: lb.String(), Body: object.Doc{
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
