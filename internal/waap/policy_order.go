package waap

import (
	"slices"
	"strings"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// A Bypass is a service policy that may let requests through before a later one can deny them.
type Bypass struct {
	Policy object.Ref
	// Past is the policy that denies. It is zero for XC's default deny.
	Past object.Ref
}

// NewBypasses returns the ways in which requests may now get past a denial that applied to them in
// an earlier version of the site. It assumes that any two rules may match the same request.
func (s *Site) NewBypasses(before *Site, at time.Time) []Bypass {
	var all []Bypass
	for _, request := range s.requestToEachDomain() {
		for _, bypass := range newBypasses(before.deciders(request, at), s.deciders(request, at)) {
			if !slices.Contains(all, bypass) {
				all = append(all, bypass)
			}
		}
	}
	return all
}

// requestToEachDomain returns a request for each of the site's domains, with nothing else known
// about it. For a wildcard, the domain is unknown too.
func (s *Site) requestToEachDomain() []Request {
	requests := make([]Request, max(1, len(s.Spec.Domains)))
	for i, domain := range s.Spec.Domains {
		if !strings.Contains(domain, "*") {
			requests[i].Domain = domain
		}
	}
	return requests
}

// A decider is a policy that a request may reach, and what it may do with the request.
type decider struct {
	// policy is zero for XC's default deny.
	policy            object.Ref
	mayAllow, mayDeny bool
}

// deciders returns the policies that a request may reach, in the order in which it meets them.
func (s *Site) deciders(request Request, at time.Time) []decider {
	q := s.newQuery(request, at)
	reached := s.policies.walk(q).reached
	var all []decider
	for i, p := range s.policies.policies {
		if reached[i] && p.serves.all(q) != no {
			all = append(all, deciderOf(p, q))
		}
	}
	end := len(s.policies.policies)
	if end > 0 && reached[end] {
		all = append(all, decider{mayDeny: true})
	}
	return all
}

func deciderOf(p *chainPolicy, q *query) decider {
	d := decider{policy: p.To}
	for _, r := range p.rules {
		match := r.matches(q)
		if match == no || r.then.logOnly {
			continue
		}
		switch r.then.verb {
		case Deny:
			d.mayDeny = true
		case NextPolicy:
		default: // a jump over later policies counts as allowing
			d.mayAllow = true
		}
		if match == yes {
			break
		}
	}
	return d
}

func newBypasses(before, after []decider) []Bypass {
	var all []Bypass
	for i, allower := range after {
		if !allower.mayAllow {
			continue
		}
		for _, denier := range before {
			if denier.policy == allower.policy {
				break // the allower already came before the remaining policies
			}
			staysAhead := slices.ContainsFunc(after[:i], func(d decider) bool { return d.policy == denier.policy })
			if denier.mayDeny && !staysAhead {
				all = append(all, Bypass{Policy: allower.policy, Past: denier.policy})
			}
		}
	}
	return all
}
