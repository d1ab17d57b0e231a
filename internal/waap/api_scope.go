package waap

import (
	"slices"
	"strings"
	"time"
)

// Covers reports whether s certainly matches every request that other does.
func (s APIScope) Covers(other APIScope) bool {
	otherDomain := s.Domain != "" && s.Domain != other.Domain
	if otherDomain || s.Group != "" || s.Client.narrows() || s.Request.narrows() {
		return false
	}
	onlyOthers := func(method string) bool { return other.Method.admit(method) && !s.Method.admit(method) }
	return s.coversPath(other) && !slices.ContainsFunc(everyMethod, onlyOthers)
}

// Overlaps reports whether one's paths include the other's, for some method.
func (s APIScope) Overlaps(other APIScope) bool {
	shared := func(method string) bool { return other.Method.admit(method) && s.Method.admit(method) }
	return (s.coversPath(other) || other.coversPath(s)) && slices.ContainsFunc(everyMethod, shared)
}

// coversPath reports whether s matches all of other's paths. It tries other's template as if
// it were a path, where a placeholder is a segment that only a placeholder matches.
func (s APIScope) coversPath(other APIScope) bool {
	if s.Endpoint == "" {
		return strings.HasPrefix(other.Endpoint+other.BasePath, s.BasePath)
	}
	return other.Endpoint != "" && endpoint(s.Endpoint)(queryWithoutSite(Request{Path: other.Endpoint}, time.Time{})) == yes
}

var everyMethod = []string{"GET", "HEAD", "POST", "PUT", "DELETE", "CONNECT", "OPTIONS", "TRACE", "PATCH", "COPY"}

func (m Methods) admit(method string) bool {
	holds := m.condition()
	return holds == nil || holds(queryWithoutSite(Request{Method: method}, time.Time{})) == yes
}

func (m *Matchers) narrows() bool { return m != nil && len(m.conditions(&compiler{}, "")) > 0 }
