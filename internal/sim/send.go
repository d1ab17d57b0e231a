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
	return t.SendWithCopies(namespace, visits, func(Visit) []Copy { return nil })
}

// SendWithCopies is Send, and also logs the copies of each visit. A copy is not
// decided: it shares its visit's outcome, and most of its memory. It is sampled
// on its own, and is not among the hits of a policy's rules.
func (t *Tenant) SendWithCopies(namespace string, visits []Visit, copiesOf func(Visit) []Copy) []Decision {
	t.mu.Lock()
	defer t.mu.Unlock()
	exchanges := make([]*exchange, len(visits))
	order := make([]int, len(visits))
	for i, v := range visits {
		exchanges[i] = t.receive(namespace, v)
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return exchanges[a].Time.Compare(exchanges[b].Time) })

	decisions := make([]Decision, len(visits))
	e := batch{tenant: t, namespace: namespace, buckets: map[bucketKey]*bucket{}, logs: map[Source][]*record{}}
	for _, i := range order {
		visit := exchanges[i].Visit
		decisions[i] = e.decide(exchanges[i])
		e.log(&outcome{visit, decisions[i]}, copiesOf(visit))
	}
	for source, records := range e.logs {
		t.appendRecords(source, namespace, records)
	}
	return decisions
}

// A bucketKey names one user's count under one rate limit.
type bucketKey struct{ loadBalancer, rule, user string }

// batch is the state of one call of Send.
type batch struct {
	tenant    *Tenant
	namespace string
	buckets   map[bucketKey]*bucket
	logs      map[Source][]*record
}

// decide adds what only a run of requests can show: that a rate limit is exceeded.
func (e *batch) decide(x *exchange) Decision {
	d := x.decide()
	if len(d.Denials) > 0 || d.Limit.Requests == 0 {
		return d
	}
	key := bucketKey{loadBalancer: d.LoadBalancer, rule: d.Limit.Rule, user: x.User}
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

// log writes the records of a visit and its copies. A visit that raises an event
// is always in the access log. Any other is subject to sampling.
func (e *batch) log(o *outcome, copies []Copy) {
	for _, hit := range o.countedHits() {
		counter := newRecord(e.namespace, o.Time, func() Doc { return o.ruleHit(hit) })
		e.logs[ruleHits] = append(e.logs[ruleHits], counter)
	}
	rate := 1.0
	isLogged := func() bool { return true }
	if o.raisesEvent() {
		e.add(Events, o, o.securityEvent, copies, isLogged)
	} else {
		isLogged = func() (logged bool) {
			rate, logged = e.tenant.sample(o.Time)
			return logged
		}
	}
	e.add(AccessLogs, o, func() Doc { return o.accessLog(rate) }, copies, isLogged)
}

// add puts a visit and its copies in one log, each if isLogged says so.
func (e *batch) add(source Source, o *outcome, build func() Doc, copies []Copy, isLogged func() bool) {
	original := newRecord(e.namespace, o.Time, build)
	if isLogged() {
		e.logs[source] = append(e.logs[source], original)
	}
	for i, c := range copies {
		if isLogged() {
			e.logs[source] = append(e.logs[source], original.copy(o.ID, i, Copy{
				Time:     cmp.Or(c.Time, o.Time),
				ClientIP: cmp.Or(c.ClientIP, o.ClientIP),
				Path:     cmp.Or(c.Path, o.Path),
			}))
		}
	}
}

// outcome is a visit and what became of it.
type outcome struct {
	Visit
	decision Decision
}

func (o *outcome) denied() bool      { return len(o.decision.Denials) > 0 }
func (o *outcome) raisesEvent() bool { return o.denied() || o.decision.WAF.raisesEvent() }

// loggedHit returns the hit that the logs name: the first denial, or else what the service
// policies said. For a blocked malicious user, XC names the policy that allowed the request.
func (o *outcome) loggedHit() Hit {
	if o.denied() && o.decision.Denials[0].Control != MaliciousUsers {
		return o.decision.Denials[0]
	}
	return o.decision.Policy
}

// countedHits returns the hits on the request's way, which ends at the first denial.
func (o *outcome) countedHits() []Hit {
	var hits []Hit
	named := o.loggedHit()
	if !slices.Contains([]Control{DDoSRules, BlockedClients, IPReputation, ThreatMesh}, named.Control) {
		hits = append(slices.Clone(o.decision.LogOnly), o.decision.Policy)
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
func (o *outcome) answered() (Visit, Doc) {
	v := o.Visit
	hit := o.loggedHit().doc()
	hit["malicious_user_mitigate_action"] = "MUM_NONE"
	if len(v.ThreatCategories) > 0 {
		hit["ip_threat_categories"] = strings.Join(v.ThreatCategories, ",")
	}
	switch {
	case o.decision.DeniedBy(RateLimits):
		v.Status = http.StatusTooManyRequests
		v.Details = "request_rate_limited"
		hit["rate_limiter_action"] = "fail"
		hit["rate_limiter_user_id"] = v.User
	case o.denied():
		v.Status = http.StatusForbidden
		v.Details = "ext_authz_denied"
		if o.decision.Denials[0].Control == MaliciousUsers {
			hit["malicious_user_mitigate_action"] = "MUM_BLOCK_TEMPORARILY"
		}
	case o.decision.WAF.Blocks():
		v.Status = http.StatusOK // of the block page
		v.Details = ""
	}
	return v, Doc{"policy_hits": Doc{"policy_hits": []any{hit}}, "rsp_code_details": v.Details}
}

// ruleHit is the record from which the counters of a policy's rules are made.
func (o *outcome) ruleHit(hit Hit) Doc {
	doc := hit.doc()
	doc["action"] = hit.Result
	doc["virtual_host"] = virtualHostPrefix + o.LoadBalancer
	doc["site"] = "fr4-fra"
	doc["sample_rate"] = o.SampleRate
	doc["policy_set"] = virtualHostPrefix + string(hit.Control) + "-" + o.LoadBalancer
	return doc
}

// accessLog is the visit's record in a log that keeps the given share of requests.
func (o *outcome) accessLog(rate float64) Doc {
	v, extra := o.answered()
	v.SampleRate *= rate
	doc := v.accessLog(!o.denied() && o.decision.WAF.Blocks(), o.raisesEvent())
	maps.Copy(doc, extra)
	return doc
}

func (o *outcome) securityEvent() Doc {
	v, extra := o.answered()
	if !o.denied() {
		return v.wafEvent(o.decision.WAF) // real ones name no policy
	}
	extra["action"] = "block"
	switch o.decision.Denials[0].Control {
	case ThreatMesh:
		extra["threat_mesh_details"] = Doc{"description": "The address attacks other tenants"}
		return v.event("svc_policy_sec_event", "Threat Mesh", extra)
	case MaliciousUsers:
		return v.event("svc_policy_sec_event", "Malicious User Mitigation", extra)
	case APIProtection:
		return v.event("api_sec_event", "API Protection Rule", extra)
	default:
		return v.event("svc_policy_sec_event", "L7 Policy Violation", extra)
	}
}
