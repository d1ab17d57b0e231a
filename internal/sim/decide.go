package sim

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
)

// Control is one of the stages that can deny a request before the firewall sees it.
type Control string

// The controls, in the order in which this tenant consults them. XC does not publish its order.
const (
	DDoSRules       Control = "ddos-mitigation"
	BlockedClients  Control = "blocked-clients"
	IPReputation    Control = "ip-reputation"
	ThreatMesh      Control = "threat-mesh"
	ServicePolicies Control = "service-policies"
	APIProtection   Control = "api-protection"
	APIValidation   Control = "oas-validation"
	MaliciousUsers  Control = "malicious-users"
	RateLimits      Control = "rate-limiting"
)

// A Hit is the answer of one control to a request, as in the policy_hits of XC's logs. The zero Hit
// means that the control had nothing to say.
type Hit struct {
	Control           Control
	Result            string // allow, deny, default_allow, default_deny or rate_limiter_drop
	Namespace, Policy string // the deciding policy, which XC generates for most controls
	Rule              string
}

func (h Hit) denies() bool { return h.Result != "allow" && h.Result != "default_allow" }

// Decision is what the tenant does with one request. Every control is
// evaluated, also those that a denied request never reaches.
type Decision struct {
	LoadBalancer string
	Route        int   // the index in routes, or -1 for the default pools
	Denials      []Hit // of every control that denies; the logs name the first
	Policy       Hit   // what the service policies said
	LogOnly      []Hit // the policy rules with log_rule_evaluation that matched
	Limit        Limit // the rate limit that counts the request, if any
	WAF          Inspection
	// Challenged says that it must answer a challenge, which the simulated client always can.
	Challenged bool
}

// Blocked reports whether any control, or the firewall, stops the request.
func (d Decision) Blocked() bool { return len(d.Denials) > 0 || d.WAF.Blocks() }

// DeniedBy reports whether the control denies the request.
func (d Decision) DeniedBy(c Control) bool {
	return slices.ContainsFunc(d.Denials, func(h Hit) bool { return h.Control == c })
}

// Assumptions settle what is not known about XC. A verdict is certain only if
// it is the same under EveryAssumption.
type Assumptions struct {
	AnchoredRegex           bool // a regex must match the whole value; those of routes always must
	InactiveExclusionsMatch bool // an expired or disabled exclusion still takes the first match
	OlderExclusionsFirst    bool // waf_exclusion_rules come before those of waf_exclusion
	OnlyAllowSkipsStages    bool // only a policy rule that allows can turn off later stages
	DDoSSourcesAllMatch     bool // the members of a ddos_client_source combine by AND
	TrustSkipsWAFByDefault  bool // a trusted client that names no action skips the WAF
}

// EveryAssumption returns each combination of assumptions, the default first.
func EveryAssumption() []Assumptions {
	all := make([]Assumptions, 1<<6)
	for i := range all {
		all[i] = Assumptions{
			AnchoredRegex:           i&1 != 0,
			InactiveExclusionsMatch: i&2 != 0,
			OlderExclusionsFirst:    i&4 != 0,
			OnlyAllowSkipsStages:    i&8 != 0,
			DDoSSourcesAllMatch:     i&16 != 0,
			TrustSkipsWAFByDefault:  i&32 != 0,
		}
	}
	return all
}

// Decide says what the namespace's configuration, as it is now, does to a visit
// at the visit's time. It logs nothing and, seeing one request only, never finds
// a rate limit exceeded. An object that is missing or disabled counts as absent.
//
// The code works on raw objects and shares nothing with the product, so that
// tests can use it as an oracle.
func (t *Tenant) Decide(namespace string, v Visit) Decision {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return t.receive(namespace, v).decide()
}

// An exchange is one visit on its way through a load balancer. Its methods, in the files
// decide_*.go, each apply one control or test one condition.
type exchange struct {
	Visit
	tenant *Tenant
	assume Assumptions
	lb     *object

	client      netip.Addr
	host        string // in lower case, without a port
	encodedPath string // the normalised path
	decodedPath string // the same, with its percent escapes decoded

	skips             map[string]bool // the stages switched off so far, named as in SKIP_PROCESSING_WAF
	detectionControls []Doc           // the app_firewall_detection_control of each rule that applies
}

