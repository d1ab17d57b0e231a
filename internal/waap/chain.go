package waap

import (
	"errors"
	"slices"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
)

const inheritedPolicies = "service_policies_from_namespace"

// The actions that F5 hides from its documents.
const (
	nextPolicySet = "NEXT_POLICY_SET"
	lastPolicy    = "LAST_POLICY"
	goToPolicy    = "GOTO_POLICY"
)

// A chain is the service policies in force on a site, in their order.
type chain struct {
	// at is where the load balancer chooses them.
	at       Place
	policies []*listed
	// otherwise is the options for a request that no policy decides.
	otherwise choice[action]
}

// A listed policy is one in a chain. If it could not be read, its rules stand for all
// that it might do.
type listed struct {
	Link
	policy
}

func (s *Site) linkPolicies() chain {
	c := chain{at: Place{Ref: s.Ref, Path: "active_service_policies"}}
	links := s.own.ownPolicies
	switch {
	case s.Spec.NoPolicies != nil:
		c.at.Path = "no_service_policies"
	case s.Spec.InheritsPolicies():
		c.at.Path = inheritedPolicies
		if active := s.Find(ActiveListOf(s.Namespace)); active != nil && active.Err == nil {
			links = active.links
		} else {
			c.otherwise = choice[action]{anything(c.at, true), FactObject}
			return c
		}
	}
	for _, l := range links {
		if l.from.Kind == ActivePolicies {
			l.from = c.at
		}
		c.policies = append(c.policies, s.list(l))
	}
	enabled := func(p *listed) bool { return !errors.Is(p.Err, ErrDisabled) }
	switch {
	case len(c.policies) == 0:
		c.otherwise.add(&rule[action]{at: c.at, then: action{verb: Allow}}, yes)
	case slices.ContainsFunc(c.policies, enabled):
		c.otherwise.add(&rule[action]{at: c.at, then: action{verb: Deny}}, yes)
	default: // F5 does not say whether a list of disabled policies is an empty one
		c.otherwise = choice[action]{anything(c.at, false), FactUndocumented}
	}
	return c
}

// builtIn are the policies that F5 gives every tenant, in a namespace that few can read.
var builtIn = map[string]string{"ves-io-allow-all": Allow, "ves-io-deny-all": Deny}

func (s *Site) list(l link) *listed {
	ref := l.to.Value()
	content, err := compiled[*policy](s, l.to)
	p := &listed{Link: Link{l.from, ref, err}}
	switch verb := builtIn[ref.Name]; {
	case err == nil:
		p.policy = *content
	case errors.Is(err, ErrDisabled):
	case verb != "" && ref.Protected():
		p.rules = []*rule[action]{{at: Place{Ref: ref}, then: action{verb: verb}}}
	default:
		p.rules = anything(Place{Ref: ref}, MayRelaxWAF(p.Link))
	}
	if len(p.legacy) > 0 {
		p.rules = s.legacyRules(content)
	}
	return p
}

func (s *Site) legacyRules(p *policy) []*rule[action] {
	var read, unread []*rule[action]
	for _, k := range p.legacy {
		switch r, err := compiled[*rule[action]](s, k); {
		case err == nil:
			read = append(read, r)
		case errors.Is(err, ErrDisabled):
		case p.spec.goesFirst() != "": // its action would decide its place
			unread = append(unread, anything(Place{Ref: k.Value()}, MayRelaxWAF(Link{To: k.Value(), Err: err}))...)
		default:
			read = append(read, anything(Place{Ref: k.Value()}, MayRelaxWAF(Link{To: k.Value(), Err: err}))...)
		}
	}
	return append(unread, p.spec.ordered(read)...)
}

// MayRelaxWAF reports whether a link leads to an object that could not be read, and
// that may turn the WAF off. F5's own policies do not.
func MayRelaxWAF(l Link) bool {
	if l.Err == nil || Gone(l.Err) {
		return false
	}
	switch l.To.Kind {
	case catalog.ServicePolicy, catalog.ServicePolicyRule:
		return l.To.Namespace != "ves-io-shared" && (builtIn[l.To.Name] == "" || !l.To.Protected())
	case ActivePolicies, catalog.Route, catalog.AppFirewall, catalog.WAFExclusionPolicy:
		return true
	}
	return false
}

