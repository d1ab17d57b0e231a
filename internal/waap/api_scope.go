package waap

import (
	"slices"
	"strings"
	"time"
)

// Covers reports whether s certainly matches every request that other does.
func (s APIScope) Covers(other APIScope) bool {
	narrowed := s.Group != "" || s.Domain != "" && s.Domain != other.Domain || s.Client.narrows() || s.Request.narrows()
	return !narrowed && s.coversPath(other) && !slices.ContainsFunc(everyMethod, func(m string) bool { return other.Method.admit(m) && !s.Method.admit(m) })
}

// Overlaps reports whether one's paths include the other's, for some method.
func (s APIScope) Overlaps(other APIScope) bool {
	return (s.coversPath(other) || other.coversPath(s)) && slices.ContainsFunc(everyMethod, func(m string) bool { return other.Method.admit(m) && s.Method.admit(m) })
}

// coversPath takes the other's template for a path, in which a placeholder is one more segment.
func (s APIScope) coversPath(other APIScope) bool {
	if s.Endpoint == "" {
		return strings.HasPrefix(other.Endpoint+other.BasePath, s.BasePath)
	}
	return other.Endpoint != "" && endpoint(s.Endpoint)(onNoSite(Request{Path: other.Endpoint}, time.Time{})) == yes
}

var everyMethod = []string{"GET", "HEAD", "POST", "PUT", "DELETE", "CONNECT", "OPTIONS", "TRACE", "PATCH", "COPY"}

func (m Methods) admit(method string) bool {
	holds := m.condition()
	return holds == nil || holds(onNoSite(Request{Method: method}, time.Time{})) == yes
}

func (m *Matchers) narrows() bool { return m != nil && len(m.conditions(&compiler{}, "")) > 0 }