// receive finds the load balancer of a visit, and normalises the visit as that one would.
func (t *Tenant) receive(namespace string, v Visit) *exchange {
	if v.LoadBalancer == "" && v.Domain != "" {
		v.LoadBalancer = t.loadBalancerFor(namespace, hostOf(v.Domain))
	}
	v = v.withDefaults()
	lb, err := t.find(address{catalog.HTTPLoadBalancer, namespace, v.LoadBalancer})
	if err != nil {
		lb, err = t.find(address{catalog.CDNLoadBalancer, namespace, v.LoadBalancer})
	}
	must(err)
	client, err := netip.ParseAddr(v.ClientIP)
	must(err)
	x := &exchange{
		Visit: v, tenant: t, assume: t.options.Assume, lb: lb,
		client: client.Unmap(), host: hostOf(v.Domain), encodedPath: v.Path, skips: map[string]bool{},
	}
	https := has(lb.spec, "https") || has(lb.spec, "https_auto_cert")
	if !has(lb.spec, "https", "disable_path_normalize") && !has(lb.spec, "https_auto_cert", "disable_path_normalize") {
		x.encodedPath = normalizePath(v.Path)
	}
	x.decodedPath, err = url.PathUnescape(x.encodedPath)
	if err != nil {
		x.decodedPath = x.encodedPath
	}
	if x.Port == 0 && https {
		x.Port = 443
	}
	x.Port = cmp.Or(x.Port, 80)
	return x
}

func hostOf(authority string) string {
	host, _, _ := strings.Cut(authority, ":")
	return strings.ToLower(host)
}

// loadBalancerFor names the load balancer with the exact domain, or else the longest wildcard.
func (t *Tenant) loadBalancerFor(namespace, host string) string {
	balancers := t.in(namespace).objects[catalog.HTTPLoadBalancer]
	best := ""
	longest := 0
	for _, name := range slices.Sorted(maps.Keys(balancers)) {
		for _, domain := range values(balancers[name].spec, "domains") {
			suffix, wild := strings.CutPrefix(hostOf(domain), "*")
			switch {
			case suffix == host:
				best = name
				longest = math.MaxInt
			case wild && strings.HasSuffix(host, suffix) && len(domain) > longest:
				best = name
				longest = len(domain)
			}
		}
	}
	if best == "" {
		must(fmt.Errorf("no load balancer of %s serves %s", namespace, host))
	}
	return best
}

func (x *exchange) decide() Decision {
	d := Decision{LoadBalancer: x.lb.name, Limit: x.limit(), Challenged: x.challenged()}
	x.applyTrustedClients()
	d.Policy, d.LogOnly = x.servicePolicies()
	hits := []Hit{x.ddosRules(), x.blockedClients(), x.ipReputation(), x.threatMesh(), d.Policy, x.apiProtection(), x.apiValidation(), x.maliciousUser()}
	for _, hit := range hits {
		if hit.Result != "" && hit.denies() {
			d.Denials = append(d.Denials, hit)
		}
	}
	route := x.route()
	d.Route = route.index
	d.WAF = x.inspect(route)
	return d
}

// denial is a hit on the policy that XC generates for a control.
func (x *exchange) denial(c Control, rule string) Hit {
	return Hit{Control: c, Result: "deny", Namespace: x.lb.namespace, Policy: virtualHostPrefix + string(c) + "-" + x.lb.name, Rule: rule}
}

// follow returns the object that from refers to, unless it is missing or disabled.
func (x *exchange) follow(from *object, kind catalog.Kind, ref any) *object {
	o := x.tenant.lookup(address{kind, cmp.Or(at[string](ref, "namespace"), from.namespace), at[string](ref, "name")})
	if o == nil || at[bool](o.metadata, "disable") {
		return nil
	}
	return o
}

func (x *exchange) followAll(from *object, kind catalog.Kind, refs any) []*object {
	var found []*object
	for _, ref := range at[[]any](refs) {
		if o := x.follow(from, kind, ref); o != nil {
			found = append(found, o)
		}
	}
	return found
}

// inForce reports whether a rule is neither disabled nor expired.
func (x *exchange) inForce(rule any) bool {
	expiry, err := time.Parse(time.RFC3339, cmp.Or(at[string](rule, "expiration_timestamp"), at[string](rule, "spec", "expiration_timestamp")))
	expired := err == nil && !x.Time.Before(expiry)
	return !expired && !at[bool](rule, "metadata", "disable")
}

func nameOf(rule any) string { return at[string](rule, "metadata", "name") }

// has reports whether there is a value other than null under the nested members.
func has(v any, path ...string) bool { return at[any](v, path...) != nil }