// anything returns the rules that stand for an object that could not be read.
func anything(at Place, mayRelax bool) []*rule[action] {
	actions := []action{{verb: Deny}, {verb: Allow}}
	if mayRelax {
		actions = slices.Insert(actions, 1, action{verb: Allow, waf: Effect{Skip: &Marker{}}, skips: []Stage{BotDefense, MaliciousUsers}})
	}
	rules := make([]*rule[action], len(actions))
	for i, a := range actions {
		rules[i] = &rule[action]{when: conditions{lacking(FactObject)}, at: at, then: a}
	}
	return rules
}

// A walk is every way that a request may take through a chain.
type walk struct {
	// ends are the rules that may end it.
	ends choice[action]
	// passed are the rules that it may match on the way, and that relax later stages.
	// F5 does not say whether that outlasts the rule.
	passed reliefs
	// trials are the rules that only log, and that it may match on the way.
	trials []Trial
	// reached says of each policy, and last of the chain's end, whether it may get there.
	reached []bool
}

// mayMatch reports whether a rule that relaxes later stages may apply on the way.
func (w walk) mayMatch(r *rule[action]) bool {
	has := func(c choice[action]) bool { return slices.Contains(c.options, r) }
	return has(w.ends) || slices.ContainsFunc(w.passed, has)
}

func (c *chain) walk(q *query) walk {
	w := walk{reached: make([]bool, len(c.policies)+1)}
	w.reached[0] = true
	for i, p := range c.policies {
		if !w.reached[i] {
			continue
		}
		serves := p.serves.all(q)
		if serves == no || !c.walkRules(q, i, &w) || serves != yes {
			w.reached[i+1] = true
		}
		w.ends.needs |= serves.needs()
	}
	if w.reached[len(c.policies)] {
		w.ends.options = append(w.ends.options, c.otherwise.options...)
		w.ends.needs |= c.otherwise.needs
	}
	return w
}

// walkRules goes through one policy, and reports whether some rule certainly matches.
func (c *chain) walkRules(q *query, i int, w *walk) bool {
	for _, r := range c.policies[i].rules {
		match := r.matches(q)
		if match == no {
			continue
		}
		ends := !r.then.logOnly && (r.then.verb == Allow || r.then.verb == Deny)
		if !ends && r.then.relaxes() {
			w.passed = append(w.passed, choice[action]{[]*rule[action]{r, nil}, match.needs() | FactUndocumented})
		}
		if r.then.logOnly {
			w.trials = append(w.trials, Trial{r.at, match.needs()})
			continue
		}
		w.ends.needs |= match.needs()
		switch next := c.jump(i, &r.then); {
		case ends:
			w.ends.add(r, match)
		case r.then.verb == nextPolicySet:
			w.ends.add(&rule[action]{at: r.at, then: action{verb: Allow}}, match)
		case next > i:
			w.reached[next] = true
		default:
			w.ends.options = append(w.ends.options, anything(r.at, false)...)
			w.ends.needs |= FactUndocumented
		}
		if match == yes {
			return true
		}
	}
	return false
}

// jump returns where an action in policy i sends a request. A jump that is not forward
// has no documented meaning.
func (c *chain) jump(i int, a *action) int {
	switch a.verb {
	case NextPolicy:
		return i + 1
	case lastPolicy:
		return len(c.policies) - 1
	case goToPolicy:
		target := a.goTo.Resolve(catalog.ServicePolicy, c.policies[i].To.Namespace)
		return slices.IndexFunc(c.policies, func(p *listed) bool { return p.To == target })
	}
	return -1
}

// decide returns the chain's step, and the rules that relax later stages for a request
// that it lets through.
func (c *chain) decide(q *query, routes choice[destination]) (Step, reliefs) {
	off, by := routes.holds((*destination).skipsPolicies)
	if off == yes {
		return Step{Stage: ServicePolicies, Result: Skipped, At: by}, nil
	}
	w := c.walk(q)
	step := q.weigh(func(supposed *query) Step {
		if supposed == q {
			return denial(ServicePolicies, w.ends)
		}
		return denial(ServicePolicies, c.walk(supposed).ends)
	})
	through := w.ends
	if !slices.ContainsFunc(through.options, func(r *rule[action]) bool { return r.then.relaxes() }) {
		return step.unless(off, by), w.passed
	}
	through.options = slices.DeleteFunc(through.options, func(r *rule[action]) bool { return r.then.verb == Deny })
	if off != no {
		through.add(nil, off)
	}
	return step.unless(off, by), append(w.passed, through)
}

// IsDefault reports whether a step of the service policies was decided by no rule, but
// by the end of the list: a denial, or a pass if the list is empty.
func (s Step) IsDefault() bool {
	return s.Stage == ServicePolicies && IsLoadBalancer(s.At.Kind)
}
