package waap

import (
	"slices"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// A PolicyInForce is one of the service policies that a site's requests go through.
type PolicyInForce struct {
	Link
	// Spec is nil if the link has an error.
	Spec *ServicePolicy
	// Behind is the earlier policy that decides every request, if there is one. No request then reaches this one.
	Behind object.Ref
	// Relaxing are its live rules that let requests through and turn off some or all of the WAF for them.
	Relaxing []RelaxingRule
}

// A RelaxingRule is a policy's rule with a waf_action.
type RelaxingRule struct {
	At Place
	Effect
	// CatchAll says that requests reach it, and that it seems to match them all.
	CatchAll bool
}

// Policies returns the service policies in force, in their order. The error is that of
// reading the namespace's list, if the site uses it.
func (s *Site) Policies(at time.Time) ([]PolicyInForce, error) {
	active := ActiveListOf(s.Namespace)
	if s.Uses(active) && s.err(keyOf(active)) != nil {
		return nil, s.err(keyOf(active))
	}
	anyRequest := s.newQuery(Request{}, at)
	w := s.policies.walk(anyRequest)
	list := make([]PolicyInForce, len(s.policies.policies))
	var lastReached object.Ref
	for i, p := range s.policies.policies {
		list[i] = PolicyInForce{Link: p.Link, Spec: p.spec}
		if w.reached[i] {
			lastReached = p.To
		} else {
			list[i].Behind = lastReached
		}
		for _, r := range p.rules {
			if relaxesWAF(r) && r.live(at) {
				catchAll := w.mayMatch(r) && r.when.seemsCatchAll(*anyRequest)
				list[i].Relaxing = append(list[i].Relaxing, RelaxingRule{At: r.at, Effect: r.then.waf, CatchAll: catchAll})
			}
		}
	}
	return list, s.Err
}

// relaxesWAF reports whether a policy's rule is known to let requests through, and to turn off
// some or all of the WAF for them.
func relaxesWAF(r *rule[action]) bool {
	return !r.standsIn() && r.then.verb != Deny && r.then.waf.relaxes()
}

// A Relief is a rule of a service policy that lets requests through, and turns off some or all of
// the WAF for them. Unlike a [RelaxingRule], it may have expired.
type Relief struct {
	At      Place
	Expires time.Time
	Effect  Effect
	// Action is what the rule then does with a request, such as [Allow].
	Action  string
	LogOnly bool
	// Reachable says that a request may get to the rule now, or once another has expired.
	Reachable bool
	// CatchAll says that it seems to match every request.
	CatchAll bool
}

// Reliefs returns every [Relief] in the site's service policies, whether or not they have expired.
func (s *Site) Reliefs(at time.Time) []Relief {
	anyRequest := s.newQuery(Request{}, at)
	var reliefs []Relief
	for _, p := range s.policies.policies {
		for _, r := range p.rules {
			if !relaxesWAF(r) {
				continue
			}
			reliefs = append(reliefs, Relief{
				At: r.at, Expires: r.expires, Effect: r.then.waf, Action: r.then.verb, LogOnly: r.then.logOnly,
				Reachable: s.mayEverReach(r, at), CatchAll: r.when.seemsCatchAll(*anyRequest),
			})
		}
	}
	return reliefs
}

// mayEverReach reports whether a request may get to a rule now, or once another has expired.
func (s *Site) mayEverReach(r *rule[action], now time.Time) bool {
	moments := []time.Time{now}
	for _, p := range s.policies.policies {
		for _, other := range p.rules {
			if other.expires.After(now) {
				moments = append(moments, other.expires)
			}
		}
	}
	return slices.ContainsFunc(moments, func(at time.Time) bool {
		return s.policies.walk(s.newQuery(Request{}, at)).mayMatch(r)
	})
}
