package waap

import (
	"regexp"
	"slices"
	"strings"
	"time"
)

// Match reports whether the request may be in scope, and whether it certainly is.
func (s Scope) Match(r Request) (may, certain bool) {
	match := s.conditions().all(onNoSite(r, time.Time{}))
	return match != no, match == yes
}

// FirstMatch returns the effect of the first rule that may match a request, and
// whether it certainly does.
func FirstMatch(list []Exclusion, r Request, now time.Time) (effect Effect, certain bool) {
	for _, e := range list {
		if may, certain := e.Match(r); may && e.Live(now) {
			return e.Effect, certain
		}
	}
	return Effect{}, true
}

func (r *SimpleRoute) anyMethod() bool { return r.Method == "" || r.Method == "ANY" }

func (r *SimpleRoute) matchesPath(path string) bool {
	return present(r.pathCondition()).all(onNoSite(Request{Path: path}, time.Time{})) != no
}

// MayMatch reports whether the route takes the request, or may for all that is known of it.
func (r *SimpleRoute) MayMatch(request Request) bool {
	return r.conditions().all(onNoSite(request, time.Time{})) != no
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
