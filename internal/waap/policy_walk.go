package waap

import (
	"slices"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
)

// A walk is every way that a request may take through a chain of policies.
type walk struct {
	// ends are the rules that may allow or deny it.
	ends choice[action]
	// passed are the rules that it may match without ending there, and that relax later
	// stages. F5 does not say whether such a rule's relaxation still applies afterwards.
	passed relaxations
	// trials are the rules that only log, and that it may match on the way.
	trials []Trial
	// reached says for each policy whether the request may get there. One more entry is for
	// the end of the chain.
	reached []bool
}

// mayMatch reports whether a rule that relaxes later stages may apply on the way.
func (w walk) mayMatch(r *rule[action]) bool {
	has := func(c choice[action]) bool { return slices.Contains(c.options, r) }
	return has(w.ends) || slices.ContainsFunc(w.passed, has)
}

func (c *chain) walk(q *query) walk {
	end := len(c.policies)
	w := walk{reached: make([]bool, end+1)}
	w.reached[0] = true
	for i, p := range c.policies {
		if !w.reached[i] {
			continue
		}
		serves := p.serves.all(q)
		w.ends.needs |= serves.needs()
		matched := serves != no && c.walkRules(q, i, &w)
		if !matched || serves != yes {
			w.reached[i+1] = true
		}
	}
	if w.reached[end] {
		w.ends.options = append(w.ends.options, c.otherwise.options...)
		w.ends.needs |= c.otherwise.needs
	}
	return w
}

// walkRules goes through policy i, and reports whether some rule certainly matches.
func (c *chain) walkRules(q *query, i int, w *walk) bool {
	for _, r := range c.policies[i].rules {
		match := r.matches(q)
		if match == no {
			continue
		}
		decides := !r.then.logOnly && (r.then.verb == Allow || r.then.verb == Deny)
		if !decides && r.then.relaxes() {
			w.passed = append(w.passed, ruleOrNone(r, match.needs()|FactUndocumented))
		}
		if r.then.logOnly {
			w.trials = append(w.trials, Trial{At: r.at, Needs: match.needs()})
			continue
		}
		w.ends.needs |= match.needs()
		next := c.jump(i, &r.then)
		switch {
		case decides:
			w.ends.add(r, match)
		case r.then.verb == nextPolicySet: // it leaves the list, and nothing has denied it
			w.ends.add(&rule[action]{at: r.at, then: action{verb: Allow}}, match)
		case next > i:
			w.reached[next] = true
		default: // F5 does not say what happens on a jump to an earlier policy, or to one that is not in the chain
			w.ends.options = append(w.ends.options, standIns(r.at)...)
			w.ends.needs |= FactUndocumented
		}
		if match == yes {
			return true
		}
	}
	return false
}

// jump returns the index of the policy to which an action in policy i sends a request, or -1.
func (c *chain) jump(i int, a *action) int {
	switch a.verb {
	case NextPolicy:
		return i + 1
	case lastPolicy:
		return len(c.policies) - 1
	case goToPolicy:
		target := a.goTo.Resolve(catalog.ServicePolicy, c.policies[i].To.Namespace)
		return slices.IndexFunc(c.policies, func(p *chainPolicy) bool { return p.To == target })
	}
	return -1
}

// decide returns the chain's step, and the rules that relax later stages for a request
// that it lets through.
func (c *chain) decide(q *query, routes choice[destination]) (Step, relaxations) {
	off, turnedOffAt := routes.holds((*destination).skipsPolicies)
	if off == yes {
		return Step{Stage: ServicePolicies, Result: Skipped, At: turnedOffAt}, nil
	}
	w := c.walk(q)
	step := allowOrDeny(ServicePolicies, w.ends)
	step = softenIfReputable(step, q, func(q *query) Step { return allowOrDeny(ServicePolicies, c.walk(q).ends) })
	step = step.unless(off, turnedOffAt)

	if !slices.ContainsFunc(w.ends.options, func(r *rule[action]) bool { return r.then.relaxes() }) {
		return step, w.passed
	}
	// Only a request that is let through meets the later stages.
	allowing := w.ends
	allowing.options = slices.DeleteFunc(allowing.options, func(r *rule[action]) bool { return r.then.verb == Deny })
	if off != no {
		var noRule *rule[action] // the route may turn the policies off
		allowing.add(noRule, off)
	}
	return step, append(w.passed, allowing)
}

// IsDefault reports whether a step of the service policies was decided by no rule, but
// by the end of the list: a denial, or a pass if the list is empty.
func (s Step) IsDefault() bool {
	return s.Stage == ServicePolicies && IsLoadBalancer(s.At.Kind)
}

// MayDenyByDefault reports whether some request may pass all the service policies in
// force undecided, which XC then denies.
func (s *Site) MayDenyByDefault(at time.Time) bool {
	n := len(s.policies.policies)
	return n > 0 && s.policies.walk(s.newQuery(Request{}, at)).reached[n]
}

// DeniesEveryone reports whether the service policies certainly deny every request for
// one of the site's domains. The step says which rule denies those that no other does.
func (s *Site) DeniesEveryone(domain string, at time.Time) (Step, bool) {
	q := s.newQuery(Request{Domain: domain}, at)
	step, _ := s.policies.decide(q, firstMatch(s.routes, q))
	return step, s.Err == nil && step.Result == Denies
}
