package waap

import (
	"regexp"
	"slices"
	"strings"
	"time"
)

// A Request is the parts of one by which routes and exclusions choose.
type Request struct{ Domain, Path, Method string }

// MayMatch reports whether the request may be in scope. F5 does not say whether
// a regular expression must match the whole path, so any part will do.
func (s Scope) MayMatch(r Request) bool {
	regex := s.PathRegex
	s.PathRegex = ""
	return s.Covers(Scope{Domain: r.Domain, PathPrefix: r.Path, Methods: []string{r.Method}}) && (regex == "" || mayMatch(regex, r.Path))
}

func mayMatch(regex, path string) bool {
	matched, err := regexp.MatchString(regex, path)
	return matched || err != nil
}

// FirstMatch returns the effect that list has on a request.
func FirstMatch(list []Exclusion, r Request, now time.Time) Effect {
	for _, e := range list {
		if e.Live(now) && e.MayMatch(r) {
			return e.Effect
		}
	}
	return Effect{}
}

func (r *SimpleRoute) anyMethod() bool { return r.Method == "" || r.Method == "ANY" }

func (r *SimpleRoute) matchesPath(path string) bool {
	switch {
	case r.Path.Regex != "":
		return mayMatch("^(?:"+r.Path.Regex+")$", path) // a route's must match whole, as in Envoy
	case r.Path.Exact != "":
		return path == r.Path.Exact
	}
	return strings.HasPrefix(path, r.Path.Prefix)
}

// MayMatch reports whether the route takes the request, if its conditions hold.
func (r *SimpleRoute) MayMatch(request Request) bool {
	return (r.anyMethod() || r.Method == request.Method) && r.matchesPath(request.Path)
}

// Takes reports whether the route certainly matches the scope's shortest path,
// by every method in scope.
func (r *SimpleRoute) Takes(s Scope) bool {
	methods := r.anyMethod() || slices.Equal(s.Methods, []string{r.Method})
	return methods && !r.Conditional() && r.matchesPath(s.stem())
}

// Touches reports whether the route may match any request in scope.
func (r *SimpleRoute) Touches(s Scope) bool {
	methods := r.anyMethod() || s.AnyMethod() || slices.Contains(s.Methods, r.Method)
	return methods && (r.Path.Regex != "" || r.matchesPath(s.stem()) || strings.HasPrefix(r.Path.Prefix+r.Path.Exact, s.stem()))
}

// stem is what every path in scope starts with, as far as is known.
func (s Scope) stem() string {
	stem := s.PathPrefix
	if regex, err := regexp.Compile(strings.TrimPrefix(s.PathRegex, "^")); err == nil && s.PathRegex != "" {
		stem, _ = regex.LiteralPrefix()
	}
	if !strings.HasPrefix(stem, "/") {
		return "/"
	}
	return stem
}
