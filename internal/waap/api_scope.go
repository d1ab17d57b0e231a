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
	onlyInOther := func(method string) bool { return other.Method.include(method) && !s.Method.include(method) }
	return s.coversPath(other) && !slices.ContainsFunc(everyMethod, onlyInOther)
}

// Overlaps reports whether the scopes share a method, and one of them has all the paths of the other.
func (s APIScope) Overlaps(other APIScope) bool {
	shared := func(method string) bool { return other.Method.include(method) && s.Method.include(method) }
	return (s.coversPath(other) || other.coversPath(s)) && slices.ContainsFunc(everyMethod, shared)
}

// coversPath reports whether s matches all of other's paths. It tries other's template as if
// it were a path, where a placeholder is a segment that only a placeholder matches.
func (s APIScope) coversPath(other APIScope) bool {
	if s.Endpoint == "" {
		return strings.HasPrefix(other.Endpoint+other.BasePath, s.BasePath)
	}
	if other.Endpoint == "" {
		return false
	}
	matches := endpointCondition(s.Endpoint)
	return matches(queryWithoutSite(Request{Path: other.Endpoint}, time.Time{})) == yes
}

var everyMethod = []string{"GET", "HEAD", "POST", "PUT", "DELETE", "CONNECT", "OPTIONS", "TRACE", "PATCH", "COPY"}

func (m Methods) include(method string) bool {
	holds := m.condition()
	return holds == nil || holds(queryWithoutSite(Request{Method: method}, time.Time{})) == yes
}

// narrows reports whether the matchers have any condition, and so may leave some requests out.
func (m *Matchers) narrows() bool { return m != nil && len(m.conditions(&compiler{}, "")) > 0 }
