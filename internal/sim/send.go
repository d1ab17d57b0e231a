package sim

import (
	"cmp"
	"maps"
	"net/http"
	"slices"
	"strings"
)

// Send plays visits through the namespace's load balancers, in the order of
// their times, and logs each as XC would: an access log record with policy_hits,
// and a security event if a control denies it or the firewall finds anything.
// It returns the decisions in the order of visits. Rate limits count the visits
// of one call. The caller must not change the visits' lists afterwards.
func (t *Tenant) Send(namespace string, visits ...Visit) []Decision {
	t.mu.Lock()
	defer t.mu.Unlock()
	exchanges, order := make([]*exchange, len(visits)), make([]int, len(visits))
	for i, v := range visits {
		exchanges[i], order[i] = t.receive(namespace, v), i
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Or(exchanges[a].Time.Compare(exchanges[b].Time), a-b) })

	decisions := make([]Decision, len(visits))
	e := edge{tenant: t, namespace: namespace, buckets: map[[3]string]*bucket{}, logs: map[Source][]*record{}}
	for _, i := range order {
		decisions[i] = e.decide(exchanges[i])
		e.log(outcome{exchanges[i].Visit, decisions[i]})
	}
	for source, records := range e.logs {
		t.file(source, namespace, records)
	}
	return decisions
}

// edge is the state of one call of Send.
type edge struct {
	tenant    *Tenant
	namespace string
	buckets   map[[3]string]*bucket // by load balancer, rule and user
	logs      map[Source][]*record
}

func (e *edge) decide(x *exchange) Decision {
	d := x.decide()
	if len(d.Denials) > 0 || d.Limit.Requests == 0 {
		return d
	}
	key := [3]string{d.LoadBalancer, d.Limit.Rule, x.User}
	if e.buckets[key] == nil {
		e.buckets[key] = &bucket{}
	}
	if !e.buckets[key].admits(d.Limit, x.Time) {
		drop := x.denial(RateLimits, d.Limit.Rule)
		drop.Result = "rate_limiter_drop"
		d.Denials = []Hit{drop}
	}
	return d
}

func (e *edge) log(o outcome) {
	add := func(source Source, build func() Doc) {
		e.logs[source] = append(e.logs[source], newRecord(e.namespace, o.Time, build))
	}
	weight := o.SampleRate
	for _, hit := range o.counted() {
		add(ruleHits, func() Doc {
			doc := hit.doc()
			doc["action"], doc["virtual_host"], doc["site"], doc["sample_rate"] = hit.Result, virtualHostPrefix+o.LoadBalancer, "fr4-fra", weight
			doc["policy_set"] = virtualHostPrefix + string(hit.Control) + "-" + o.LoadBalancer
			return doc
		})
	}
	if o.raisesEvent() {
		add(Events, o.securityEvent)
	} else {
		rate, logged := e.tenant.sample(o.Time)
		if !logged {
			return
		}
		o.SampleRate *= rate
	}
	add(AccessLogs, o.accessLog)
}

// outcome is a visit and what became of it.
type outcome struct {
	Visit
	decision Decision
}

func (o outcome) denied() bool      { return len(o.decision.Denials) > 0 }
func (o outcome) raisesEvent() bool { return o.denied() || o.decision.WAF.raisesEvent() }

// hit is the one that the logs name. A malicious user's block names whichever policy let the request by.
func (o outcome) hit() Hit {
	if o.denied() && o.decision.Denials[0].Control != MaliciousUsers {
		return o.decision.Denials[0]
	}
	return o.decision.Policy
}

// counted returns the hits on the request's way, which ends at the first denial.
func (o outcome) counted() []Hit {
	var hits []Hit
	named := o.hit()
	if !slices.Contains([]Control{DDoSRules, BlockedClients, IPReputation, ThreatMesh}, named.Control) {
		hits = append(slices.Clone(o.decision.Trials), o.decision.Policy)
	}
	if named != o.decision.Policy {
		hits = append(hits, named)
	}
	return hits
}

func (h Hit) doc() Doc {
	rule := ""
	if h.Rule != "" {
		rule = "ves-io-service-policy-" + h.Policy + "-" + h.Rule
	}
	return Doc{"result": h.Result, "policy": h.Policy, "policy_namespace": h.Namespace, "policy_rule": rule}
}

// answered returns the visit with the response that it got, and its policy_hits.
func (o outcome) answered() (Visit, Doc) {
	v, hit := o.Visit, o.hit().doc()
	hit["malicious_user_mitigate_action"] = "MUM_NONE"
	if len(v.ThreatCategories) > 0 {
		hit["ip_threat_categories"] = strings.Join(v.ThreatCategories, ",")
	}
	switch {
	case o.decision.DeniedBy(RateLimits):
		v.Status, v.Details = http.StatusTooManyRequests, "request_rate_limited"
		hit["rate_limiter_action"], hit["rate_limiter_user_id"] = "fail", v.User
	case o.denied():
		v.Status, v.Details = http.StatusForbidden, "ext_authz_denied"
		if o.decision.Denials[0].Control == MaliciousUsers {
			hit["malicious_user_mitigate_action"] = "MUM_BLOCK_TEMPORARILY"
		}
	case o.decision.WAF.Blocks():
		v.Status, v.Details = http.StatusOK, "" // the block page
	}
	return v, Doc{"policy_hits": Doc{"policy_hits": []any{hit}}, "rsp_code_details": v.Details}
}

func (o outcome) accessLog() Doc {
	v, own := o.answered()
	doc := v.accessLog(!o.denied() && o.decision.WAF.Blocks(), o.raisesEvent())
	maps.Copy(doc, own)
	return doc
}

func (o outcome) securityEvent() Doc {
	v, own := o.answered()
	if !o.denied() {
		return v.wafEvent(o.decision.WAF) // real ones name no policy
	}
	own["action"] = "block"
	switch o.decision.Denials[0].Control {
	case ThreatMesh:
		own["threat_mesh_details"] = Doc{"description": "The address attacks other tenants"}
		return v.event("svc_policy_sec_event", "Threat Mesh", own)
	case MaliciousUsers:
		return v.event("svc_policy_sec_event", "Malicious User Mitigation", own)
	case APIProtection:
		return v.event("api_sec_event", "API Protection Rule", own)
	default:
		return v.event("svc_policy_sec_event", "L7 Policy Violation", own)
	}
}
