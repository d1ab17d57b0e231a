package waap

import (
	"time"
)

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

// IsBuiltInPolicy reports whether F5 gives every tenant a service policy of this name.
func IsBuiltInPolicy(name string) bool { return builtIn[name] != "" }
