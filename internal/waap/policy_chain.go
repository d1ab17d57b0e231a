package waap

import (
	"errors"
	"slices"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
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
	policies []*chainPolicy
	// otherwise is what may happen to a request that no policy decides.
	otherwise choice[action]
}

// A chainPolicy is one policy of a chain. If it could not be read, its rules are stand-ins.
type chainPolicy struct {
	Link
	policy
}

// linkPolicies finds the policies in force: the load balancer's own, its namespace's, or none.
func (s *Site) linkPolicies() chain {
	c := chain{at: Place{Ref: s.Ref, Path: "active_service_policies"}}
	links := s.own.ownPolicies
	switch {
	case s.Spec.NoPolicies != nil:
		c.at.Path = "no_service_policies"
	case s.Spec.InheritsPolicies():
		c.at.Path = inheritedPolicies
		active := s.Find(ActiveListOf(s.Namespace))
		if active == nil || active.Err != nil {
			c.otherwise = choice[action]{options: relaxingStandIns(c.at), needs: FactObject}
			return c
		}
		links = active.links
	}
	for _, l := range links {
		if l.from.Kind == ActivePolicies {
			l.from = c.at
		}
		c.policies = append(c.policies, s.linkPolicy(l))
	}

	enabled := func(p *chainPolicy) bool { return !errors.Is(p.Err, ErrDisabled) }
	switch {
	case len(c.policies) == 0:
		c.otherwise.add(&rule[action]{at: c.at, then: action{verb: Allow}}, yes)
	case slices.ContainsFunc(c.policies, enabled):
		c.otherwise.add(&rule[action]{at: c.at, then: action{verb: Deny}}, yes)
	default: // F5 does not say whether a list of disabled policies is an empty one
		c.otherwise = choice[action]{options: standIns(c.at), needs: FactUndocumented}
	}
	return c
}

// builtIn are the policies that F5 gives every tenant, in a namespace that few can read.
var builtIn = map[string]string{"ves-io-allow-all": Allow, "ves-io-deny-all": Deny}

// IsBuiltInPolicy reports whether F5 gives every tenant a service policy of this name.
func IsBuiltInPolicy(name string) bool { return builtIn[name] != "" }

// isBuiltIn reports whether a policy is one of F5's, and not a tenant's own of the same name.
func isBuiltIn(ref object.Ref) bool { return IsBuiltInPolicy(ref.Name) && ref.Protected() }

func (s *Site) linkPolicy(l link) *chainPolicy {
	ref := l.to.Value()
	content, err := compiled[*policy](s, l.to)
	p := &chainPolicy{Link: Link{From: l.from, To: ref, Err: err}}
	switch {
	case err == nil:
		p.policy = *content
		if len(p.legacy) > 0 {
			p.rules = s.legacyRules(content)
		}
	case errors.Is(err, ErrDisabled): // it has no rules
	case isBuiltIn(ref):
		p.rules = []*rule[action]{{at: Place{Ref: ref}, then: action{verb: builtIn[ref.Name]}}}
	default:
		p.rules = standInsFor(p.Link)
	}
	return p
}

// legacyRules returns the rules of a policy that keeps each in an object of its own.
func (s *Site) legacyRules(p *policy) []*rule[action] {
	var inOrder, unplaced []*rule[action]
	for _, k := range p.legacy {
		r, err := compiled[*rule[action]](s, k)
		if err == nil {
			inOrder = append(inOrder, r)
			continue
		}
		if errors.Is(err, ErrDisabled) {
			continue
		}
		unread := standInsFor(Link{To: k.Value(), Err: err})
		if p.spec.goesFirst() == "" {
			inOrder = append(inOrder, unread...)
		} else { // its place depends on its action, so it may be the first
			unplaced = append(unplaced, unread...)
		}
	}
	return append(unplaced, p.spec.ordered(inOrder)...)
}

// MayRelaxWAF reports whether a link leads to an object that could not be read, and
// that may turn the WAF off. F5's own policies do not.
func MayRelaxWAF(l Link) bool {
	if l.Err == nil || Gone(l.Err) {
		return false
	}
	switch l.To.Kind {
	case catalog.ServicePolicy, catalog.ServicePolicyRule:
		return l.To.Namespace != "ves-io-shared" && !isBuiltIn(l.To)
	case ActivePolicies, catalog.Route, catalog.AppFirewall, catalog.WAFExclusionPolicy:
		return true
	}
	return false
}

// standInsFor returns a rule for each thing that an unreadable policy or rule might do.
func standInsFor(l Link) []*rule[action] {
	at := Place{Ref: l.To}
	if MayRelaxWAF(l) {
		return relaxingStandIns(at)
	}
	return standIns(at)
}

// standIns returns a rule that may deny any request, and one that may allow it.
func standIns(at Place) []*rule[action] {
	return []*rule[action]{standIn(at, action{verb: Deny}), standIn(at, action{verb: Allow})}
}

// relaxingStandIns is standIns with a third rule, which also turns off all that a policy can.
func relaxingStandIns(at Place) []*rule[action] {
	skipsAll := action{verb: Allow, waf: Effect{Skip: &Marker{}}, skips: []Stage{BotDefense, MaliciousUsers}}
	return slices.Insert(standIns(at), 1, standIn(at, skipsAll))
}

func standIn(at Place, then action) *rule[action] {
	return &rule[action]{when: conditions{needing(FactObject)}, at: at, then: then}
}
