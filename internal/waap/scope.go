package waap

import (
	"cmp"
	"slices"
	"strings"
)

// A Scope is the requests that an exclusion matches. An empty part matches all.
type Scope struct {
	Domain     string   `json:"exact_value,omitempty"`
	Suffix     string   `json:"suffix_value,omitempty"`
	PathPrefix string   `json:"path_prefix,omitempty"`
	PathRegex  string   `json:"path_regex,omitempty"`
	Methods    []string `json:"methods,omitempty"`
}

// AnyDomain reports whether the scope names no domain.
func (s Scope) AnyDomain() bool { return s.Domain == "" && s.Suffix == "" }

// AnyPath reports whether the scope plainly holds every path.
func (s Scope) AnyPath() bool {
	return (s.PathPrefix == "" || s.PathPrefix == "/") && slices.Contains([]string{"", ".*", "^.*$", "/.*", "^/.*", "^/.*$", ".*/.*", "^(/.*)?$"}, s.PathRegex)
}

// AnyMethod reports whether the scope names no method.
func (s Scope) AnyMethod() bool { return len(s.Methods) == 0 || slices.Contains(s.Methods, "ANY") }

// OnePath returns the path of a scope whose expression matches only that one.
func (s Scope) OnePath() (path string, ok bool) {
	paths := s.paths()
	return paths.start, paths.exact
}

// TurnsOnAnchoring reports whether the scope's paths depend on whether XC's regular
// expressions must match a whole path, which F5 does not say.
func (s Scope) TurnsOnAnchoring() bool {
	paths := s.paths()
	return paths.regex != "" && relate(paths.expression(true), paths.expression(false)).onlySecond
}

func (s Scope) paths() pathSet {
	switch {
	case s.AnyPath():
		return pathSet{}
	case s.PathRegex != "":
		return regexPaths(s.PathRegex)
	}
	return pathSet{start: s.PathPrefix}
}

// Covers reports whether every request in other is certainly in s.
func (s Scope) Covers(other Scope) bool {
	return s.coversMethods(other) && s.coversDomain(other) && !s.paths().relation(other.paths()).onlySecond
}

// PlainlyCovers is [Scope.Covers] without running any expression, for when there are
// many pairs to compare.
func (s Scope) PlainlyCovers(other Scope) bool {
	return s.coversMethods(other) && s.coversDomain(other) && !s.paths().plainRelation(other.paths()).onlySecond
}

// Overlaps reports whether a request may be in both scopes.
func (s Scope) Overlaps(other Scope) bool {
	_, shared := s.intersect(other)
	return shared != no
}

// intersect returns the requests that are in both scopes, and whether there are any.
// That is unknown where no one scope can name them, and the result then holds more.
func (s Scope) intersect(other Scope) (Scope, truth) {
	both, shared := other, yes
	switch {
	case s.coversMethods(other):
	case other.AnyMethod():
		both.Methods = s.Methods
	default:
		both.Methods = slices.DeleteFunc(slices.Clone(s.Methods), func(m string) bool { return !slices.Contains(other.Methods, m) })
		shared = known(len(both.Methods) > 0)
	}
	switch {
	case s.coversDomain(other):
	case other.coversDomain(s):
		both.Domain, both.Suffix = s.Domain, s.Suffix
	case s.mayBeWildcardFor(other), other.mayBeWildcardFor(s):
		shared = shared.and(unknown(FactUndocumented))
	default:
		shared = no
	}
	if shared == no {
		return Scope{}, no
	}
	switch paths := s.paths().relation(other.paths()); {
	case !paths.both:
		return Scope{}, no
	case !paths.onlySecond:
	case !paths.onlyFirst:
		both.PathPrefix, both.PathRegex = s.PathPrefix, s.PathRegex
	default:
		shared = shared.and(unknown(FactAnchoring))
	}
	return both, shared
}

func (s Scope) mayBeWildcardFor(other Scope) bool {
	return strings.Contains(s.host(), "*") && (other.Domain == "" || Fit([]string{s.host()}, other.host()) > 0)
}

func (s Scope) coversMethods(other Scope) bool {
	return s.AnyMethod() || (!other.AnyMethod() && !slices.ContainsFunc(other.Methods, func(m string) bool { return !slices.Contains(s.Methods, m) }))
}

func (s Scope) host() string {
	return strings.ToLower(cmp.Or(s.Domain, strings.TrimPrefix(s.Suffix, ".")))
}

func (s Scope) coversDomain(other Scope) bool {
	if s.Suffix != "" {
		return strings.HasSuffix("."+other.host(), "."+s.host())
	}
	return s.AnyDomain() || other.Domain != "" && s.host() == other.host()
}

func (s Scope) conditions() conditions {
	var path PathMatcher
	if s.PathRegex != "" {
		path.Regexes = []string{s.PathRegex}
	} else if s.PathPrefix != "" {
		path.Prefixes = []string{s.PathPrefix}
	}
	return present(Methods{Methods: s.Methods}.condition(), path.condition(), s.domainCondition())
}

func (s Scope) domainCondition() condition {
	if s.AnyDomain() {
		return nil
	}
	host := s.host()
	subdomains := "." + host
	return func(q *query) truth {
		switch {
		case q.Domain == "":
			return unknown(FactDomain)
		case strings.Contains(host, "*"): // F5 does not say whether this is a wildcard
			return either(no, known(Fit([]string{host}, q.Domain) > 0), FactUndocumented)
		case q.Domain == host, s.Suffix != "" && strings.HasSuffix(q.Domain, subdomains):
			return yes
		case !q.oneDomain() && Fit([]string{q.Domain}, host) > 0:
			return unknown(FactDomain)
		}
		return no
	}
}
