package triage

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/prose"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
)

// maxNamed is how many detections a sentence names.
const maxNamed = 4

// Decisive returns the event, of one request's, that says most about its fate.
func Decisive(events []logs.Event) logs.Event {
	rank := func(e logs.Event) int {
		return slices.Index([]logs.Outcome{logs.Allowed, logs.MayBlock, logs.WouldBlock, logs.Blocked}, e.Outcome)
	}
	return slices.MaxFunc(events, func(a, b logs.Event) int { return rank(a) - rank(b) })
}

// An Explanation says what happened to one request, and what to do about it.
type Explanation struct {
	Summary string       `json:"summary"`
	Outcome logs.Outcome `json:"outcome"`
	Engine  string       `json:"engine,omitempty"`
	// OtherClients tripped the same thing on the same path. It is nil if unknown.
	OtherClients *int      `json:"other_clients,omitempty"`
	Judgement    Judgement `json:"judgement,omitempty"`
	Why          string    `json:"why,omitempty"`
	Next         string    `json:"next"`
}

// Explain describes a request by its decisive event, and leaves the advice to [Next].
// around holds the events that are [logs.Event.Alike] and those of its client; nil
// means that they could not be read.
func Explain(e logs.Event, around []logs.Event) Explanation {
	x := Explanation{Summary: summarize(e), Outcome: cmp.Or(e.Outcome, "unknown"), Engine: engine(e)}
	if around != nil {
		evidence := Weigh(append([]logs.Event{e}, around...))
		// A request is no more innocent than the worst, and then the rarest, thing that it tripped.
		var groups []Group
		for _, p := range Places(e) {
			groups = append(groups, evidence.Group(p))
		}
		innocence := func(g Group) int { return slices.Index([]Judgement{Attack, Unclear, FalsePositive}, g.Judgement) }
		worst := slices.MinFunc(groups, func(a, b Group) int { return cmp.Or(innocence(a)-innocence(b), a.Clients-b.Clients) })
		x.OtherClients = new(max(0, worst.Clients-1))
		if why := evidence.Hostile(e.IP); why != "" {
			x.Judgement, x.Why = Attack, why
		} else if e.Type == logs.TypeWAF && e.MayStop() {
			x.Judgement, x.Why = worst.Judgement, worst.Why
		}
	}
	return x
}

// ExplainAccess describes a request that only the access log knows.
func ExplainAccess(a logs.Access) Explanation {
	const wait = "try again in two minutes, when its event may have arrived"
	x := Explanation{Outcome: logs.Allowed, Next: "nothing: no security feature is known to have acted on it"}
	fate := fmt.Sprintf("was answered with %d, and the access log shows no security event", a.Status)
	if a.Status >= firstError {
		x.Why, x.Next = causeOf(a).Cause, "diagnose_errors with load_balancer "+a.Namespace+"/"+a.LoadBalancer
	}
	switch {
	case a.Blocked():
		x.Outcome, x.Next, fate = logs.Blocked, wait, "was blocked, says the access log, but the security event that says why was not found"
	case refused(a):
		x.Outcome, fate = logs.Refused, fmt.Sprintf("was answered with %d by XC itself", a.Status)
	case a.HasEvent:
		x.Outcome, x.Next, fate = logs.MayBlock, wait, "was not blocked, but raised a security event that was not found"
	}
	x.Summary = describe(a.Request) + " " + fate + "."
	return x
}

func describe(r logs.Request) string {
	return fmt.Sprintf("%s %s%s from %s on load balancer %s/%s at %s", r.Method, r.Domain, r.Path, r.IP, r.Namespace, r.LoadBalancer, logs.Stamp(r.Time))
}

func summarize(e logs.Event) string {
	what := prose.Each(Places(e), func(p Place) string {
		if p.Detection == unnamed(e) {
			return cmp.Or(strings.TrimSuffix(p.Name, "."), "the event names no rule or signature")
		}
		if p.Context == "" {
			return p.Detection
		}
		return fmt.Sprintf("%s in %s", p.Detection, p.Context)
	})
	if len(what) > maxNamed {
		what = append(what[:maxNamed], fmt.Sprintf("%d more", len(what)-maxNamed))
	}
	fate := map[logs.Outcome]string{
		logs.Blocked: "was blocked by", logs.Allowed: "was not blocked, only reported by",
		logs.WouldBlock: "was not blocked, but in blocking mode it would have been, by",
		logs.MayBlock:   "was not blocked, and XC does not say whether in blocking mode it would have been, by",
	}[e.Outcome]
	return fmt.Sprintf("%s %s %s: %s.", describe(e.Request), cmp.Or(fate, "was reported by"), engine(e), prose.List(what))
}

// engines names what raises each type of event.
var engines = map[string]string{
	"svc_policy": "service policy", "l7_policy": "an L7 policy", "api": "API protection", "bot_defense": "bot defense",
	"dos": "DoS protection", "ddos": "DDoS protection", "js_challenge": "a JavaScript challenge", "captcha_challenge": "a CAPTCHA challenge",
}

// madeByXC starts the names of the policies that XC makes out of a load balancer's settings.
const madeByXC = "ves-io-"

func engine(e logs.Event) string {
	rule, denied := e.Denial()
	switch {
	case e.Type == logs.TypeWAF:
		return strings.TrimSpace("WAF " + e.Firewall)
	case rule.Decision() == logs.UserBlocked:
		return "malicious user mitigation"
	case rule.Decision() == logs.RateLimited:
		return "a rate limit"
	case e.ThreatMesh:
		return "Threat Mesh"
	case denied && strings.HasPrefix(rule.Policy, madeByXC) && strings.Contains(rule.Policy, "ip-reputation"):
		return "IP reputation"
	}
	return cmp.Or(engines[e.Type], e.Name, e.Type)
}

// Next returns the sensible next call. exclude is the one that makes an exclusion.
func Next(e logs.Event, j Judgement, exclude string) string {
	investigate := "investigate_client with ip " + e.IP
	if !e.MayStop() {
		return "nothing needs unblocking; for this client's other requests, " + investigate
	}
	if e.Type != logs.TypeWAF {
		if r, _ := e.Denial(); r.Decision() == logs.PolicyDenied && !e.ThreatMesh && !strings.HasPrefix(r.Policy, madeByXC) {
			return fmt.Sprintf("get_object with kind service_policy, namespace %s, name %s and view spec; a WAF exclusion would not help", cmp.Or(r.Namespace, e.Namespace), r.Policy)
		}
		return investigate + ", which also lists the client rules that match; a WAF exclusion would not help"
	}
	if _, err := logs.Control(e); err != nil || j == Attack {
		return investigate + "; do not add an exclusion"
	}
	if j == FalsePositive {
		return "if the person agrees that it is legitimate, " + exclude
	}
	return investigate + ", before any exclusion"
}
