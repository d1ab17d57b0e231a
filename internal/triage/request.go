package triage

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/query"
)

// maxNamed is how many detections a sentence names.
const maxNamed = 4

// Decisive returns the event, of one request's, that says most about its fate.
func Decisive(events []query.Event) query.Event {
	rank := func(e query.Event) int {
		return slices.Index([]query.Outcome{query.Allowed, query.WouldBlock, query.Blocked}, e.Outcome)
	}
	return slices.MaxFunc(events, func(a, b query.Event) int { return rank(a) - rank(b) })
}

// An Explanation says what happened to one request, and what to do about it.
type Explanation struct {
	Summary string        `json:"summary"`
	Outcome query.Outcome `json:"outcome"`
	Engine  string        `json:"engine,omitempty"`
	// OtherClients tripped the same thing on the same path. It is nil if unknown.
	OtherClients *int      `json:"other_clients,omitempty"`
	Judgement    Judgement `json:"judgement,omitempty"`
	Why          string    `json:"why,omitempty"`
	Next         string    `json:"next"`
}

// Explain describes a request by its decisive event. around holds the events on
// its path and those of its client; nil means that they could not be read.
func Explain(e query.Event, around []query.Event) Explanation {
	x := Explanation{Summary: summarize(e), Outcome: cmp.Or(e.Outcome, "unknown"), Engine: engine(e)}
	if around != nil {
		evidence := Weigh(append([]query.Event{e}, around...))
		// A request is no more innocent than the rarest thing that it tripped.
		var rarest Group
		for i, p := range Places(e) {
			if g := evidence.Group(p); i == 0 || g.Clients < rarest.Clients {
				rarest = g
			}
		}
		x.OtherClients = new(max(0, rarest.Clients-1))
		if why := evidence.Hostile(e.IP); why != "" {
			x.Judgement, x.Why = Attack, why
		} else if e.Type == query.TypeWAF && e.Stops() {
			x.Judgement, x.Why = rarest.Judgement, rarest.Why
		}
	}
	x.Next = next(e, x.Judgement)
	return x
}

// ExplainAccess describes a request that only the access log knows.
func ExplainAccess(a query.Access) Explanation {
	x := Explanation{Outcome: query.Allowed, Next: "nothing: no security feature acted on it"}
	x.Summary = fmt.Sprintf("%s raised no security event, and was answered with %d.", describe(a.Request), a.Status)
	if a.Blocked() {
		x.Outcome, x.Next = query.Blocked, "try again in two minutes, when its event may have arrived"
		x.Summary = describe(a.Request) + " was blocked, says the access log, but no security event says why."
	} else if a.Status >= firstError {
		x.Why, x.Next = causeOf(a).Cause, "diagnose_errors with load_balancer "+a.Namespace+"/"+a.LoadBalancer
	}
	return x
}

func describe(r query.Request) string {
	return fmt.Sprintf("%s %s%s from %s on load balancer %s/%s at %s", r.Method, r.Domain, r.Path, r.IP, r.Namespace, r.LoadBalancer, query.Stamp(r.Time))
}

func summarize(e query.Event) string {
	what := prose.Each(Places(e), func(p Place) string {
		if p.Context == "" {
			return p.Detection
		}
		return fmt.Sprintf("%s in %s", p.Detection, p.Context)
	})
	if len(what) > maxNamed {
		what = append(what[:maxNamed], fmt.Sprintf("%d more", len(what)-maxNamed))
	}
	fate := map[query.Outcome]string{
		query.Blocked: "was blocked by", query.Allowed: "was not blocked, only reported by",
		query.WouldBlock: "was not blocked, but in blocking mode it would have been, by",
	}[e.Outcome]
	return fmt.Sprintf("%s %s %s: %s.", describe(e.Request), cmp.Or(fate, "was reported by"), engine(e), prose.List(what))
}

// generated matches the policies that XC makes out of a load balancer's settings.
func generated(e query.Event, word string) bool {
	return slices.ContainsFunc(e.Policies, func(r query.Rule) bool {
		return strings.Contains(r.Result, "deny") && strings.HasPrefix(r.Policy, "ves-io-") && strings.Contains(r.Policy, word)
	})
}

func engine(e query.Event) string {
	switch {
	case e.Type == query.TypeWAF:
		return strings.TrimSpace("WAF " + e.Firewall)
	case slices.ContainsFunc(e.Policies, func(r query.Rule) bool { return strings.Contains(r.Mitigation, "BLOCK") }):
		return "malicious user mitigation"
	case generated(e, "ip-reputation"):
		return "IP reputation"
	}
	return cmp.Or(map[string]string{"svc_policy": "service policy", "api": "API protection", "bot_defense": "bot defense"}[e.Type], e.Name, e.Type)
}

func next(e query.Event, j Judgement) string {
	investigate := "investigate_client with ip " + e.IP
	if !e.Stops() {
		return "nothing needs unblocking; for this client's other requests, " + investigate
	}
	if e.Type != query.TypeWAF {
		for _, r := range e.Policies {
			if strings.Contains(r.Result, "deny") && !strings.HasPrefix(r.Policy, "ves-io-") {
				return fmt.Sprintf("get_object with kind service_policy, namespace %s, name %s and view spec; a WAF exclusion would not help", cmp.Or(r.Namespace, e.Namespace), r.Policy)
			}
		}
		return investigate + ", which also lists the client rules that match; a WAF exclusion would not help"
	}
	if _, err := query.Control(e); err != nil || j == Attack {
		return investigate + "; do not add an exclusion"
	}
	if j == FalsePositive {
		return "if the person agrees that it is legitimate, suggest_waf_exclusion_rule with this request_id"
	}
	return investigate + ", before any exclusion"
}
