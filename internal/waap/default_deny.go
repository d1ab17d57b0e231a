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

// IsBuiltInPolicy reports whether F5 gives every tenant a service policy of this name.
func IsBuiltInPolicy(name string) bool { return builtIn[name] != "" }
